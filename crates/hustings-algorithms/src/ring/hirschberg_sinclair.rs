//! The algorithm `hirschberg-sinclair`.

use hustings_core::{
    Algorithm, Bound, Context, Facts, Family, Gist, Mark, NodeId, Port, Promise, Protocol,
    Quantity, Shape, Spec, Winner,
};

use super::announcement::Announcement;
use crate::words;

/// Hirschberg and Sinclair: probe twice as far each time.
///
/// **Assumes** a ring with distinct ids and links both ways. It need not be oriented, links may
/// reorder, and nobody knows n.
///
/// **Idea.** In phase p a candidate probes 2^p hops each way. A higher candidate swallows the
/// probe; otherwise the last node sends a reply. Two replies open the next phase, so those who
/// reach it lie more than 2^p apart, and a phase costs at most 8n in all. A loser is never told:
/// it just waits. The winner's probes at last come round the ring.
///
/// **Cost.** At most 8n⌈log₂ n⌉ + 2n messages, and n to announce.
///
/// ```
/// use hustings::algorithms::HirschbergSinclair;
/// use hustings::{Ids, Run};
///
/// let run = Run::new(HirschbergSinclair).topology("ring:8".parse()?).ids(Ids::BitReversal);
/// assert_eq!(run.inline()?.messages.total, 88 + 8);
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct HirschbergSinclair;

/// What its nodes send.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Message {
    /// A candidate's id, on its way out.
    Probe {
        /// The candidate.
        id: NodeId,
        /// How many hops it has left, this one included.
        hops: u32,
    },
    /// This candidate's probe met nobody higher.
    Reply(NodeId),
    /// The result.
    Elected(NodeId),
}

impl hustings_core::Message for Message {
    fn kind(&self) -> &'static str {
        match self {
            Self::Probe { .. } => "probe",
            Self::Reply(_) => "reply",
            Self::Elected(_) => "announce",
        }
    }

    fn gist(&self) -> Option<Gist> {
        Some(match *self {
            Self::Probe { id, hops } => Gist::Hops(id, hops.into()),
            Self::Reply(id) | Self::Elected(id) => Gist::Id(id),
        })
    }
}

/// One of its nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    id: NodeId,
    /// How far its latest probes go. A relay has sent none.
    reach: Option<u32>,
    /// Whether one of the two has been answered, or has come round.
    one_back: bool,
    announcement: Announcement,
}

impl Node {
    fn probe(&mut self, hops: u32, cx: &mut Context<'_, Message>) {
        self.reach = Some(hops);
        cx.mark(Mark::Stage("phase", hops.ilog2().into()));
        cx.say(|_| format!("probes {} each way", words::counted(hops, "hop")));
        cx.send_each([Port::NEXT, Port::PREV], Message::Probe { id: self.id, hops });
    }

    /// Counts one probe back, and says whether it is the second.
    fn both_back(&mut self) -> bool {
        self.one_back = !self.one_back;
        !self.one_back
    }
}

impl Protocol for Node {
    type Message = Message;

    fn start(&mut self, cx: &mut Context<'_, Message>) {
        words::stands(self.id, cx);
        self.probe(1, cx);
    }

    #[inline]
    fn receive(&mut self, port: Port, message: Message, cx: &mut Context<'_, Message>) {
        match message {
            Message::Probe { id, .. } if id == self.id => {
                cx.say(|_| "has a probe back that went right round the ring");
                if self.both_back() {
                    self.announcement.begin(id, Message::Elected, cx);
                }
            }
            Message::Probe { id, .. } if self.reach.is_some() && id < self.id => {
                words::drops(id, self.id, cx);
            }
            Message::Probe { id, hops: 1 } => {
                words::beaten_by(id, cx);
                cx.say(|w| {
                    format!("is the last node that the probe of {} reaches, and replies", w.id(id))
                });
                cx.send(port, Message::Reply(id));
            }
            Message::Probe { id, hops } => {
                words::beaten_by(id, cx);
                cx.say(|w| {
                    format!(
                        "passes on the probe of {}, with {} to go",
                        w.id(id),
                        words::counted(hops - 1, "hop")
                    )
                });
                cx.send(port.opposite(), Message::Probe { id, hops: hops - 1 });
            }
            Message::Reply(id) if id != self.id => {
                cx.say(|w| format!("passes back the reply to {}", w.id(id)));
                cx.send(port.opposite(), message);
            }
            Message::Reply(_) => {
                cx.say(|_| {
                    if self.one_back {
                        "has both replies"
                    } else {
                        "has one reply, and awaits the other"
                    }
                });
                if let (true, Some(reach)) = (self.both_back(), self.reach) {
                    self.probe(2 * reach, cx);
                }
            }
            Message::Elected(leader) => self.announcement.hear(port, leader, Message::Elected, cx),
        }
    }
}

impl Algorithm for HirschbergSinclair {
    type Knows = NodeId;
    type Node = Node;

    fn spec(&self) -> Spec {
        Spec::new("hirschberg-sinclair")
            .family(Family::Ring)
            .summary("Candidates probe both ways, twice as far in each phase")
            .example("ring:16")
            .shape(Shape::Ring)
            .promise(Promise::Leader(Winner::HighestInitiator))
            .messages("8n⌈log₂ n⌉ + 3n")
            .time("6n")
    }

    fn node(&self, id: NodeId) -> Node {
        Node { id, reach: None, one_back: false, announcement: Announcement::default() }
    }

    fn bounds(&self, &Facts { n, .. }: &Facts) -> Vec<Bound> {
        // The winner probes 1, 2, 4, … hops and back, `there` in all, before it goes round.
        let there = n.next_power_of_two() - 1;
        let phases = u64::from(there.count_ones());
        vec![
            Quantity::Messages.between(4 * there + 3 * n, 8 * n * phases + 3 * n),
            Quantity::Kind("announce").exactly(n),
            Quantity::TimeFromLastStart.at_most(2 * there + 2 * n),
        ]
    }
}
