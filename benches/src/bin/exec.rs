//! The steps a second of a protocol in Python, beside a bare loop that exchanges the same lines.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use hustings::{Program, Run};

const RAFT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../samples/raft.py");
const ROUNDS: usize = 7;

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

fn main() -> Outcome<()> {
    let calls = calls()?;
    let (mut bare, mut verified) = (Duration::MAX, Duration::MAX);
    for _ in 0..ROUNDS {
        bare = bare.min(timed(|| exchange(&calls))?);
        verified = verified.min(timed(|| run(&format!("python3 '{RAFT}'")))?);
    }
    println!(
        "{} steps, best of {ROUNDS}\n\n| | Steps/s | Against the bare loop |\n|---|--:|--:|",
        calls.len()
    );
    for (name, time) in [("a bare loop", bare), ("a verified run", verified)] {
        let rate = calls.len() as f64 / time.as_secs_f64();
        println!("| {name} | {rate:.0} | {:.2} |", bare.div_duration_f64(time));
    }
    Ok(())
}

fn timed(work: impl FnOnce() -> Outcome<()>) -> Outcome<Duration> {
    let began = Instant::now();
    work().map(|()| began.elapsed())
}

/// A whole run as the command makes it: with tasks, the start of the program, and its audit.
fn run(command: &str) -> Outcome<()> {
    let run = Run::new(Program::start(command)?).until(Duration::from_secs(600)).seed(1);
    let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    assert!(runtime.block_on(run.into_future())?.is_ok());
    Ok(())
}

/// The lines that the run's own process is sent. Those of the audit follow, each after a call for the spec.
fn calls() -> Outcome<Vec<String>> {
    let file = tempfile::NamedTempFile::new()?;
    run(&format!("tee -a '{}' | python3 '{RAFT}'", file.path().display()))?;
    let text = std::fs::read_to_string(file)?;
    let lines: Vec<String> = text.split_inclusive('\n').map(str::to_owned).collect();
    Ok(lines.chunk_by(|_, next| *next != lines[0]).next().ok_or("there were no calls")?.to_vec())
}

fn exchange(calls: &[String]) -> Outcome<()> {
    let mut python = Command::new("python3");
    let mut python = python.arg(RAFT).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (mut input, output) = python.stdin.take().zip(python.stdout.take()).ok_or("no pipes")?;
    let (mut output, mut answer) = (BufReader::new(output), String::new());
    for call in calls {
        input.write_all(call.as_bytes())?;
        answer.clear();
        assert!(output.read_line(&mut answer)? > 0);
    }
    drop(input);
    Ok(python.wait().map(drop)?)
}
