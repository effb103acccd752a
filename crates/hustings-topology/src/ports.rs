//! The orders in which nodes may have their ports.

/// How nodes number their ports.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ports {
    /// As the topology has them, which gives rings, tori and hypercubes their orientation.
    #[default]
    Oriented,
    /// At random.
    Shuffled,
}

hustings_core::choices!(Ports, "port labelling", { "oriented" => Oriented, "shuffled" => Shuffled });
