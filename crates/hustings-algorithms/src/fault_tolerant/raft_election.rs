//! The algorithm `raft-election`. Section numbers are those of the Raft paper.

use std::collections::BTreeSet;
use std::time::Duration;

use hustings_core::{
    Algorithm, Context, Gist, Mark, Neighbours, NodeId, Outcome, Port, Promise, Protocol, Refusal,
    Spec, Winner,
};

use crate::setting::Span;

/// The election of Ongaro and Ousterhout's Raft, without its log.
///
/// **Assumes** a complete graph, and a disk at each node. It is safe whatever is lost, repeated,
/// delayed or restarted. It elects while a majority can talk, in well under its least `timeout`.
///
/// **Idea.** Time is cut into terms. A node that hears no leader for a random while stands in the
/// next term, and leads if a majority vote for it. Each node votes once in a term, and stores that
/// vote. Any two majorities share a node, so no term has two leaders. A split vote is settled by the
/// next timeout, and a node that hears of a later term follows in it.
///
/// A node that is cut off goes on raising its term, and unseats the leader when it returns. With
/// `pre-vote` it first asks whether it could win, and those that still have a leader say nothing.
///
/// **Cost.** 2(n - 1) messages for each candidacy, and n - 1 for each heartbeat.
///
/// ```
/// use std::time::Duration;
///
/// use hustings::Run;
/// use hustings::algorithms::RaftElection;
///
/// let run = Run::new(RaftElection::default()).crash("leader", Duration::from_secs(1));
/// let report = run.inline()?;
/// assert!(report.is_ok() && report.terms >= Some(2));
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct RaftElection {
    pre_vote: bool,
    timeout: Span,
    /// `None` for half of the least timeout.
    heartbeat: Option<Duration>,
}

impl Default for RaftElection {
    fn default() -> Self {
        let ms = Duration::from_millis;
        Self { pre_vote: false, timeout: Span(ms(150), ms(300)), heartbeat: Some(ms(50)) }
    }
}

impl RaftElection {
    /// Whether a node asks if it could win before it raises its term.
    pub fn pre_vote(self, pre_vote: bool) -> Self {
        Self { pre_vote, ..self }
    }
}

/// What its nodes send. Each message has its sender's term.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Message {
    /// Would you vote for me in the term after this?
    RequestPreVote(u64),
    /// I would.
    PreVote(u64),
    /// Vote for me.
    RequestVote(u64),
    /// I do.
    Vote(u64),
    /// I lead.
    Heartbeat(u64),
    /// Your term is over.
    Outdated(u64),
}

impl Message {
    fn term(self) -> u64 {
        let (Self::RequestPreVote(term)
        | Self::PreVote(term)
        | Self::RequestVote(term)
        | Self::Vote(term)
        | Self::Heartbeat(term)
        | Self::Outdated(term)) = self;
        term
    }
}

impl hustings_core::Message for Message {
    fn kind(&self) -> &'static str {
        match self {
            Self::RequestPreVote(_) => "request-pre-vote",
            Self::PreVote(_) => "pre-vote",
            Self::RequestVote(_) => "request-vote",
            Self::Vote(_) => "vote",
            Self::Heartbeat(_) => "heartbeat",
            Self::Outdated(_) => "outdated",
        }
    }

    fn gist(&self) -> Option<Gist> {
        Some(Gist::Number(self.term()))
    }
}

/// What a node must not forget.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct HardState {
    term: u64,
    voted_for: Option<NodeId>,
}

/// Votes are kept by voter, so that one that arrives twice counts once.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Role {
    Follower { leader: Option<NodeId> },
    PreCandidate { votes: BTreeSet<NodeId> },
    Candidate { votes: BTreeSet<NodeId> },
    Leader,
}

/// One of its nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    id: NodeId,
    neighbours: Vec<NodeId>,
    pre_vote: bool,
    timeout: Span,
    heartbeat: Duration,
    hard: HardState,
    role: Role,
}

type Cx<'a, 'b> = &'a mut Context<'b, Message>;

impl Node {
    fn store(&mut self, hard: HardState, cx: Cx) {
        if hard.term != self.hard.term {
            cx.report(Outcome::Term(hard.term));
        }
        self.hard = hard;
        cx.store(hard);
    }

    fn await_leader(&self, cx: Cx) {
        cx.timer("election").set_between(self.timeout.0, self.timeout.1);
    }

    /// §5.1: a later term makes a follower of any node.
    fn step_down(&mut self, term: u64, cx: Cx) {
        cx.say(|_| format!("learns that term {term} has begun"));
        cx.mark(Mark::Role("follower"));
        if self.role == Role::Leader {
            cx.timer("heartbeat").cancel();
            self.await_leader(cx);
        }
        self.role = Role::Follower { leader: None };
        self.store(HardState { term, voted_for: None }, cx);
    }

    fn sound_out(&mut self, cx: Cx) {
        cx.say(|_| "asks whether it could win");
        cx.mark(Mark::Role("pre-candidate"));
        if self.has_leader() {
            cx.report(Outcome::Undecided);
        }
        self.role = Role::PreCandidate { votes: BTreeSet::new() };
        cx.send_all(Message::RequestPreVote(self.hard.term));
        self.await_leader(cx);
        self.count(self.id, cx);
    }

    /// §5.2: a candidate votes for itself, and tries again if its timer runs out first.
    fn stand(&mut self, cx: Cx) {
        cx.say(|_| "stands, and votes for itself");
        cx.mark(Mark::Role("candidate"));
        self.store(HardState { term: self.hard.term + 1, voted_for: Some(self.id) }, cx);
        self.role = Role::Candidate { votes: BTreeSet::new() };
        cx.send_all(Message::RequestVote(self.hard.term));
        self.await_leader(cx);
        self.count(self.id, cx);
    }

    fn count(&mut self, voter: NodeId, cx: Cx) {
        let (Role::PreCandidate { votes } | Role::Candidate { votes }) = &mut self.role else {
            return;
        };
        votes.insert(voter);
        let (has, nodes) = (votes.len(), self.neighbours.len() + 1);
        cx.say(|_| format!("has {has} of the {} votes that it needs", nodes / 2 + 1));
        match self.role {
            _ if has <= nodes / 2 => {}
            Role::PreCandidate { .. } => self.stand(cx),
            _ => self.lead(cx),
        }
    }

    fn lead(&mut self, cx: Cx) {
        self.role = Role::Leader;
        cx.mark(Mark::Role("leader"));
        cx.decide_in(self.hard.term, self.id);
        cx.timer("election").cancel();
        self.beat(cx);
    }

    fn beat(&self, cx: Cx) {
        cx.send_all(Message::Heartbeat(self.hard.term));
        cx.timer("heartbeat").set(self.heartbeat);
    }

    fn follow(&mut self, leader: NodeId, cx: Cx) {
        cx.say(|w| format!("hears from {}, and waits anew", w.id(leader)));
        let role = Role::Follower { leader: Some(leader) };
        if self.role != role {
            self.role = role;
            cx.mark(Mark::Role("follower"));
            cx.decide_in(self.hard.term, leader);
        }
        self.await_leader(cx);
    }

    fn has_leader(&self) -> bool {
        matches!(self.role, Role::Leader | Role::Follower { leader: Some(_) })
    }
}

impl Protocol for Node {
    type Message = Message;

    fn start(&mut self, cx: Cx) {
        if self.role != (Role::Follower { leader: None }) {
            return cx.say(|_| "has been woken already");
        }
        cx.say(|_| "waits to hear from a leader");
        cx.mark(Mark::Role("follower"));
        self.await_leader(cx);
    }

    fn recover(&mut self, cx: Cx) {
        self.store(cx.stored().unwrap_or_default(), cx);
        self.start(cx);
    }

    fn receive(&mut self, port: Port, message: Message, cx: Cx) {
        let (sender, term) = (self.neighbours[port.index()], message.term());
        if term > self.hard.term {
            self.step_down(term, cx);
        }
        match (message, &self.role) {
            (Message::Heartbeat(_) | Message::RequestPreVote(_), _) if term < self.hard.term => {
                cx.say(|w| format!("tells {} that term {term} is over", w.id(sender)));
                cx.send(port, Message::Outdated(self.hard.term));
            }
            _ if term < self.hard.term => cx.say(|_| format!("ignores it, as term {term} is over")),
            (Message::Heartbeat(_), _) => self.follow(sender, cx),
            (Message::RequestPreVote(_), _) if self.has_leader() => {
                cx.say(|_| "still has a leader, and says nothing");
            }
            (Message::RequestPreVote(_), _) => {
                cx.say(|w| format!("would vote for {}", w.id(sender)));
                cx.send(port, Message::PreVote(term));
            }
            // §5.2: one vote in a term, first come, first served.
            (Message::RequestVote(_), _) => match self.hard.voted_for.filter(|&it| it != sender) {
                Some(other) => cx.say(|w| format!("has voted for {} already", w.id(other))),
                None => {
                    cx.say(|w| format!("votes for {}", w.id(sender)));
                    self.store(HardState { term, voted_for: Some(sender) }, cx);
                    cx.send(port, Message::Vote(term));
                    self.await_leader(cx);
                }
            },
            (Message::PreVote(_), Role::PreCandidate { .. })
            | (Message::Vote(_), Role::Candidate { .. }) => self.count(sender, cx),
            (Message::PreVote(_) | Message::Vote(_), _) => cx.say(|_| "needs that vote no more"),
            (Message::Outdated(_), _) => cx.say(|_| "is up to date"),
        }
    }

    fn named_timeout(&mut self, name: &'static str, cx: Cx) {
        match name {
            "heartbeat" => {
                cx.say(|_| "shows that it still leads");
                self.beat(cx);
            }
            _ if self.pre_vote => self.sound_out(cx),
            _ => self.stand(cx),
        }
    }

    fn show(&self, mark: &mut dyn FnMut(Mark)) {
        let votes = match &self.role {
            Role::PreCandidate { votes } | Role::Candidate { votes } => Some(votes.len() as u64),
            Role::Follower { .. } | Role::Leader => None,
        };
        mark(Mark::Fact("votes", votes.map(Gist::Number)));
        mark(Mark::Fact("voted for", self.hard.voted_for.map(Gist::Id)));
    }
}

impl Algorithm for RaftElection {
    type Knows = (NodeId, Neighbours);
    type Node = Node;

    fn spec(&self) -> Spec {
        let heartbeat = self.heartbeat.map_or("half".to_owned(), |it| Span(it, it).to_string());
        super::common::spec("raft-election")
            .summary("After a random timeout a node stands in a new term, and needs a majority")
            .promise(Promise::EventualLeader(Winner::Any))
            .promise(Promise::OneLeaderATerm)
            .messages("2(n - 1) a candidacy, n - 1 a heartbeat")
            .parameter(
                "pre-vote",
                self.pre_vote,
                "Ask whether it could win before raising the term",
            )
            .parameter(
                "timeout",
                self.timeout,
                "How long a node waits for a leader: a duration, or a range of them",
            )
            .parameter(
                "heartbeat",
                heartbeat,
                "The time between heartbeats, or `half` of the least timeout",
            )
    }

    fn node(&self, (id, Neighbours(neighbours)): Self::Knows) -> Node {
        let (hard, role) = (HardState::default(), Role::Follower { leader: None });
        let Self { pre_vote, timeout, heartbeat } = *self;
        let heartbeat = heartbeat.unwrap_or(timeout.0 / 2);
        Node { id, neighbours, pre_vote, timeout, heartbeat, hard, role }
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), Refusal> {
        let refuse = |expected| {
            Refusal::new(format!("{key} cannot be `{value}`"), format!("give {expected}"))
        };
        // A timer that takes no time would keep the clock from moving on.
        let span =
            value.trim().parse().ok().filter(|span: &Span| span.0 >= Duration::from_micros(1));
        match (key, span) {
            ("timeout", Some(span)) => self.timeout = span,
            ("timeout", None) => {
                return Err(refuse("a duration above 0 or a range, as in 150ms..300ms"));
            }
            ("heartbeat", Some(Span(least, most))) if least == most => self.heartbeat = Some(least),
            ("heartbeat", _) if value.trim() == "half" => self.heartbeat = None,
            ("heartbeat", _) => return Err(refuse("a duration above 0, as in 75ms, or `half`")),
            _ => self.pre_vote = Refusal::parse(key, value, "`true` or `false`")?,
        }
        Ok(())
    }
}
