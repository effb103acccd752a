//! Clients cannot starve a voter.

use std::process::Command;

use serde_json::json;
use testbed::{Process, Signal, Site, until};

use crate::{STEADY, hustings, lock, ready, run, sees};

/// Starts `node`, one of the voters `a` and `b`, after `ulimit` with these `flags`.
fn start_limited(site: &mut Site, node: char, flags: &str, more: &[&str]) {
    let mut shell = Command::new("sh");
    let script =
        format!(r#"ulimit {flags}; exec "$0" node --id {node} --voters a,b {STEADY} "$@""#);
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_hustings")]);
    site.start(node, shell, more);
}

/// A holder of a key, which keeps it until it is told a line, and `count` clients that want it.
fn crowd(site: &Site, count: usize) -> (Process, Vec<Process>) {
    ready(site, 'a');
    let holder = Process::start(&mut lock(site, "job", "echo holds; read -r line"));
    holder.says("holds");
    (holder, (0..count).map(|_| Process::start(&mut lock(site, "job", "true"))).collect())
}

#[test]
fn a_voter_raises_its_soft_limit_for_its_clients_but_not_for_its_command() {
    let mut site = Site::new("ab");
    start_limited(&mut site, 'b', "-Sn 64", &["--vote-only"]);
    start_limited(
        &mut site,
        'a',
        "-Sn 64",
        &["--", "sh", "-c", "echo limit $(ulimit -n); sleep 600"],
    );
    assert_eq!(site['a'].says("limit "), "64");
    let (mut holder, clients) = crowd(&site, 60);
    sees(&site, 'a', "all its clients", |seen| seen["clients"] == 61);
    holder.tell("");
    for mut client in clients {
        assert!(client.wait().success());
        assert_eq!(client.stderr(), [""; 0]);
    }
}

#[test]
fn past_a_hard_limit_clients_are_told_so_and_the_voters_still_have_room() {
    let mut site = Site::new("ba");
    "ab".chars().for_each(|node| start_limited(&mut site, node, "-n 64", &["--vote-only"]));
    let (mut holder, clients) = crowd(&site, 50);
    let is_told = |client: &Process| client.stderr().concat().contains("limit with 64 open files");
    until("a client is turned away", || clients.iter().any(is_told));

    site.stop('b', Signal::TERM);
    start_limited(&mut site, 'b', "-n 64", &["--vote-only"]);
    sees(&site, 'a', "b", |seen| seen["neighbours"] == json!(["b"]) && seen["is_ready"] == true);
    assert_eq!(run(&mut hustings(&format!("status --check ready {}", site.address('a')))).0, 0);
    assert!(!site['a'].stderr().concat().contains("open files (os error"));
    holder.try_signal(Signal::TERM);
    clients.into_iter().for_each(|mut client| assert!(client.wait().success()));
}
