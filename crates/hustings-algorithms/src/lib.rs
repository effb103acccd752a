//! The classical distributed algorithms, each a state machine without I/O.
//!
//! An algorithm has a module of its own, whose page gives its authors, assumptions, idea and cost.
//! In formulas, n counts the nodes, e the links and k the nodes that start by themselves, and
//! lg is the logarithm to base 2, rounded down.

pub mod graph;
pub mod resource;
pub mod ring;

pub use graph::echo::Echo;
pub use graph::echo_extinction::EchoExtinction;
pub use graph::ghs::Ghs;
pub use resource::drinking::Drinking;
pub use resource::philosophers::Philosophers;
pub use ring::chang_roberts::ChangRoberts;
