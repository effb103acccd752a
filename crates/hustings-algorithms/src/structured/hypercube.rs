//! The algorithm `hypercube`.

use hustings_core::{
    Algorithm, Bound, Context, Facts, Family, Gist, Mark, NodeId, Port, Promise, Protocol,
    Quantity, Shape, Spec, Winner,
};

use super::hypercube_broadcast::children;
use super::port_set::PortSet;
use crate::words;

/// A knockout tournament on the hypercube, after Flocchini and Mans.
///
/// **Assumes** that port j crosses dimension j at every node, and distinct ids. Every node
/// competes, since a match wakes a sleeper, so the highest id of all wins.
///
/// **Idea.** In stage t the champions of two neighbouring t-dimensional subcubes send each other a
/// match across dimension t. It lands on some node of the other subcube. Each beaten node knows a
/// shortest route to the one that beat it, and so the match finds the champion.
///
/// **Cost.** Stage t has n/2^t matches of at most 1 + t(t+1)/2 hops, under 6n in all. The time is
/// about d³/6 once everyone is awake, but a lone starter wakes the subcubes one after another.
///
/// ```
/// use hustings::{Initiators, Run, algorithms::Hypercube};
///
/// let run = Run::new(Hypercube).topology("hypercube:6".parse()?);
/// let report = run.initiators(Initiators::Ids(vec![1])).inline()?;
/// assert_eq!(report.leader, Some(64));
/// assert!(report.messages.total < 7 * 64);
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Hypercube;

/// What its nodes send.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Message {
    /// A challenge, with the rest of its route to the next node that may be the champion.
    Match(Challenge, PortSet),
    /// The result.
    Elected(NodeId),
}

/// A champion's challenge to that of the neighbouring subcube.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Challenge {
    stage: usize,
    id: NodeId,
    /// The route from here to the challenger.
    back: PortSet,
}

impl hustings_core::Message for Message {
    fn kind(&self) -> &'static str {
        match self {
            Self::Match(..) => "match",
            Self::Elected(_) => "announce",
        }
    }

    fn gist(&self) -> Option<Gist> {
        Some(match *self {
            Self::Match(Challenge { stage, id, .. }, _) => Gist::AtStage(id, "stage", stage as u64),
            Self::Elected(id) => Gist::Id(id),
        })
    }
}

/// One of its nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    id: NodeId,
    role: Role,
    /// Challenges for stages that this node has yet to reach, the latest stage first.
    held: Vec<Challenge>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Role {
    Asleep,
    Champion { stage: usize },
    Beaten { victor: PortSet },
    Done,
}

impl Node {
    fn enter(&mut self, stage: usize, cx: &mut Context<'_, Message>) {
        if stage == cx.degree() {
            self.decide(self.id, cx);
            return cx.send_all(Message::Elected(self.id));
        }
        self.role = Role::Champion { stage };
        cx.say(|_| {
            format!(
                "is the champion of {}, and challenges across dimension {stage}",
                words::counted(1_u64 << stage.min(63), "node")
            )
        });
        cx.mark(Mark::Role("candidate"));
        cx.mark(Mark::Stage("stage", stage as u64));
        let challenge = Challenge { stage, id: self.id, back: PortSet::default() };
        forward(challenge, PortSet::of(Port::new(stage)), cx);
        if let Some(held) = self.held.pop_if(|held| held.stage == stage) {
            self.face(held, cx);
        }
    }

    /// Handles a challenge whose route ends here.
    fn face(&mut self, challenge: Challenge, cx: &mut Context<'_, Message>) {
        match self.role {
            Role::Champion { stage } if stage < challenge.stage => {
                cx.say(|_| {
                    format!("holds the challenge until it reaches stage {}", challenge.stage)
                });
                self.held.push(challenge);
                self.held.sort_unstable_by(|a, b| b.cmp(a));
            }
            Role::Champion { stage } if self.id > challenge.id => {
                cx.say(|w| format!("beats {}", w.id(challenge.id)));
                self.enter(stage + 1, cx);
            }
            Role::Champion { .. } => {
                cx.say(|w| format!("is beaten by {}", w.id(challenge.id)));
                cx.mark(Mark::Role("defeated"));
                self.role = Role::Beaten { victor: challenge.back };
                self.held.drain(..).for_each(|held| forward(held, challenge.back, cx));
            }
            Role::Beaten { victor } => forward(challenge, victor, cx),
            Role::Asleep | Role::Done => {}
        }
    }

    fn decide(&mut self, leader: NodeId, cx: &mut Context<'_, Message>) {
        self.role = Role::Done;
        words::learns(leader, cx);
        self.held.clear();
        cx.decide(leader);
    }
}

/// Sends `challenge` one hop along `route`.
fn forward(mut challenge: Challenge, mut route: PortSet, cx: &mut Context<'_, Message>) {
    let Some(port) = route.iter().next() else { return };
    if challenge.back != PortSet::default() {
        cx.say(|w| {
            format!("passes on the challenge of {}, towards the champion", w.id(challenge.id))
        });
    }
    route.toggle(port);
    challenge.back.toggle(port);
    cx.send(port, Message::Match(challenge, route));
}

impl Protocol for Node {
    type Message = Message;

    fn start(&mut self, cx: &mut Context<'_, Message>) {
        self.enter(0, cx);
    }

    fn receive(&mut self, port: Port, message: Message, cx: &mut Context<'_, Message>) {
        if self.role == Role::Asleep {
            self.start(cx);
        }
        match message {
            _ if self.role == Role::Done => words::too_late(cx),
            Message::Match(challenge, route) if route.len() == 0 => self.face(challenge, cx),
            // Only passing through, even if this node is a champion.
            Message::Match(challenge, route) => forward(challenge, route, cx),
            Message::Elected(leader) => {
                self.decide(leader, cx);
                cx.send_each(children(port), Message::Elected(leader));
            }
        }
    }
}

impl Algorithm for Hypercube {
    type Knows = NodeId;
    type Node = Node;

    fn spec(&self) -> Spec {
        Spec::new("hypercube")
            .family(Family::Structured)
            .summary("The champions of neighbouring subcubes duel, one dimension after another")
            .example("hypercube:4")
            .shape(Shape::OrientedHypercube)
            .promise(Promise::Leader(Winner::Highest))
            .messages("7n")
            .time("4n + lg n")
    }

    fn node(&self, id: NodeId) -> Node {
        Node { id, role: Role::Asleep, held: Vec::new() }
    }

    fn bounds(&self, &Facts { n, k, .. }: &Facts) -> Vec<Bound> {
        let d = u64::from(n.ilog2());
        let mut bounds = vec![
            Quantity::Messages.at_most(6 * n - (d * d + 3 * d + 6) + (n - 1)),
            Quantity::Kind("announce").exactly(n - 1),
            Quantity::TimeFromFirstStart.at_most(4 * n + d),
        ];
        if k == n {
            bounds.push(Quantity::TimeFromLastStart.at_most((d * d * d - d) / 6 + 2 * d));
        }
        bounds
    }
}
