//! Inputs, outputs and judges, in programs. These tests need `python3`.
#![cfg(unix)]

use std::fs;

use serde_json::{Value, json};

use crate::{changed, json, root, shell};

const TOKEN_RING: &str = "--exec 'python3 samples/token_ring.py'";
const JUDGE: &str = "--judge 'python3 samples/token_judge.py'";

/// The sample with the one line changed that the manual says to change.
fn as_the_manual_breaks(sample: &str) -> (tempfile::NamedTempFile, String) {
    let manual = fs::read_to_string(root().join("docs/properties.md")).unwrap();
    let (_, diff) = manual.split_once(&format!("```diff\n# {sample}\n")).unwrap();
    let [old, new] = [0, 1].map(|line| diff.lines().nth(line).unwrap()[1..].trim());
    changed(sample, &[(old, new)])
}

#[test]
fn a_check_passes_paxos_and_finds_its_planted_fault() {
    let options =
        "--initiators 2 --crash 1@1s --loss 0.1 --inputs '[\"a\", {\"b\": 1}, 3]' --seed 1";
    json(&format!("hustings check --exec 'python3 samples/paxos.py' {options}"), 0);

    let (_file, paxos) = as_the_manual_breaks("paxos.py");
    let folder = tempfile::tempdir().unwrap();
    let [trace, page] =
        ["t.jsonl", "p.html"].map(|name| folder.path().join(name).display().to_string());
    let found = json(&format!("hustings check {paxos} {options} --trace {trace} --html {page}"), 1);
    assert!(found["violations"][0].as_str().unwrap().starts_with("no agreement"));
    // Each proposer starts, and needs one other node's answer to each of two messages.
    assert_eq!(found["counterexample"]["steps"].as_array().unwrap().len(), 2 * 5);
    let again = json(&format!("hustings run {paxos} --schedule {trace}"), 1);
    assert_eq!(
        (&again["violations"], &again["inputs"]),
        (&found["violations"], &json!(["a", {"b": 1}, 3]))
    );
    assert!(fs::read_to_string(trace).unwrap().contains(r#""event":"output","value":"#));
    assert!(fs::read_to_string(page).unwrap().contains("puts out"));
}

#[test]
fn a_judge_catches_a_second_token_in_every_command() {
    let (_file, doubled) = as_the_manual_breaks("token_ring.py");
    for command in ["run", "sweep --runs 5", "check", "worst --runs 5"] {
        json(&format!("hustings {command} {TOKEN_RING} {JUDGE} --seed 1"), 0);
        let found = json(&format!("hustings {command} {doubled} {JUDGE} --seed 1"), 1);
        assert!(found.to_string().contains("both hold the token"), "{command}: {found}");
        assert!(
            command != "check" || found["counterexample"]["steps"].as_array().unwrap().len() == 4
        );
        if let Some(replay) = found["smallest"]["replay"].as_str() {
            assert_eq!(json(replay, 1)["violations"], found["smallest"]["violations"]);
        }
    }
    let (_file, short) = changed("token_ring.py", &[(r#"LAPS * node["size"]"#, "2")]);
    for command in ["run", "check"] {
        assert!(
            json(&format!("hustings {command} {short} {JUDGE}"), 1)["violations"]
                .to_string()
                .contains("never had")
        );
    }
}

#[test]
fn a_judge_is_asked_at_each_change_and_at_the_end() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let judge = format!(
        r#"--judge 'tee {} | while read -r _; do echo "{{\"violations\": null}}"; done'"#,
        log.path().display()
    );
    let options =
        "-t complete:2 --ids 1,2 --initiators ids:2 --inputs '[7, 8]' --crash 1@1s --seed 1";
    json(&format!("hustings run --exec 'python3 samples/paxos.py' {options} {judge}"), 0);
    let call = |last, up, first: Value| {
        let nodes = json!([{"id": 1, "up": up, "input": 7, "output": first}, {"id": 2, "up": true, "input": 8, "output": 8}]);
        json!({"call": "judge", "final": last, "links": [[1, 2]], "nodes": nodes})
    };
    let calls: Vec<Value> =
        fs::read_to_string(log).unwrap().lines().map(|it| it.parse().unwrap()).collect();
    let expected =
        [call(false, true, Value::Null), call(false, true, json!(8)), call(false, false, json!(8))];
    // `tee` passes a line on before it logs it, so the last may not be there.
    assert_eq!(calls[..3], expected);
    assert!(calls[3..].iter().all(|last| *last == call(true, false, json!(8))));
}

#[test]
fn a_judge_that_fails_acquits_nobody() {
    let answering = |answer: &str| format!(r#"while read -r _; do echo "{answer}"; done"#);
    let only_final = r#"while read -r c; do case $c in *final\":true*) exit;; esac; echo "{\"violations\":[]}"; done"#;
    for (judge, did) in [
        (answering("{}"), "it has no `violations`"),
        (answering(r#"{\"violations\": 0}"#), "must be a list of strings"),
        (answering("ok"), "not a JSON object"),
        ("./no-such-judge".to_owned(), "was not found"),
        (only_final.to_owned(), "exited without an answer"),
    ] {
        for command in ["run", "sweep --runs 2", "check", "worst --runs 2"] {
            let ran = shell(&format!("hustings {command} {TOKEN_RING} --judge '{judge}'"));
            assert!(
                ran.code == 2 && ran.stderr.contains(did) && ran.stderr.contains("the judge"),
                "{command} {judge}\n{}",
                ran.stderr
            );
        }
    }
    let ran =
        shell("hustings grade samples/ring.toml --exec 'python3 samples/ring.py' --judge false");
    assert!(ran.code == 2 && ran.stdout.contains("0 of 10 points"), "{}", ran.stdout);
}

#[test]
fn an_assignment_has_its_judge_beside_it_and_may_ask_for_consensus() {
    let folder = tempfile::tempdir().unwrap();
    fs::copy(root().join("samples/token_judge.py"), folder.path().join("judge.py")).unwrap();
    let token = "shape = 'oriented-ring'\nknows = ['size']\ninitiators = 1\ntimers = true\njudge = 'python3 judge.py'\n[[trial]]";
    let consensus = "shape = 'complete'\nknows = ['id', 'input']\npromises = ['agreement', 'validity']\n\
                     [[trial]]\noptions = '-t complete:3 --initiators 2'\ncheck = true\n[[trial]]";
    let silent = changed("paxos.py", &[(r#"{"output": message["value"]}"#, r#"{"say": "hm"}"#)]);
    for (text, sample, wrong, cause) in [
        (token, "token_ring.py", as_the_manual_breaks("token_ring.py"), "both hold"),
        (consensus, "paxos.py", as_the_manual_breaks("paxos.py"), "no agreement"),
        (consensus, "paxos.py", silent, "no run gave an output"),
    ] {
        let path = folder.path().join("hw.toml");
        fs::write(&path, text).unwrap();
        json(&format!("hustings grade {} --exec 'python3 samples/{sample}'", path.display()), 0);
        let grade = json(&format!("hustings grade {} {}", path.display(), wrong.1), 1);
        assert!(grade["feedback"][0]["violations"].to_string().contains(cause), "{grade}");
    }
}

#[test]
fn synchronous_nodes_that_know_the_diameter_flood_the_highest_input() {
    let flood = r#"def step(node, state, event):
    state["best"] = max(state.get("best", node["input"]), event.get("message", {}).get("best", 0))
    if event["type"] == "receive":
        return []
    state["round"] = state.get("round", 0) + 1
    if state["round"] > node["diameter"]:
        return [{"output": state["best"]}]
    return [{"timer": "round", "ms": 1}, *(send(p, "b", best=state["best"]) for p in range(node["degree"]))]

def unused("#;
    let spec = r#"SPEC = {"knows": ["input", "diameter"], "synchronous": True, "promises": ["agreement", "termination"]} #"#;
    let (_file, program) = changed("ring.py", &[("def step(", flood), ("SPEC =", spec)]);
    let report = json(
        &format!("hustings run {program} -t grid:4x3 --inputs '[9,1,1,1,1,1,1,1,1,1,1,1]'"),
        0,
    );
    // The grid has 17 links and a diameter of 5, and `{"kind":"b","best":9}` has 21 bytes.
    assert_eq!([&report["time"]["ticks"], &report["messages"]["total"]], [5, 2 * 17 * 5]);
    assert_eq!([&report["outputs"][11], &report["messages"]["bytes"]], [9, 2 * 17 * 5 * 21]);
}

#[test]
fn bad_inputs_are_refused() {
    for (line, cause) in [
        ("--exec 'python3 samples/paxos.py' --inputs '[1, 2]'", "lists 2 for 5 nodes"),
        ("--exec 'python3 samples/paxos.py' --inputs 7", "write an array"),
        ("--exec 'python3 samples/paxos.py' --inputs '[red]'", "not JSON"),
        ("ghs -t path:2 --inputs '[1, 2]'", "would be ignored"),
        (r#"--exec 'echo "{\"promises\": [\"validity\"]}"; cat'"#, "have no input"),
    ] {
        let ran = shell(&format!("hustings run {line}"));
        assert!(ran.code == 2 && ran.stderr.contains(cause), "{line}\n{}", ran.stderr);
    }
}
