//! The `hustings` binary, as a user meets it.

mod check;
mod compare;
mod faults;
mod files;
mod html;
mod manual;
mod outputs;
mod programs;
mod refusals;
mod released;
mod rings;
mod run;
mod sweep;
mod verdicts;

use std::path::Path;
use std::process::Command;

use serde_json::Value;

/// What a command printed, and how it ended.
struct Ran {
    code: i32,
    stdout: String,
    stderr: String,
}

fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

/// Runs a line of shell in `folder`, with the binary under test on the path.
fn shell_in(folder: &Path, line: &str) -> Ran {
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
