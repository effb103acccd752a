//! Protocols in other languages. These tests need `python3` and `node`.
#![cfg(unix)]

use std::fs;
use std::time::Duration;

use serde_json::Value;
use tempfile::NamedTempFile;

use crate::{changed, json, shell, shell_in};

const RING: &str = "--exec 'python3 samples/ring.py'";

/// The Python starter, which runs `statement` as node 2 before it takes a message.
fn misbehaving(statement: &str) -> (NamedTempFile, String) {
    let hook = format!("    if me == 2:\n        {statement}\n    kind, other =");
    changed("ring.py", &[("    kind, other =", &hook)])
}

fn failed_trials(grade: &Value) -> Vec<&Value> {
    grade["trials"].as_array().unwrap().iter().filter(|trial| trial["verdict"] != "ok").collect()
}

#[test]
fn no_output_overwrites_the_program() {
    let (file, exec) = changed("ring.py", &[]);
    let (path, before) = (file.path().display(), fs::read(&file).unwrap());
    for (command, output) in
        [("run", "trace"), ("sweep", "trace"), ("check", "html"), ("compare lelann", "csv")]
    {
        let ran = shell(&format!("hustings {command} {exec} --{output} {path}"));
        assert!(ran.code == 2 && ran.stderr.contains("an input's own file"), "{}", ran.stderr);
        assert_eq!(fs::read(&file).unwrap(), before);
    }
}

#[test]
fn the_starters_are_chang_and_roberts_message_for_message() {
    let options = "-t ring:9 --initiators 5 --elect lowest --seed 4";
    let own = json(&format!("hustings run chang-roberts {options}"), 0);
    for program in [RING, "--exec 'node samples/ring.mjs'"] {
        let report = json(&format!("hustings run {program} {options}"), 0);
        assert_eq!(
            (&report["leader"], &report["messages"]["by_node"]),
            (&own["leader"], &own["messages"]["by_node"])
        );
        assert_eq!(json(&format!("hustings grade chang-roberts {program}"), 0)["passed"], true);
    }
    let both = json(&format!("hustings compare chang-roberts {RING} --sizes 8 --runs 3"), 0);
    assert_eq!(both["sweeps"][0]["messages"], both["sweeps"][1]["messages"]);
}

#[test]
fn a_check_of_every_layout_asks_each_question_once() {
    let log = NamedTempFile::new().unwrap();
    let logging = format!("--exec 'tee -a {} | python3 samples/ring.py'", log.path().display());
    let found = json(&format!("hustings check {logging} -t ring:4 --ids all"), 0);
    assert_eq!(found["varied"][0], "the layout of ids: all 24");
    let own = json("hustings check chang-roberts -t ring:4 --ids all", 0);
    assert!(own["states"].as_u64() > Some(24 * 100));

    // The audit's processes follow, each with its own call for the spec.
    let calls = fs::read_to_string(log).unwrap();
    let calls: Vec<_> = calls.lines().skip(1).take_while(|call| call.contains("step")).collect();
    assert!(calls.len() > 20);
    assert_eq!(calls.iter().collect::<std::collections::HashSet<_>>().len(), calls.len());
}

#[test]
fn a_grade_fails_the_wrong_winner_a_global_and_too_many_messages() {
    let (_file, lowest) = changed("ring.py", &[("other < me:", "other > me:")]);
    let grade = json(&format!("hustings grade chang-roberts {lowest}"), 1);
    let first = failed_trials(&grade)[0];
    assert!(first["violations"][0].as_str().unwrap().starts_with("the wrong leader"));
    assert_eq!(json(first["replay"].as_str().unwrap(), 1)["violations"], first["violations"]);

    // It is right in every run, and only peeks at what another node has seen.
    let peek = "    SEEN.add(me)\n    state[\"best\"] = max(SEEN)\n    if event[";
    let (_file, global) =
        changed("ring.py", &[("NEXT = 0", "SEEN = set()\nNEXT = 0"), ("    if event[", peek)]);
    let grade = json(&format!("hustings grade chang-roberts {global}"), 1);
    assert_eq!(failed_trials(&grade)[0]["name"], "the same answers from a fresh process");
    for command in ["run", "sweep --runs 3"] {
        let ran = shell(&format!("hustings {command} {global} --seed 1"));
        assert!(ran.code == 1 && ran.stdout.contains("global variable"), "{}", ran.stdout);
    }

    let grade = json(&format!("hustings grade peterson {RING}"), 1);
    for trial in failed_trials(&grade) {
        assert!(trial["violations"][0].as_str().unwrap().contains("messages"), "{trial}");
    }
}

#[test]
fn no_bound_rests_on_what_a_program_reports() {
    let idle = r#"--exec 'while read -r _; do echo "{}"; done'"#;
    for (entry, has_bound) in [("itai-rodeh", false), ("philosophers", false), ("franklin", true)] {
        let report: Value =
            shell(&format!("hustings run {entry} {idle} --json")).stdout.parse().unwrap();
        assert_eq!(report["messages"]["bound"].is_u64(), has_bound, "{entry}");
    }
}

#[test]
fn raft_in_python_survives_chaos_and_a_check() {
    let raft = "--exec 'python3 samples/raft.py'";
    json(&format!("hustings sweep {raft} -t complete:5 --chaos --runs 200 --seed 1"), 0);
    json(&format!("hustings check {raft} --crash 1@1s --restart 1@2s --terms 1"), 0);
}

#[test]
fn each_flaw_of_raft_fails_again_by_its_line_and_shrinks() {
    for (old, new, is_unsafe) in [
        (r#" and self.stored["voted_for"] in (None, sender)"#, "", true),
        ("> self.size // 2", ">= self.size // 2", true),
        ("self.effects.append(AWAIT_LEADER)  # To try", "# To try", false),
    ] {
        let (_file, raft) = changed("raft.py", &[(old, new)]);
        let trace = tempfile::Builder::new().suffix(".jsonl").tempfile().unwrap();
        let trace = trace.path().display();
        let sweep =
            json(&format!("hustings sweep {raft} --chaos --runs 40 --seed 1 --trace {trace}"), 1);
        let smallest = &sweep["smallest"];
        for failure in [&sweep["failures"][0], smallest] {
            assert_eq!(
                json(failure["replay"].as_str().unwrap(), 1)["violations"],
                failure["violations"]
            );
        }
        let replayed = json(&format!("hustings run {raft} --schedule {trace}"), 1);
        assert_eq!(replayed["violations"], smallest["schedule"]["violations"]);
        assert!(smallest["nodes"].as_u64() <= Some(3), "{smallest}");
        assert!(!is_unsafe || smallest["steps"].as_u64().unwrap() <= 25, "{smallest}");
    }
}

#[test]
fn a_program_that_breaks_the_contract_is_told_where() {
    for (statement, did) in [
        ("sys.exit(3)", "exited without an answer (exit status: 3)"),
        ("print('hello', flush=True); input()", "answered `hello`, but that is not a JSON object"),
        ("print('{oops', flush=True); input()", "is not JSON"),
        ("return [send(7, 'token')]", "has no port 7"),
        ("return [{'sned': 0}]", "no effect has just the keys [\"sned\"]"),
        ("state['log'] = 'x' * 70000", "`state` has grown past the limit of 64 KiB"),
        ("print('x' * 2000000)", "a line of more than 1 MiB"),
        ("__import__('time').sleep(99)", "gave no answer within 5s"),
    ] {
        let (_file, program) = misbehaving(statement);
        let commands = if did.contains("5s") { &["run"][..] } else { &["run", "sweep", "check"] };
        for command in commands {
            let ran = shell(&format!("hustings {command} {program} --json"));
            assert_eq!((ran.code, ran.stdout.as_str()), (2, ""), "{statement}");
            let place = r#"at node 2, on the event `{"type":"receive""#;
            assert!(ran.stderr.contains(did) && ran.stderr.contains(place), "{}", ran.stderr);
        }
    }
    for (command, did) in [
        ("./no-such-program", "was not found"),
        ("true", "exited without an answer"),
        (r#"echo "{\"promises\": [\"leeder\"]}""#, "did you mean `leader`"),
    ] {
        let ran = shell(&format!("hustings run --exec '{command}'"));
        assert!(ran.code == 2 && ran.stderr.contains(did), "{}", ran.stderr);
    }
}

#[test]
fn what_is_wrong_in_an_answer_is_named() {
    for (statement, did) in [
        ("return {'send': 0}", "`effects` must be a list of objects"),
        ("return [{'send': '0', 'message': 1}]", "`send` must be a port"),
        ("return [{'send': 0, 'msg': 1}]", "that with `send` has the keys"),
        ("state['best'] = -float('inf')", "JSON has no `Infinity`"),
        ("print('{\"efects\": []}', flush=True); input()", "did you mean `effects`"),
        ("print('{\"draw\": 0}', flush=True); input()", "`draw` must be at least 1"),
    ] {
        let (_file, program) = misbehaving(statement);
        let ran = shell(&format!("hustings run {program} -t ring:2"));
        assert!(ran.code == 2 && ran.stderr.contains(did), "{}", ran.stderr);
    }
}

#[test]
fn an_exception_gives_its_seed_its_steps_and_its_page() {
    let (_file, program) = misbehaving("raise KeyError('oops')");
    for command in ["run", "sweep", "check", "worst", "compare --sizes 4"] {
        let folder = tempfile::tempdir().unwrap();
        let has_page = ["run", "sweep", "check"].contains(&command);
        let page = if has_page { "--html own.html" } else { "" };
        let ran = shell_in(folder.path(), &format!("hustings {command} {program} --seed 7 {page}"));
        let is_told = ["KeyError: 'oops'", "\nseed: 7\n", ". node 2 receives {"]
            .map(|it| ran.stderr.contains(it));
        assert_eq!((ran.code, is_told), (2, [true; 3]), "{command}\n{}", ran.stderr);
        assert_eq!(shell_in(folder.path(), ran.stderr.split_once("watch it: ").unwrap().1).code, 2);
        for page in ["failure.html", "own.html"].iter().take(1 + usize::from(has_page)) {
            let page = fs::read_to_string(folder.path().join(page)).unwrap();
            assert!(page.contains("exited without an answer"), "{command}");
        }
    }
}

#[test]
fn a_program_gets_back_exactly_what_it_sent() {
    let odd = r#"ODD = {"z": 2**200 + 1, "a": [1.0, -0.0, 1e300, -2**64 - 1], "m": {"y": 'a \\" b', "b": 0}}
NEXT = 0"#;
    let compare = "    for kept in state, event.get('message'):
        assert not kept or repr(kept['odd']) == repr(ODD)
    state['odd'] = ODD
    if event[";
    let changes =
        [("NEXT = 0", odd), ("    if event[", compare), ("**fields}", "**fields, 'odd': ODD}")];
    let (_file, program) = changed("ring.py", &changes);
    let trace = tempfile::Builder::new().suffix(".jsonl").tempfile().unwrap();
    let path = trace.path().display();
    for command in
        ["check".to_owned(), format!("run --trace {path}"), format!("run --schedule {path}")]
    {
        json(&format!("hustings {command} {program}"), 0);
    }
    // A trace names a message with its keys in order, as the first release did.
    let shown = r#"{\"a\":[1.0,-0.0,1e+300,-18446744073709551617],\"m\":{\"b\":0,"#;
    assert!(fs::read_to_string(&trace).unwrap().contains(shown));
}

#[test]
fn null_serves_for_an_empty_list() {
    let (_file, program) =
        changed("ring.py", &[("call[\"event\"]),", "call[\"event\"]) or None,")]);
    json(&format!("hustings run {program}"), 0);
}

#[test]
fn a_name_is_never_a_formula() {
    let (_file, program) = changed("ring.py", &[(r#""name": "ring.py""#, r#""name": "=1+1""#)]);
    let ran = shell(&format!("hustings compare {program} --sizes 4 --runs 1 --csv /dev/stdout"));
    assert!(ran.stdout.contains("\n'=1+1,ring:4,"), "{}", ran.stdout);
}

#[test]
fn the_words_of_a_program_stay_text() {
    let say = r"return [{'say': '\x1b[2J</script><b>'}, send(0, 'announce', id=9, note='\x9b')]";
    let (_file, program) = misbehaving(say);
    let page = tempfile::Builder::new().suffix(".html").tempfile().unwrap();
    let line = format!("hustings check {program} --ids 1,2,3 --html {}", page.path().display());
    let ran = shell(&line);
    assert!(ran.code == 1 && ran.stdout.contains("[2J</script><b>"), "{}", ran.stdout);
    assert!(!ran.stdout.contains(['\x1b', '\u{9b}']));
    assert!(!fs::read_to_string(page).unwrap().contains("</script><b>"));
}

#[test]
#[cfg(target_os = "linux")]
fn no_process_outlives_an_interrupted_run() {
    for signal in ["TERM", "KILL"] {
        let pid = NamedTempFile::new().unwrap();
        let path = pid.path().display();
        // The sleeper is a child of the program, and holds none of our pipes.
        let program = format!("exec 2>/dev/null; sleep 99 & echo $! > {path}; wait");
        shell(&format!(
            "hustings run --exec '{program}' & until [ -s {path} ]; do sleep 0.05; done; kill -{signal} $!"
        ));
        let stat = format!("/proc/{}/stat", fs::read_to_string(&pid).unwrap().trim());
        let is_gone = || fs::read_to_string(&stat).map_or(true, |stat| stat.contains(") Z "));
        let waits = (0..200).map(|_| std::thread::sleep(Duration::from_millis(50)));
        assert!(waits.into_iter().any(|()| is_gone()), "{signal}");
    }
}

#[test]
fn worst_finds_the_exact_worst_case_of_chang_and_roberts() {
    for (subject, n) in (1..=16).map(|n| ("chang-roberts", n)).chain([(RING, 5)]) {
        let worst = json(&format!("hustings worst {subject} -t ring:{n} --runs 200"), 0);
        assert_eq!(worst["messages"], n * (n + 1) / 2 + n);
        assert_eq!(
            json(worst["replay"].as_str().unwrap(), 0)["messages"]["total"],
            worst["messages"]
        );
    }
    // The file lists its nodes out of their order round the ring, so no named layout is the worst.
    let file = tempfile::Builder::new().suffix(".txt").tempfile().unwrap();
    fs::write(&file, "a b\nc d\ne f\ng h\nb e\nf c\nd g\nh a\n").unwrap();
    let worst =
        json(&format!("hustings worst chang-roberts -t {} --seed 1", file.path().display()), 0);
    assert_eq!((&worst["messages"], &worst["bound"]), (&44.into(), &44.into()));
}
