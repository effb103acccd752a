//! What is said of synchronous and randomised runs.

use crate::shell;

#[track_caller]
fn assert_says(line: &str, expected: &str) {
    let text = shell(line).stdout;
    assert!(text.contains(expected), "{line}\n{text}");
}

#[test]
fn a_run_explains_a_leader_that_might_surprise() {
    assert_says("hustings run time-slice", "always elects the lowest");
    assert_says("hustings run coin-flip", "by their index from 0");
    assert_says("hustings run monte-carlo --set size=1 --unchecked", "may err with a chance of");
}

#[test]
fn a_run_in_which_nobody_decides_has_no_time_to_decision() {
    let text = shell("hustings run franklin --loss 1").stdout;
    assert!(text.contains("stalled") && !text.contains("delays from"), "{text}");
}

#[test]
fn a_sweep_claims_no_fixed_bound_for_las_vegas_and_no_false_digits() {
    assert_says("hustings sweep coin-flip --runs 10", "per round");
    // 2^100 + 1 ticks.
    assert_says("hustings sweep variable-speeds -t ring:1 --ids 100 --runs 2", "1.268e30");
}
