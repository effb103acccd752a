//! Each rule of the lease, with the story that needs it. Every story is told twice: it must end
//! well with the rule, and badly without.

use std::time::Duration;

use super::flaw::Rule;
use super::{Answer, Ballot, Holder, Kind, Request, Step, Terms, Verdict, Voter};
use crate::peer::Peer;
use crate::time::Time;

const TERMS: Terms = Terms { lease: Duration::from_secs(1), margin: Duration::from_millis(50) };
const RENEW: Kind = Kind::Renew { retry: false };

fn at(millis: u64) -> Time {
    Time::ZERO + Duration::from_millis(millis)
}

fn request(kind: Kind, (name, incarnation): (&str, u64), token: u64) -> Request {
    let holder = Peer::new(name, incarnation);
    Request { kind, holder, token, lasts: TERMS.binding(), asked: Time::ZERO }
}

const LEADER: (&str, u64) = ("a", 2);
const RIVAL: (&str, u64) = ("b", 1);

/// A voter with a disk.
struct Booth {
    voter: Voter,
    disk: Ballot,
}

impl Booth {
    fn new(disk: Ballot) -> Self {
        Self { voter: Voter::start(Time::ZERO, disk.clone()), disk }
    }

    /// One that has just granted `LEADER` the token 5.
    fn backing_the_leader() -> Self {
        let mut booth = Self::new(Ballot::default());
        assert!(booth.grants(0, Kind::Acquire, LEADER, 5));
        booth
    }

    fn ask(&mut self, millis: u64, request: &Request) -> Option<Answer> {
        let vote = self.voter.handle_request(at(millis), request);
        if vote.store {
            self.disk = self.voter.ballot().clone();
        }
        vote.answer
    }

    fn grants(&mut self, millis: u64, kind: Kind, holder: (&str, u64), token: u64) -> bool {
        let answer = self.ask(millis, &request(kind, holder, token));
        answer.is_some_and(|answer| matches!(answer.verdict, Verdict::Granted { .. }))
    }

    fn refuses_a_rival(&mut self, millis: u64) -> bool {
        !self.grants(millis, Kind::Acquire, RIVAL, 9)
    }

    fn restart(&mut self, millis: u64) {
        self.voter = Voter::start(at(millis), self.disk.clone());
    }
}

#[track_caller]
fn rests_on(rule: Rule, ends_well: impl Fn() -> bool) {
    assert!(ends_well(), "the promise is broken");
    assert!(!rule.without(&ends_well), "the story does not need {rule:?}");
}

#[test]
fn a_restarted_voter_stays_bound_for_the_whole_of_its_stored_grant() {
    rests_on(Rule::RestartWait, || {
        let mut booth = Booth::backing_the_leader();
        assert!(booth.grants(5000, RENEW, LEADER, 5));
        booth.restart(5001);
        booth.refuses_a_rival(6049) && !booth.refuses_a_rival(6051)
    });
}

#[test]
fn a_late_duplicate_of_an_old_release_does_not_end_a_newer_grant() {
    rests_on(Rule::TokenMatch, || {
        let mut booth = Booth::backing_the_leader();
        booth.grants(1, Kind::Release, LEADER, 5);
        assert!(booth.grants(2, Kind::Acquire, LEADER, 6));
        booth.grants(3, Kind::Release, LEADER, 5);
        booth.refuses_a_rival(4)
    });
}

#[test]
fn a_release_of_the_leaders_token_by_a_rival_or_an_earlier_incarnation_ends_nothing() {
    for stranger in [RIVAL, ("a", 1)] {
        rests_on(Rule::HolderMatch, || {
            let mut booth = Booth::backing_the_leader();
            booth.grants(1, Kind::Release, stranger, 5);
            booth.refuses_a_rival(2)
        });
    }
}

#[test]
fn a_voter_that_first_heard_of_the_leader_by_a_renewal_refuses_a_rival_after_a_restart() {
    rests_on(Rule::SyncOnRenewal, || {
        let mut booth = Booth::new(Ballot::default());
        assert!(booth.grants(0, RENEW, LEADER, 5));
        booth.restart(1);
        booth.refuses_a_rival(2)
    });
}

#[test]
fn a_failed_rivals_higher_token_does_not_weaken_the_leader() {
    let mut booth = Booth::new(Ballot::default());
    assert!(booth.grants(0, Kind::Acquire, RIVAL, 9));
    booth.grants(1, Kind::Release, RIVAL, 9);
    assert!(booth.grants(2, RENEW, LEADER, 5));
    assert!(!booth.grants(5000, Kind::Acquire, RIVAL, 9), "a token is granted once");
}

#[test]
fn a_renewal_that_is_answered_after_the_deadline_does_not_count() {
    rests_on(Rule::RenewalDeadline, || {
        let mut booth = Booth::new(Ballot::default());
        let (mut holder, mut steps) = (Holder::new(Peer::new("a", 1), TERMS, 1), Vec::new());
        let mut answer = |millis, steps: &mut Vec<Step>| match steps.pop() {
            Some(Step::Ask(request)) => booth.ask(millis, &request).unwrap(),
            other => panic!("expected a request, not {other:?}"),
        };
        holder.acquire(at(0), &mut steps);
        holder.handle_answer(at(10), 0, answer(5, &mut steps), &mut steps);
        // The lease counts from before the request, less the margin.
        assert_eq!(steps[0], Step::Won { token: 1, until: at(950) });
        holder.handle_answer(at(950), 0, answer(15, &mut steps), &mut steps);
        steps.contains(&Step::Lapsed)
    });
}

/// A voter of three that lost its disk, and has heard from the two others as soon as it could.
/// One of them knows the token 5. Also returns when that was.
fn rejoined() -> (Booth, Time) {
    let mut booth = Booth::new(Ballot::lost(TERMS.binding()));
    let from = booth.voter.survey_from().unwrap();
    let survey = request(Kind::Survey, ("c", 1), 0);
    for (voter, mut other) in
        [Booth::new(Ballot::default()), Booth::backing_the_leader()].into_iter().enumerate()
    {
        assert_eq!(booth.ask(9000, &request(Kind::Acquire, RIVAL, 9)), None);
        let answer = other.ask(0, &survey).unwrap();
        assert_eq!(booth.voter.handle_survey(voter, 3, answer), voter == 1);
    }
    (booth, from)
}

#[test]
fn a_rejoining_voter_waits_out_the_longest_lease() {
    rests_on(Rule::RejoinWait, || rejoined().1 == at(1050));
}

#[test]
fn a_rejoined_voter_grants_no_token_again() {
    rests_on(Rule::RejoinSurvey, || {
        let (mut booth, _) = rejoined();
        !booth.grants(2000, Kind::Acquire, RIVAL, 5) && booth.grants(2000, Kind::Acquire, RIVAL, 6)
    });
}
