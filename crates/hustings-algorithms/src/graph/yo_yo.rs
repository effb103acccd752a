//! The algorithm `yo-yo`.

use std::collections::BTreeSet;

use hustings_core::{
    Algorithm, Bound, Context, Degree, Facts, Family, Gist, LinkState, Mark, NodeId, Outcome, Port,
    Promise, Protocol, Quantity, Spec, Winner,
};

use crate::then::Spanning;
use crate::words;

/// Santoro's Yo-Yo: ids flow down to the sinks, and votes come back up.
///
/// **Assumes** a connected graph with distinct ids, and FIFO links. Every node takes part, since a
/// message wakes a sleeper, so the highest id of all wins.
///
/// **Idea.** Neighbours exchange ids, and direct each link from the higher to the lower. That makes
/// an acyclic graph, whose *sources* are the candidates. In each round a source survives only if its
/// id is the best at every node that it reaches. Links that carried a "no" turn round, so the losers
/// are sources no longer. Pruning shrinks the graph until the winner is all that is left.
///
/// **Rules** for a round.
///
/// 1. *Yo-:* a source sends its id down. Any other node awaits a value from every link above it, and
///    sends the best one down.
/// 2. *-Yo:* a node awaits a vote from every link below it. If all are yes, it votes yes to where the
///    best value came from. Every other vote is no, and turns its link round.
/// 3. Of several links that brought the same value, all but one are pruned, with no vote.
/// 4. A node that has just one link left, which is above it, prunes that too and leaves. These last
///    links form a spanning tree.
/// 5. A source with no link left leads, and announces down that tree.
///
/// **Cost.** 2e messages to direct the links, at most 2e in each of at most lg n + 1 rounds, and
/// n - 1 to announce. The exact cost with pruning is an open problem.
///
/// ```
/// use hustings::Run;
/// use hustings::algorithms::YoYo;
///
/// let report = Run::new(YoYo).topology("grid:4x4".parse()?).inline()?;
/// assert_eq!(report.leader, Some(16));
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct YoYo;

/// What its nodes send.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Message {
    /// The sender's id, by which the link is directed.
    Hello(NodeId),
    /// The best id above the sender.
    Value(NodeId),
    /// Whether that id is the best below too, and whether the sender leaves.
    Vote { yes: bool, leaves: bool },
    /// Another link brought the same value, and will carry the vote.
    Prune,
    /// The result.
    Announce(NodeId),
}

impl hustings_core::Message for Message {
    fn kind(&self) -> &'static str {
        match self {
            Self::Hello(_) => "hello",
            Self::Value(_) => "value",
            Self::Vote { yes: true, .. } => "yes",
            Self::Vote { yes: false, .. } => "no",
            Self::Prune => "prune",
            Self::Announce(_) => "announce",
        }
    }

    fn gist(&self) -> Option<Gist> {
        match *self {
            Self::Hello(id) | Self::Value(id) | Self::Announce(id) => Some(Gist::Id(id)),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Link {
    Undirected,
    /// It leads up, and has perhaps brought this round's value.
    Up(Option<NodeId>),
    Down,
    /// It leads up from the next round on, whose value it may bring early.
    Turned(Option<NodeId>),
    Pruned,
    Child,
    Parent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Phase {
    Asleep,
    Directing,
    /// It awaits values from above.
    Yo,
    /// It has sent `best` down, and awaits votes.
    Oy {
        best: NodeId,
        all_yes: bool,
    },
    Gone,
}

/// One of its nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    id: NodeId,
    links: Box<[Link]>,
    phase: Phase,
    /// How many messages the phase still needs.
    awaited: usize,
    round: u8,
}

type Cx<'a, 'b> = &'a mut Context<'b, Message>;

impl Protocol for Node {
    type Message = Message;

    fn start(&mut self, cx: Cx) {
        self.wake(cx);
        self.advance(cx);
    }

    fn receive(&mut self, port: Port, message: Message, cx: Cx) {
        if self.phase == Phase::Asleep {
            self.wake(cx);
        }
        let link = &mut self.links[port.index()];
        match (message, *link, &mut self.phase) {
            (Message::Hello(id), Link::Undirected, _) => {
                let (up, own) = (id > self.id, self.id);
                cx.say(|w| {
                    format!("directs the link from {} to {}", w.id(id.max(own)), w.id(id.min(own)))
                });
                *link = if up { Link::Up(None) } else { Link::Down };
            }
            (Message::Value(value), Link::Up(None), Phase::Yo) => {
                cx.say(|w| format!("hears {} from above", w.id(value)));
                *link = Link::Up(Some(value));
            }
            (Message::Value(value), Link::Up(None) | Link::Turned(None), _) => {
                *link = if *link == Link::Up(None) {
                    Link::Up(Some(value))
                } else {
                    Link::Turned(Some(value))
                };
                return cx.say(|w| format!("holds {} for its next round", w.id(value)));
            }
            (Message::Vote { yes, leaves }, Link::Down, Phase::Oy { all_yes, .. }) => {
                *all_yes &= yes;
                let (next, words) = match (yes, leaves) {
                    (true, true) => (Link::Child, "hears yes from a node that leaves"),
                    (false, true) => (Link::Child, "hears no from a node that leaves"),
                    (true, false) => (Link::Down, "hears yes"),
                    (false, false) => (Link::Turned(None), "hears no, so the link turns round"),
                };
                cx.say(|_| words);
                *link = next;
            }
            (Message::Prune, Link::Down, Phase::Oy { .. }) => {
                cx.say(|_| "prunes the link, since its value got there by another");
                *link = Link::Pruned;
            }
            (Message::Announce(leader), Link::Parent, _) => {
                return self.announce(leader, Some(port), cx);
            }
            _ => return cx.say(|_| "ignores a message that is out of turn"),
        }
        self.awaited = self.awaited.saturating_sub(1);
        self.advance(cx);
    }

    fn show(&self, mark: &mut dyn FnMut(Mark)) {
        if self.round > 0 {
            mark(Mark::Stage("round", self.round.into()));
        }
        let awaits = match self.phase {
            Phase::Directing => Some("its neighbours' ids"),
            Phase::Yo => Some("values from above"),
            Phase::Oy { .. } => Some("votes from below"),
            Phase::Asleep | Phase::Gone => None,
        };
        mark(Mark::Fact("awaits", awaits.map(Gist::Words)));
        for (port, link) in Port::all(self.links.len()).zip(&self.links) {
            let state = match link {
                Link::Undirected | Link::Up(_) | Link::Turned(_) => LinkState::Plain,
                Link::Down => LinkState::Directed,
                Link::Pruned | Link::Child | Link::Parent => LinkState::Pruned,
            };
            mark(Mark::Link(port, state));
        }
    }
}

impl Node {
    fn wake(&mut self, cx: Cx) {
        cx.say(|_| "tells its neighbours its id");
        cx.send_all(Message::Hello(self.id));
        (self.phase, self.awaited) = (Phase::Directing, cx.degree());
    }

    /// Goes through every phase that has all that it needs.
    fn advance(&mut self, cx: Cx) {
        while self.awaited == 0 {
            match self.phase {
                Phase::Directing => self.begin_round(cx),
                Phase::Yo => self.send_down(cx),
                Phase::Oy { best, all_yes } => self.vote(best, all_yes, cx),
                Phase::Asleep | Phase::Gone => return,
            }
        }
    }

    fn begin_round(&mut self, cx: Cx) {
        let is_source = self.ports(|link| matches!(link, Link::Up(_))).next().is_none();
        // Rule 5.
        if is_source && self.ports(|link| link == Link::Down).next().is_none() {
            cx.say(|_| "is the last node left");
            cx.report(Outcome::Measure("round", self.round.into()));
            self.phase = Phase::Gone;
            return self.announce(self.id, None, cx);
        }
        if self.round == 0 && !is_source {
            cx.say(|_| "has a link from above, and so is no candidate");
        }
        cx.mark(Mark::Role(if is_source { "candidate" } else { "relay" }));
        self.round = self.round.saturating_add(1);
        (self.phase, self.awaited) = (Phase::Yo, self.ports(|link| link == Link::Up(None)).count());
    }

    /// Rule 1.
    fn send_down(&mut self, cx: Cx) {
        let values = self
            .links
            .iter()
            .filter_map(|link| if let Link::Up(value) = link { *value } else { None });
        let best = values.max().unwrap_or(self.id);
        let below = || self.ports(|link| link == Link::Down);
        let awaited = below().count();
        cx.say(|w| match awaited {
            0 => format!("is a sink, at which {} is the best", w.id(best)),
            _ => format!("sends {} down in round {}", w.id(best), self.round),
        });
        cx.mark(Mark::Group(Some(best.0)));
        cx.send_each(below(), Message::Value(best));
        (self.phase, self.awaited) = (Phase::Oy { best, all_yes: true }, awaited);
    }

    /// Rules 2 to 4.
    fn vote(&mut self, best: NodeId, all_yes: bool, cx: Cx) {
        let mut values = BTreeSet::new();
        for (port, link) in cx.ports().zip(&mut self.links) {
            if matches!(*link, Link::Up(Some(value)) if !values.insert(value)) {
                *link = Link::Pruned;
                cx.send(port, Message::Prune);
            }
        }
        let is_left = |link| matches!(link, Link::Up(_) | Link::Down | Link::Turned(_));
        let leaves = values.len() == 1 && self.ports(is_left).count() == 1;
        cx.say(|w| match (values.is_empty(), all_yes) {
            (true, true) => "stays a candidate".to_owned(),
            (true, false) => "is a candidate no longer".to_owned(),
            (false, true) => format!("votes yes to {} and no to any other", w.id(best)),
            (false, false) => "votes no to all above it".to_owned(),
        });
        for (port, link) in cx.ports().zip(&mut self.links) {
            *link = match *link {
                Link::Up(Some(value)) => {
                    let yes = all_yes && value == best;
                    cx.send(port, Message::Vote { yes, leaves });
                    match (leaves, yes) {
                        (true, _) => Link::Parent,
                        (false, true) => Link::Up(None),
                        (false, false) => Link::Down,
                    }
                }
                Link::Turned(value) => Link::Up(value),
                other => other,
            };
        }
        if leaves {
            cx.say(|_| "leaves, having one link left");
            cx.mark(Mark::Parent(self.ports(|link| link == Link::Parent).next()));
            cx.mark(Mark::Group(None));
            self.phase = Phase::Gone;
        } else {
            self.begin_round(cx);
        }
    }

    fn announce(&self, leader: NodeId, parent: Option<Port>, cx: Cx) {
        words::learns(leader, cx);
        cx.send_each(self.ports(|link| link == Link::Child), Message::Announce(leader));
        cx.report(Outcome::Parent(parent));
        cx.decide(leader);
    }

    fn ports(&self, keep: impl Fn(Link) -> bool) -> impl Iterator<Item = Port> {
        Port::all(self.links.len()).filter(move |port| keep(self.links[port.index()]))
    }
}

impl Spanning for Node {
    fn branches(&self) -> Vec<Port> {
        self.ports(|link| matches!(link, Link::Child | Link::Parent)).collect()
    }
}

impl Algorithm for YoYo {
    type Knows = (NodeId, Degree);
    type Node = Node;

    fn spec(&self) -> Spec {
        Spec::new("yo-yo")
            .family(Family::Graph)
            .summary(
                "Ids flow down from local maxima, and the votes that come back turn links round",
            )
            .fifo()
            .promise(Promise::Leader(Winner::Highest))
            .promise(Promise::SpanningTree)
            .promise(Promise::EveryLinkUsed)
            .messages("2e(lg n + 2) + n - 1")
            .time("O(n log n)")
    }

    fn node(&self, (id, Degree(degree)): Self::Knows) -> Node {
        Node {
            id,
            links: vec![Link::Undirected; degree].into(),
            phase: Phase::Asleep,
            awaited: 0,
            round: 0,
        }
    }

    fn bounds(&self, &Facts { n, e, .. }: &Facts) -> Vec<Bound> {
        let rounds = u64::from(n.ilog2()) + 1;
        vec![
            Quantity::Messages.between(4 * e + n - 1, 2 * e * (rounds + 1) + n - 1),
            Quantity::Kind("hello").exactly(2 * e),
            Quantity::Kind("announce").exactly(n - 1),
            Quantity::Peak("round").at_most(rounds),
        ]
    }
}
