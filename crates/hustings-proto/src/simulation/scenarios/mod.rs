//! Scripts, each named for its promise. Delays still come from a seed, and each is run with several.

mod foundings;
mod keys;
mod leases;
mod load;
mod voters;

use std::collections::BTreeSet;

use super::agenda::{Action, Event};
use super::observer::{Leader, Violation};
use super::plan::{LEASE, Plan, name};
use super::world::World;
use crate::io::{Change, ChangeError};
use crate::peer::Name;
use crate::rule::Rule;

type Story = fn(u64) -> Result<(), Violation>;

#[track_caller]
fn holds(seeds: u64, story: Story) {
    for seed in 0..seeds {
        assert_eq!(story(seed), Ok(()), "with the seed {seed}");
    }
}

/// The story ends well with the `rule`, and in some way badly without.
#[track_caller]
fn rests_on(rule: Rule, story: Story) -> Violation {
    holds(10, story);
    let broken = rule.without(|| (0..10).find_map(|seed| story(seed).err()));
    broken.unwrap_or_else(|| panic!("the story does not need {rule:?}"))
}

fn names(nodes: impl IntoIterator<Item = usize>) -> BTreeSet<Name> {
    nodes.into_iter().map(name).collect()
}

/// `SEEDS`, set to anything, prints the steps.
fn start(plan: Plan) -> World {
    let mut world = World::new(plan, std::env::var("SEEDS").is_ok());
    world.is_calm = true;
    world
}

impl World {
    fn lead(&mut self, node: usize) -> Result<Leader, Violation> {
        self.act(node, Action::Campaign);
        self.wait("its term", 10 * LEASE, |world| {
            world.observer.leader(world.now()).is_some_and(|leader| leader.node == node)
        })?;
        Ok(self.observer.leader(self.now()).unwrap())
    }

    fn require_term(&self, leader: Leader) -> Result<(), Violation> {
        let stays =
            self.observer.leader(self.now()).is_some_and(|present| present.token == leader.token);
        stays.then_some(()).ok_or(Violation::Stalled { awaiting: "a renewal" })
    }

    fn change(
        &mut self,
        node: usize,
        change: Change,
    ) -> Result<Result<(), ChangeError>, Violation> {
        self.order(node, change);
        self.wait("an answer", 20 * LEASE, |world| world.run(node).user.orders == 0)?;
        Ok(self.run(node).user.ordered.clone().unwrap())
    }

    fn take_key(&mut self, node: usize) -> Result<(), Violation> {
        self.act(node, Action::Acquire(0));
        self.wait("its key", 10 * LEASE, |world| {
            world.run(node).user.keys.values().any(|&(_, is_granted)| is_granted)
        })
    }

    /// Frees the key of `node`, or stops waiting for it.
    fn end_call(&mut self, node: usize) -> Result<(), Violation> {
        let call = *self.run(node).user.keys.keys().next().unwrap();
        self.turn(node, [Event::Action(Action::EndCall(call))])
    }

    /// Delivers what was held back for `node`, and holds nothing back from now on.
    fn let_through(&mut self, node: usize) {
        self.holds_back = |_, _, _| false;
        for (_, input) in std::mem::take(&mut self.held).into_iter().filter(|(to, _)| *to == node) {
            self.soon(node, Event::Input(input));
        }
    }

    fn edge(&self, a: usize, b: usize) -> usize {
        self.network
            .edges
            .iter()
            .position(|edge| edge.ends.contains(&a) && edge.ends.contains(&b))
            .unwrap()
    }
}
