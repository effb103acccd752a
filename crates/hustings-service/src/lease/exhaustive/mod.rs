//! Every run of the shipped [`Holder`](super::Holder) and [`Voter`](super::Voter) within a scope:
//! no two leases overlap, and tokens rise. Without any one of the rules, some run breaks that.

mod world;

use hustings_check::{Flaw, Limits, Verdict, explore};

use self::world::{Lease, Scope};
use super::flaw::Rule;

const OVERLAP: &str = "two leases overlap";
const FALL: &str = "a token does not rise";

const TWO_ATTEMPTS: Scope = Scope {
    attempts: 2,
    resignations: 0,
    timeouts: 0,
    ticks: 0,
    voter_restarts: 0,
    candidate_restarts: 0,
    wipes: 0,
};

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
    let scope = Scope { ticks: 2, voter_restarts: 1, ..TWO_ATTEMPTS };
    breaks_without(Rule::RestartWait, scope, OVERLAP);
    assert_eq!(holds(scope), 0);
}

#[test]
fn a_wiped_voter_may_rejoin_only_because_it_waits_and_asks() {
    let scope = Scope { ticks: 2, wipes: 1, ..TWO_ATTEMPTS };
    breaks_without(Rule::RejoinWait, scope, OVERLAP);
    breaks_without(Rule::RejoinSurvey, scope, FALL);
    assert_eq!(holds(scope), 0);
}

#[test]
fn stray_releases_are_harmless_only_because_holder_and_token_must_match() {
    let scope = Scope { attempts: 3, resignations: 1, ..TWO_ATTEMPTS };
    breaks_without(Rule::HolderMatch, scope, OVERLAP);
    breaks_without(Rule::TokenMatch, scope, OVERLAP);
    assert_eq!(holds(scope), 0);
}

#[test]
fn a_candidate_may_restart() {
    assert_eq!(holds(Scope { ticks: 2, candidate_restarts: 1, ..TWO_ATTEMPTS }), 0);
}

#[test]
#[ignore = "takes minutes: `just check-service` runs it"]
fn larger_scopes_hold_and_need_the_rules_for_renewals() {
    let renewing = Scope { ticks: 2, timeouts: 1, ..TWO_ATTEMPTS };
    let restarting = Scope { voter_restarts: 1, ..renewing };
    let resigning = Scope { resignations: 1, ..renewing };
    breaks_without(Rule::SyncOnRenewal, restarting, OVERLAP);
    breaks_without(Rule::RenewalDeadline, resigning, FALL);
    for scope in [restarting, resigning, Scope { wipes: 1, ..renewing }] {
        holds(scope);
    }
}
