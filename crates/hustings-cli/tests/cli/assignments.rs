//! Assignments in files, and whole classes. These tests need `python3`.
#![cfg(unix)]

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{changed, json, root, shell, shell_in};

const RING: &str = "--exec 'python3 samples/ring.py'";
const ONE_TRIAL: &str = "[[trial]]\noptions = '--topology ring:8'\nruns = 2\n";

/// A folder with this assignment, and the path of that.
fn assignment(text: &str) -> (TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("hw.toml");
    fs::write(&path, text).unwrap();
    (folder, path.display().to_string())
}

#[test]
fn each_sample_can_be_passed_and_failed() {
    for (sample, program, flaw) in [
        ("ring", "ring.py", ("other < me:", "other > me:")),
        ("graph", "waves.py", (r#"{"parent": state["parent"]}"#, r#"{"parent": None}"#)),
        ("sharing", "diners.py", (r#"missing=node["degree"]"#, "missing=2")),
    ] {
        for (changes, code) in [(&[][..], 0), (&[flaw], 1)] {
            let (_file, exec) = changed(program, changes);
            json(&format!("hustings grade samples/{sample}.toml {exec}"), code);
        }
    }
}

#[test]
fn points_go_by_trial_and_seeds_by_the_file() {
    let (_folder, path) = assignment(
        "like = 'chang-roberts'\nmessages = '3 * n'\nseed = 4711\n\
         [[trial]]\noptions = '-t ring:9 --ids ascending'\npoints = 2\n\
         [[trial]]\nname = 'worst'\noptions = '-t ring:9 --ids descending'\npoints = 0.5\n",
    );
    let grade = json(&format!("hustings grade {path} {RING}"), 1);
    assert_eq!([&grade["points"], &grade["out_of"]], [&json!(2), &json!(2.5)]);
    let failed = &grade["trials"][1];
    // Falling ids cost n(n + 1)/2 tokens, and n announcements.
    assert_eq!(failed["violations"][0], "messages: 54, where the bound is at most 27");
    let again = json(failed["replay"].as_str().unwrap(), 1);
    assert_eq!((&again["violations"], &again["seed"]), (&failed["violations"], &json!(4711)));
}

#[test]
fn each_key_overrules_the_entry() {
    let waiting = (
        r#"[send(NEXT, "token", id=me)]"#,
        r#"[send(NEXT, "token", id=me), {"timer": "x", "ms": 1}]"#,
    );
    let ignoring = (
        "    kind, other =",
        "    if event['type'] == 'timeout':\n        return []\n    kind, other =",
    );
    let (_file, timed) = changed("ring.py", &[waiting, ignoring]);
    for (keys, exec, verdict, cause) in [
        ("timers = true", timed.as_str(), "ok", ""),
        ("", &timed, "violated", "without timers"),
        ("message-bytes = 26", RING, "ok", ""),
        ("message-bytes = 25", RING, "violated", "a message of 26 bytes"),
        ("elect = 'lowest'", RING, "violated", "the wrong leader"),
        ("knows = ['size']", RING, "error", "exited"),
        ("promises = ['leader', 'spanning-tree']", RING, "stalled", "never joined the tree"),
    ] {
        let (_folder, path) = assignment(&format!("like = 'chang-roberts'\n{keys}\n{ONE_TRIAL}"));
        let grade = json(&format!("hustings grade {path} {exec}"), i32::from(verdict != "ok"));
        let trial = &grade["trials"][0];
        assert!(
            trial["verdict"] == verdict && trial["violations"].to_string().contains(cause),
            "{keys}: {trial}"
        );
    }
}

#[test]
fn a_bad_assignment_is_refused_before_any_program_runs() {
    let like = "like = 'chang-roberts'\n";
    let trial = |keys: &str| format!("{like}[[trial]]\nname = 'one'\n{keys}");
    for (text, cause) in [
        ("name = 'empty'".to_owned(), "promises nothing"),
        ("messages = 'n'".to_owned(), "promises nothing"),
        ("like = 'chang-robert'".to_owned(), "did you mean `chang-roberts`"),
        (format!("{like}time_limit = '1s'"), "hw.toml:2: in `time_limit = '1s'`: unknown field"),
        (format!("{like}time-limit = '0s'"), "`time-limit` cannot be `0s`"),
        (format!("{like}seed = 'x'"), "in `seed = 'x'`"),
        (format!("{like}messages = 'n * m'"), "the unknown name `m`"),
        (trial("runs = 0"), "the trial `one`: `runs` cannot be 0"),
        (trial("points = -1"), "`points` cannot be -1"),
        (trial("options = '--stager 1s'"), "--stagger"),
        (trial("options = '-t grid:3x3'"), "needs an oriented ring"),
        (trial("options = '--clock real'"), "would be ignored"),
        (trial("options = '-t ring:3 --until 1s'\ncheck = true"), "would be ignored"),
        (trial("[[trial]]\nname = 'one'"), "two trials are called `one`"),
    ] {
        let (folder, path) = assignment(&text);
        let ran = shell_in(folder.path(), &format!("hustings grade {path} --exec 'touch ran'"));
        assert!(ran.code == 2 && ran.stderr.contains(cause), "{text}\n{}", ran.stderr);
        assert!(!folder.path().join("ran").exists());
    }
}

#[test]
fn a_program_that_runs_out_of_time_is_told_so() {
    let (_folder, path) =
        assignment(&format!("like = 'chang-roberts'\ntime-limit = '1s'\n{ONE_TRIAL}"));
    let (_file, slow) = changed(
        "ring.py",
        &[("    kind, other =", "    __import__('time').sleep(0.2)\n    kind, other =")],
    );
    for exec in [slow.as_str(), "--exec 'sleep 99'"] {
        let grade = json(&format!("hustings grade {path} {exec}"), 1);
        assert_eq!(
            (&grade["trials"][0]["verdict"], &grade["points"]),
            (&json!("timeout"), &json!(0))
        );
        assert!(grade["feedback"][0]["violations"][0].as_str().unwrap().contains("may take 1s"));
    }
}

#[test]
fn a_class_gets_a_row_for_each_file_whatever_the_others_do() {
    let (folder, _) = assignment(&format!("like = 'chang-roberts'\n{ONE_TRIAL}points = 3"));
    let right = fs::read_to_string(root().join("samples/ring.py")).unwrap();
    let handins = [
        ("=ann's $(touch owned) \"1\".py", right.as_str(), "3", ""),
        ("-bob.py", &right, "3", ""),
        ("floods.py", "while True: print('x' * 999)", "0", "not a JSON object"),
        (
            "mutters.py",
            "import sys\nfor _ in range(99999): print('x' * 99, file=sys.stderr)",
            "0",
            "exited",
        ),
        ("typo.py", "def (", "0", "exited"),
        ("wrong.py", &right.replace("other < me:", "other > me:"), "0", "the wrong leader"),
    ];
    for (name, source, ..) in handins {
        fs::write(folder.path().join(name), source).unwrap();
    }
    for exec in ["'python3 {}'", r#"'python3 "{}"'"#] {
        let each = "--each =* --each=-bob.py --each [a-z]*.py";
        let ran = shell_in(
            folder.path(),
            &format!("hustings grade hw.toml --exec {exec} {each} --csv marks.csv"),
        );
        assert!(
            ran.code == 0 && ran.stdout.contains("2 of 6 hand-ins passed"),
            "{}{}",
            ran.stdout,
            ran.stderr
        );
        assert_eq!(ran.stderr.lines().count(), 6, "a line of progress for each, and nothing else");
        let mut marks = csv::Reader::from_path(folder.path().join("marks.csv")).unwrap();
        assert_eq!(
            marks.headers().unwrap(),
            vec!["file", "passed", "points", "out_of", "cause", "replay", "trial 1"]
        );
        let rows: Vec<_> = marks.records().map(Result::unwrap).collect();
        assert_eq!(rows.len(), handins.len());
        for (row, (name, _, points, cause)) in rows.iter().zip(handins) {
            assert_eq!(
                [row[0].trim_start_matches('\''), &row[2], &row[3], &row[6]],
                [name, points, "3", points]
            );
            assert!(
                row[4].contains(cause) && !row.iter().any(|cell| cell.starts_with(['=', '-'])),
                "{row:?}"
            );
        }
    }
    assert!(!folder.path().join("owned").exists());

    let class =
        |options: &str| shell_in(folder.path(), &format!("hustings grade hw.toml {options}"));
    let rows: Value = class("--exec 'python3 {}' --each typo.py --json").stdout.parse().unwrap();
    assert!(rows[0]["feedback"][0]["stderr"].as_str().unwrap().contains("SyntaxError"));
    for (options, cause) in [
        ("--exec python3 --each typo.py", "has no `{}`"),
        ("--exec 'python3 {}' --each 'none/*.py'", "there is no file"),
        ("--exec 'python3 {}' --each typo.py --csv typo.py", "an input's own file"),
    ] {
        let ran = class(options);
        assert!(ran.code == 2 && ran.stderr.contains(cause), "{options}\n{}", ran.stderr);
    }
}

#[test]
fn explain_says_what_to_report() {
    let text = shell("hustings explain ghs").stdout;
    assert!(
        text.contains("for any one node") && text.contains("in the minimum spanning tree"),
        "{text}"
    );
    assert!(!shell("hustings explain itai-rodeh").stdout.contains("`name`"));
}
