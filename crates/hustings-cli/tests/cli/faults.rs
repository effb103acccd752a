//! The options for faults.

use crate::{json, shell, shell_in};

#[test]
fn a_failure_under_every_fault_is_made_again_by_its_line() {
    let faults = "--crash leader@1s --restart leader@2s --pause 2@1s..1500ms --partition 1,2@3s..4s \
                  --loss 0.2@0s..1s --duplicate 0.1 --duplicate 1@1s..2s --slow 9ms@0s..1s --chaos --until 9s --start 3@5ms";
    let sweep = json(&format!("hustings sweep bully --runs 20 --seed 1 {faults}"), 1);
    let failure = &sweep["failures"][0];
    let report = json(failure["replay"].as_str().unwrap(), 1);
    assert_eq!(report["violations"], failure["violations"]);
}

#[test]
fn the_faults_that_a_report_lists_give_the_same_run() {
    let repeats = |faults: &str| {
        let report = json(&format!("hustings run raft-election --seed 3 {faults}"), 0);
        let listed = report["faults"].as_array().unwrap().iter().map(|it| it.as_str().unwrap());
        let listed = listed.collect::<Vec<_>>().join(" ");
        let again = json(&format!("hustings run raft-election --seed 3 {listed}"), 0);
        assert_eq!(again["trace_hash"], report["trace_hash"], "{faults}");
        report
    };
    let chaotic = repeats("--chaos");
    assert!(
        chaotic["terms"].as_u64() >= Some(1) && chaotic["leaderless_ms"].as_f64() >= Some(150.0)
    );

    // No election is as quick as this, so each later `leader` is the node that is down already.
    let once = repeats(
        "--crash leader@1s --crash leader@1010ms --pause leader@1020ms..1030ms \
         --restart leader@2s --restart leader@3s",
    );
    assert_eq!(once["faults"].as_array().unwrap().len(), 2);
    // Node 3 leads by then.
    let once = repeats("--pause leader@1s..3s --pause 3@1010ms..1020ms");
    assert_eq!(once["faults"].as_array().unwrap().len(), 1);
}

#[test]
fn bad_faults_exit_2_and_name_the_cause() {
    for (options, cause) in [
        ("--restart 1@1s", "restarts a node that is up"),
        ("--partition @1s..2s", "names no node"),
        ("--partition 7,8@1s..2s", "no node 7"),
        ("--partition 1,2@1s", "like 1,2@1s..3s"),
        ("--pause 1@1s", "like 5@1s..3s"),
        ("--crash 1", "like 5@20ms"),
        ("--loss 0.1 --loss 0.2", "twice"),
        ("--slow 1s", "like 500ms@1s..3s"),
        ("--duplicate 2@1s..2s", "no probability"),
        ("--until 0s", "by 0s nothing has happened"),
    ] {
        for command in ["run", "sweep", "check"] {
            let ran = shell(&format!("hustings {command} raft-election {options}"));
            assert!(ran.code == 2 && ran.stderr.contains(cause), "{options}\n{}", ran.stderr);
        }
    }
}

#[test]
fn a_run_that_is_stopped_in_mid_election_has_the_same_verdict_when_it_is_replayed() {
    let trace = tempfile::Builder::new().suffix(".jsonl").tempfile().unwrap();
    let trace = trace.path().display();
    let first =
        json(&format!("hustings run raft-election --delay exp:50ms --seed 6 --trace {trace}"), 0);
    assert!(first["verified"][0].as_str().unwrap().contains("stopped during an election"));
    let again = json(&format!("hustings run raft-election --schedule {trace}"), 0);
    assert_eq!(again["verified"], first["verified"]);
}

#[test]
fn a_label_that_begins_with_a_minus_is_replayed() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("n.csv"), "source,target\n-x,b\nb,c\nc,-x\n").unwrap();
    let first = shell_in(folder.path(), "hustings run ghs -t n.csv --crash=-x@1ms --seed 1");
    assert_eq!(shell_in(folder.path(), first.stdout.split_once("replay: ").unwrap().1).code, 1);
}
