//! What release 0.1.0 computed and saved still holds.
//!
//! The files in `released/` were written by that release's binary. Never write them anew: a
//! difference means that a published seed or a saved trace has changed its meaning.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use crate::{root, shell};

fn fixture(name: &str) -> PathBuf {
    root().join("crates/hustings-cli/tests/cli/released").join(name)
}

/// Each line of a file of hashes: the hash, the number of messages, and what gave them.
fn pinned(name: &str) -> Vec<[String; 3]> {
    let text = fs::read_to_string(fixture(name)).unwrap();
    let columns = |line: &str| line.splitn(3, ' ').map(str::to_owned).collect::<Vec<_>>();
    text.lines().map(|line| columns(line).try_into().unwrap()).collect()
}

#[track_caller]
fn assert_gives(line: &str, hash: &str, messages: &str) -> Value {
    let ran = shell(&format!("{line} --json"));
    let report: Value =
        serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{line}\n{}", ran.stderr));
    assert_eq!(report["trace_hash"], hash, "{line}");
    assert_eq!(report["messages"]["total"].to_string(), messages, "{line}");
    report
}

#[test]
fn every_seed_keeps_its_meaning_on_both_engines() {
    let runs = pinned("hashes.txt");
    assert!(runs.len() > 200);
    for [hash, messages, arguments] in runs {
        for engine in ["tasks", "inline"] {
            assert_gives(&format!("hustings run {arguments} --engine {engine}"), &hash, &messages);
        }
    }
}

#[test]
fn saved_traces_and_counterexamples_still_replay() {
    let replays = pinned("replays.txt");
    assert!(replays.len() > 30);
    for [hash, messages, name] in replays {
        let path = fixture(&name);
        let text = fs::read_to_string(&path).unwrap();
        let lines: Vec<Value> = text.lines().map(|line| line.parse().unwrap()).collect();
        let algorithm = lines[0]["algorithm"].as_str().unwrap();
        let line = format!("hustings run {algorithm} --schedule '{}'", path.display());
        let report = assert_gives(&line, &hash, &messages);
        assert_eq!(report["verdict"], lines[lines.len() - 1]["verdict"], "{line}");
    }
}
