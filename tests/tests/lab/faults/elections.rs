//! The elections of the catalogue that survive faults.

use hustings::algorithms::{Bully, ChangRoberts, Omega, RaftElection};
use hustings::{AnyAlgorithm, Delay, Ids, Links, Run, Verdict, catalogue};
use rand::{Rng, SeedableRng};
use tests::verified;

use super::ms;
use crate::checking::{on, states, violated};

fn survivors_of_chaos() -> Vec<AnyAlgorithm> {
    let mut all =
        ["omega", "raft-election", "quorum-lease"].map(|it| catalogue::find(it).unwrap()).to_vec();
    all.push(RaftElection::default().pre_vote(true).into());
    all
}

#[track_caller]
fn assert_sweeps(run: Run, runs: u64) {
    let summary = run.sweep(runs).execute().unwrap();
    assert!(summary.is_ok(), "{:?}", summary.failures[0]);
}

#[test]
fn each_survives_chaos() {
    let runs = std::env::var("RUNS").map_or(1000, |runs| runs.parse().unwrap());
    for algorithm in survivors_of_chaos() {
        assert_sweeps(on(algorithm.clone(), "complete:5").chaos(), runs);
        let harsh = on(algorithm, "complete:4").chaos().links(Links::Reorder).duplicate(0.1);
        assert_sweeps(harsh.pause("leader", ms(1000)..ms(3000)), runs / 4);
    }
}

#[test]
fn each_passes_a_check_with_a_crash_and_a_restart() {
    for name in ["bully", "omega", "raft-election", "quorum-lease"] {
        let run =
            on(catalogue::find(name).unwrap(), "complete:3").crash(3, ms(1)).restart(3, ms(2));
        states(run.check());
    }
}

#[test]
fn bully_survives_crashes_and_restarts() {
    for seed in 0..1000 {
        let random = &mut rand_pcg::Pcg64::seed_from_u64(seed);
        let (mut run, mut highest) = (on(Bully, "complete:5").seed(seed).until(ms(3000)), 0);
        for id in 1..=5 {
            let down = ms(random.random_range(0..500));
            let (crashes, restarts) = (random.random_bool(0.7), id == 1 || random.random());
            if crashes {
                run = run.crash(id, down);
            }
            if crashes && restarts {
                run = run.restart(id, down + ms(random.random_range(1..300)));
            }
            highest = if crashes && !restarts { highest } else { id };
        }
        assert_eq!(verified(&run).leader, Some(highest));
    }
}

#[test]
fn a_partition_leaves_bully_with_two_leaders_for_good() {
    let report = on(Bully, "complete:5")
        .ids(Ids::Ascending)
        .partition([1, 2], ms(1000)..ms(3000))
        .inline()
        .unwrap();
    assert_eq!(report.violations, ["several leaders: nodes 2 and 5"]);
    violated(
        Bully,
        on(Bully, "complete:2").partition([1], ms(1)..ms(2)).check(),
        "several leaders",
    );
}

#[test]
fn omega_outgrows_delays_that_it_did_not_expect() {
    let slow = on(Omega, "complete:4").delay(Delay::Uniform(ms(0), ms(400))).until(ms(60_000));
    let report = verified(&slow);
    // No two heartbeats arrive more than 450 ms apart, and in round 5 a node waits for 500.
    assert!((2..=5).contains(&report.rounds.unwrap()), "{:?}", report.rounds);
}

#[test]
fn with_pre_vote_a_returning_node_does_not_unseat_the_leader() {
    for (pre_vote, seed) in
        [true, false].into_iter().flat_map(|it| (0..20).map(move |seed| (it, seed)))
    {
        let run = on(RaftElection::default().pre_vote(pre_vote), "complete:5").seed(seed);
        let calm = verified(&run);
        let follower = calm.leader.unwrap() % 5 + 1;
        let report = verified(&run.partition([follower], ms(2000)..ms(4000)));
        assert_eq!(report.terms == calm.terms, pre_vote, "seed {seed}");
        assert_eq!(report.leaderless_ms == calm.leaderless_ms, pre_vote, "seed {seed}");
    }
}

#[test]
fn raft_elects_nobody_without_a_majority() {
    let run = on(RaftElection::default(), "complete:4")
        .ids(Ids::Ascending)
        .crash(1, ms(0))
        .crash(2, ms(0));
    let report = run.until(ms(2000)).inline().unwrap();
    assert_eq!(report.violations, ["nodes 3 and 4 ended without a leader", "no term had a leader"]);
    assert_eq!(report.leaderless_ms, Some(2000.0));
}

#[test]
fn an_election_that_is_under_way_at_the_end_is_no_failure() {
    let raft = on(RaftElection::default(), "complete:5");
    assert_sweeps(raft.clone().delay(Delay::Exponential(ms(50))), 300);
    assert_sweeps(raft.clone().loss(0.2), 100);
    assert_sweeps(raft.clone().delay(Delay::Exponential(ms(40))).crash("leader", ms(2000)), 100);
    assert_sweeps(raft.clone().crash("leader", ms(9990)).until(ms(10_000)), 20);
}

#[test]
fn an_election_that_would_never_end_or_never_has_is_one() {
    let omega = on(Omega, "complete:4").ids(Ids::Ascending).until(ms(4000));
    let split = omega.clone().partition([1, 2], ms(3000)..ms(4000)).inline().unwrap();
    assert_eq!(split.violations, ["several leaders: nodes 2 and 4"]);
    let raft = on(RaftElection::default(), "complete:3").until(ms(10_000));
    let alone = raft.crash("leader", ms(9000)).crash("leader", ms(9900)).inline().unwrap();
    assert!(!alone.is_ok() && alone.leaders == 0);
    assert_eq!(omega.until(ms(1)).inline().unwrap().verdict, Verdict::Stalled);
}

#[test]
fn a_slow_span_holds_messages_up_until_it_ends() {
    let ring = on(ChangRoberts, "ring:8").delay(Delay::Fixed(ms(1)));
    // Without hold-ups a token and an announcement go round in 16 ms.
    for (most, least) in [(ms(5), 20.0), (ms(60_000), 95.0)] {
        let time = verified(&ring.clone().slow(most, ms(0)..ms(100))).time.virtual_ms.unwrap();
        assert!((least..=116.0).contains(&time), "{time}");
    }
}

#[test]
fn a_failover_lasts_from_the_loss_of_a_leader_until_a_majority_follows_the_next() {
    let raft = on(RaftElection::default(), "complete:3").delay(Delay::Fixed(ms(5)));
    assert_eq!(verified(&raft).failover_ms, None);
    for seed in 0..20 {
        let calm = verified(&raft.clone().seed(seed));
        let report = verified(&raft.clone().seed(seed).crash("leader", ms(3000)));
        let (failover, more) = (
            report.failover_ms.unwrap(),
            report.leaderless_ms.unwrap() - calm.leaderless_ms.unwrap(),
        );
        // The last heartbeat was at most 50 ms before, and an election takes three delays.
        assert!(failover >= 150.0 - 50.0 + 15.0 && (failover - more).abs() < 1e-6, "seed {seed}");
    }
}

#[test]
fn raft_takes_its_timeout_and_its_heartbeat() {
    let raft = on(RaftElection::default(), "complete:2")
        .delay(Delay::Fixed(ms(1)))
        .start(2, ms(500))
        .until(ms(1000));
    for (heartbeat, beats) in [("10ms", 96), ("half", 48)] {
        // Node 1 stands at 40 ms and leads from 42 ms on, for the remaining 958.
        let report = verified(
            &raft.clone().set("timeout", "40ms").unwrap().set("heartbeat", heartbeat).unwrap(),
        );
        assert_eq!(
            (report.leaderless_ms, report.messages.of_kind("heartbeat")),
            (Some(43.0), beats)
        );
    }
    for (key, value) in [
        ("timeout", "0ms"),
        ("timeout", "9ms..1ms"),
        ("heartbeat", "0s"),
        ("heartbeat", "1ms..2ms"),
    ] {
        assert!(raft.clone().set(key, value).is_err(), "{key}={value}");
    }
}

#[test]
fn a_cut_stops_one_direction_only() {
    let ring = on(ChangRoberts, "ring:3").ids(Ids::Ascending);
    let cut = |from: u64, to: u64| ring.clone().cut(from, to, ms(0)..ms(1000));
    _ = verified(&cut(2, 1));
    states(cut(2, 1).check());
    assert_eq!(cut(1, 2).inline().unwrap().verdict, Verdict::Stalled);
    violated(ChangRoberts, cut(1, 2).check(), "never decided");
    let far = on(ChangRoberts, "ring:4").ids(Ids::Ascending).cut(1, 3, ms(0)..ms(1));
    assert!(far.inline().unwrap_err().to_string().contains("cuts no link"));
}
