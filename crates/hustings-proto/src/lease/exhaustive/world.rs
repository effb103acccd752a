//! Three voters and two candidates, as a model for the explorer.
//!
//! A request that has been sent may reach each voter at any later time, any number of times, or
//! never, and so may a grant reach its candidate. A refusal arrives at once or never. A candidate
//! may be paused for any time. Clocks drift as far as the margin allows, in the unsafe direction.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use hustings_check::{Model, Successors};

use crate::lease::{Answer, Ballot, Holder, Kind, Request, Step, Terms, Verdict, Voter};
use crate::peer::Peer;
use crate::time::Time;

const VOTERS: usize = 3;
const NAMES: [&str; 2] = ["a", "b"];
const TERMS: Terms = Terms { lease: Duration::from_secs(1), margin: Duration::from_millis(50) };

/// Half a lease, on a candidate's slow clock and on a voter's fast one.
const SLOW_TICK: Duration = Duration::from_millis(475);
const FAST_TICK: Duration = Duration::from_millis(525);

/// How often each thing may happen in one run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Hash)]
pub(super) struct Scope {
    /// Attempts to acquire the lease. One that succeeds is renewed at once, besides.
    pub(super) attempts: u8,
    pub(super) resignations: u8,
    /// Timers of candidates that run out, and so renew, give up or lapse.
    pub(super) timeouts: u8,
    /// Half leases that pass.
    pub(super) ticks: u8,
    pub(super) voter_restarts: u8,
    pub(super) candidate_restarts: u8,
    /// Restarts of a voter that has lost its data, and rejoins. At most 1.
    pub(super) wipes: u8,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Action {
    Tick,
    /// An informed candidate has heard of every token so far.
    Acquire {
        candidate: usize,
        informed: bool,
    },
    Resign {
        candidate: usize,
    },
    Timeout {
        candidate: usize,
    },
    RestartCandidate {
        candidate: usize,
    },
    Hear {
        voter: usize,
        candidate: usize,
        request: usize,
        answered_at_once: bool,
    },
    Grant {
        voter: usize,
        candidate: usize,
        request: usize,
    },
    RestartVoter {
        voter: usize,
    },
    Wipe {
        voter: usize,
    },
    Survey {
        voter: usize,
        of: usize,
    },
}

#[derive(Clone, Debug, PartialEq)]
struct Candidate {
    me: Peer,
    holder: Holder,
    /// All that it has asked, in this incarnation and earlier ones.
    requests: Vec<Request>,
    /// The token that it seeks or holds.
    token: Option<u64>,
    leads_until: Time,
}

#[derive(Clone, Debug, PartialEq)]
struct Booth {
    voter: Voter,
    disk: Ballot,
    /// For each candidate, a bit for each request of its present token that was granted here.
    grants: [u16; 2],
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct World {
    left: Scope,
    ticks: u32,
    candidates: [Candidate; 2],
    booths: [Booth; VOTERS],
    /// The highest token that has led, and whether one has led that was not above the last.
    last_token: u64,
    token_fell: bool,
}

/// Voters are interchangeable, so worlds that differ only in their order count as one.
impl Hash for World {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (self.left, self.last_token, self.token_fell).hash(hasher);
        for Candidate { holder, requests, token, leads_until, .. } in &self.candidates {
            (holder.apart_from_votes(), requests, token, leads_until).hash(hasher);
        }
        let seat = |voter: usize| {
            let Booth { voter: own, disk, grants } = &self.booths[voter];
            let votes = self.candidates.each_ref().map(|each| each.holder.vote(voter));
            // At most one voter rejoins, so there is no need to say who has surveyed this one.
            let is_surveyed = self.booths.iter().any(|booth| booth.voter.has_surveyed(voter));
            (own.apart_from_survey(), disk, grants, votes, is_surveyed)
        };
        let mut order: [usize; VOTERS] = std::array::from_fn(|voter| voter);
        let digests = order.map(|voter| {
            let mut digest = DefaultHasher::new();
            seat(voter).hash(&mut digest);
            digest.finish()
        });
        order.sort_unstable_by_key(|&voter| digests[voter]);
        order.map(seat).hash(hasher);
    }
}

impl Candidate {
    fn new(me: Peer, requests: Vec<Request>) -> Self {
        let holder = Holder::new(me.clone(), TERMS, VOTERS);
        Self { me, holder, requests, token: None, leads_until: Time::ZERO }
    }
}

/// Takes one from an allowance, if any is left.
fn spend(left: &mut u8) -> Option<()> {
    left.checked_sub(1).map(|less| *left = less)
}

impl World {
    fn slow_clock(&self) -> Time {
        Time::ZERO + SLOW_TICK * self.ticks
    }

    fn fast_clock(&self) -> Time {
        Time::ZERO + FAST_TICK * self.ticks
    }

    fn leaders(&self) -> impl Iterator<Item = &Candidate> {
        self.candidates.iter().filter(|each| self.slow_clock() < each.leads_until)
    }

    fn actions(&self) -> Vec<Action> {
        let mut actions = vec![Action::Tick];
        for (candidate, each) in self.candidates.iter().enumerate() {
            // The candidates are alike too, so `a` may as well be the first to ask.
            if each.token.is_none() && (candidate == 0 || !self.candidates[0].requests.is_empty()) {
                actions
                    .extend([false, true].map(|informed| Action::Acquire { candidate, informed }));
            }
            actions.extend(each.token.map(|_| Action::Resign { candidate }));
            actions.extend(each.requests.first().map(|_| Action::RestartCandidate { candidate }));
            if each.holder.wake_at() <= self.slow_clock() {
                actions.push(Action::Timeout { candidate });
            }
            for (voter, booth) in self.booths.iter().enumerate() {
                for request in 0..each.requests.len() {
                    let hear = |answered_at_once| Action::Hear {
                        voter,
                        candidate,
                        request,
                        answered_at_once,
                    };
                    actions.extend([false, true].map(hear));
                    if booth.grants[candidate] >> request & 1 == 1 {
                        actions.push(Action::Grant { voter, candidate, request });
                    }
                }
            }
        }
        for (voter, booth) in self.booths.iter().enumerate() {
            actions.extend([Action::RestartVoter { voter }, Action::Wipe { voter }]);
            if booth.voter.survey_from().is_some_and(|from| from <= self.fast_clock()) {
                let others = (0..VOTERS).filter(|&of| of != voter);
                actions.extend(others.map(|of| Action::Survey { voter, of }));
            }
        }
        actions
    }

    /// What is left of the scope after `action`, if the scope allows it.
    fn afford(&self, action: Action) -> Option<Scope> {
        let mut left = self.left;
        match action {
            Action::Tick => spend(&mut left.ticks)?,
            Action::Acquire { .. } => spend(&mut left.attempts)?,
            Action::Resign { .. } => spend(&mut left.resignations)?,
            Action::Timeout { .. } => spend(&mut left.timeouts)?,
            Action::RestartCandidate { .. } => spend(&mut left.candidate_restarts)?,
            Action::RestartVoter { .. } => spend(&mut left.voter_restarts)?,
            Action::Wipe { .. } => spend(&mut left.wipes)?,
            Action::Hear { .. } | Action::Grant { .. } | Action::Survey { .. } => {}
        }
        Some(left)
    }

    fn apply(&mut self, action: Action) {
        match action {
            Action::Tick => self.ticks += 1,
            Action::Acquire { candidate, informed } => {
                let tokens = self.candidates.iter().flat_map(|each| &each.requests);
                let heard = tokens.map(|request| request.token).max().filter(|_| informed);
                self.candidates[candidate].holder.learn(heard.unwrap_or(0));
                self.drive(candidate, Holder::acquire);
            }
            Action::Resign { candidate } => self.drive(candidate, Holder::release),
            Action::Timeout { candidate } => self.drive(candidate, Holder::handle_timeout),
            Action::RestartCandidate { candidate } => {
                let Candidate { me, requests, .. } = self.candidates[candidate].clone();
                let me = Peer::new(me.name, me.incarnation + 1);
                self.candidates[candidate] = Candidate::new(me, requests);
                self.forget_token(candidate);
            }
            Action::Hear { voter, candidate, request, answered_at_once } => {
                let answer = self.hear(voter, candidate, request);
                if let Some(answer) = answer.filter(|_| answered_at_once) {
                    self.answer(voter, candidate, answer);
                }
            }
            Action::Grant { voter, candidate, request } => {
                let request = &self.candidates[candidate].requests[request];
                let verdict = Verdict::Granted { token: request.token, lasts: request.lasts };
                self.answer(voter, candidate, request.answer(verdict));
            }
            Action::RestartVoter { voter } => self.restart(voter),
            Action::Wipe { voter } => {
                self.booths[voter].disk = Ballot::lost(TERMS.binding());
                self.restart(voter);
            }
            Action::Survey { voter, of } => self.survey(voter, of),
        }
    }

    /// Has a voter take a request, and gives the answer if its asker is still running.
    fn hear(&mut self, voter: usize, candidate: usize, index: usize) -> Option<Answer> {
        let now = self.fast_clock();
        let (booth, asker) = (&mut self.booths[voter], &self.candidates[candidate]);
        let request = &asker.requests[index];
        let vote = booth.voter.handle_request(now, request);
        if vote.store {
            booth.disk = booth.voter.ballot().clone();
        }
        let answer = vote.answer.filter(|_| request.holder == asker.me)?;
        if matches!(answer.verdict, Verdict::Granted { .. }) && asker.token == Some(request.token) {
            booth.grants[candidate] |= 1 << index;
        }
        Some(answer)
    }

    fn answer(&mut self, voter: usize, candidate: usize, answer: Answer) {
        self.drive(candidate, |holder, now, out| holder.handle_answer(now, voter, answer, out));
    }

    fn drive(&mut self, candidate: usize, act: impl FnOnce(&mut Holder, Time, &mut Vec<Step>)) {
        let (now, mut steps) = (self.slow_clock(), Vec::new());
        act(&mut self.candidates[candidate].holder, now, &mut steps);
        for step in steps {
            let own = &mut self.candidates[candidate];
            match step {
                Step::Ask(request) => {
                    let kind = request.kind;
                    own.token = Some(request.token);
                    own.requests.push(request);
                    if kind == Kind::Release {
                        self.forget_token(candidate);
                    }
                }
                Step::Won { token, until } => {
                    own.leads_until = until;
                    self.token_fell |= token <= std::mem::replace(&mut self.last_token, token);
                }
                Step::Extended { until, .. } => own.leads_until = until,
                Step::Lapsed | Step::Unanswered => {}
            }
        }
    }

    fn forget_token(&mut self, candidate: usize) {
        self.candidates[candidate].token = None;
        self.candidates[candidate].leads_until = Time::ZERO;
        self.booths.iter_mut().for_each(|booth| booth.grants[candidate] = 0);
    }

    fn restart(&mut self, voter: usize) {
        self.booths[voter].voter = Voter::start(self.fast_clock(), self.booths[voter].disk.clone());
    }

    /// The answer arrives at once, since a delay would only put off the rejoining.
    fn survey(&mut self, voter: usize, of: usize) {
        let (asked, holder) = (self.fast_clock(), Peer::new("voter", 0));
        let request =
            Request { kind: Kind::Survey, holder, token: 0, lasts: TERMS.binding(), asked };
        let answer = self.booths[of].voter.handle_request(asked, &request).answer;
        let booth = &mut self.booths[voter];
        if answer.is_some_and(|answer| booth.voter.handle_survey(of, VOTERS, answer)) {
            booth.disk = booth.voter.ballot().clone();
        }
    }
}

/// The runs within a scope.
pub(super) struct Lease {
    pub(super) scope: Scope,
    /// The highest token that led in any run, which shows that the search got somewhere.
    pub(super) highest_token: u64,
}

impl Model for Lease {
    type State = World;
    type Action = Action;

    fn initial(&mut self) -> Vec<World> {
        let voter = Voter::start(Time::ZERO, Ballot::default());
        let booth = Booth { voter, disk: Ballot::default(), grants: [0; 2] };
        vec![World {
            left: self.scope,
            ticks: 0,
            candidates: NAMES.map(|name| Candidate::new(Peer::new(name, 0), Vec::new())),
            booths: std::array::from_fn(|_| booth.clone()),
            last_token: 0,
            token_fell: false,
        }]
    }

    fn successors(&mut self, world: &World, next: &mut Successors<'_, Self>) {
        let mut after = world.clone();
        for action in world.actions() {
            let Some(left) = world.afford(action) else { continue };
            after.left = left;
            after.apply(action);
            // Most repeated messages change nothing, and to compare is cheaper than to hash.
            if after != *world {
                next.may(action, &after);
                after = world.clone();
            }
        }
    }

    fn invariant(&mut self, world: &World) -> Result<(), String> {
        self.highest_token = self.highest_token.max(world.last_token);
        if world.leaders().count() > 1 {
            Err("two leases overlap".to_owned())
        } else if world.token_fell
            || world.leaders().any(|each| each.token < Some(world.last_token))
        {
            Err("a token does not rise".to_owned())
        } else {
            Ok(())
        }
    }
}
