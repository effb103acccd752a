//! `run`, `list`, `topology` and `completions`.

use std::fs;

use serde_json::{Value, json};

use crate::{json, shell, shell_in};

#[test]
fn the_json_of_a_run_has_every_promised_field() {
    let run = json(
        "hustings run chang-roberts --topology ring:8 --ids descending --delay fixed:1ms --seed 7",
        0,
    );
    let expected = json!({
        "algorithm": "chang-roberts", "seed": 7, "nodes": 8, "edges": 8, "initiators": 8,
        "verdict": "ok", "violations": [], "leader": 8, "rounds": null, "tree": null,
    });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(run.get(field), Some(value), "{field}");
    }
    // Descending ids are the worst case, n(n+1)/2 tokens; the winner's and the news take n hops each.
    assert_eq!((&run["messages"]["total"], &run["messages"]["bound"]), (&json!(44), &json!(44)));
    assert_eq!(run["messages"]["by_kind"], json!({"token": 36, "announce": 8}));
    assert_eq!(run["time"]["virtual_ms"], 16.0);
    assert_eq!(run["trace_hash"].as_str().unwrap().len(), 16);
}

#[test]
fn a_run_without_a_seed_draws_one_and_shows_it() {
    let draw = || {
        let ran = crate::as_typed(crate::root(), "hustings run lelann --json");
        serde_json::from_str::<serde_json::Value>(&ran.stdout).unwrap()
    };
    let first = draw();
    let again = json(&format!("hustings run lelann --seed {}", first["seed"]), 0);
    assert_eq!(again["trace_hash"], first["trace_hash"]);
    assert!((0..3).any(|_| draw()["seed"] != first["seed"]));
}

#[test]
fn one_seed_in_two_processes_gives_the_same_trace() {
    let folder = tempfile::tempdir().unwrap();
    let trace = |flags: &str| {
        let line =
            format!("hustings run ghs --delay exp:5ms --stagger 9ms --trace t.jsonl {flags}");
        assert_eq!(shell_in(folder.path(), &line).code, 0);
        fs::read_to_string(folder.path().join("t.jsonl")).unwrap()
    };
    let first = trace("--seed 5");
    assert!(first == trace("--seed 5 --threads 3") && first == trace("--seed 5 --engine inline"));
    assert!(first != trace("--seed 6"));
}

#[test]
fn a_trace_tells_of_every_message_and_decision() {
    let ran =
        shell("hustings run echo --topology complete:5 --initiators ids:2 --trace /dev/stderr");
    let lines: Vec<Value> =
        ran.stderr.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let events = |name: &'static str| lines.iter().filter(move |line| line["event"] == name);
    assert!(lines.iter().all(|line| line["event"].is_string()));
    assert_eq!(lines[0]["version"], 1);
    assert_eq!([events("send").count(), events("deliver").count()], [20, 20]);
    assert!(events("send").all(|line| line["t"].is_number() && line["peer"] != line["node"]));
    assert_eq!(events("decide").filter(|line| line["leader"] == 2).count(), 5);
}

#[test]
fn a_failed_run_exits_1_with_a_command_that_makes_it_again() {
    let line = "hustings run ghs --topology samples/datacentre.csv --weight gbps --crash 3@2ms";
    let first = shell(line);
    assert_eq!(first.code, 1);
    let replay = first.stdout.lines().find_map(|line| line.strip_prefix("replay: ")).unwrap();
    let steady =
        |text: &str| text.lines().filter(|line| !line.starts_with("time")).collect::<String>();
    assert_eq!(steady(&shell(replay).stdout), steady(&first.stdout));
}

#[test]
fn the_real_clock_has_no_virtual_time_or_trace_hash() {
    let run = json("hustings run ghs --clock real --threads 2 --delay none", 0);
    assert!(run["trace_hash"].is_null() && run["time"]["virtual_ms"].is_null());
}

#[test]
fn the_log_can_follow_one_node() {
    let ran = shell("RUST_LOG='[node{id=3}]=debug' hustings run chang-roberts --json");
    assert!(ran.stderr.contains("send Token(3)"), "{}", ran.stderr);
    assert!(ran.stderr.lines().all(|line| line.contains("node{id=3}")), "{}", ran.stderr);
}

#[test]
fn every_listed_algorithm_runs_on_its_listed_example() {
    for entry in json("hustings list", 0).as_array().unwrap() {
        let [name, example, _, _] =
            ["name", "example", "family", "bound"].map(|field| entry[field].as_str().unwrap());
        assert!(entry["needs"].is_array());
        let run = json(&format!("hustings run {name} --topology {example} --seed 1"), 0);
        assert_eq!(run["algorithm"], name);
    }
}

#[test]
fn a_topology_is_described_and_its_export_reads_back() {
    let folder = tempfile::tempdir().unwrap();
    let line =
        "hustings topology hypercube:4 --dot > cube.dot && hustings topology cube.dot --json";
    let cube: Value = serde_json::from_str(&shell_in(folder.path(), line).stdout).unwrap();
    assert_eq!([&cube["nodes"], &cube["edges"], &cube["components"]], [16, 32, 1]);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    for line in ["topology complete:300 --dot", "run ghs -t ring:9000 --json", "completions bash"] {
        let ran = shell(&format!("(hustings {line}; echo $? >&2) | head -c 1"));
        assert_eq!(ran.stderr, "0\n", "{line}");
    }
}
