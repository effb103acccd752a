//! Voters limit the leases that they grant, and a long one holds up only its own key.

use testbed::{Process, Signal};

use crate::{VOTE_ONLY, lock, ready, run, sees, start, voters, wipe};

#[test]
fn a_lock_with_a_long_lease_stops_before_voters_that_lost_every_disk_grant_its_key_again() {
    let mut site = voters("");
    let script = "echo holds; while :; do touch first; sleep 0.05; done";
    let mut first = Process::start(&mut lock(&site, "job --lease 10m", script));
    first.says("holds");
    first.says("a lease of only 3s; for more, give them `--longest-lease 600s`");
    "abc".chars().for_each(|node| wipe(&mut site, node));
    "cba".chars().for_each(|node| start(&mut site, node, VOTE_ONLY));
    assert_eq!(run(&mut lock(&site, "job", "rm first; sleep 0.5; test ! -e first")).0, 0);
    assert_eq!(first.wait().code(), Some(75));
    assert_eq!(first.stderr().iter().filter(|line| line.contains("--longest-lease")).count(), 1);
}

#[test]
fn a_node_shows_the_lease_that_it_was_granted() {
    let mut site = voters("");
    site.stop('a', Signal::TERM);
    start(&mut site, 'a', "--lease 10m");
    site.witness().leader_after(0);
    sees(&site, 'a', "its lease", |seen| seen["lease_ms"] == 3000.0);
}

#[test]
fn a_silent_lock_holds_up_only_its_own_key_after_a_rolling_restart() {
    const LONG: &str = "--vote-only --longest-lease 10m";
    let mut site = voters("--longest-lease 10m");
    let mut silent =
        Process::start(&mut lock(&site, "backup --lease 10m", "echo holds; sleep 600"));
    silent.says("holds");
    silent.signal(Signal::STOP);
    for node in "abc".chars() {
        site.stop(node, Signal::TERM);
        start(&mut site, node, LONG);
        ready(&site, node);
    }
    // Its session lasts for a minute.
    assert_eq!(run(&mut lock(&site, "unrelated --timeout 20s", "true")).0, 0);
    assert_eq!(run(&mut lock(&site, "backup --timeout 2s", "true")).0, 75);
}
