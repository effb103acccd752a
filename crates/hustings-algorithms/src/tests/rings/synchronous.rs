//! The synchronous elections, which save messages by taking more time.

use std::time::Duration;

use hustings::{Clock, Delay, Elect, Ids, Initiators};
use tests::{refusal, verified};

use super::{named, on_ring, reports, with_ids};
use crate::{TimeSlice, VariableSpeeds};

const BOTH: [&str; 2] = ["time-slice", "variable-speeds"];

#[test]
fn the_lowest_candidate_wins_whichever_order_is_asked_for() {
    for name in BOTH {
        for elect in [Elect::Highest, Elect::Lowest] {
            let run = with_ids(named(name), &[4, 0, 7, 2]).elect(elect);
            assert_eq!(verified(&run).leader, Some(0));
            assert_eq!(verified(&run.initiators(Initiators::Ids(vec![4, 7]))).leader, Some(4));
        }
    }
}

#[test]
fn delays_late_starts_and_the_real_clock_are_refused() {
    for name in BOTH {
        let run = || on_ring(named(name), 4);
        assert!(refusal(&run().delay(Delay::None)).contains("leave out `--delay`"));
        assert!(refusal(&run().stagger(Duration::from_nanos(9))).contains("start in tick 0"));
        assert!(refusal(&run().clock(Clock::Real)).contains("virtual clock"));
    }
}

#[test]
fn time_slice_takes_any_id() {
    let report = verified(&with_ids(TimeSlice::default().size(1000), &[u64::MAX, u64::MAX - 1]));
    assert_eq!(report.time.ticks, Some(u128::from(u64::MAX - 1) * 1000 + 2));
}

#[test]
fn time_slice_with_slices_too_short_elects_two() {
    let run = on_ring(named("time-slice").set("size", "4").unwrap(), 6).ids(Ids::Descending);
    assert!(refusal(&run).contains("at least the 6 nodes, not 4"));
    assert_eq!(run.unchecked().inline().unwrap().leaders, 2);
}

#[test]
fn time_slice_with_late_starts_elects_two() {
    let run = on_ring(TimeSlice::default(), 6).stagger(Duration::from_nanos(12)).unchecked();
    assert!(reports(run, 50).any(|report| report.leaders == 2));
}

#[test]
fn waits_that_overflow_the_clock_are_refused() {
    let slices = with_ids(TimeSlice::default().size(u64::MAX), &[u64::MAX]);
    assert!(refusal(&slices).contains("overflows the clock"));
    // Four hops of 2^124 ticks fit below 2^127, and four of 2^125 do not.
    assert_eq!(verified(&with_ids(VariableSpeeds, &[124, 125, 126, 127])).leader, Some(124));
    for lowest in [125, 128, 1 << 32, u64::MAX - 3] {
        let text = refusal(&with_ids(VariableSpeeds, &[0, 1, 2, 3].map(|more| lowest + more)));
        assert!(text.contains("overflow the clock") && text.contains("at most 124"), "{text}");
    }
}

#[test]
fn variable_speeds_jumps_over_idle_time_and_only_the_lowest_id_must_fit() {
    let report = verified(&with_ids(VariableSpeeds, &[u64::MAX, 127, 60, 1 << 32, 128]));
    assert_eq!((report.leader, report.time.ticks), (Some(60), Some((5 << 60) + 5)));
    assert_eq!(report.messages.of_kind("token"), 5);
}

/// With a cap on the exponent, the high tokens would keep pace and cost n(n+1)/2.
#[test]
fn variable_speeds_costs_the_same_however_high_the_ids() {
    let total = |lowest: u64| {
        let ids: Vec<u64> = (lowest..lowest + 32).collect();
        verified(&with_ids(VariableSpeeds, &ids)).messages.total
    };
    assert_eq!([0, 1, 60, 100].map(total), [32 + 32; 4]);
}

#[test]
fn variable_speeds_with_late_starts_breaks_its_bound() {
    let run = on_ring(VariableSpeeds, 8).stagger(Duration::from_nanos(30)).unchecked();
    assert!(reports(run, 200).any(|report| report.messages.of_kind("token") >= 2 * 8));
}
