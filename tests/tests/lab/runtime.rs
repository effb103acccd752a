//! What the drivers promise, whatever the algorithm.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::FutureExt;
use hustings::protocol::{Mark, NodeId, Outcome, Port, Promise, Quantity, Spec};
use hustings::report::{Detail, Happening};
use hustings::{Clock, Delay, Elect, Error, Ids, Initiators, Links, Report, Run, Verdict};
use tests::topology;
use tokio::runtime::Handle;

use crate::scripted::{Cue, Ping, Scripted};

fn on_a_pair(algorithm: Scripted) -> Run {
    Run::new(algorithm).topology(topology("path:2")).ids(Ids::Ascending).seed(1)
}

fn spec() -> Spec {
    Spec::new("scripted").promise(Promise::Termination)
}

fn livelock() -> Run {
    on_a_pair(Scripted::new(spec(), |_, _, cx| cx.send_all(Ping(0))))
}

/// The same run by each driver: inline, as tasks on the virtual clock, and on the real clock.
async fn by_every_driver(run: Run) -> [Report; 3] {
    [run.inline().unwrap(), run.clone().await.unwrap(), run.clock(Clock::Real).await.unwrap()]
}

/// The values that nodes report as measures, in order, on each clock.
async fn measures(run: Run) -> [Vec<u64>; 2] {
    let mut on_each = [Vec::new(), Vec::new()];
    for (values, clock) in on_each.iter_mut().zip([Clock::Virtual, Clock::Real]) {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&seen);
        let trial =
            run.clone().clock(clock).prepare().unwrap().observe(Detail::Outcomes, move |event| {
                if let Happening::Report(Outcome::Measure(_, value)) = event.what {
                    log.lock().unwrap().push(value);
                }
            });
        assert!(trial.await.unwrap().is_ok());
        *values = seen.lock().unwrap().clone();
    }
    on_each
}

#[tokio::test(start_paused = true)]
async fn only_fifo_links_keep_messages_in_order() {
    let burst = Scripted::new(spec(), |_, cue, cx| match cue {
        Cue::Ping(_, number) => cx.report(Outcome::Measure("heard", number)),
        _ => (0..50).for_each(|number| cx.send_all(Ping(number))),
    });
    let run = on_a_pair(burst).initiators(Initiators::Count(1));
    for heard in measures(run.clone()).await {
        assert_eq!(heard, Vec::from_iter(0..50));
    }
    for heard in measures(run.links(Links::Reorder)).await {
        assert!(heard.len() == 50 && !heard.is_sorted());
    }
}

#[tokio::test(start_paused = true)]
async fn a_timer_is_replaced_by_the_next_and_can_be_cancelled() {
    let timers = Scripted::new(spec(), |node, cue, cx| match cue {
        Cue::Timeout => cx.report(Outcome::Measure("rang", node.id)),
        _ => {
            cx.set_timer(Duration::from_millis(1));
            cx.set_timer(Duration::from_millis(2));
            if node.id == 1 {
                cx.cancel_timer();
            }
        }
    });
    assert_eq!(measures(on_a_pair(timers)).await, [[2], [2]]);
}

#[tokio::test(start_paused = true)]
async fn a_node_that_a_message_has_reached_does_not_start() {
    let wake = |spec| {
        let wake = Scripted::new(spec, |_, cue, cx| {
            if cue == Cue::Start {
                cx.send_all(Ping(0));
            }
        });
        on_a_pair(wake).delay(Delay::None).stagger(Duration::from_secs(1000))
    };
    for report in by_every_driver(wake(spec())).await {
        assert_eq!(report.initiators, 1);
    }
    for report in by_every_driver(wake(spec().starts_when_reached())).await {
        assert_eq!(report.initiators, 2);
    }
}

#[tokio::test(start_paused = true)]
async fn a_livelock_runs_out_of_budget() {
    let sleeper = Scripted::new(spec(), |_, _, cx| cx.set_timer(Duration::from_millis(1)));
    for run in [livelock(), livelock().delay(Delay::None), on_a_pair(sleeper)] {
        for report in by_every_driver(run.budget(500)).await {
            assert_eq!(report.verdict, Verdict::OutOfBudget);
        }
    }
    assert_eq!(livelock().inline().unwrap().verdict, Verdict::OutOfBudget);
}

/// Progress is told at the same moments as the limit on messages in flight is checked.
#[test]
fn timeouts_count_towards_progress() {
    let sleeper = Scripted::new(spec(), |_, _, cx| cx.set_timer(Duration::from_millis(1)));
    let (tell, told) = std::sync::mpsc::channel();
    let trial = on_a_pair(sleeper).budget(100_000).prepare().unwrap();
    let report = trial.on_progress(move |steps| tell.send(steps).unwrap()).inline().unwrap();
    assert_eq!(report.verdict, Verdict::OutOfBudget);
    assert!(told.try_recv().is_ok());
}

#[tokio::test(start_paused = true)]
async fn a_panic_is_a_verdict() {
    let panics = Scripted::new(spec(), |node, _, _| assert!(node.id != 2, "oh dear"));
    let stray =
        Scripted::new(spec(), |node, _, cx| cx.send(Port::new(node.id as usize - 1), Ping(0)));
    let unmade = Scripted::new(spec(), |_, _, _| {}).bound(Quantity::Messages.exactly(1_u64));
    for (run, reason) in [
        (on_a_pair(panics), "node 2 panicked: oh dear"),
        (on_a_pair(stray), "node 2 panicked: sent on port 1, but has 1 ports"),
        (on_a_pair(unmade).ids(Ids::List(vec![1, 666])), "node 666 panicked"),
    ] {
        for report in by_every_driver(run).await {
            assert_eq!(report.verdict, Verdict::Violated);
            assert!(report.violations[0].starts_with(reason), "{:?}", report.violations);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn lost_messages_and_those_to_a_crashed_node_are_sent_but_not_received() {
    for run in [livelock().loss(1.0), livelock().crash(2, Duration::ZERO)] {
        for report in by_every_driver(run).await {
            let nodes = &report.messages.by_node;
            assert_eq!((nodes[0].sent, nodes[1].received), (1, 0));
        }
    }
}

#[tokio::test]
async fn each_node_is_a_task_and_dropping_the_run_ends_them() {
    let alive = || Handle::current().metrics().num_alive_tasks();
    for clock in [Clock::Virtual, Clock::Real] {
        let run = livelock().topology(topology("ring:100")).clock(clock).budget(u64::MAX);
        let mut running = run.into_future();
        assert!((&mut running).now_or_never().is_none());
        tokio::task::yield_now().await;
        assert!(alive() >= 100);
        drop(running);
        for _ in 0..100 {
            tokio::task::yield_now().await;
        }
        assert_eq!(alive(), 0, "{clock}");
    }
}

#[test]
fn awaiting_outside_a_runtime_is_an_error() {
    assert!(matches!(livelock().into_future().now_or_never(), Some(Err(Error::NoRuntime))));
}

#[tokio::test(start_paused = true)]
async fn words_and_marks_reach_those_who_watch_and_change_nothing() {
    let talker = Scripted::new(spec(), |node, _, cx| {
        cx.say(|w| format!("is {}, {} the rest", w.id(NodeId(node.id)), w.above()));
        cx.mark(Mark::Role("candidate"));
    });
    let run = on_a_pair(talker).initiators(Initiators::Ids(vec![1])).elect(Elect::Lowest);
    for clock in [Clock::Virtual, Clock::Real] {
        let (tell, told) = std::sync::mpsc::channel();
        let trial = run.clone().clock(clock).prepare().unwrap();
        let trial = trial.observe(Detail::Contents, move |it| tell.send(it.what.clone()).unwrap());
        let hash = trial.await.unwrap().trace_hash;
        assert!(hash.is_none() || hash == run.inline().unwrap().trace_hash);
        let words = Happening::Say("is 1, below the rest".to_owned());
        let expected = [Happening::Start, words, Happening::Mark(Mark::Role("candidate"))];
        assert_eq!(told.try_iter().collect::<Vec<_>>(), expected);
    }
    let unwatched = Scripted::new(spec(), |_, _, cx| cx.say(|_| -> String { panic!("asked") }));
    assert!(by_every_driver(on_a_pair(unwatched)).await.iter().all(Report::is_ok));
}
