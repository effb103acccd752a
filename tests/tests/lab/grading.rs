//! The trials of a grade can be passed.

use hustings::catalogue;
use hustings::grading::{Assignment, Problem};

#[test]
fn every_algorithm_passes_its_own_grade() {
    for entry in catalogue::all() {
        let mut assignment =
            Assignment::new(Problem::of(entry.clone()).unwrap(), 1, Vec::new()).unwrap();
        assignment.time_limit *= 10;
        let grade = assignment.grade_own(entry);
        assert!(grade.passed && grade.trials.len() >= 7, "{grade:#?}");
    }
}

#[test]
fn a_costlier_algorithm_fails_the_grade_of_a_cheaper_one() {
    for (entry, costlier) in [
        ("chang-roberts", "lelann"),
        ("peterson", "chang-roberts"),
        ("echo-extinction", "echo-all"),
        ("kkm", "echo-extinction"),
    ] {
        let problem = Problem::of(catalogue::find(entry).unwrap()).unwrap();
        let grade = Assignment::new(problem, 1, Vec::new())
            .unwrap()
            .grade_own(catalogue::find(costlier).unwrap());
        let is_too_costly =
            |it: &hustings::report::Feedback| it.violations.concat().contains("messages");
        assert!(grade.feedback.iter().any(is_too_costly), "{costlier} passes as {entry}");
    }
}
