//! Every run of the shipped [`Holder`](super::Holder) and [`Voter`](super::Voter) within a scope:
//! no two leases overlap, and tokens rise. Without a rule that is named here, some run breaks that.

mod world;

use hustings_check::{Flaw, Limits, Verdict, explore};

use self::world::{Lease, Scope};
use super::flaw::Rule;

const OVERLAP: &str = "two leases overlap";
const FALL: &str = "a token does not rise";

/// No time passes, so a second leader can only follow a release.
const HAND_OVER: Scope = Scope {
    attempts: 2,
    resignations: 1,
    timeouts: 0,
    ticks: 0,
    voter_restarts: 0,
    candidate_restarts: 0,
    wipes: 0,
};
/// A whole lease passes.
const EXPIRY: Scope = Scope { resignations: 0, ticks: 2, ..HAND_OVER };

/// How many states the scope has, or the shortest run in it that goes wrong.
fn search(scope: Scope) -> Result<u64, (Flaw, String)> {
    let mut lease = Lease { scope, highest_token: 0 };
    let found = explore(&mut lease, Limits { states: 100_000_000, memory: 4 << 30 });
    println!("{} states in {scope:?}", found.states);
    match found.verdict {
        Verdict::Ok => assert!(lease.highest_token >= 2, "nobody leads under a second token"),
        Verdict::Violated(run) => return Err((run.flaw.clone(), run.to_string())),
        Verdict::Incomplete(limit) => panic!("{scope:?} is too large for the limit on {limit:?}"),
    }
    Ok(found.states)
}

#[track_caller]
fn holds(scope: Scope) -> u64 {
    search(scope).unwrap_or_else(|(_, run)| panic!("{run}"))
}

#[track_caller]
fn breaks_without(rule: Rule, scope: Scope, promise: &str) {
    let (flaw, run) = rule.without(|| search(scope)).expect_err("the rule is not missed");
    assert_eq!(flaw, Flaw::Invariant(promise.to_owned()), "{run}");
}

#[test]
fn voters_may_restart_only_because_they_wait() {
    let scope = Scope { voter_restarts: 1, ..HAND_OVER };
    breaks_without(Rule::RestartWait, scope, OVERLAP);
    assert_eq!(holds(scope), 9_332);
}

#[test]
fn a_voter_may_be_wiped_only_because_it_waits() {
    let scope = Scope { wipes: 1, ..HAND_OVER };
    breaks_without(Rule::RejoinWait, scope, OVERLAP);
    assert_eq!(holds(scope), 13_250);
}

#[test]
fn stray_releases_are_harmless_only_because_holder_and_token_must_match() {
    let scope = Scope { attempts: 3, ..HAND_OVER };
    breaks_without(Rule::HolderMatch, scope, OVERLAP);
    breaks_without(Rule::TokenMatch, scope, OVERLAP);
    assert_eq!(holds(scope), 86_749);
}

#[test]
fn a_candidate_may_restart() {
    assert_eq!(holds(Scope { candidate_restarts: 1, ..HAND_OVER }), 9_299);
}

#[test]
#[ignore = "takes minutes: `just check-service` runs it"]
fn leases_may_run_out_amid_restarts_and_renewals() {
    assert_eq!(holds(Scope { voter_restarts: 1, ..EXPIRY }), 1_978_142);
    assert_eq!(holds(Scope { candidate_restarts: 1, ..EXPIRY }), 895_432);
    assert_eq!(holds(Scope { timeouts: 1, ..EXPIRY }), 4_294_871);
}

#[test]
#[ignore = "takes minutes: `just check-service` runs it"]
fn a_wiped_voter_may_rejoin_only_because_it_asks_for_the_highest_token() {
    let scope = Scope { wipes: 1, ..EXPIRY };
    breaks_without(Rule::RejoinSurvey, scope, FALL);
    assert_eq!(holds(scope), 3_987_832);
}
