//! Raft's election with one of four classic mistakes, each of which a sweep and a check must catch.

use std::collections::BTreeSet;

use hustings::Run;
use hustings::protocol::{
    Algorithm, Context, Message, Neighbours, NodeId, Outcome, Port, Promise, Protocol, Shape, Spec,
    Winner,
};

use super::ms;
use crate::checking::{on, states, violated};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Flaw {
    None,
    VotesTwice,
    ForgetsItsVote,
    TakesHalfForAMajority,
    NeverRetries,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Rpc(&'static str, u64);

impl Message for Rpc {
    fn kind(&self) -> &'static str {
        self.0
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Node {
    flaw: Flaw,
    id: NodeId,
    neighbours: Vec<NodeId>,
    term: u64,
    voted: bool,
    /// While it stands, who has voted for it.
    votes: BTreeSet<NodeId>,
}

type Cx<'a, 'b> = &'a mut Context<'b, Rpc>;

impl Node {
    fn store(&mut self, term: u64, voted: bool, cx: Cx) {
        if term != self.term {
            cx.report(Outcome::Term(term));
            cx.timer("heartbeat").cancel();
            self.votes.clear();
        }
        (self.term, self.voted) = (term, voted);
        cx.store((term, voted && self.flaw != Flaw::ForgetsItsVote));
    }

    fn count(&mut self, voter: NodeId, cx: Cx) {
        self.votes.insert(voter);
        let half = self.neighbours.len().div_ceil(2);
        if self.votes.len() >= half + usize::from(self.flaw != Flaw::TakesHalfForAMajority) {
            self.votes.clear();
            cx.decide_in(self.term, self.id);
            cx.timer("election").cancel();
            self.named_timeout("heartbeat", cx);
        }
    }
}

impl Protocol for Node {
    type Message = Rpc;

    fn start(&mut self, cx: Cx) {
        cx.timer("election").set_between(ms(150), ms(300));
    }

    fn recover(&mut self, cx: Cx) {
        (self.term, self.voted) = cx.stored().unwrap_or_default();
        self.start(cx);
    }

    fn receive(&mut self, port: Port, Rpc(kind, term): Rpc, cx: Cx) {
        let sender = self.neighbours[port.index()];
        if term > self.term {
            self.store(term, false, cx);
            self.start(cx);
        }
        match kind {
            _ if term < self.term => {}
            "request" if !self.voted || self.flaw == Flaw::VotesTwice => {
                self.store(term, true, cx);
                cx.send(port, Rpc("vote", term));
            }
            "vote" if !self.votes.is_empty() => self.count(sender, cx),
            "heartbeat" => {
                self.votes.clear();
                cx.decide_in(term, sender);
                self.start(cx);
            }
            _ => {}
        }
    }

    fn named_timeout(&mut self, name: &'static str, cx: Cx) {
        if name == "heartbeat" {
            cx.send_all(Rpc("heartbeat", self.term));
            return cx.timer("heartbeat").set(ms(50));
        }
        self.store(self.term + 1, true, cx);
        cx.send_all(Rpc("request", self.term));
        if self.flaw != Flaw::NeverRetries {
            self.start(cx);
        }
        self.count(self.id, cx);
    }
}

impl Algorithm for Flaw {
    type Knows = (NodeId, Neighbours);
    type Node = Node;

    fn spec(&self) -> Spec {
        Spec::new("flawed-raft")
            .shape(Shape::Complete)
            .endless(ms(10_000))
            .promise(Promise::OneLeaderATerm)
            .promise(Promise::EventualLeader(Winner::Any))
    }

    fn node(&self, (id, Neighbours(neighbours)): Self::Knows) -> Node {
        Node { flaw: *self, id, neighbours, term: 0, voted: false, votes: BTreeSet::new() }
    }
}

const FLAWS: [(Flaw, &str); 4] = [
    (Flaw::VotesTwice, "two leaders in term"),
    (Flaw::ForgetsItsVote, "two leaders in term"),
    (Flaw::TakesHalfForAMajority, "two leaders in term"),
    (Flaw::NeverRetries, "ended without a leader"),
];

#[test]
fn a_sweep_catches_each_flaw_and_only_a_flaw() {
    let failures = |flaw| {
        on(flaw, "complete:3").chaos().sweep(2000).without_shrinking().execute().unwrap().failures
    };
    assert_eq!(failures(Flaw::None), []);
    for (flaw, violation) in FLAWS {
        let failures = failures(flaw);
        assert!(failures.iter().any(|it| it.violations[0].contains(violation)), "{flaw:?}");
    }
}

#[test]
fn a_check_catches_each_flaw_and_only_a_flaw() {
    let run = |flaw| -> Run { on(flaw, "complete:3").crash(1, ms(1)).restart(1, ms(2)) };
    states(run(Flaw::None).check().terms(1));
    for (flaw, violation) in FLAWS {
        violated(flaw, run(flaw).check().terms(1), violation);
    }
}

#[test]
fn a_failed_sweep_shrinks_to_what_the_flaw_needs() {
    let smallest = |flaw, runs| {
        on(flaw, "complete:3").chaos().sweep(runs).execute().unwrap().smallest.unwrap()
    };
    // Each of two nodes starts, stands, votes for the other, and wins.
    let double_vote = smallest(Flaw::VotesTwice, 200);
    assert_eq!((double_vote.nodes, double_vote.faults.len(), double_vote.steps), (2, 0, Some(8)));

    let schedule = smallest(Flaw::ForgetsItsVote, 2000).schedule.unwrap();
    // The terms before the fatal one must be entered too, but their heartbeats need not be sent.
    assert!(schedule.steps.iter().all(|step| !step.cause.contains("`heartbeat`")), "{schedule}");
    assert!(schedule.steps.iter().any(|step| step.cause == "restarts"), "{schedule}");
    assert_eq!(schedule.replay().inline().unwrap().violations, schedule.violations);
}
