//! The algorithm `peterson-fibonacci`.

use std::cmp::Ordering;

use hustings_core::{
    Algorithm, Bound, Context, Facts, Family, NodeId, Port, Promise, Protocol, Shape, Spec, Winner,
};

use super::steps::{self, Message, Steps};

/// Peterson: the alternating algorithm on a one-way ring.
///
/// **Assumes** an oriented ring with distinct ids. Links may reorder, and nobody knows n.
///
/// **Idea.** Odd [steps](crate::ring#steps) are those of the
/// [alternating algorithm](crate::PetersonAlternating). In an even step a value should meet the
/// one ahead of it, which cannot be sent back. So it goes there: if it is the higher, the node
/// ahead adopts it, and if not, that node becomes a relay. The node that announces is seldom the
/// leader.
///
/// **Cost.** The same as the alternating algorithm on the same ring: n messages a step for at most
/// about 1.44 log₂ k steps, and n to announce.
///
/// ```
/// use hustings::algorithms::PetersonFibonacci;
/// use hustings::{Ids, Run};
///
/// let run = Run::new(PetersonFibonacci).topology("ring:13".parse()?).ids(Ids::Fibonacci);
/// assert_eq!(run.inline()?.messages.total, 13 * 6 + 13);
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct PetersonFibonacci;

/// One of its nodes. While it is active, it remembers the value that it has just sent.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    id: NodeId,
    steps: Steps<NodeId>,
}

impl Protocol for Node {
    type Message = Message;

    fn start(&mut self, cx: &mut Context<'_, Message>) {
        self.steps.send(self.id, &[Port::NEXT], self.id, cx);
    }

    #[inline]
    fn receive(&mut self, port: Port, message: Message, cx: &mut Context<'_, Message>) {
        self.steps.receive(port, message, cx);
        while let Some((sent, [heard])) = self.steps.take([Port::PREV]) {
            // In an even step the node fights for the value from behind, against the one that it sent.
            let (own, rival) =
                if self.steps.step() % 2 == 1 { (sent, heard) } else { (heard, sent) };
            match own.cmp(&rival) {
                Ordering::Greater => {
                    cx.say(|w| {
                        format!(
                            "goes on with {}, which is {} {}",
                            w.id(own),
                            w.above(),
                            w.id(rival)
                        )
                    });
                    self.steps.send(own, &[Port::NEXT], own, cx);
                }
                Ordering::Equal => self.steps.announce(own, cx),
                Ordering::Less => self.steps.lose(own, rival, cx),
            }
        }
    }
}

impl Algorithm for PetersonFibonacci {
    type Knows = NodeId;
    type Node = Node;

    fn spec(&self) -> Spec {
        Spec::new("peterson-fibonacci")
            .family(Family::Ring)
            .summary("The alternating algorithm on a one-way ring, with values that travel")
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
