//! `check`, and `run --schedule`.

use serde_json::Value;

use crate::{json, root, shell_in};

#[test]
fn each_verdict_has_its_exit_status() {
    for (options, code, verdict) in [
        ("chang-roberts -t ring:4", 0, "ok"),
        ("monte-carlo -t ring:3", 1, "violated"),
        ("ghs -t grid:5x5 --budget 100", 3, "incomplete"),
        ("ghs -t grid:5x5 --memory 1", 3, "incomplete"),
    ] {
        let findings = json(&format!("hustings check {options}"), code);
        assert_eq!(findings["verdict"], verdict);
        assert!(findings["states"].as_u64() > Some(0));
        assert_eq!(findings["counterexample"].is_null(), code != 1);
    }
}

#[test]
fn a_counterexample_replays_with_or_without_the_options_that_found_it() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::copy(root().join("samples/round-table.dot"), folder.path().join("table.dot")).unwrap();
    let failing = |line: String| -> Value {
        let ran = shell_in(folder.path(), &format!("hustings {line} --json"));
        assert_eq!(ran.code, 1, "{line}\n{}", ran.stderr);
        serde_json::from_str(&ran.stdout).unwrap()
    };
    for (name, options) in [("ghs", "-t path:2"), ("philosophers", "-t table.dot --initiators 2")] {
        let options = format!("{options} --links reorder --unchecked");
        let found = failing(format!("check {name} {options} --trace t.jsonl --html t.html"));
        assert!(folder.path().join("t.html").metadata().unwrap().len() > 0);
        for again in [options.as_str(), "", "--engine inline --trace t.jsonl", ""] {
            let report = failing(format!("run {name} --schedule t.jsonl {again}"));
            assert_eq!(report["violations"], found["counterexample"]["violations"]);
        }
        let line = format!("hustings run {name} --schedule t.jsonl --links fifo --html no.html");
        let refused = shell_in(folder.path(), &line);
        assert_eq!(refused.code, 2);
        assert!(refused.stderr.contains("stops fitting at step"), "{}", refused.stderr);
        assert!(!folder.path().join("no.html").exists());
    }
}
