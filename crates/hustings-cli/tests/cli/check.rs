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
        ("coin-flip --draws 1", 3, "incomplete"),
        ("ghs", 0, "ok"),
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
        let options = options.replace("--initiators 2", "");
        assert!(folder.path().join("t.html").metadata().unwrap().len() > 0);
        for again in [&format!("t.jsonl {options}"), "t.jsonl --engine inline --trace u", "u"] {
            let report = failing(format!("run {name} --schedule {again}"));
            assert_eq!(report["violations"], found["counterexample"]["violations"]);
        }
        let line = format!("hustings run {name} --schedule t.jsonl --links fifo --html no.html");
        let refused = shell_in(folder.path(), &line);
        assert_eq!(refused.code, 2);
        assert!(refused.stderr.contains("stops fitting at step"), "{}", refused.stderr);
        assert!(!folder.path().join("no.html").exists());
    }
}

#[test]
fn files_are_left_as_they_were_unless_there_is_something_to_write() {
    let folder = tempfile::tempdir().unwrap();
    let run = |line: &str| shell_in(folder.path(), &format!("hustings {line}"));
    let read = |name| std::fs::read_to_string(folder.path().join(name)).ok();
    assert_eq!(run("run ghs -t path:2 --trace steps").code, 0);
    std::fs::write(folder.path().join("old"), "kept").unwrap();
    let steps = read("steps");
    for (line, code, said) in [
        ("run ghs --schedule steps --html ./steps", 2, "an input's own file"),
        ("run ghs --schedule steps --clock real --trace old", 2, "leave out `--clock real`"),
        ("check ghs -t grid:9x9 --trace new --html no/such/folder", 2, "cannot write"),
        ("check ghs -t path:2 --trace new --html old", 0, "no counterexample"),
    ] {
        let ran = run(line);
        assert!(ran.code == code && ran.stderr.contains(said), "{line}\n{}", ran.stderr);
        assert_eq!(
            [read("steps"), read("old"), read("new")],
            [steps.clone(), Some("kept".into()), None]
        );
    }
}
