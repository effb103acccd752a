//! The algorithm `lelann`.

use hustings_core::{
    Algorithm, Bound, Context, Facts, Family, Gist, NodeId, Port, Promise, Protocol, Quantity,
    Shape, Spec, Winner,
};

use super::announcement::Announcement;
use crate::words;

/// Le Lann: every candidate's token goes all the way round.
///
/// **Assumes** an oriented ring with distinct ids. Links may reorder, and nobody knows n.
///
/// **Idea.** A token collects the highest id among the candidates that it passes. The candidate
/// whose token comes home with its own id announces. In the classic form tokens are bare ids and
/// the nodes remember the highest, which is right only on FIFO links.
///
/// **Cost.** Exactly nk messages, and n to announce.
///
/// ```
/// use hustings::algorithms::LeLann;
/// use hustings::Run;
///
/// let report = Run::new(LeLann).topology("ring:8".parse()?).inline()?;
/// assert_eq!(report.leader, Some(8));
/// assert_eq!(report.messages.total, 8 * 8 + 8);
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct LeLann;

/// What its nodes send.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Message {
    /// A candidate's token, on its way round.
    Token {
        /// Whose it is.
        origin: NodeId,
        /// The highest candidate that it has met.
        best: NodeId,
    },
    /// The result.
    Elected(NodeId),
}

impl hustings_core::Message for Message {
    fn kind(&self) -> &'static str {
        match self {
            Self::Token { .. } => "token",
            Self::Elected(_) => "announce",
        }
    }

    fn gist(&self) -> Option<Gist> {
        let (Self::Token { origin: id, .. } | Self::Elected(id)) = *self;
        Some(Gist::Id(id))
    }
}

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
        cx.send(Port::NEXT, Message::Token { origin: self.id, best: self.id });
    }

    #[inline]
    fn receive(&mut self, port: Port, message: Message, cx: &mut Context<'_, Message>) {
        match message {
            Message::Token { origin, best } if origin != self.id => {
                let best = if self.candidate { best.max(self.id) } else { best };
                if best != self.id {
                    words::beaten_by(best, cx);
                }
                cx.say(|w| {
                    format!(
                        "passes on the token of {}, whose best so far is {}",
                        w.id(origin),
                        w.id(best)
                    )
                });
                cx.send(Port::NEXT, Message::Token { origin, best });
            }
            Message::Token { best, .. } if best == self.id => {
                cx.say(|_| "has its token back, which met nobody better");
                self.announcement.begin(best, Message::Elected, cx);
            }
            Message::Token { best, .. } => {
                cx.say(|w| {
                    format!("has its token back, which met {}, and so has lost", w.id(best))
                });
                words::beaten_by(best, cx);
            }
            Message::Elected(leader) => self.announcement.hear(port, leader, Message::Elected, cx),
        }
    }
}

impl Algorithm for LeLann {
    type Knows = NodeId;
    type Node = Node;

    fn spec(&self) -> Spec {
        Spec::new("lelann")
            .family(Family::Ring)
            .summary("Every candidate's token circles the whole ring")
            .example("ring:16")
            .shape(Shape::OrientedRing)
            .promise(Promise::Leader(Winner::HighestInitiator))
            .messages("nk + n")
            .time("2n")
    }

    fn node(&self, id: NodeId) -> Node {
        Node { id, candidate: false, announcement: Announcement::default() }
    }

    fn bounds(&self, &Facts { n, k, .. }: &Facts) -> Vec<Bound> {
        vec![
            Quantity::Messages.exactly(n * k + n),
            Quantity::Kind("announce").exactly(n),
            Quantity::TimeFromLastStart.at_most(2 * n),
        ]
    }
}
