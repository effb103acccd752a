//! The algorithm `peterson`.

use hustings_core::{
    Algorithm, Bound, Context, Facts, Family, NodeId, Port, Promise, Protocol, Shape, Spec, Winner,
};

use super::steps::{self, Message, Steps};

/// Peterson, and independently Dolev, Klawe and Rodeh: O(n log n) on a one-way ring.
///
/// **Assumes** an oriented ring with distinct ids. Links may reorder, and nobody knows n.
///
/// **Idea.** A node cannot hear its successor, as it would for [Franklin](crate::Franklin). But in
/// two [steps](crate::ring#steps) it can learn the values of the two active nodes behind it, and then it
/// knows both neighbours of the nearer one. If that value is a local maximum, the node adopts it
/// and goes on. So values outlive their owners, and the node that announces is seldom the leader.
///
/// **Cost.** Exactly n messages a step, for at most 2 lg k + 1 steps, which the bit-reversal layout
/// takes. The announcement adds n.
///
/// ```
/// use hustings::algorithms::Peterson;
/// use hustings::{Ids, Run};
///
/// let run = Run::new(Peterson).topology("ring:8".parse()?).ids(Ids::BitReversal);
/// assert_eq!(run.inline()?.messages.total, 8 * 7 + 8);
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Peterson;

/// What an active node remembers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Active {
    /// It has sent its `value`, and awaits that of the nearest active node behind.
    First { value: NodeId },
    /// It has passed that on, and awaits the value of the second nearest.
    Second { value: NodeId, behind: NodeId },
}

/// One of its nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    id: NodeId,
    steps: Steps<Active>,
}

impl Protocol for Node {
    type Message = Message;

    fn start(&mut self, cx: &mut Context<'_, Message>) {
        self.steps.send(self.id, &[Port::NEXT], Active::First { value: self.id }, cx);
    }

    #[inline]
    fn receive(&mut self, port: Port, message: Message, cx: &mut Context<'_, Message>) {
        self.steps.receive(port, message, cx);
        while let Some((state, [heard])) = self.steps.take([Port::PREV]) {
            match state {
                Active::First { value } if heard == value => self.steps.announce(value, cx),
                Active::First { value } => {
                    self.steps.send(
                        heard,
                        &[Port::NEXT],
                        Active::Second { value, behind: heard },
                        cx,
                    );
                }
                Active::Second { value, behind } if behind > value && behind > heard => {
                    cx.say(|w| {
                        format!(
                            "adopts {}, which is {} both {} and {}",
                            w.id(behind),
                            w.above(),
                            w.id(heard),
                            w.id(value)
                        )
                    });
                    self.steps.send(behind, &[Port::NEXT], Active::First { value: behind }, cx);
                }
                Active::Second { value, behind } => self.steps.lose(behind, value.max(heard), cx),
            }
        }
    }
}

impl Algorithm for Peterson {
    type Knows = NodeId;
    type Node = Node;

    fn spec(&self) -> Spec {
        Spec::new("peterson")
            .family(Family::Ring)
            .summary("Local maxima move forward on a one-way ring; also called dolev")
            .example("ring:16")
            .shape(Shape::OrientedRing)
            .promise(Promise::Leader(Winner::HighestInitiator))
            .messages("2n lg k + 2n")
            .time("2n lg k + 2n")
    }

    fn node(&self, id: NodeId) -> Self::Node {
        Node { id, steps: Steps::new() }
    }

    fn bounds(&self, facts: &Facts) -> Vec<Bound> {
        steps::bounds(facts, 1, 2 * u64::from(facts.k.ilog2()) + 1)
    }
}
