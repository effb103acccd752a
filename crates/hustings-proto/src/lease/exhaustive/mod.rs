//! An exhaustive search of the production code for holders, voting and handover, within a bounded
//! *scope*. It checks that no two leases overlap and that tokens rise. It also switches off each
//! rule that is named here, and checks that some run then fails.
//!
//! The scopes of `cargo test` are small because each aims at one situation: `A` leads already, and
//! a few events follow in a given order, while the messages arrive in every possible order. Those
//! of `just check-service` have more events, or let them come in any order too.

mod nodes;
mod runs;

use self::runs::Event::{
    self, Acquire, Change, Learn, Resign, RestartCandidate, RestartVoter, Tick, Timeout, Wipe,
};
use self::runs::{A, B, FALL, OVERLAP, Runs, Scope};
use crate::memo::search;
use crate::rule::Rule;

const THREE: &[&str] = &["x", "y", "z"];

fn aimed(events: &'static [Event]) -> Scope {
    Scope { voters: THREE, next: &[], has_leader: true, events, is_ordered: true }
}

fn in_any_order(events: &'static [Event]) -> Scope {
    Scope { is_ordered: false, ..aimed(events) }
}

/// Returns how many states the scope has.
#[track_caller]
fn holds(scope: Scope) -> u64 {
    let mut runs = Runs::new(scope);
    let states = search(&mut runs).unwrap_or_else(|(_, run)| panic!("{run}"));
    println!("{states} states in {scope:?}");
    let may_end = scope.events.iter().any(|event| matches!(event, Tick | Resign(A)));
    assert_eq!(runs.has_successor, may_end, "whether somebody takes over in some run");
    states
}

#[track_caller]
fn breaks_without(rule: Rule, scope: Scope, promise: &str) {
    let found = rule.without(|| search(&mut Runs::new(scope)));
    let (broken, run) = found.expect_err("the rule is not missed");
    assert_eq!(broken, promise, "{run}");
}

#[test]
fn two_candidates_may_ask_at_once() {
    let scope = in_any_order(&[Acquire(A), Acquire(B), Resign(A)]);
    assert_eq!(holds(Scope { has_leader: false, ..scope }), 6_215);
}

#[test]
fn a_lease_or_the_attempt_on_it_may_run_out() {
    let scope = aimed(&[Acquire(A), Tick, Tick, Acquire(B)]);
    assert_eq!(holds(Scope { has_leader: false, ..scope }), 9_957);
}

#[test]
fn a_voter_may_restart_only_because_it_waits() {
    let scope = in_any_order(&[RestartVoter, Tick, Tick, Acquire(B)]);
    breaks_without(Rule::RestartWait, scope, OVERLAP);
    assert_eq!(holds(scope), 21_254);
}

#[test]
fn a_candidate_may_restart() {
    let scope = aimed(&[RestartCandidate(A), Acquire(A), Tick, Tick, Acquire(B)]);
    assert_eq!(holds(scope), 8_626);
}

#[test]
fn a_rivals_release_is_harmless_only_because_the_holder_must_match() {
    let scope = aimed(&[Acquire(B), Resign(B), Acquire(B), Resign(A)]);
    breaks_without(Rule::HolderMatch, scope, OVERLAP);
    assert_eq!(holds(scope), 1_832);
}

#[test]
fn a_late_release_is_harmless_only_because_the_token_must_match() {
    let scope = aimed(&[Resign(A), Acquire(A), Acquire(B)]);
    breaks_without(Rule::TokenMatch, scope, OVERLAP);
    assert_eq!(holds(scope), 5_293);
}

#[test]
fn a_renewal_outlasts_a_restart_only_because_it_is_stored() {
    let scope = aimed(&[Tick, Timeout(A), RestartVoter, Tick, Acquire(B)]);
    breaks_without(Rule::SyncOnRenewal, scope, OVERLAP);
    assert_eq!(holds(scope), 6_832);
}

#[test]
fn a_late_renewal_is_harmless_only_because_of_the_deadline() {
    let scope = aimed(&[Tick, Timeout(A), Tick, Acquire(B), Resign(B)]);
    breaks_without(Rule::RenewalDeadline, scope, FALL);
    assert_eq!(holds(scope), 9_805);
}

#[test]
fn a_wiped_voter_does_not_count_until_its_grants_have_run_out() {
    let scope = Scope { next: THREE, ..aimed(&[Wipe, Change, Acquire(B)]) };
    breaks_without(Rule::DiskMatch, scope, OVERLAP);
    breaks_without(Rule::ChangeWait, scope, OVERLAP);
    assert_eq!(holds(scope), 6_358);
}

#[test]
fn a_wiped_voter_grants_no_token_again_only_because_of_the_floor() {
    let scope = Scope { next: THREE, ..aimed(&[Tick, Tick, Wipe, Change, Acquire(B)]) };
    breaks_without(Rule::ChangeFloor, scope, FALL);
    assert_eq!(holds(scope), 87_605);
}

/// One voter hands over to another, so that the two sets have nobody in common.
fn replacement(scope: Scope) -> Scope {
    Scope { voters: &["x"], next: &["y"], ..scope }
}

const UNAWARE_LEADER: &[Event] = &[Change, Tick, Timeout(A), RestartVoter, Tick, Acquire(B)];
const AWARE_LEADER: &[Event] = &[Change, Tick, Learn(A), Tick, Acquire(B)];

#[test]
fn a_leader_may_miss_a_change_only_because_voters_store_it_and_keep_to_it() {
    let scope = replacement(aimed(UNAWARE_LEADER));
    breaks_without(Rule::StoreConfiguration, scope, OVERLAP);
    breaks_without(Rule::RefuseOlder, scope, FALL);
    assert_eq!(holds(scope), 14_895);
}

#[test]
fn a_leader_may_renew_during_a_change_only_because_it_needs_both_sets() {
    let scope = replacement(aimed(AWARE_LEADER));
    breaks_without(Rule::JointMajority, scope, OVERLAP);
    assert_eq!(holds(scope), 21_532);
}

#[test]
#[ignore = "is large: `just check-service` runs it"]
fn leases_may_run_out_amid_restarts_and_renewals() {
    let scopes = [
        in_any_order(&[Tick, Timeout(A), RestartVoter, Tick, Acquire(B)]),
        in_any_order(&[Tick, Timeout(A), Tick, Acquire(B), Resign(B)]),
        in_any_order(&[RestartCandidate(A), Acquire(A), Tick, Tick, Acquire(B)]),
        Scope { has_leader: false, ..aimed(&[Acquire(A), Acquire(B), Tick, Tick, Acquire(B)]) },
    ];
    assert_eq!(scopes.map(holds), [168_194, 111_073, 306_061, 416_261]);
}

#[test]
#[ignore = "is large: `just check-service` runs it"]
fn voters_may_change_as_leases_run_out() {
    let scopes = [
        replacement(in_any_order(UNAWARE_LEADER)),
        replacement(in_any_order(AWARE_LEADER)),
        Scope { next: THREE, ..aimed(&[Wipe, Change, Tick, Tick, Acquire(B)]) },
    ];
    assert_eq!(scopes.map(holds), [405_731, 392_261, 389_360]);
}
