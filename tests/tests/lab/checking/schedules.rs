//! Any trace is a schedule, and one that does not fit is refused.

use std::io::{self, Read};
use std::time::Duration;

use hustings::algorithms::{ChangRoberts, Ghs};
use hustings::protocol::Timing;
use hustings::{Ids, Schedule, Verdict, catalogue};
use tests::varied_run;

use super::{on, replay, trace_of};

#[test]
fn the_trace_of_any_asynchronous_run_replays_to_the_same_result() {
    for algorithm in catalogue::all() {
        for seed in (0..4).filter(|_| algorithm.spec().timing != Timing::Synchronous) {
            let run = varied_run(&algorithm, 12, seed).loss(if seed == 3 { 0.1 } else { 0.0 });
            let (first, line) = (run.inline().unwrap(), run.command_line());
            let again = replay(algorithm.clone(), &trace_of(&run));
            let again = again.unwrap_or_else(|refusal| panic!("{refusal}\n{line}"));
            assert_eq!((again.leader, again.tree), (first.leader, first.tree), "{line}");
            assert_eq!((again.verdict, again.messages), (first.verdict, first.messages), "{line}");
        }
    }
}

/// Nodes 1, 2 and 3 start, and then node 2 receives `Token(1)`.
fn trace() -> String {
    let delay = hustings::Delay::Fixed(Duration::from_millis(1));
    trace_of(&on(ChangRoberts, "ring:3").ids(Ids::Ascending).delay(delay))
}

#[test]
fn a_step_that_does_not_fit_is_named() {
    let trace = trace();
    let fourth = trace.lines().find(|line| line.contains("deliver")).unwrap();
    let after = |line: &str| format!("{fourth}\n{line}");
    let cases = [
        (fourth.replace("Token(1)", "Token(9)"), "4: no token message Token(9) is on its way"),
        (fourth.replace("\"token\"", "\"announce\""), "4: no announce message"),
        (fourth.replace("\"node\":2", "\"node\":9"), "4: there is no node 9"),
        (fourth.replace("\"peer\":1", "\"peer\":3"), "4: port 1 of node 2 does not lead to node 3"),
        (fourth.replace("\"port\":1", "\"port\":99999999999"), "4: port"),
        (after(fourth), "5: no token message Token(1)"),
        (after(r#"{"event":"start","node":1}"#), "5: node 1 has started already"),
        (after(r#"{"event":"timeout","node":1}"#), "5: the timer of node 1 is not running"),
        (after(r#"{"event":"crash","node":3}"#), "6: node 3 has crashed"),
        (after(r#"{"event":"draw","node":2,"value":0}"#), "4: node 2 makes fewer draws"),
    ];
    for (changed, why) in cases {
        let refusal = replay(ChangRoberts, &trace.replace(fourth, &changed)).unwrap_err();
        assert!(refusal.contains(&format!("stops fitting at step {why}")), "{refusal}");
    }
    assert!(replay(Ghs, &trace).unwrap_err().contains("is for chang-roberts"));
}

#[test]
fn what_is_no_schedule_is_refused() {
    let trace = trace();
    let (header, steps) = trace.split_once('\n').unwrap();
    let cases = [
        (String::new(), "is empty"),
        (header.to_owned(), "has no steps"),
        (steps.to_owned(), "does not begin with a header"),
        (trace.replace("\"version\":1", "\"version\":2"), "of version 2"),
        (trace.replace("\"version\":1", "\"version\":1,\"cycle_from\":0"), "no step 0"),
        (format!("{header}\n{header}"), "line 2 of the schedule is out of place"),
        (format!("{header}\n\n{}", &steps[..9]), "line 3 of the schedule cannot be read"),
        (format!("{header}\n{{\"x\":{}", "[".repeat(100_000)), "line 2 of the schedule cannot"),
    ];
    for (text, why) in cases {
        let refusal = replay(ChangRoberts, &text).unwrap_err();
        assert!(refusal.contains(why), "{refusal}");
    }
    let endless = Schedule::read(header.as_bytes().chain(io::repeat(b' ')));
    assert!(endless.unwrap_err().to_string().contains("larger than 64 MiB"));
}

#[test]
fn a_schedule_that_was_saved_on_windows_is_the_same() {
    let saved = format!("\u{feff}{}\r\n", trace().replace('\n', "\r\n"));
    assert_eq!(replay(ChangRoberts, &saved).unwrap().leader, Some(3));
}

#[test]
fn a_schedule_that_stops_short_is_not_ok() {
    let short: Vec<_> = trace().lines().take(8).map(str::to_owned).collect();
    assert_eq!(replay(ChangRoberts, &short.join("\n")).unwrap().verdict, Verdict::OutOfBudget);
}
