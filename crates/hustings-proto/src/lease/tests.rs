//! A scenario for each rule of the lease. Every scenario is run twice: it must pass with the rule,
//! and fail with the rule switched off. The rules of a handover are left to the `exhaustive`
//! search.

use std::time::Duration;

use super::{Answer, Holder, HolderEvent, Kind, Quorum, QuorumId, Request, Slot, Timing};
use super::{Verdict, Voter, VoterId, VoterState};
use crate::peer::{DiskId, Name, Peer};
use crate::rule::Rule;
use crate::time::Time;

const TIMING: Timing = Timing { lease: Duration::from_secs(1), margin: Duration::from_millis(50) };
const RENEW: Kind = Kind::Renew { retry: false };

fn at(millis: u64) -> Time {
    Time::ZERO + Duration::from_millis(millis)
}

fn request(kind: Kind, (name, incarnation): (&str, u64), token: u64) -> Request {
    let holder = Peer::new(name, incarnation);
    let (lasts, asked, quorum) = (TIMING.binding(), Time::ZERO, QuorumId::default());
    Request {
        slot: Slot::Leader,
        kind,
        holder,
        token,
        lasts,
        asked,
        quorum,
        keys: Default::default(),
    }
}

const LEADER: (&str, u64) = ("a", 2);
const RIVAL: (&str, u64) = ("b", 1);

struct VoterWithDisk {
    voter: Voter,
    disk: VoterState,
}

impl VoterWithDisk {
    fn new() -> Self {
        let disk = VoterState::default();
        Self { voter: Voter::start(Time::ZERO, disk.clone()), disk }
    }

    /// One that has just granted `LEADER` the token 5.
    fn backing_the_leader() -> Self {
        let mut voter = Self::new();
        assert!(voter.grants(0, Kind::Acquire, LEADER, 5));
        voter
    }

    fn grants(&mut self, millis: u64, kind: Kind, holder: (&str, u64), token: u64) -> bool {
        let vote = self.voter.handle_request(at(millis), &request(kind, holder, token), 0);
        if vote.store {
            self.disk = self.voter.state().clone();
        }
        vote.verdict == Some(Verdict::Granted)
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
        let mut voter = VoterWithDisk::backing_the_leader();
        assert!(voter.grants(5000, RENEW, LEADER, 5));
        voter.restart(5001);
        voter.refuses_a_rival(6049) && !voter.refuses_a_rival(6051)
    });
}

#[test]
fn a_late_duplicate_of_an_old_release_does_not_end_a_newer_grant() {
    rests_on(Rule::TokenMatch, || {
        let mut voter = VoterWithDisk::backing_the_leader();
        voter.grants(1, Kind::Release, LEADER, 5);
        assert!(voter.grants(2, Kind::Acquire, LEADER, 6));
        voter.grants(3, Kind::Release, LEADER, 5);
        voter.refuses_a_rival(4)
    });
}

#[test]
fn a_release_of_the_leaders_token_by_a_rival_or_an_earlier_incarnation_ends_nothing() {
    for stranger in [RIVAL, ("a", 1)] {
        rests_on(Rule::HolderMatch, || {
            let mut voter = VoterWithDisk::backing_the_leader();
            voter.grants(1, Kind::Release, stranger, 5);
            voter.refuses_a_rival(2)
        });
    }
}

#[test]
fn a_voter_that_first_heard_of_the_leader_by_a_renewal_refuses_a_rival_after_a_restart() {
    rests_on(Rule::SyncOnRenewal, || {
        let mut voter = VoterWithDisk::new();
        assert!(voter.grants(0, RENEW, LEADER, 5));
        voter.restart(1);
        voter.refuses_a_rival(2)
    });
}

#[test]
fn a_failed_rivals_higher_token_does_not_weaken_the_leader() {
    let mut voter = VoterWithDisk::new();
    assert!(voter.grants(0, Kind::Acquire, RIVAL, 9));
    voter.grants(1, Kind::Release, RIVAL, 9);
    assert!(voter.grants(2, RENEW, LEADER, 5));
    assert!(!voter.grants(5000, Kind::Acquire, RIVAL, 9), "a token is granted once");
}

#[test]
fn a_new_lease_needs_a_token_above_the_floor_but_a_renewal_does_not() {
    let verdict = |kind, token| {
        let mut voter = Voter::start(Time::ZERO, VoterState::default());
        voter.handle_request(at(0), &request(kind, LEADER, token), 5).verdict
    };
    let refusal = Verdict::Refused { highest: 5, wait: Duration::ZERO, rival: None };
    assert_eq!(verdict(Kind::Acquire, 5), Some(refusal));
    assert_eq!(verdict(Kind::Acquire, 6), Some(Verdict::Granted));
    assert_eq!(verdict(RENEW, 5), Some(Verdict::Granted));
}

fn quorum(names: &[&str]) -> Quorum {
    Quorum::of(names.iter().copied().map(Name::from))
}

/// A holder that has asked at the start, and all that it has told of since.
struct Candidate {
    holder: Holder,
    events: Vec<HolderEvent>,
}

impl Candidate {
    fn asking(quorum: Quorum) -> Self {
        let mut holder = Holder::new(Peer::new("a", 1), Slot::Leader, TIMING, quorum);
        let mut events = Vec::new();
        holder.acquire(at(0), &mut events);
        Self { holder, events }
    }

    /// The grant of its latest request by the voter `name`, from `disk`.
    fn grant(&self, name: &str, disk: u64) -> Answer {
        let request = self.events.iter().rev().find_map(|event| match event {
            HolderEvent::Ask(request) => Some(request),
            _ => None,
        });
        let voter = VoterId { name: name.into(), disk: DiskId(disk) };
        request.unwrap().answer(voter, Verdict::Granted)
    }

    /// Hears `answer`, and returns whether it then leads.
    fn hears(&mut self, millis: u64, answer: &Answer) -> bool {
        self.holder.handle_answer(at(millis), answer, &mut self.events);
        self.holder.token(at(millis)).is_some()
    }

    fn is_granted(&mut self, millis: u64, name: &str, disk: u64) -> bool {
        self.hears(millis, &self.grant(name, disk))
    }
}

#[test]
fn a_renewal_that_is_answered_after_the_deadline_does_not_count() {
    rests_on(Rule::RenewalDeadline, || {
        let mut candidate = Candidate::asking(quorum(&["x"]));
        assert!(candidate.is_granted(10, "x", 0));
        // The lease counts from before the request, less the margin.
        assert_eq!(candidate.events[1], HolderEvent::Won { token: 1, until: at(950) });
        candidate.holder.handle_timeout(at(250), &mut candidate.events);
        !candidate.is_granted(950, "x", 0) && candidate.events.contains(&HolderEvent::Lapsed)
    });
}

#[test]
fn the_vote_of_another_disk_under_a_voters_name_does_not_count() {
    rests_on(Rule::DiskMatch, || {
        let mut candidate = Candidate::asking(quorum(&["x", "y", "z"]));
        assert!(!candidate.is_granted(1, "x", 0));
        !candidate.is_granted(2, "y", 7) && candidate.is_granted(3, "z", 0)
    });
}

#[test]
fn a_joint_quorum_needs_a_majority_of_each_set() {
    rests_on(Rule::JointMajority, || {
        let next = Some(quorum(&["v", "w", "x"]).voters);
        let mut candidate = Candidate::asking(Quorum { next, ..quorum(&["x", "y", "z"]) });
        assert!(!candidate.is_granted(1, "x", 0));
        !candidate.is_granted(2, "y", 0) && candidate.is_granted(3, "w", 0)
    });
}

#[test]
fn a_lease_keeps_its_deadline_through_a_change_but_counts_votes_afresh() {
    let mut candidate = Candidate::asking(quorum(&["x"]));
    assert!(candidate.is_granted(10, "x", 0));
    candidate.holder.handle_timeout(at(250), &mut candidate.events);
    let under_the_old = candidate.grant("x", 0);
    let newer = Quorum { id: QuorumId { cluster: 0, number: 2 }, ..quorum(&["x"]) };
    candidate.holder.handle_quorum(at(300), newer, &mut candidate.events);
    assert!(candidate.hears(949, &under_the_old));
    assert_eq!(candidate.holder.token(at(950)), None);
    assert!(candidate.is_granted(949, "x", 0));
    assert_eq!(candidate.holder.token(at(1249)), Some(1));
}

#[test]
fn a_lease_does_not_carry_over_to_another_cluster() {
    let mut candidate = Candidate::asking(quorum(&["x"]));
    assert!(candidate.is_granted(10, "x", 0));
    let other = Quorum { id: QuorumId { cluster: 1, number: 0 }, ..quorum(&["x"]) };
    candidate.holder.handle_quorum(at(20), other, &mut candidate.events);
    assert_eq!(candidate.holder.token(at(20)), None);
    assert!(candidate.events.contains(&HolderEvent::Lapsed));
}
