//! For each promise about terms and leases, and for invariants, a protocol that breaks it.

use hustings::protocol::{Context, Lease, NodeId, Outcome, Promise, Spec, Ticks, Timing, Winner};
use hustings::{Ids, Run};
use tests::verified;

use super::ms;
use crate::checking::{on, states, violated};
use crate::scripted::{Actor, Cue, Ping, Scripted};

fn pair(algorithm: &Scripted) -> Run {
    on(algorithm.clone(), "path:2").ids(Ids::Ascending)
}

fn endless(promise: Promise, script: fn(&Actor, Cue, &mut Context<'_, Ping>)) -> Scripted {
    Scripted::new(Spec::new("toy").endless(ms(400)).promise(promise), script)
}

#[track_caller]
fn assert_caught(algorithm: &Scripted, adjust: fn(Run) -> Run, violation: &str) {
    let report = adjust(pair(algorithm)).inline().unwrap();
    assert!(report.violations[0].contains(violation), "{:?}", report.violations);
    violated(algorithm.clone(), adjust(pair(algorithm)).check(), violation);
}

#[test]
fn a_restart_does_not_wipe_a_claim_to_a_term() {
    let forgetful = endless(Promise::OneLeaderATerm, |node, cue, cx| match (node.id, cue) {
        (1, Cue::Start) => cx.decide_in(1, NodeId(1)),
        (1, _) => cx.decide_in(1, NodeId(2)),
        _ => {}
    });
    _ = verified(&pair(&forgetful));
    let restarted = |run: Run| run.crash(1, ms(1)).restart(1, ms(2));
    assert_caught(&forgetful, restarted, "two leaders in term 1: nodes 1 and 2");
}

#[test]
fn a_promise_about_terms_is_not_kept_by_having_none() {
    let termless = endless(Promise::OneLeaderATerm, |node, _, cx| cx.decide(NodeId(node.id)));
    assert_caught(&termless, |run| run, "decided without naming a term");
    assert_caught(
        &endless(Promise::OneLeaderATerm, |_, _, _| {}),
        |run| run,
        "no term had a leader",
    );
    assert_caught(&endless(Promise::OneLeaseAtATime, |_, _, _| {}), |run| run, "ever held a lease");
}

#[test]
fn leases_that_overlap_or_whose_tokens_fall() {
    fn lease(token: u64, from: u64, until: u64) -> Outcome {
        let (from, until) = (Ticks::from(ms(from)), Ticks::from(ms(until)));
        Outcome::Lease(Box::new(Lease { token, from, until }))
    }
    let promising = |script| endless(Promise::OneLeaseAtATime, script);
    let in_turn = promising(|node, _, cx| cx.report(lease(node.id, node.id, node.id + 1)));
    _ = verified(&pair(&in_turn));
    let extended = promising(|node, _, cx| {
        cx.report(lease(node.id, node.id, node.id + 1));
        cx.report(lease(node.id, node.id, node.id + 2));
    });
    assert_caught(&extended, |run| run, "two valid leases at 2ms");
    let falling = promising(|node, _, cx| cx.report(lease(9 - node.id, node.id, node.id + 1)));
    assert_caught(&falling, |run| run, "tokens do not rise: node 2 won token 7 after 8");
}

#[test]
fn heartbeats_are_no_livelock_but_endless_disagreement_is() {
    let beating = |script| endless(Promise::EventualLeader(Winner::Any), script);
    let agreed = beating(|_, cue, cx| {
        cx.decide(NodeId(2));
        if !matches!(cue, Cue::Ping(..)) {
            cx.send_all(Ping(0));
            cx.set_timer(ms(50));
        }
    });
    assert_eq!(verified(&pair(&agreed)).leaderless_ms, Some(0.0));
    states(pair(&agreed).check());
    let split = beating(|node, _, cx| {
        cx.decide(NodeId(node.id));
        cx.set_timer(ms(50));
    });
    assert_caught(&split, |run| run, "several leaders");
    assert!(violated(split.clone(), pair(&split).check(), "for ever").cycle_from.is_some());
}

#[test]
fn the_time_without_a_leader_runs_until_a_majority_follows_one() {
    let late = endless(Promise::EventualLeader(Winner::Any), |node, cue, cx| match cue {
        Cue::Timeout => cx.decide(NodeId(1)),
        _ => cx.set_timer(ms(10 * node.id)),
    });
    assert_eq!(verified(&pair(&late)).leaderless_ms, Some(20.0));
    let orphaned = pair(&late).crash(1, ms(100)).restart(1, ms(130));
    assert_eq!(verified(&orphaned).leaderless_ms, Some(20.0 + 40.0));
}

#[test]
fn an_invariant_that_is_broken_only_for_a_moment() {
    let spec = Spec::new("toy").invariant("one token", |nodes| {
        nodes.iter().filter(|node| node.measure("token") == Some(1)).count() <= 1
    });
    let careful = Scripted::new(spec.clone(), |_, _, cx| {
        cx.report(Outcome::Measure("token", 1));
        cx.report(Outcome::Measure("token", 0));
    });
    assert_eq!(verified(&pair(&careful)).verified, ["the invariant `one token` held"]);
    states(pair(&careful).check());
    let greedy = Scripted::new(spec, |node, _, cx| {
        cx.report(Outcome::Measure("token", 1));
        cx.report(Outcome::Measure("token", 2 - node.id));
    });
    assert_caught(&greedy, |run| run, "the invariant `one token` was broken");
    assert_eq!(pair(&greedy).sweep(5).execute().unwrap().failures.len(), 5);
}

#[test]
fn a_check_tries_duplicates_pauses_and_chaos() {
    let spec = || Spec::new("toy").promise(Promise::Termination).timing(Timing::Timeouts);
    let fragile = Scripted::new(spec(), |node, cue, cx| match (node.id, cue) {
        (1, Cue::Start) => {
            cx.send_all(Ping(0));
            cx.set_timer(ms(50));
        }
        (1, Cue::Ping(..)) => {
            assert!(cx.stored::<()>().is_none(), "twice");
            cx.store(());
            cx.cancel_timer();
        }
        (1, Cue::Timeout) => panic!("no answer"),
        (_, Cue::Ping(..)) => cx.send_all(Ping(1)),
        _ => {}
    });
    states(pair(&fragile).check());
    assert_caught(&fragile, |run| run.duplicate(1.0), "twice");
    assert_caught(&fragile, |run| run.pause(2, ms(0)..ms(90)), "no answer");
    violated(fragile.clone(), pair(&fragile).chaos().check(), "no answer");
}

#[test]
fn a_check_refuses_to_hold_a_clock_still() {
    let reader =
        Scripted::new(Spec::new("toy").promise(Promise::Termination), |_, _, cx| _ = cx.now());
    assert!(pair(&reader).check().execute().unwrap_err().to_string().contains("Timing::Clocks"));
}
