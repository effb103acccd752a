//! The virtual clock, on which a seed fixes the run.
//!
//! A [`Simulation`] holds all that is not a machine: the clock, the messages in flight, the counts.
//! It names the next node to step, and both engines only obey, which is why their traces are equal.

mod layout;
mod queue;
mod simulation;
mod tasks;

use hustings_core::Protocol;

use self::simulation::Simulation;
pub use self::tasks::simulate;
use crate::{Plan, Record};

/// Runs `machines` on the virtual clock in one loop, without tasks.
pub fn simulate_inline<P: Protocol>(plan: Plan, mut machines: Vec<P>) -> Record {
    let first_states = plan.first_states(&machines);
    let mut simulation = Simulation::new(plan);
    while let Some((node, input)) = simulation.advance(&machines) {
        simulation.step(&mut machines[node], first_states.get(&node).map(Box::as_ref), input);
    }
    simulation.finish()
}
