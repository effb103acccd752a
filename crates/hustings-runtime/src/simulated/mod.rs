//! The virtual clock, on which a seed fixes the run.
//!
//! A [`Simulation`] holds all that is not a machine: the clock, the messages in flight, the counts.
//! It names the next node to step, and both engines only obey, which is why their traces are equal.
//!
//! The simulation and the tasks are not generic, so they are compiled once. Only a node's
//! [step](Simulation::step) and the list of [messages] are compiled for each algorithm.

mod layout;
mod messages;
mod queue;
mod simulation;
mod tasks;

use hustings_core::Protocol;
use prefetch_index::prefetch_index;

use self::simulation::Simulation;
pub use self::tasks::simulate;
use crate::{Plan, Record};

/// Runs `machines` on the virtual clock in one loop, without tasks.
pub fn simulate_inline<P: Protocol>(plan: Plan, mut machines: Vec<P>) -> Record {
    let first_states = plan.first_states(&machines);
    let mut simulation = Simulation::of::<P::Message>(plan);
    while let Some((node, input)) = simulation.advance(&|node| prefetch_index(&machines, node)) {
        simulation.step(&mut machines[node], first_states.get(node), input);
    }
    simulation.finish()
}
