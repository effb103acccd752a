//! The algorithm `chang-roberts`.

use hustings_core::{
    Algorithm, Bound, Context, Facts, Family, NodeId, Port, Promise, Protocol, Quantity, Shape,
    Spec, Winner,
};

use super::announcement::Announcement;
use super::token::Message;
use crate::words;

/// Chang and Roberts: higher ids swallow lower ones.
///
/// **Assumes** an oriented ring with distinct ids. Links may reorder, and nobody knows n.
///
/// **Idea.** Each candidate sends its id round the ring, and swallows any lower id that reaches it.
/// Only the highest gets home, and its owner announces.
///
/// **Cost.** A token travels to the next higher candidate. With everyone standing, that is 2n - 1
/// hops in all if ids ascend, n(n+1)/2 if they descend, and n H(n) on average. The announcement
/// adds n.
///
/// ```
/// use hustings::algorithms::ChangRoberts;
/// use hustings::{Ids, Run};
///
/// let report = Run::new(ChangRoberts).topology("ring:8".parse()?).ids(Ids::Descending).inline()?;
/// assert_eq!(report.leader, Some(8));
/// assert_eq!(report.messages.total, 8 * 9 / 2 + 8);
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct ChangRoberts;

/// One of its nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    id: NodeId,
    candidate: bool,
    announcement: Announcement,
}

impl Protocol for Node {
    type Message = Message;

    fn start(&mut self, cx: &mut Context<'_, Message>) {
        self.candidate = true;
        words::stands(self.id, cx);
        cx.send(Port::NEXT, Message::Token(self.id));
    }

    #[inline]
    fn receive(&mut self, port: Port, message: Message, cx: &mut Context<'_, Message>) {
        match message {
            Message::Token(id) if id == self.id => {
                cx.say(|_| "has its own id back, so it has beaten every candidate");
                self.announcement.begin(id, Message::Elected, cx);
            }
            Message::Token(id) if self.candidate && id < self.id => words::drops(id, self.id, cx),
            Message::Token(id) => {
                cx.say(|w| match self.candidate {
                    true => {
                        format!("passes on {}, which is {} {}", w.id(id), w.above(), w.id(self.id))
                    }
                    false => format!("is a relay, and passes {} on", w.id(id)),
                });
                words::beaten_by(id, cx);
                cx.send(Port::NEXT, Message::Token(id));
            }
            Message::Elected(leader) => self.announcement.hear(port, leader, Message::Elected, cx),
        }
    }
}

impl Algorithm for ChangRoberts {
    type Knows = NodeId;
    type Node = Node;

    fn spec(&self) -> Spec {
        Spec::new("chang-roberts")
            .family(Family::Ring)
            .summary("Ids circle the ring, and higher ones swallow lower ones")
            .example("ring:16")
            .shape(Shape::OrientedRing)
            .promise(Promise::Leader(Winner::HighestInitiator))
            .messages("nk - k(k-1)/2 + n")
            .time("2n")
    }

    fn node(&self, id: NodeId) -> Node {
        Node { id, candidate: false, announcement: Announcement::default() }
    }

    fn bounds(&self, &Facts { n, k, .. }: &Facts) -> Vec<Bound> {
        vec![
            Quantity::Messages.between(2 * n + k - 1, n * k - k * (k - 1) / 2 + n),
            Quantity::Kind("announce").exactly(n),
            Quantity::TimeFromLastStart.at_most(2 * n),
        ]
    }
}
