//! The `hustings` binary, as a user meets it.

mod assignments;
mod check;
mod compare;
mod experiments;
mod faults;
mod files;
mod grading;
mod html;
mod manual;
mod new;
mod outputs;
mod programs;
mod properties;
mod refusals;
mod released;
mod rings;
mod run;
mod sweep;
mod verdicts;

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tempfile::NamedTempFile;

/// What a command printed, and how it ended.
struct Ran {
    code: i32,
    stdout: String,
    stderr: String,
}

fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

/// Runs a line of shell in `folder`. A command that would draw its own seed gets the seed 1.
fn shell_in(folder: &Path, line: &str) -> Ran {
    let mut line = line.to_owned();
    if !line.contains("--seed") && !line.contains("--schedule") {
        for command in ["run", "sweep", "check", "compare", "worst"] {
            let start = format!("hustings {command} ");
            line = line.replace(&start, &format!("{start}--seed 1 "));
        }
    }
    as_typed(folder, &line)
}

/// Runs a line of shell in `folder`, with the binary under test on the path.
fn as_typed(folder: &Path, line: &str) -> Ran {
    let binaries = Path::new(env!("CARGO_BIN_EXE_hustings")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let mut shell = Command::new("sh");
    shell.args(["-c", line]).current_dir(folder).env("PATH", path).env_remove("RUST_LOG");
    let output = shell.output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    Ran { code: output.status.code().unwrap(), stdout, stderr }
}

fn shell(line: &str) -> Ran {
    shell_in(root(), line)
}

/// The JSON that `line` prints with `--json`, once it has exited with `code`.
#[track_caller]
fn json(line: &str, code: i32) -> Value {
    let ran = shell(&format!("{line} --json"));
    assert_eq!(ran.code, code, "{line}\n{}{}", ran.stdout, ran.stderr);
    serde_json::from_str(&ran.stdout).unwrap()
}

/// A sample or a hand-in in Python with some of its text replaced, and the option that runs it.
fn changed(name: &str, changes: &[(&str, &str)]) -> (NamedTempFile, String) {
    let handins = root().join("crates/hustings-cli/tests/handins");
    let read = |folder: &Path, name| fs::read_to_string(folder.join(name));
    let mut source = read(&root().join("samples"), name).or_else(|_| read(&handins, name)).unwrap();
    source =
        source.replace("from contract import send, serve", &read(&handins, "contract.py").unwrap());
    for (old, new) in changes {
        assert!(source.contains(old), "{name} has no `{old}`");
        source = source.replacen(old, new, 1);
    }
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, source).unwrap();
    let option = format!("--exec 'python3 {}'", file.path().display());
    (file, option)
}
