//! What the two [elections with a sense of direction](super#arcs-blocks-and-combs) share.

use std::fmt::Debug;
use std::hash::Hash;

use hustings_core::{
    Bound, Context, Family, Gist, Instance, Mark, NodeId, Port, Promise, Protocol, Quantity,
    Refusal, Shape, Size, Spec, Winner,
};

use super::contest::{self, Contest, Strength};
use crate::setting::Setting;
use crate::words;

/// What their nodes send.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Message {
    /// It is too late to start.
    Wake,
    /// From a candidate, to the node just past its arc.
    Annex(Strength),
    /// That node gives way, with an arc of this length.
    Ceded(usize),
    /// A move in the contest for blocks and combs.
    Contest(contest::Message),
    /// The result.
    Elected(NodeId),
}

impl hustings_core::Message for Message {
    fn kind(&self) -> &'static str {
        match self {
            Self::Wake => "wake",
            Self::Annex(_) => "annex",
            Self::Ceded(_) => "ceded",
            Self::Contest(message) => message.kind(),
            Self::Elected(_) => "announce",
        }
    }

    fn gist(&self) -> Option<Gist> {
        match *self {
            Self::Annex(strength) => Some(strength.gist()),
            Self::Ceded(arc) => Some(Gist::Number(arc as u64)),
            Self::Elected(id) => Some(Gist::Id(id)),
            Self::Contest(ref message) => message.gist(),
            Self::Wake => None,
        }
    }
}

/// Where the two elections differ.
pub trait Plan: Copy + Debug + Eq + Hash + Send + 'static {
    /// The length of a full arc, and the gap between the teeth of a comb.
    fn stride(self, n: usize) -> usize;

    /// How far ahead the nodes lie that are claimed in `round`, or `None` after the last round.
    fn round(self, n: usize, round: usize) -> Option<Vec<usize>>;

    /// How far ahead the second node to wake lies. The first is the next one.
    fn wake_distance(self, n: usize, id: NodeId) -> usize;
}

/// The port to the node that lies `distance` ahead on the ring.
fn ahead(distance: usize) -> Port {
    Port::new(distance - 1)
}

/// One of their nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node<P> {
    id: NodeId,
    n: usize,
    plan: P,
    awake: bool,
    /// A rank below the stride is the length of this node's arc. From there on, ranks count rounds.
    /// Gone once the result is known.
    contest: Option<Contest>,
}

impl<P: Plan> Node<P> {
    pub(super) fn new((id, Size(n)): (NodeId, Size), plan: P) -> Self {
        Self { id, n, plan, awake: false, contest: Some(Contest::default()) }
    }

    fn wake(&mut self, cx: &mut Context<'_, Message>) {
        if !std::mem::replace(&mut self.awake, true) {
            cx.say(|_| "wakes up, and wakes others");
            let far = Some(self.plan.wake_distance(self.n, self.id)).filter(|&far| far != 1);
            let distances = [1].into_iter().chain(far).filter(|&distance| distance < self.n);
            cx.send_each(distances.map(ahead), Message::Wake);
        }
    }

    /// Makes the move of a candidate that has reached `rank`.
    fn advance(&mut self, rank: usize, cx: &mut Context<'_, Message>) {
        let Some(contest) = &mut self.contest else { return };
        let mine = Strength { rank, id: self.id };
        let Some(round) = rank.checked_sub(self.plan.stride(self.n)) else {
            contest.stand(mine, 1);
            cx.say(|_| {
                format!(
                    "has an arc of {}, and tries to annex the next",
                    words::counted(rank, "node")
                )
            });
            cx.mark(Mark::Role("candidate"));
            cx.mark(Mark::Stage("rank", rank as u64));
            return cx.send(ahead(rank), Message::Annex(mine));
        };
        match self.plan.round(self.n, round) {
            Some(distances) if distances.is_empty() => self.advance(rank + 1, cx),
            Some(distances) => {
                let ports: Vec<Port> = distances.into_iter().map(ahead).collect();
                cx.nest(Message::Contest, |cx| contest.claim(mine, &ports, cx));
            }
            None => {
                cx.say(|_| "holds its block and its comb");
                self.decide(self.id, cx);
                cx.send_all(Message::Elected(self.id));
            }
        }
    }

    fn decide(&mut self, leader: NodeId, cx: &mut Context<'_, Message>) {
        (self.awake, self.contest) = (true, None);
        words::learns(leader, cx);
        cx.decide(leader);
    }
}

impl<P: Plan> Protocol for Node<P> {
    type Message = Message;

    fn start(&mut self, cx: &mut Context<'_, Message>) {
        self.wake(cx);
        self.advance(1, cx);
    }

    fn receive(&mut self, port: Port, message: Message, cx: &mut Context<'_, Message>) {
        if !matches!(message, Message::Elected(_)) {
            self.wake(cx);
        }
        let Some(contest) = &mut self.contest else { return words::too_late(cx) };
        let rank = contest.rank().max(1);
        match message {
            Message::Annex(rival) if contest.yields(rival, cx) => {
                cx.send(port, Message::Ceded(rank));
            }
            Message::Ceded(arc) if contest.answered() => {
                cx.say(|_| format!("is ceded an arc of {}", words::counted(arc, "node")));
                self.advance((rank + arc).min(self.plan.stride(self.n)), cx);
            }
            Message::Contest(message) => {
                let granted = cx.nest(Message::Contest, |cx| contest.receive(port, message, cx));
                if granted {
                    self.advance(rank + 1, cx);
                }
            }
            Message::Elected(leader) => self.decide(leader, cx),
            Message::Wake => cx.say(|_| "can no longer start"),
            Message::Ceded(_) => cx.say(|_| "is ceded an arc, but has lost since"),
            Message::Annex(_) => {}
        }
    }
}

/// The stride, if it is not the algorithm's own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Stride(Option<Setting>);

impl Stride {
    pub(super) const USUAL: Self = Self(None);

    pub(super) fn parse(text: &str) -> Result<Self, Refusal> {
        Ok(Self((text.trim() != "usual").then(|| Setting::parse("stride", text)).transpose()?))
    }

    pub(super) fn on(self, n: usize) -> Option<usize> {
        Some(self.0?.on(n as u64).clamp(1, n as u64) as usize)
    }

    pub(super) fn admit(self, &Instance { nodes, .. }: &Instance<'_>) -> Result<(), Refusal> {
        match self.0.map(|stride| stride.on(nodes as u64)) {
            Some(stride) if !(1..=nodes as u64).contains(&stride) => Err(Refusal::new(
                format!("a stride of {stride} does not fit {nodes} nodes"),
                "give from 1 to n",
            )),
            _ => Ok(()),
        }
    }

    pub(super) fn spec(self, name: &'static str) -> Spec {
        let stride = self.0.map_or("usual".to_owned(), |stride| stride.to_string());
        Spec::new(name)
            .family(Family::Structured)
            .example("chordal:17")
            .shape(Shape::Chordal)
            .promise(Promise::Leader(Winner::AnyInitiator))
            .messages(if self.0.is_some() { "7n - 1 + 4(n/w)(w + n/w)" } else { "15n - 1" })
            .parameter("stride", stride, "the length w of an arc: from 1 to n, or like n/4")
    }

    /// The bound on `time` is proven only for the usual stride.
    pub(super) fn bounds(self, n: u64, time: Bound) -> Vec<Bound> {
        let announcements = Quantity::Kind("announce").exactly(n - 1);
        let Some(w) = self.on(n as usize).map(|w| w as u64) else {
            return vec![Quantity::Messages.at_most(15 * n - 1), announcements, time];
        };
        // At most n/w candidates claim a block and a comb, at four messages a node.
        let claims = n / w * (w - 1 + n.div_ceil(w) - 1);
        vec![Quantity::Messages.at_most(7 * n - 1 + 4 * claims), announcements]
    }
}
