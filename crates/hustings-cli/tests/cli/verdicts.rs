//! No false "ok", one verdict wherever it is shown, and no option that is ignored.

use serde_json::Value;

use crate::{json, shell, shell_in};

fn catalogue() -> Vec<Value> {
    serde_json::from_value(json("hustings list", 0)).unwrap()
}

#[test]
fn a_run_in_which_every_node_crashes_at_once_fails() {
    for entry in catalogue() {
        let run = format!("hustings run {} --seed 1", entry["name"]);
        let whole: Value = shell(&format!("{run} --json")).stdout.parse().unwrap();
        let nodes = whole["messages"]["by_node"].as_array().unwrap().iter();
        let crashes: String = nodes.map(|each| format!(" --crash {}@0s", each["node"])).collect();
        assert_eq!(json(&(run + &crashes), 1)["violations"][0], "every node has crashed");
    }
}

#[test]
fn a_check_with_no_options_ends_with_a_verdict_or_a_reason() {
    for entry in catalogue() {
        let ran = shell(&format!("hustings check {}", entry["name"]));
        let synchronous = entry["needs"].as_array().unwrap().contains(&"synchrony".into());
        let expected = if synchronous { 2 } else { i32::from(entry["name"] == "monte-carlo") };
        assert_eq!(ran.code, expected, "{}{}", ran.stdout, ran.stderr);
        assert_eq!(ran.stderr.contains("is synchronous"), synchronous);
    }
}

#[test]
fn each_sentence_is_true_of_the_run() {
    for (arguments, code, sentence) in [
        ("torus-rendezvous --initiators ids:1,2 --crash 1@0s --crash 2@0s", 1, "no node started"),
        (
            "hypercube-broadcast -t hypercube:1 --crash 0@0s --crash 1@0s",
            1,
            "every node has crashed",
        ),
        ("philosophers -t ring:5 --crash 2@20ms --seed 1", 1, "were left hungry"),
        ("hypercube-broadcast --crash 0@1s", 0, "ok: every surviving node has heard"),
        ("chang-roberts --delay none", 0, "not verified: the bound on delays"),
    ] {
        let ran = shell(&format!("hustings run {arguments}"));
        assert!(ran.code == code && ran.stdout.contains(sentence), "{arguments}\n{}", ran.stdout);
    }
}

#[test]
fn the_terminal_the_json_and_the_page_say_the_same() {
    let folder = tempfile::tempdir().unwrap();
    for line in [
        "run ghs",
        "run torus-rendezvous",
        "run philosophers --crash 2@20ms",
        "check ghs -t path:2 --links reorder --unchecked",
    ] {
        let run =
            |more| shell_in(folder.path(), &format!("hustings {line} --seed 1 {more}")).stdout;
        let (terminal, json) = (run("--html p.html"), run("--json").parse::<Value>().unwrap());
        let page = std::fs::read_to_string(folder.path().join("p.html")).unwrap();
        let verdict = json["verdict"].as_str().unwrap();
        assert!(page.contains(&format!("\"verdict\":\"{verdict}\"")), "{line}");
        let lists = [&json["verified"], &json["violations"], &json["counterexample"]["violations"]];
        let reasons: Vec<_> = lists.into_iter().filter_map(Value::as_array).flatten().collect();
        assert!(!reasons.is_empty());
        for reason in reasons.into_iter().filter_map(Value::as_str) {
            assert!(terminal.contains(&format!("{verdict}: {reason}\n")), "{line}: {reason}");
            assert!(page.contains(reason), "{line}: {reason}");
        }
    }
}

#[test]
fn an_option_that_would_be_ignored_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(shell_in(folder.path(), "hustings run ghs --trace t.jsonl").code, 0);
    let schedule = "--loss 1,--chaos,--until 1s,--duplicate 1,--pause 1@1s..2s,--start 1@0s,--crash 1@1ms,--initiators all,--stagger 1ms,--delay none,--budget 9,\
                    --engine tasks,--threads 2,--clock real";
    for (command, options) in [
        ("run ghs --schedule t.jsonl", schedule),
        ("check ghs", "--until 1s,--delay none,--clock real,--engine tasks,--threads 2"),
        ("run itai-rodeh", "--ids ascending,--elect lowest"),
        ("compare itai-rodeh", "--ids ascending"),
        ("sweep time-slice", "--elect highest"),
        ("run ghs --engine inline", "--threads 2"),
    ] {
        for option in options.split(',') {
            let ran = shell_in(folder.path(), &format!("hustings {command} {option}"));
            let named = ran.stderr.contains(option.split(' ').next().unwrap());
            assert!(ran.code == 2 && named, "{command} {option}\n{}", ran.stderr);
            assert!(ran.stderr.contains("would be ignored"), "{}", ran.stderr);
        }
    }
    assert_eq!(shell("hustings run philosophers --set meals=1 --set meals=2").code, 2);
}
