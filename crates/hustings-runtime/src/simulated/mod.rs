//! The virtual clock, on which a seed fixes the run.
//!
//! A [`World`] holds all that is not a machine: the clock, the messages in flight, the counts. It
//! names the next node to step, and both engines only obey, which is why their traces are equal.

mod layout;
mod queue;
mod tasks;
mod world;

use hustings_core::Protocol;

pub use self::tasks::simulate;
use self::world::World;
use crate::{Plan, Record};

/// Runs `machines` on the virtual clock in one loop, without tasks.
pub fn simulate_inline<P: Protocol>(plan: Plan, mut machines: Vec<P>) -> Record {
    let mut world = World::new(plan);
    while let Some((node, input)) = world.advance(machines.as_slice()) {
        world.step(&mut machines[node], input);
    }
    world.finish()
}
