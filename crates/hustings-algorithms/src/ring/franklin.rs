//! The algorithm `franklin`.

use std::cmp::Ordering;

use hustings_core::{
    Algorithm, Bound, Context, Facts, Family, NodeId, Port, Promise, Protocol, Shape, Spec, Winner,
};

use super::steps::{self, Message, Steps};

/// Franklin: only local maxima go on.
///
/// **Assumes** a ring with distinct ids and links both ways. It need not be oriented, links may
/// reorder, and nobody knows n.
///
/// **Idea.** In each [step](crate::ring#steps) an active node shows its id to the nearest active node on
/// either side, and becomes a relay if one of theirs is higher. Of two such neighbours at most one
/// goes on, so each step at least halves the field. The last one left hears its own id.
///
/// **Cost.** Exactly 2n messages a step, for at most lg k + 1 steps, which the bit-reversal layout
/// takes. The announcement adds n.
///
/// ```
/// use hustings::algorithms::Franklin;
/// use hustings::{Ids, Run};
///
/// let run = Run::new(Franklin).topology("ring:8".parse()?).ids(Ids::BitReversal);
/// assert_eq!(run.inline()?.messages.total, 2 * 8 * 4 + 8);
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Franklin;

const BOTH_WAYS: [Port; 2] = [Port::NEXT, Port::PREV];

/// One of its nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    id: NodeId,
    steps: Steps,
}

impl Protocol for Node {
    type Message = Message;

    fn start(&mut self, cx: &mut Context<'_, Message>) {
        self.steps.send(self.id, &BOTH_WAYS, (), cx);
    }

    #[inline]
    fn receive(&mut self, port: Port, message: Message, cx: &mut Context<'_, Message>) {
        self.steps.receive(port, message, cx);
        while let Some(((), [ahead, behind])) = self.steps.take(BOTH_WAYS) {
            let rival = ahead.max(behind);
            match self.id.cmp(&rival) {
                Ordering::Greater => {
                    cx.say(|_| "beats both its neighbours");
                    self.steps.send(self.id, &BOTH_WAYS, (), cx);
                }
                Ordering::Equal => self.steps.announce(self.id, cx),
                Ordering::Less => self.steps.lose(self.id, rival, cx),
            }
        }
    }
}

impl Algorithm for Franklin {
    type Knows = NodeId;
    type Node = Node;

    fn spec(&self) -> Spec {
        Spec::new("franklin")
            .family(Family::Ring)
            .summary("Each step keeps the candidates that beat both their neighbours")
            .example("ring:16")
            .shape(Shape::Ring)
            .promise(Promise::Leader(Winner::HighestInitiator))
            .messages("2n lg k + 3n")
            .time("n lg k + 2n")
    }

    fn node(&self, id: NodeId) -> Self::Node {
        Node { id, steps: Steps::new() }
    }

    fn bounds(&self, facts: &Facts) -> Vec<Bound> {
        steps::bounds(facts, 2, u64::from(facts.k.ilog2()) + 1)
    }
}
