//! `hustings node`, `status` and `voters`, as real processes with a witness to judge them.
#![cfg(unix)]

mod accidents;
mod chaos;
mod command;
mod crowds;
mod drain;
mod environment;
mod failover;
mod founding;
mod http;
mod key_chaos;
mod keys;
mod leases;
mod limits;
mod manual;
mod settings;
mod takeover;
mod terminal;
mod unkillable;
mod upgrade;
mod voters;
mod waits;
mod watchdog;

use std::process::Command;

use serde_json::Value;
use testbed::{Process, Signal, Site, find};

const TRIANGLE: &str = "ab ac bc";

/// The wide margin puts half a second between the kill of one command and the start of the next,
/// so that a node that the machine has kept waiting is still in time.
const BRISK: &str = "--lease 1s --margin 250ms";
/// For a leader that must outlast any stall of the machine.
const STEADY: &str = "--lease 3s";
/// Outlasts the test, so only a hand-over can explain a new leader.
const ENDLESS: &str = "--lease 10m";
const VOTE_ONLY: &str = "--vote-only";

/// Defines `write` for a script.
const PRELUDE: &str = r#"write() { echo "write $HUSTINGS_NODE $PPID $HUSTINGS_TOKEN" >>witness; }"#;
/// Writes at most 20 times a second, and from a child, so the witness judges the whole group.
const WRITER: &str = "(while write; do sleep 0.05; done) & wait";

fn hustings(words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hustings"));
    command.args(words.split_whitespace()).env_remove("RUST_LOG");
    command
}

/// Starts one of the voters `a`, `b` and `c`. Unless it only votes, it runs `script`.
fn start_with(site: &mut Site, node: char, flags: &str, script: &str) {
    start_as(site, node, &format!("--id {node} --voters a,b,c {flags}"), script);
}

/// Starts any node, which has its name and voters among the `flags`.
fn start_as(site: &mut Site, node: char, flags: &str, script: &str) {
    let mut program = hustings(&format!("node --json {flags}"));
    // So that every voter grants a steady lease.
    program.env("HUSTINGS_LONGEST_LEASE", "3s");
    let command = ["--", "sh", "-c", &format!("{PRELUDE}; {script}")];
    site.start(node, program, if flags.contains(VOTE_ONLY) { &[] } else { &command });
}

fn start(site: &mut Site, node: char, flags: &str) {
    start_with(site, node, flags, WRITER);
}

/// A site whose three voters have founded their cluster and stopped. A founding waits for a lease,
/// which may be endless in what follows.
fn founded_site() -> Site {
    let mut site = Site::new(TRIANGLE);
    "cba".chars().for_each(|node| start(&mut site, node, "--vote-only --longest-lease 1s"));
    "abc".chars().for_each(|node| _ = ready(&site, node));
    "abc".chars().for_each(|node| _ = site.stop(node, Signal::TERM));
    site
}

#[track_caller]
fn ready(site: &Site, node: char) -> Value {
    sees(site, node, "that it is ready", |seen| seen["is_ready"] == true)
}

/// All three, linked to each other, of which `a` leads with `script` and gives its token.
fn led_by_a(flags: &str, script: &str, flags_of_b: &str) -> (Site, u64) {
    let mut site = founded_site();
    start(&mut site, 'c', &format!("{flags} {VOTE_ONLY}"));
    start_with(&mut site, 'a', flags, script);
    let (_, token) = site.witness().leader_after(0);
    start(&mut site, 'b', flags_of_b);
    site['b'].says(r#""following","leader":"a""#);
    sees(&site, 'b', "both links", |seen| seen["neighbours"] == serde_json::json!(["a", "c"]));
    (site, token)
}

/// Three candidates, of which `a` leads. It starts first, whatever their ranks.
fn three_candidates(flags: impl Fn(char) -> String) -> Site {
    let mut site = founded_site();
    start(&mut site, 'c', &format!("{ENDLESS} {VOTE_ONLY}"));
    start(&mut site, 'a', &flags('a'));
    site.witness().leader_after(0);
    start(&mut site, 'b', &flags('b'));
    site['b'].says(r#""following","leader":"a""#);
    site.stop('c', Signal::TERM);
    start(&mut site, 'c', &flags('c'));
    site
}

/// The events so far. Every line of stdout must be one.
fn events(node: &Process) -> Vec<Value> {
    node.stdout().iter().map(|line| serde_json::from_str(line).expect(line)).collect()
}

/// Waits until the status of `node` meets `condition`.
#[track_caller]
fn sees(site: &Site, node: char, what: &str, condition: impl Fn(&Value) -> bool) -> Value {
    find(&format!("{node} sees {what}"), || {
        let output = hustings(&format!("status --json {}", site.address(node))).output().unwrap();
        serde_json::from_slice(&output.stdout).ok().filter(&condition)
    })
}

/// Runs `command` to its end, and gives its exit code, its stdout and its stderr.
#[track_caller]
fn run(command: &mut Command) -> (i32, String, String) {
    let mut process = Process::start(command);
    let code = process.wait().code().unwrap();
    (code, process.stdout().join("\n"), process.stderr().join("\n"))
}

/// Waits until one of the reasons why `node` has no leader holds `words`.
#[track_caller]
fn explains(site: &Site, node: char, words: &str) -> Value {
    sees(site, node, words, |seen| seen["obstacles"].to_string().contains(words))
}

/// The voters `a`, `b` and `c`, all ready, with these `flags` and no command.
fn voters(flags: &str) -> Site {
    let mut site = founded_site();
    "cba".chars().for_each(|node| start(&mut site, node, &format!("{VOTE_ONLY} {flags}")));
    "abc".chars().for_each(|node| _ = ready(&site, node));
    site
}

/// `hustings lock` with these `words`, which joins through `a` and runs `script`.
fn lock(site: &Site, words: &str, script: &str) -> Command {
    let lease = if words.contains("--lease") { "" } else { STEADY };
    let mut command = hustings(&format!("lock {words} {lease} --join {}", site.address('a')));
    command.args(["--", "sh", "-c", script]).current_dir(site.folder());
    command
}

/// Kills `node`, and empties its data directory.
fn wipe(site: &mut Site, node: char) {
    site.stop(node, Signal::KILL);
    std::fs::remove_dir_all(site.folder().join(node.to_string())).unwrap();
}

/// Waits until `node` has a majority, and sees no change of voters under way.
fn settled(site: &Site, node: char) {
    sees(site, node, "that it votes", |seen| {
        seen["has_quorum"] == true && seen["is_rejoining"] == false && seen["next_voters"].is_null()
    });
}
