//! What becomes of the files that a command is asked to write.

use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use crate::{Ran, shell_in};

/// Runs `line` in a new folder that holds the network `e.txt` and the file `old`.
fn attempt(line: &str) -> (Ran, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("e.txt"), "1 2\n").unwrap();
    fs::write(folder.path().join("old"), "kept\n").unwrap();
    (shell_in(folder.path(), line), folder)
}

fn text(folder: &TempDir, name: &str) -> String {
    fs::read_to_string(folder.path().join(name)).unwrap()
}

#[track_caller]
fn assert_untouched(folder: &TempDir, files: usize) {
    assert_eq!((text(folder, "e.txt"), text(folder, "old")), ("1 2\n".into(), "kept\n".into()));
    assert_eq!(fs::read_dir(folder).unwrap().count(), files);
}

#[test]
fn an_input_is_spared_under_any_of_its_names() {
    for line in [
        "ln e.txt h; hustings run ghs -t e.txt --trace h",
        "ln -s e.txt h; hustings run ghs -t h --format edgelist --html e.txt",
        "touch h; hustings check ghs -t e.txt --trace /dev/stdout >> e.txt",
        "touch h; hustings run ghs -t /dev/stdin --format edgelist --trace e.txt < e.txt",
    ] {
        let (ran, folder) = attempt(line);
        assert!(
            ran.code == 2 && ran.stderr.contains("an input's own file"),
            "{line}: {}",
            ran.stderr
        );
        assert_untouched(&folder, 3);
    }
}

#[test]
fn a_stream_is_appended_to() {
    for line in
        ["--trace /dev/stdout >> old", "--trace /dev/stderr 2>> old", "--trace /dev/fd/3 3>> old"]
    {
        let (ran, folder) = attempt(&format!("hustings run ghs {line}"));
        assert!(
            ran.code == 0 && text(&folder, "old").starts_with("kept\n{\"event\":\"header\""),
            "{line}"
        );
    }
    let (_, folder) = attempt("hustings run ghs --json --trace /dev/stdout > old");
    assert!(text(&folder, "old").lines().all(|line| serde_json::from_str::<Value>(line).is_ok()));
}

#[test]
fn a_file_is_replaced_through_its_link_and_keeps_its_mode() {
    let (ran, folder) =
        attempt("chmod 600 old; ln -s old h; hustings run ghs --html h >&2; ls -l old; test -L h");
    assert!(ran.code == 0 && ran.stdout.starts_with("-rw-------"), "{}", ran.stdout);
    assert!(text(&folder, "old").contains("</html>"));
}

#[test]
fn a_failed_write_ends_the_run_and_leaves_nothing() {
    // The whole run would send ten billion messages.
    for output in ["new", "old", "/dev/full"] {
        let line = format!("ulimit -f 64; hustings run lelann -t ring:100000 --trace {output}");
        let (ran, folder) = attempt(&line);
        assert!(ran.code == 2 && ran.stderr.contains("cannot write"), "{output}: {}", ran.stderr);
        assert_untouched(&folder, 2);
    }
}

#[test]
fn a_closed_pipe_ends_the_trace_but_not_the_run() {
    let (ran, _) =
        attempt("(hustings run lelann -t ring:600 --trace /dev/stdout; echo $? >&2) | head -1");
    assert_eq!((ran.stdout.lines().count(), ran.stderr.as_str()), (1, "0\n"));
}

#[test]
fn an_interrupted_command_leaves_the_old_file_or_whole_lines() {
    for command in
        ["compare lelann --sizes 20000 --csv new --svg old", "run lelann -t ring:20000 --trace old"]
    {
        let (ran, folder) = attempt(&format!("timeout -s INT 0.5 hustings {command}"));
        assert_eq!(ran.code, 124);
        assert_untouched(&folder, 2);
    }
    let wait = "until [ -s new ] || ! kill -0 $!; do sleep 0.05; done";
    let (_, folder) =
        attempt(&format!("hustings run lelann -t ring:20000 --trace new & {wait}; kill $!; wait"));
    assert!(text(&folder, "new").ends_with("}\n"));
}

#[test]
fn a_name_that_promises_another_format_is_refused() {
    for command in
        ["compare lelann --svg x.png", "compare lelann --csv x.XLSX", "run ghs --trace x.jsonl.gz"]
    {
        let (ran, folder) = attempt(&format!("hustings {command}"));
        assert!(
            ran.code == 2 && ran.stderr.contains("does not write"),
            "{command}: {}",
            ran.stderr
        );
        assert_untouched(&folder, 2);
    }
}
