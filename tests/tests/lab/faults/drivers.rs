//! What each fault does to a node, on both clocks.

use hustings::algorithms::{ChangRoberts, RaftElection};
use hustings::protocol::{Context, Outcome, Promise, Spec};
use hustings::report::{Detail, Happening};
use hustings::{Clock, Delay, Ids, Initiators, ReadOptions, Run, Topology, Verdict};
use tests::{refusal, topology, verified};

use super::ms;
use crate::checking::{replay, trace_of};
use crate::scripted::{Actor, Cue, Ping, Scripted};

/// Nodes 1 and 2, of which the first starts. Messages take 10 ms.
fn pair(script: fn(&Actor, Cue, &mut Context<'_, Ping>)) -> Run {
    let run = Run::new(Scripted::new(Spec::new("pair").promise(Promise::Termination), script));
    let run = run.topology(topology("path:2")).ids(Ids::Ascending).seed(1);
    run.initiators(Initiators::Ids(vec![1])).delay(Delay::Fixed(ms(10)))
}

/// Insists that on both clocks the nodes report just these measures, each in the 10 ms from its time.
async fn assert_measures(run: Run, expected: &[(u64, &str, u64)]) {
    for clock in [Clock::Virtual, Clock::Real] {
        let (tell, told) = std::sync::mpsc::channel();
        let trial =
            run.clone().clock(clock).prepare().unwrap().observe(Detail::Outcomes, move |it| {
                if let Happening::Report(Outcome::Measure(name, value)) = it.what {
                    tell.send(((it.time.0 / 10_000_000 * 10) as u64, name, value)).unwrap();
                }
            });
        assert!(trial.await.unwrap().is_ok());
        assert_eq!(told.try_iter().collect::<Vec<_>>(), expected, "{clock}");
    }
}

/// Node 1 sends pings 0, 1 and 2, which arrive at 10, 110 and 210 ms.
fn pings(_: &Actor, cue: Cue, cx: &mut Context<'_, Ping>) {
    match cue {
        Cue::Start => {
            cx.send_all(Ping(0));
            cx.timer("first").set(ms(100));
            cx.timer("second").set(ms(200));
        }
        Cue::Timer(name) => cx.send_all(Ping(if name == "first" { 1 } else { 2 })),
        Cue::Ping(_, number) => {
            cx.store(number + 7);
            cx.report(Outcome::Measure("heard", number));
        }
        _ => cx.report(Outcome::Measure("stored", cx.stored().unwrap_or(0))),
    }
}

const HEARD: [(u64, &str, u64); 3] = [(10, "heard", 0), (110, "heard", 1), (210, "heard", 2)];

#[tokio::test(start_paused = true)]
async fn named_timers_are_set_replaced_and_cancelled_apart() {
    let run = pair(|_, cue, cx| match cue {
        Cue::Start => {
            ["a", "b", "c"].into_iter().for_each(|name| cx.timer(name).set(ms(10)));
            cx.set_timer(ms(20));
            cx.timer("b").set(ms(30));
            cx.timer("c").cancel();
        }
        Cue::Timer(name) => cx.report(Outcome::Measure(name, 0)),
        _ => {
            let now = cx.now().duration().as_millis() as u64;
            cx.report(Outcome::Measure("unnamed", now / 10));
        }
    });
    assert_measures(run, &[(10, "a", 0), (20, "unnamed", 2), (30, "b", 0)]).await;
}

#[tokio::test(start_paused = true)]
async fn a_crash_drops_what_arrives_and_keeps_what_was_stored() {
    // The last ping is on its way at the restart.
    let run = pair(pings).crash(2, ms(50)).restart(2, ms(205));
    assert_measures(run, &[HEARD[0], (200, "stored", 7), HEARD[2]]).await;
    // The sender's timers die with it.
    let run = pair(pings).crash(1, ms(50)).restart(1, ms(60));
    assert_measures(run, &[HEARD[0], (60, "stored", 0)]).await;
}

#[tokio::test(start_paused = true)]
async fn a_paused_node_gets_its_messages_and_timeouts_late() {
    let run = pair(pings).pause(2, ms(50)..ms(300));
    assert_measures(run.clone(), &[HEARD[0], (300, "heard", 1), (300, "heard", 2)]).await;
    assert_measures(
        pair(pings).pause(1, ms(50)..ms(150)),
        &[HEARD[0], (160, "heard", 1), HEARD[2]],
    )
    .await;
    // A crash ends the pause, and what was missed is lost.
    let run = run.crash(2, ms(150)).restart(2, ms(160));
    assert_measures(run, &[HEARD[0], (160, "stored", 7), HEARD[2]]).await;
}

#[tokio::test(start_paused = true)]
async fn a_partition_loses_what_is_on_its_way_and_a_duplicate_arrives_twice() {
    assert_measures(pair(pings).partition([1], ms(105)..ms(150)), &[HEARD[0], HEARD[2]]).await;
    assert_measures(pair(pings).loss_during(1.0, ms(50)..ms(150)), &[HEARD[0], HEARD[2]]).await;
    assert_measures(pair(pings).duplicate(1.0), HEARD.map(|it| [it, it]).as_flattened()).await;
}

#[tokio::test(start_paused = true)]
async fn a_run_that_is_stopped_before_its_end_is_not_verified() {
    for clock in [Clock::Virtual, Clock::Real] {
        let run = pair(pings).clock(clock);
        let report = run.clone().until(ms(150)).await.unwrap();
        assert_eq!((report.verdict, report.messages.total), (Verdict::OutOfBudget, 2));
        assert!(run.until(ms(250)).await.unwrap().is_ok());
    }
}

#[tokio::test(start_paused = true)]
async fn what_can_have_no_effect_keeps_no_run_from_its_end() {
    for clock in [Clock::Virtual, Clock::Real] {
        let run = pair(pings).clock(clock);
        let verdict = async |run: Run| run.await.unwrap().verdict;
        assert_eq!(
            verdict(run.clone().crash(1, ms(50)).until(ms(80))).await,
            Verdict::Ok,
            "{clock}"
        );
        let paused = |from| run.clone().pause(2, ms(from)..ms(900)).until(ms(300));
        assert_eq!(verdict(paused(250)).await, Verdict::Ok, "{clock}");
        assert_eq!(verdict(paused(150)).await, Verdict::OutOfBudget, "{clock}");
    }
}

#[test]
fn only_the_nodes_that_are_told_a_time_start() {
    let run = Run::new(ChangRoberts).topology(topology("ring:8")).ids(Ids::Ascending).seed(1);
    let run = run.start(3, ms(0));
    assert_eq!(verified(&run.clone().start(7, ms(1))).leader, Some(7));
    assert_eq!(verified(&run.start(7, ms(100))).leader, Some(3));
}

#[tokio::test]
async fn under_every_fault_both_engines_and_a_replay_agree() {
    for seed in 0..20 {
        let run =
            Run::new(RaftElection::default()).chaos().duplicate(0.1).until(ms(3000)).seed(seed);
        let run = run.pause("leader", ms(400)..ms(900));
        let (first, line) = (run.inline().unwrap(), run.command_line());
        assert_eq!(run.clone().await.unwrap().trace_hash, first.trace_hash, "{line}");
        let again = replay(RaftElection::default(), &trace_of(&run)).unwrap();
        assert_eq!((again.verdict, again.messages), (first.verdict, first.messages), "{line}");
        assert_eq!(
            (again.terms, again.leaderless_ms),
            (first.terms, first.leaderless_ms),
            "{line}"
        );
    }
}

#[test]
fn a_fault_finds_the_leader_or_a_label() {
    for seed in 0..20 {
        let run = Run::new(RaftElection::default()).seed(seed);
        let first = verified(&run.clone().until(ms(999))).leader.unwrap();
        let run = run.crash("leader", ms(1000)).restart("leader", ms(2000));
        let expected = [format!("--crash {first}@1s"), format!("--restart {first}@2s")];
        assert_eq!(verified(&run).faults, expected);
    }
    let would_win = Run::new(ChangRoberts).crash("leader", ms(1)).inline().unwrap();
    assert_eq!(would_win.faults, ["--crash 16@1ms"]);

    let file = tempfile::Builder::new().suffix(".dot").tempfile().unwrap();
    std::fs::write(&file, "graph { Oslo -- a -- b -- Oslo; a [label=Twin]; b [label=Twin] }")
        .unwrap();
    let ring = Topology::read(&file, &ReadOptions::default()).unwrap();
    let crash = |label| {
        Run::new(ChangRoberts).topology(ring.clone()).ids(Ids::Ascending).crash(label, ms(1))
    };
    assert_eq!(crash("Oslo").inline().unwrap().faults, ["--crash 1@1ms"]);
    assert!(refusal(&crash("Olso")).contains("did you mean `Oslo`"));
    assert!(refusal(&crash("Twin")).contains("name one by its id: 2, 3"));
}

#[test]
fn faults_that_make_no_sense_are_refused() {
    let run = || Run::new(RaftElection::default());
    for (run, cause) in [
        (run().restart(1, ms(5)), "restarts a node that is up"),
        (run().crash(1, ms(9)).restart(1, ms(5)), "restarts a node that is up"),
        (run().restart("leader", ms(5)), "restarts a node that is up"),
        (run().crash(1, ms(1)).crash(1, ms(2)), "crashes a node that is down"),
        (run().partition(Vec::<u64>::new(), ms(1)..ms(2)), "names no node"),
        (run().partition([9], ms(1)..ms(2)), "no node 9"),
        (run().partition(1..=5, ms(1)..ms(2)), "no node on the other side"),
        (run().pause(1, ms(2)..ms(1)), "lasts no time"),
        (run().pause(1, ms(1)..ms(3)).pause(1, ms(2)..ms(4)), "is paused"),
        (run().until(ms(0)), "by 0s nothing has happened"),
        (run().until(ms(5)).crash(1, ms(6)), "after the end of the run"),
        (run().duplicate(1.5), "no probability"),
        (run().clock(Clock::Real).crash("leader", ms(1)), "no telling"),
    ] {
        assert!(refusal(&run).contains(cause), "{}", refusal(&run));
    }
}
