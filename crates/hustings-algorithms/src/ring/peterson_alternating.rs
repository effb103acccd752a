//! The algorithm `peterson-alternating`.

use std::cmp::Ordering;

use hustings_core::{
    Algorithm, Bound, Context, Facts, Family, NodeId, Port, Promise, Protocol, Shape, Spec, Winner,
};

use super::steps::{self, Message, Steps};

/// Peterson: look left, then look right.
///
/// **Assumes** an oriented ring with distinct ids and links both ways. Links may reorder, and
/// nobody knows n.
///
/// **Idea.** As for [Franklin](crate::Franklin), but each [step](crate::ring#steps) looks one way only,
/// and the ways alternate. A node that survives two steps has a loser beside it to show for them,
/// so, read backwards, the field grows at least as the Fibonacci numbers do.
///
/// **Cost.** Exactly n messages a step, for at most F(k) steps, where F(k) counts the numbers
/// 1, 2, 3, 5, 8, … up to k. That is about 1.44 log₂ k, and the Fibonacci layout takes them all.
/// The announcement adds n.
///
/// ```
/// use hustings::algorithms::PetersonAlternating;
/// use hustings::{Ids, Run};
///
/// let run = Run::new(PetersonAlternating).topology("ring:13".parse()?).ids(Ids::Fibonacci);
/// assert_eq!(run.inline()?.messages.total, 13 * 6 + 13);
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct PetersonAlternating;

/// Odd steps go forwards, and even ones back.
fn direction(step: u8) -> Port {
    if step % 2 == 1 { Port::NEXT } else { Port::PREV }
}

/// One of its nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    id: NodeId,
    steps: Steps,
}

impl Protocol for Node {
    type Message = Message;

    fn start(&mut self, cx: &mut Context<'_, Message>) {
        self.steps.send(self.id, &[direction(1)], (), cx);
    }

    #[inline]
    fn receive(&mut self, port: Port, message: Message, cx: &mut Context<'_, Message>) {
        self.steps.receive(port, message, cx);
        while let Some(((), [rival])) = self.steps.take([direction(self.steps.step()).opposite()]) {
            match self.id.cmp(&rival) {
                Ordering::Greater => {
                    cx.say(|_| "beats it, and turns round");
                    self.steps.send(self.id, &[direction(self.steps.step() + 1)], (), cx);
                }
                Ordering::Equal => self.steps.announce(self.id, cx),
                Ordering::Less => self.steps.lose(self.id, rival, cx),
            }
        }
    }
}

impl Algorithm for PetersonAlternating {
    type Knows = NodeId;
    type Node = Node;

    fn spec(&self) -> Spec {
        Spec::new("peterson-alternating")
            .family(Family::Ring)
            .summary("Candidates meet their left and their right neighbour by turns")
            .example("ring:16")
            .shape(Shape::OrientedRing)
            .promise(Promise::Leader(Winner::HighestInitiator))
            .messages("1.4405 n log₂ k + 2n")
            .time("1.4405 n log₂ k + 2n")
    }

    fn node(&self, id: NodeId) -> Self::Node {
        Node { id, steps: Steps::new() }
    }

    fn bounds(&self, facts: &Facts) -> Vec<Bound> {
        steps::bounds(facts, 1, steps::fibonacci_count(facts.k))
    }
}
