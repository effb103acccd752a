//! The usual trials of a grade. These tests need `python3`.
#![cfg(unix)]

use serde_json::Value;
use tempfile::TempDir;

use crate::{changed, json, shell, shell_in};

type Changes<'a> = &'a [(&'a str, &'a str)];

/// The usual trials of `entry`, with a time limit that a busy machine does not reach.
#[track_caller]
fn grade_at_leisure(entry: &str, exec: &str, code: i32) -> (TempDir, Value) {
    let folder = tempfile::tempdir().unwrap();
    let assignment = folder.path().join("usual.toml");
    std::fs::write(&assignment, format!("like = \"{entry}\"\ntime-limit = \"20m\"")).unwrap();
    (folder, json(&format!("hustings grade {} {exec}", assignment.display()), code))
}

/// Grades a `program` with `changes` as `entry`. It must fail first of all for this `cause`, only in
/// trials whose names have one of the words in `only_in`, and again by the command that it is told.
#[track_caller]
fn assert_caught(
    entry: &str,
    program: &str,
    changes: Changes<'_>,
    only_in: &[&str],
    cause: &str,
) -> Value {
    let (_file, exec) = changed(program, changes);
    let (folder, grade) = grade_at_leisure(entry, &exec, 1);
    for trial in grade["trials"].as_array().unwrap().iter().filter(|trial| trial["points"] == 0) {
        let name = trial["name"].as_str().unwrap();
        assert!(only_in.iter().any(|words| name.contains(words)), "{trial}");
    }
    let first = &grade["feedback"][0];
    assert!(first["violations"].to_string().contains(cause), "{first}");
    let page = first["page"].as_str().unwrap();
    let shown = shell_in(folder.path(), page);
    assert!(folder.path().join("failure.html").exists(), "{page}\n{}", shown.stderr);
    assert!(
        first["smallest"].is_null() || shown.stdout.contains(cause),
        "{page}\n{}",
        shown.stdout
    );
    grade
}

const ANY_TRIAL: &[&str] = &[""];

#[test]
fn a_right_program_passes_though_it_differs_from_ours() {
    let no_parents: Changes<'_> = &[(r#" {"parent": state["parent"]},"#, "")];
    let woken_nodes_stand: Changes<'_> = &[(
        "    if other == me:",
        "    if not state and other < me:\n        return step(node, state, {'type': 'start'})\n    if other == me:",
    )];
    for (entry, program, changes) in [
        ("hirschberg-sinclair", "probes.py", &[][..]),
        ("echo-extinction", "waves.py", no_parents),
        ("chang-roberts", "ring.py", woken_nodes_stand),
        ("philosophers", "diners.py", &[]),
        ("raft-election", "raft.py", &[]),
    ] {
        let (_file, exec) = changed(program, changes);
        let (_, grade) = grade_at_leisure(entry, &exec, 0);
        assert!(grade["points"] == grade["out_of"] && grade["feedback"][0].is_null(), "{grade}");
    }
}

#[test]
fn the_winner_is_as_asked() {
    let lowest: Changes<'_> = &[("other < me:", "other > me:")];
    let (_file, exec) = changed("ring.py", lowest);
    for winner in ["lowest", "any"] {
        json(&format!("hustings grade chang-roberts --elect {winner} {exec}"), 0);
    }
    let highest =
        json("hustings grade chang-roberts --elect lowest --exec 'python3 samples/ring.py'", 1);
    let first = &highest["feedback"][0];
    assert!(first["violations"].to_string().contains("but the lowest initiator is"), "{first}");
    for (entry, cause) in [("itai-rodeh", "without ids"), ("philosophers", "is no election")] {
        let ran = shell(&format!("hustings grade {entry} --elect lowest {exec}"));
        assert!(ran.code == 2 && ran.stderr.contains(cause), "{}", ran.stderr);
    }
}

#[test]
fn only_overtaking_catches_a_program_that_needs_order() {
    // A lower token cannot follow the announcement on a link that keeps order.
    let trusting = r#"    if state.get("over"):
        return [{"decide": other}]
    state["over"] = kind == "announce"
    if kind == "announce":"#;
    let changes = [(r#"    if kind == "announce":"#, trusting)];
    let grade = assert_caught(
        "chang-roberts",
        "ring.py",
        &changes,
        &["overtake", "every order"],
        "went back",
    );
    assert!(grade["feedback"][0]["notes"][0].as_str().unwrap().contains("overtake"));
}

#[test]
fn only_other_families_catch_a_program_that_needs_few_ports() {
    let changes = [(r#"range(node["degree"])"#, r#"range(min(node["degree"], 16))"#)];
    assert_caught("echo-extinction", "waves.py", &changes, &["on complete"], "never decided");
}

#[test]
fn only_sparse_ids_catch_a_program_that_counts_the_nodes() {
    let counting = [
        (r#"send(NEXT, "token", id=me)"#, r#"send(NEXT, "token", id=me, hops=1)"#),
        (
            r#"send(NEXT, "token", id=other)"#,
            r#"send(NEXT, "token", id=other, hops=event["message"]["hops"] + 1)"#,
        ),
        ("    if other == me:\n", "    if other == me:\n        me = event['message']['hops']\n"),
        (
            r#"return [] if other == me else [{"decide": other}"#,
            r#"return [] if state.get("told") or state.update(told=1) else [{"decide": other}"#,
        ),
    ];
    let grade = assert_caught("lelann", "ring.py", &counting, ANY_TRIAL, "leader");
    for trial in grade["trials"].as_array().unwrap() {
        let is_sparse = trial["replay"].as_str().unwrap().contains("--ids sparse");
        assert_eq!(trial["points"] == 0, is_sparse, "{trial}");
    }
}

#[test]
fn only_a_large_ring_catches_a_quadratic_election() {
    // Chang and Roberts's, with the tokens of odd ids going the other way round.
    let both_ways = [
        (r#"send(NEXT, "token", id=me)"#, r#"send(me % 2, "token", id=me)"#),
        ("    kind, other =", "    NEXT = 1 - event['port']\n    kind, other ="),
    ];
    let grade = assert_caught(
        "hirschberg-sinclair",
        "ring.py",
        &both_ways,
        &["ring:512"],
        "where the bound is",
    );
    assert!(grade["feedback"][0]["smallest"]["nodes"].as_u64() > Some(128));
}

#[test]
fn only_the_mean_catches_waves_that_never_die_out() {
    let cause = "too many messages on random ids";
    assert_caught("echo-extinction", "every_wave.py", &[], &["the mean"], cause);
}

#[test]
fn only_the_rule_against_timers_catches_a_program_that_waits() {
    let waiting = r#"        return [{"timer": "wait", "ms": 5}]
    if event["type"] == "timeout":
        return [send(NEXT, "token", id=me)]"#;
    let changes = [(r#"        return [send(NEXT, "token", id=me)]"#, waiting)];
    assert_caught("chang-roberts", "ring.py", &changes, ANY_TRIAL, "set the timer `wait`");
    let (_file, exec) = changed("ring.py", &changes);
    json(&format!("hustings sweep {exec} --runs 20"), 0);
}

#[test]
fn only_the_rules_for_meals_catch_those_who_fast_or_bolt() {
    let meal = r#"[{"report": "eat"}, {"timer": "eat", "ms": [5, 15]}]"#;
    let promising = r#"answer = {"knows": ["neighbours"], "fifo": True, "promises": ["exclusion", "every-request-served"]}"#;
    for (change, cause) in [
        (
            (
                "        return ask(node, state)",
                "        return ask(node, state) if node['id'] % 2 else []",
            ),
            "never ate",
        ),
        ((meal, r#"[{"report": "eat"}, *leave(state)]"#), "began and ended a meal in one step"),
        ((meal, "leave(state)"), "stopped being hungry without a meal"),
    ] {
        assert_caught("philosophers", "diners.py", &[change], ANY_TRIAL, cause);
        let (_file, exec) = changed("diners.py", &[change, ("answer = {}", promising)]);
        json(&format!("hustings run {exec} --seed 1"), 0);
    }
}

#[test]
fn only_duplicates_and_long_delays_catch_a_raft_that_miscounts() {
    let twice = (r#"sorted({*self.state["votes"], voter})"#, r#"[*self.state["votes"], voter]"#);
    let stale =
        (r#"term < self.stored["term"]:"#, r#"term < self.stored["term"] and kind != "vote":"#);
    for change in [twice, stale] {
        assert_caught(
            "raft-election",
            "raft.py",
            &[change],
            &["duplicates", "long delays"],
            "two leaders in term",
        );
    }
}

#[test]
fn a_leader_must_stay() {
    let silent = [(r#"self.effects.append({"timer": "heartbeat", "ms": 50})"#, "")];
    assert_caught("raft-election", "raft.py", &silent, ANY_TRIAL, "the leader does not stay");
}

#[test]
fn each_cause_is_told_once_and_the_most_telling_first() {
    let changes = [
        ("other < me:", "other > me:"),
        (
            "    kind, other =",
            "    if me > 1000:\n        raise ValueError('too large')\n    kind, other =",
        ),
    ];
    let (_file, exec) = changed("ring.py", &changes);
    let ran = shell(&format!("hustings grade lelann {exec} --json"));
    let grade: Value = ran.stdout.parse().unwrap();
    let [exception, winner] = &grade["feedback"].as_array().unwrap()[..] else { panic!("{grade}") };
    assert!(
        exception["stderr"].as_str().unwrap().ends_with("ValueError: too large"),
        "{exception}"
    );
    assert!(
        winner["trials"].as_array().unwrap().len() > 5
            && winner["smallest"]["nodes"].as_u64() <= Some(3)
    );
    assert_eq!(ran.stderr, "");
}
