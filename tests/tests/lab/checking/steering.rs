//! A person can choose every step, and is offered just those that can be taken.

use hustings::algorithms::{Bully, ChangRoberts, LeLann, QuorumLease, TimeSlice};
use hustings::protocol::Timing;
use hustings::steering::Choice;
use hustings::{Ids, Links, Run, catalogue};

use super::{on, replay, trace_of};

fn offered(run: &Run, picks: &[usize]) -> Vec<String> {
    let tell =
        |Choice { event, node, what, .. }| format!("{event} {node} {what}").trim().to_owned();
    run.steer(picks).unwrap().1.into_iter().map(tell).collect()
}

#[test]
fn any_order_of_the_offered_steps_keeps_the_promises_and_replays() {
    for algorithm in catalogue::all() {
        let spec = algorithm.spec();
        if spec.timing != Timing::Asynchronous || spec.endless.is_some() {
            continue;
        }
        let run = Run::new(algorithm.clone()).seed(1);
        let run = run.topology(spec.checked_on.unwrap_or(spec.example).parse().unwrap());
        let mut picks = Vec::new();
        let steered = loop {
            let (steered, choices) = run.steer(&picks).unwrap();
            match choices.iter().filter(|choice| choice.event != "crash").count() {
                0 => break steered,
                steps => picks.push(picks.len() * 7 % steps),
            }
        };
        let report = steered.inline().unwrap();
        assert!(report.is_ok(), "{} after {picks:?}: {:?}", spec.name, report.violations);
        let again = replay(algorithm, &trace_of(&steered)).unwrap();
        assert_eq!(again.trace_hash, report.trace_hash, "{} after {picks:?}", spec.name);
    }
}

#[test]
fn a_message_overtakes_only_where_links_reorder() {
    // Node 2 passes on the token of 1, behind its own.
    let run = on(LeLann, "ring:3").ids(Ids::Ascending);
    let pick = offered(&run, &[]).iter().position(|it| it.starts_with("deliver 2")).unwrap();
    let to_3 =
        |run: &Run| offered(run, &[pick]).iter().filter(|it| it.starts_with("deliver 3")).count();
    assert_eq!((to_3(&run), to_3(&run.links(Links::Reorder).unchecked())), (1, 2));
}

#[test]
fn a_crashed_node_misses_its_messages_and_may_restart() {
    let run = on(ChangRoberts, "ring:2").ids(Ids::Ascending);
    assert_eq!(
        offered(&run, &[]),
        ["deliver 1 Token(2)", "deliver 2 Token(1)", "crash 1", "crash 2"]
    );
    assert_eq!(
        offered(&run, &[2]),
        ["drop 1 Token(2)", "deliver 2 Token(1)", "restart 1", "crash 2"]
    );
}

#[test]
fn a_timer_that_outlasts_messages_waits_for_them() {
    let choices = offered(&on(Bully, "complete:3"), &[]);
    assert!(choices[0].starts_with("deliver"), "{choices:?}");
    assert!(!choices.iter().any(|it| it.starts_with("timeout")), "{choices:?}");
}

#[test]
fn what_cannot_be_steered_is_refused() {
    for (run, picks, cause) in [
        (on(TimeSlice::default(), "ring:3"), &[][..], "is synchronous"),
        (on(QuorumLease, "complete:3"), &[], "reads its clock"),
        (on(ChangRoberts, "ring:65"), &[], "at most 64 nodes"),
        (on(ChangRoberts, "ring:2"), &[4], "at step 3 there is no choice 4"),
    ] {
        let refusal = run.steer(picks).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
}
