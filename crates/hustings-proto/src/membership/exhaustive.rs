//! An exhaustive search of the production Paxos within a bounded scope, with the quorums that real
//! roll calls lead to: two proposers never learn different configurations.
//!
//! A message that has been sent may arrive at any later time, any number of times, or never.
//! Restarts need no modelling, since an acceptor stores all its state before it answers.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use hustings_check::{Model, Successors};

use super::motions;
use super::paxos::{self, Round};
use super::roll_call::Caller;
use crate::configuration::Configuration;
use crate::lease::{Quorum, VoterId};
use crate::memo::{self, Memo, Node, NodeState, Shared, Step, search};
use crate::message::{Ballot, Body, History, MembershipMessage, Presence};
use crate::outbox::Outbox;
use crate::peer::{DiskId, Name, Peer};
use crate::record::MembershipRecord;
use crate::rule::Rule;
use crate::time::Time;

const DISAGREEMENT: &str = "two configurations are chosen";
const VOTERS: [&str; 4] = ["w", "x", "y", "z"];

/// A message, and the name of its sender.
type Mail = Shared<(Name, MembershipMessage)>;

#[derive(Debug)]
struct Acceptor {
    name: Name,
    record: MembershipRecord,
}

impl Node for Acceptor {
    type Input = Mail;
    type Output = Mail;

    fn initial(&self) -> Self {
        Self { name: self.name.clone(), record: MembershipRecord::default() }
    }

    fn handle(&mut self, mail: &Mail) -> Vec<Mail> {
        let (ballot, value) = match mail.1.clone() {
            MembershipMessage::Prepare { ballot, .. } => (ballot, None),
            MembershipMessage::Accept { proposal, .. } => (proposal.ballot, Some(proposal.value)),
            other => panic!("{other:?} is not for an acceptor"),
        };
        match paxos::accept(&mut self.record, DiskId::default(), ballot, value) {
            // It only makes the proposer give up, which that may do at any time here.
            MembershipMessage::Outbid { .. } => Vec::new(),
            answer => vec![Shared::new((self.name.clone(), answer))],
        }
    }
}

/// It wants to be the only voter.
#[derive(Debug)]
struct Proposer {
    name: Name,
    voters: usize,
    round: Option<Round>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum ToProposer {
    /// Begins a round, after a roll call that the `wiped` voters, a bit each, answer with new disks.
    Begin {
        round: u64,
        wiped: u8,
    },
    Mail(Mail),
}

enum FromProposer {
    Mail(Mail),
    Chosen(Shared<Arc<Configuration>>),
}

impl Proposer {
    fn begin(&self, round: u64, wiped: u8, out: &mut Outbox) -> Option<Round> {
        let quorum = Quorum::of(VOTERS[..self.voters].iter().copied().map(Name::from));
        let names = Vec::from_iter(quorum.names().chain([&self.name]).cloned());
        let (now, mut caller) = (Time::ZERO, Caller::new(Duration::from_secs(1)));
        let mut roll = caller.call(now, names.iter().cloned().collect(), &mut Outbox::default());
        for (index, name) in names.iter().enumerate() {
            let (disk, history) = match wiped >> index & 1 {
                0 => (Some(DiskId::default()), History::Voter(quorum.id)),
                _ => (Some(DiskId(1)), History::Abstaining),
            };
            let (highest, bound_for, longest_lease, founders, clock) = Default::default();
            let presence =
                Presence { disk, history, highest, bound_for, longest_lease, founders, clock };
            roll.handle_present(now, name, caller.calls(), &presence);
        }
        let present = Configuration { quorum, ..Default::default() };
        let motion = motions::change(&present, &BTreeSet::from([self.name.clone()]), &roll, true);
        let ballot = Ballot { round, proposer: Peer::new(self.name.clone(), 0) };
        Some(Round::begin(motion.ok()?, ballot, Time::NEVER, out))
    }

    fn awaits(&self, mail: &Mail) -> bool {
        let Some(round) = &self.round else { return false };
        match &mail.1 {
            MembershipMessage::Promise { ballot, .. } => {
                *ballot == round.ballot && !round.is_prepared()
            }
            MembershipMessage::Accepted { ballot, .. } => *ballot == round.ballot,
            _ => false,
        }
    }
}

impl Node for Proposer {
    type Input = ToProposer;
    type Output = FromProposer;

    fn initial(&self) -> Self {
        Self { name: self.name.clone(), voters: self.voters, round: None }
    }

    fn handle(&mut self, input: &ToProposer) -> Vec<FromProposer> {
        let mut out = Outbox::default();
        match input {
            &ToProposer::Begin { round, wiped } => self.round = self.begin(round, wiped, &mut out),
            ToProposer::Mail(mail) => {
                let round = self.round.as_mut().expect("it awaits this");
                let voter = |disk| VoterId { name: mail.0.clone(), disk };
                match mail.1.clone() {
                    MembershipMessage::Promise { disk, accepted, .. } => {
                        round.handle_promise(voter(disk), accepted, &mut out);
                    }
                    MembershipMessage::Accepted { disk, .. } => {
                        if let Some(value) = round.handle_accepted(voter(disk)) {
                            self.round = None;
                            return vec![FromProposer::Chosen(Shared::new(value))];
                        }
                    }
                    other => panic!("{other:?} is not for a proposer"),
                }
            }
        }
        let mail = out.mail.into_iter().map(|(_, body)| match body {
            Body::Membership(message) => Shared::new((self.name.clone(), message)),
            other => panic!("{other:?} is no part of Paxos"),
        });
        mail.map(FromProposer::Mail).collect()
    }
}

#[derive(Clone, Copy, Debug)]
struct Scope {
    voters: usize,
    /// The two proposers have the rounds up to this one by turns, and begin them in any order.
    rounds: u64,
    /// How often a voter may come back with an empty disk, and then with its old one after all.
    wipes: u8,
    returns: u8,
}

#[derive(Clone, Hash)]
struct State {
    acceptors: Vec<NodeState<Acceptor>>,
    proposers: [NodeState<Proposer>; 2],
    /// The round that each proposer has last begun.
    rounds: [u64; 2],
    /// A bit for each voter whose disk is gone.
    wiped: u8,
    wipes_left: u8,
    returns_left: u8,
    /// What has been sent, but for answers that nobody awaits any more.
    requests: Vec<Mail>,
    answers: Vec<Mail>,
    chosen: Vec<Shared<Arc<Configuration>>>,
}

impl State {
    fn with_proposer(&self, index: usize, (to, outputs): Step<Proposer>) -> Self {
        let mut next = self.clone();
        next.proposers[index] = to;
        for output in outputs.iter() {
            match output {
                FromProposer::Mail(mail) => mail.add_to(&mut next.requests),
                FromProposer::Chosen(value) => value.add_to(&mut next.chosen),
            }
        }
        next.answers.retain(|answer| next.proposers.iter().any(|each| each.node.awaits(answer)));
        next
    }
}

#[derive(Debug)]
#[expect(dead_code, reason = "the fields are for the reader of a run that goes wrong")]
enum Action {
    Proposer(usize, Vec<ToProposer>),
    Acceptor(&'static str, Mail),
    Wipe(&'static str),
    Return(&'static str),
}

struct Runs {
    scope: Scope,
    acceptors: Memo<Acceptor>,
    proposers: Memo<Proposer>,
    /// The values that some run has chosen, which shows that the search gets somewhere.
    chosen: Vec<Shared<Arc<Configuration>>>,
}

impl Runs {
    fn new(scope: Scope) -> Self {
        Self { scope, acceptors: Memo::new(), proposers: Memo::new(), chosen: Vec::new() }
    }

    fn propose(&mut self, state: &State, index: usize, next: &mut Successors<'_, Self>) {
        let proposer = &state.proposers[index];
        let round =
            state.rounds[index] + if state.rounds[index] == 0 { index as u64 + 1 } else { 2 };
        if round <= self.scope.rounds {
            let begin = ToProposer::Begin { round, wiped: state.wiped };
            let mut after =
                state.with_proposer(index, self.proposers.step(proposer, begin.clone()));
            after.rounds[index] = round;
            next.may(Action::Proposer(index, vec![begin]), &after);
        }
        let mut answers =
            Vec::from_iter(state.answers.iter().filter(|each| proposer.node.awaits(each)));
        // The order of digests may differ between compilers, and the number of states must not.
        answers.sort_by_key(|answer| &answer.0);
        let answers = Vec::from_iter(answers.into_iter().cloned().map(ToProposer::Mail));
        for (inputs, step) in self.proposers.decisive(proposer, &answers) {
            next.may(Action::Proposer(index, inputs), &state.with_proposer(index, step));
        }
    }

    fn accept(&mut self, state: &State, index: usize, next: &mut Successors<'_, Self>) {
        for request in &state.requests {
            let (to, answers) = self.acceptors.step(&state.acceptors[index], request.clone());
            let mut after = state.clone();
            after.acceptors[index] = to;
            for answer in answers.iter() {
                if state.proposers.iter().any(|each| each.node.awaits(answer)) {
                    answer.add_to(&mut after.answers);
                }
            }
            next.may(Action::Acceptor(VOTERS[index], request.clone()), &after);
        }
    }
}

impl Model for Runs {
    type State = State;
    type Action = Action;

    fn initial(&mut self) -> Vec<State> {
        let Scope { voters, wipes, returns, .. } = self.scope;
        let acceptor = |&name: &&str| Acceptor { name: name.into(), record: Default::default() };
        let proposer = |name: &str| Proposer { name: name.into(), voters, round: None };
        vec![State {
            acceptors: VOTERS[..voters].iter().map(acceptor).map(memo::start).collect(),
            proposers: ["p", "q"].map(proposer).map(memo::start),
            rounds: [0; 2],
            wiped: 0,
            wipes_left: wipes,
            returns_left: returns,
            requests: Vec::new(),
            answers: Vec::new(),
            chosen: Vec::new(),
        }]
    }

    fn successors(&mut self, state: &State, next: &mut Successors<'_, Self>) {
        (0..2).for_each(|index| self.propose(state, index, next));
        for (index, name) in VOTERS.into_iter().enumerate().take(self.scope.voters) {
            let toggled = || State { wiped: state.wiped ^ 1 << index, ..state.clone() };
            if state.wiped >> index & 1 == 0 {
                self.accept(state, index, next);
                if let Some(wipes_left) = state.wipes_left.checked_sub(1) {
                    next.may(Action::Wipe(name), &State { wipes_left, ..toggled() });
                }
            } else if let Some(returns_left) = state.returns_left.checked_sub(1) {
                next.may(Action::Return(name), &State { returns_left, ..toggled() });
            }
        }
    }

    fn invariant(&mut self, state: &State) -> Result<(), String> {
        state.chosen.iter().for_each(|value| value.add_to(&mut self.chosen));
        if state.chosen.len() > 1 { Err(DISAGREEMENT.to_owned()) } else { Ok(()) }
    }
}

/// Returns how many states the scope has.
#[track_caller]
fn holds(scope: Scope) -> u64 {
    let mut runs = Runs::new(scope);
    let states = search(&mut runs).unwrap_or_else(|(_, run)| panic!("{run}"));
    println!("{states} states in {scope:?}");
    assert_eq!(runs.chosen.len(), 2, "each proposer has its way in some run");
    states
}

#[track_caller]
fn breaks(scope: Scope) {
    let (broken, run) = search(&mut Runs::new(scope)).expect_err("no run goes wrong");
    assert_eq!(broken, DISAGREEMENT, "{run}");
}

#[test]
fn proposers_agree_only_because_they_take_up_what_was_accepted() {
    let scope = Scope { voters: 3, rounds: 3, wipes: 0, returns: 0 };
    Rule::AdoptAccepted.without(|| breaks(scope));
    assert_eq!(holds(scope), 9_328);
}

#[test]
fn voters_may_lose_their_disks_meanwhile() {
    assert_eq!(holds(Scope { voters: 3, rounds: 2, wipes: 2, returns: 0 }), 11_271);
}

#[test]
fn one_of_two_voters_is_a_quorum_only_because_a_lost_disk_stays_lost() {
    let scope = Scope { voters: 2, rounds: 3, wipes: 2, returns: 0 };
    breaks(Scope { returns: 1, ..scope });
    assert_eq!(holds(scope), 6_061);
}

#[test]
fn two_of_four_voters_are_a_quorum_only_if_both_others_have_new_disks() {
    let scope = Scope { voters: 4, rounds: 2, wipes: 2, returns: 1 };
    Rule::OtherHalfLost.without(|| breaks(scope));
    assert_eq!(holds(Scope { wipes: 1, ..scope }), 51_820);
}

#[test]
#[ignore = "is large: `just check-service` runs it"]
fn two_of_four_voters_may_lose_their_disks() {
    assert_eq!(holds(Scope { voters: 4, rounds: 2, wipes: 2, returns: 0 }), 78_298);
}
