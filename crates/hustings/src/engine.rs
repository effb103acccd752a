//! What runs the nodes, and by which clock.

/// What time a run goes by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Clock {
    /// Time jumps from one event to the next, and the seed fixes the run.
    #[default]
    Virtual,
    /// Delays are really waited out, and nodes run at once on the runtime's threads.
    Real,
}

hustings_core::choices!(Clock, "clock", { "virtual" => Virtual, "real" => Real });

/// What runs the nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// A tokio task and an mpsc inbox for each.
    Tasks,
    /// One loop, on the virtual clock only.
    Inline,
}

hustings_core::choices!(Engine, "engine", { "tasks" => Tasks, "inline" => Inline });
