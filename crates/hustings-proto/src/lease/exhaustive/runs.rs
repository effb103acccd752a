//! The runs within a scope, as a model for the explorer.
//!
//! A request that has been sent may reach each voter at any later time, any number of times, or
//! never. So may a grant reach its candidate, and a configuration any voter. A refusal, or an answer
//! to a roll call, arrives at once or never. Any node may be paused for any time.

use std::sync::Arc;

use hustings_check::{Model, Successors};

use super::nodes::{Candidate, Finisher, Member, NEW_DISK, Ticks};
use super::nodes::{FromCandidate, FromMember, ToCandidate, ToMember};
use crate::configuration::Configuration;
use crate::lease::{Answer, Quorum, QuorumId, Request, Verdict};
use crate::memo::{self, Memo, NodeState, Shared, Step};
use crate::message::MembershipMessage;
use crate::peer::{DiskId, Name, Peer};

pub(super) const OVERLAP: &str = "two leases overlap";
pub(super) const FALL: &str = "a token does not rise";

/// The two candidates.
pub(super) const A: usize = 0;
pub(super) const B: usize = 1;

/// All that happens in a run, besides the arrival of messages.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scope {
    /// The voters at first, and after a [change](Event::Change), which records a wiped one's new disk.
    pub(super) voters: &'static [&'static str],
    pub(super) next: &'static [&'static str],
    /// Whether `A` leads at first, by the grants of a bare majority: the first of the voters.
    pub(super) has_leader: bool,
    pub(super) events: &'static [Event],
    /// Whether the events keep to that order.
    pub(super) is_ordered: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Event {
    /// Half a lease passes.
    Tick,
    /// A candidate asks, under any configuration, and having heard of every token so far or of none.
    Acquire(usize),
    /// A candidate hears of any one configuration.
    Learn(usize),
    Resign(usize),
    /// A candidate renews, gives up or lapses, if that is due.
    Timeout(usize),
    RestartCandidate(usize),
    /// Any one voter restarts.
    RestartVoter,
    /// The first of the voters comes back with an empty disk.
    Wipe,
    /// The joint configuration is chosen.
    Change,
}

#[derive(Debug)]
#[expect(dead_code, reason = "the fields are for the reader of a run that goes wrong")]
pub(super) enum Action {
    Tick,
    Change,
    Candidate(usize, Vec<(Ticks, ToCandidate)>),
    Member(Name, ToMember),
    Finisher,
    AnswerRollCall(Name),
}

#[derive(Clone, Hash)]
pub(super) struct State {
    /// A bit for each event that has happened.
    happened: u16,
    now: Ticks,
    candidates: [NodeState<Candidate>; 2],
    members: Vec<NodeState<Member>>,
    finisher: Option<NodeState<Finisher>>,
    /// What has been sent, but for grants of tokens that their candidate has given up.
    requests: Vec<Shared<Request>>,
    grants: Vec<Shared<Answer>>,
    configurations: Vec<Shared<Arc<Configuration>>>,
    roll_call: Option<Shared<(Peer, MembershipMessage)>>,
    /// The token of the latest lease, and whether any was not above the one before.
    last_token: u64,
    has_fallen: bool,
}

impl State {
    fn with_candidate(&self, index: usize, (to, outputs): Step<Candidate>) -> Self {
        let mut next = self.clone();
        next.candidates[index] = to;
        for output in outputs.iter() {
            match output {
                FromCandidate::Request(request) => request.add_to(&mut next.requests),
                &FromCandidate::Won(token) => {
                    next.has_fallen |= token <= std::mem::replace(&mut next.last_token, token);
                }
                FromCandidate::Extended => {}
            }
        }
        let Self { grants, candidates, .. } = &mut next;
        grants.retain(|grant| {
            candidates.iter().any(|each| each.node.seeks(&grant.holder, grant.token))
        });
        next
    }

    fn with_member(&self, index: usize, to: NodeState<Member>) -> Self {
        let mut next = self.clone();
        next.members[index] = to;
        next
    }

    fn with_finisher(&self, (to, outputs): Step<Finisher>) -> Self {
        let mut next = Self { finisher: Some(to), ..self.clone() };
        for output in outputs.iter() {
            match output {
                FromMember::Configuration(known) => {
                    known.add_to(&mut next.configurations);
                    (next.finisher, next.roll_call) = (None, None);
                }
                FromMember::Membership(call) => next.roll_call = Some(call.clone()),
                FromMember::Answer(_) => unreachable!("it is asked nothing"),
            }
        }
        next
    }

    fn asker(&self, answer: &Answer) -> Option<usize> {
        self.candidates.iter().position(|each| each.node.seeks(&answer.holder, answer.token))
    }
}

pub(super) struct Runs {
    scope: Scope,
    names: Vec<Name>,
    first: Arc<Configuration>,
    joint: Shared<Arc<Configuration>>,
    finisher: NodeState<Finisher>,
    candidates: Memo<Candidate>,
    members: Memo<Member>,
    finishers: Memo<Finisher>,
    /// Whether, in some run, `B` has won a second lease under the last configuration. That shows
    /// that the search gets somewhere.
    pub(super) has_successor: bool,
}

type Next<'a, 'b> = &'a mut Successors<'b, Runs>;

impl Runs {
    pub(super) fn new(scope: Scope) -> Self {
        let quorum = Quorum::of(scope.voters.iter().copied().map(Name::from));
        let first = Arc::new(Configuration { quorum: quorum.clone(), ..Default::default() });
        let is_wiped = |name| name == scope.voters[0] && scope.events.contains(&Event::Wipe);
        let disk = |name| Some(if is_wiped(name) { NEW_DISK } else { DiskId::default() });
        let next = Some(scope.next.iter().map(|&name| (name.into(), disk(name))).collect());
        let quorum = Quorum { id: QuorumId { number: 1, ..quorum.id }, next, ..quorum };
        let names: Vec<Name> = quorum.names().cloned().collect();
        let finisher = names[names.len() - 1].clone();
        let joint = Arc::new(Configuration { quorum, ..Default::default() });
        Self {
            scope,
            finisher: memo::start(Finisher(Member::new(finisher, joint.clone()))),
            names,
            first,
            joint: Shared::new(joint),
            candidates: Memo::new(),
            members: Memo::new(),
            finishers: Memo::new(),
            has_successor: false,
        }
    }

    fn elect_first_leader(&mut self, mut state: State) -> State {
        let (now, acquire) = (state.now, ToCandidate::Acquire { heard: 0 });
        state = state.with_candidate(A, self.candidates.step(&state.candidates[A], (now, acquire)));
        for index in 0..self.first.quorum.voters.majority() {
            let request = ToMember::Request(state.requests[0].clone());
            let (to, outputs) = self.members.step(&state.members[index], (now, request));
            let [FromMember::Answer(grant)] = &*outputs else { panic!("a voter does not answer") };
            grant.add_to(&mut state.grants);
            let grant = (now, ToCandidate::Answer(grant.clone()));
            let step = self.candidates.step(&state.candidates[A], grant);
            state = state.with_member(index, to).with_candidate(A, step);
        }
        assert_eq!(state.candidates[A].node.leads(now), Some(1));
        state
    }

    fn events(&mut self, state: &State, next: Next<'_, '_>) {
        let mut offered = Vec::new();
        for (index, &event) in self.scope.events.iter().enumerate() {
            if state.happened >> index & 1 == 0 && !offered.contains(&event) {
                offered.push(event);
                let state = State { happened: state.happened | 1 << index, ..state.clone() };
                self.event(state, event, next);
                if self.scope.is_ordered {
                    return;
                }
            }
        }
    }

    fn event(&mut self, mut state: State, event: Event, next: Next<'_, '_>) {
        let news = || state.configurations.iter().cloned().map(ToCandidate::Configuration);
        match event {
            Event::Tick => {
                state.now.0 += 1;
                next.may(Action::Tick, &state);
            }
            Event::Acquire(index) => {
                let highest = state.requests.iter().map(|request| request.token).max();
                for heard in [0].into_iter().chain(highest) {
                    let acquire = ToCandidate::Acquire { heard };
                    for news in news() {
                        self.tell_candidate(&state, index, [news, acquire.clone()], next);
                    }
                    self.tell_candidate(&state, index, [acquire], next);
                }
            }
            Event::Learn(index) => {
                news().for_each(|news| self.tell_candidate(&state, index, [news], next));
            }
            Event::Resign(index) => self.tell_candidate(&state, index, [ToCandidate::Resign], next),
            Event::Timeout(index) => {
                self.tell_candidate(&state, index, [ToCandidate::Timeout], next);
            }
            Event::RestartCandidate(index) => {
                self.tell_candidate(&state, index, [ToCandidate::Restart], next);
            }
            Event::RestartVoter => (0..self.names.len()).for_each(|index| {
                self.tell_member(&state, index, ToMember::Restart, next);
            }),
            Event::Wipe => {
                Shared::new(self.first.clone()).add_to(&mut state.configurations);
                self.tell_member(&state, 0, ToMember::Wipe, next);
            }
            Event::Change => {
                self.joint.add_to(&mut state.configurations);
                state.finisher = Some(self.finisher.clone());
                next.may(Action::Change, &state);
            }
        }
    }

    fn tell_candidate(
        &mut self,
        state: &State,
        index: usize,
        inputs: impl IntoIterator<Item = ToCandidate>,
        next: Next<'_, '_>,
    ) {
        let inputs = Vec::from_iter(inputs.into_iter().map(|input| (state.now, input)));
        let after = inputs.iter().fold(state.clone(), |state, input| {
            state.with_candidate(
                index,
                self.candidates.step(&state.candidates[index], input.clone()),
            )
        });
        next.may(Action::Candidate(index, inputs), &after);
    }

    fn tell_member(&mut self, state: &State, index: usize, input: ToMember, next: Next<'_, '_>) {
        let (to, _) = self.members.step(&state.members[index], (state.now, input.clone()));
        next.may(Action::Member(self.names[index].clone(), input), &state.with_member(index, to));
    }

    fn requests_and_answers(&mut self, state: &State, next: Next<'_, '_>) {
        let mut answers = state.grants.clone();
        for (index, member) in state.members.iter().enumerate() {
            for request in state.requests.iter().cloned().map(ToMember::Request) {
                let (to, outputs) = self.members.step(member, (state.now, request.clone()));
                let mut grant = None;
                if let [FromMember::Answer(answer)] = &*outputs
                    && state.asker(answer).is_some()
                {
                    match answer.verdict {
                        Verdict::Granted => grant = Some(answer),
                        _ => answers.push(answer.clone()),
                    }
                }
                if to != *member || grant.is_some_and(|grant| !state.grants.contains(grant)) {
                    let mut after = state.with_member(index, to);
                    grant.into_iter().for_each(|grant| grant.add_to(&mut after.grants));
                    next.may(Action::Member(self.names[index].clone(), request), &after);
                }
            }
        }
        // The order of digests may differ between compilers, and the number of states must not.
        answers.sort_by_key(|answer| {
            let is_grant = answer.verdict == Verdict::Granted;
            (answer.voter.clone(), answer.quorum.number, answer.asked, is_grant)
        });
        for (index, candidate) in state.candidates.iter().enumerate() {
            let own = answers.iter().filter(|answer| state.asker(answer) == Some(index));
            let own = Vec::from_iter(own.map(|own| (state.now, ToCandidate::Answer(own.clone()))));
            for (inputs, step) in self.candidates.decisive(candidate, &own) {
                next.may(Action::Candidate(index, inputs), &state.with_candidate(index, step));
            }
        }
    }

    fn change(&mut self, state: &State, next: Next<'_, '_>) {
        for known in &state.configurations {
            for (index, member) in state.members.iter().enumerate() {
                if member.node.quorum() < Some(known.quorum.id.number) {
                    self.tell_member(state, index, ToMember::Configuration(known.clone()), next);
                }
            }
        }
        let Some(finisher) = &state.finisher else { return };
        let (now, advance) = (state.now, (state.now, ToMember::Advance));
        let step = self.finishers.step(finisher, advance.clone());
        next.may(Action::Finisher, &state.with_finisher(step));
        let Some(call) = state.roll_call.clone().map(ToMember::Membership) else { return };
        for (index, member) in state.members.iter().enumerate() {
            let (to, outputs) = self.members.step(member, (now, call.clone()));
            if let [FromMember::Membership(answer)] = &*outputs {
                let answer = (now, ToMember::Membership(answer.clone()));
                let (heard, _) = self.finishers.step(finisher, answer);
                let step = self.finishers.step(&heard, advance.clone());
                let after = state.with_member(index, to).with_finisher(step);
                next.may(Action::AnswerRollCall(self.names[index].clone()), &after);
            }
        }
    }
}

impl Model for Runs {
    type State = State;
    type Action = Action;

    fn initial(&mut self) -> Vec<State> {
        let candidate = |name| Candidate::new(Peer::new(name, 0), self.first.quorum.clone());
        let member = |name: &Name| Member::new(name.clone(), self.first.clone());
        let state = State {
            happened: 0,
            now: Ticks(0),
            candidates: ["a", "b"].map(candidate).map(memo::start),
            members: self.names.iter().map(member).map(memo::start).collect(),
            finisher: None,
            requests: Vec::new(),
            grants: Vec::new(),
            configurations: Vec::new(),
            roll_call: None,
            last_token: 0,
            has_fallen: false,
        };
        vec![if self.scope.has_leader { self.elect_first_leader(state) } else { state }]
    }

    fn successors(&mut self, state: &State, next: &mut Successors<'_, Self>) {
        self.events(state, next);
        self.requests_and_answers(state, next);
        self.change(state, next);
    }

    fn invariant(&mut self, state: &State) -> Result<(), String> {
        let tokens = state.candidates.each_ref().map(|each| each.node.leads(state.now));
        let last_quorum = if self.scope.next.is_empty() { 0 } else { 2 };
        self.has_successor |= tokens[B] > Some(1) && state.candidates[B].node.quorum == last_quorum;
        if tokens.iter().all(Option::is_some) {
            Err(OVERLAP.to_owned())
        } else if state.has_fallen || tokens.iter().flatten().any(|&own| own < state.last_token) {
            Err(FALL.to_owned())
        } else {
            Ok(())
        }
    }
}
