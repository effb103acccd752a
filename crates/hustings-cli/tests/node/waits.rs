//! Whenever there is no leader, the status and the log say why.

use std::net::TcpStream;
use std::process::Command;

use testbed::{Signal, Site};

use crate::{BRISK, STEADY, VOTE_ONLY, WRITER};
use crate::{explains, hustings, led_by_a, run, sees, settled, start, start_as};

#[test]
fn a_long_grant_that_is_being_waited_out_is_named() {
    let mut site = crate::founded_site();
    // Without `c`, the grant needs the vote of `a`.
    start(&mut site, 'a', "--vote-only --longest-lease 1h");
    start(&mut site, 'b', "--lease 1h");
    site.witness().leader_after(0);
    // The leader goes last, or its watchdog would release the grant.
    "ab".chars().for_each(|node| _ = site.stop(node, Signal::KILL));
    "abc".chars().for_each(|node| start(&mut site, node, BRISK));
    let reason = "waiting out the grant to b, which lasts 1h";
    explains(&site, 'a', reason);
    site['a'].says(reason);
    let (_, shown, _) = run(&mut hustings(&format!("status {}", site.address('a'))));
    assert!(shown.contains(reason), "{shown}");
}

#[test]
fn a_disk_that_hangs_is_named() {
    let (mut site, _) = led_by_a(STEADY, WRITER, BRISK);
    settled(&site, 'b');
    // To open a named pipe that nobody reads takes for ever.
    let pipe = site.folder().join("c/state.new");
    assert!(Command::new("mkfifo").arg(pipe).status().unwrap().success());
    site.stop('a', Signal::TERM);
    sees(&site, 'c', "its disk", |seen| seen["storage_error"].to_string().contains("not finished"));
    site['c'].says("has not finished");
    explains(&site, 'b', "in reach, but not voting: c");
}

#[test]
#[cfg(target_os = "linux")]
fn a_lock_that_times_out_gives_the_reason_of_voters_whose_disks_are_full() {
    let site = crate::voters("");
    for node in ["a", "b"] {
        std::os::unix::fs::symlink("/dev/full", site.folder().join(node).join("state.new"))
            .unwrap();
    }
    testbed::until("the reason is given", || {
        let (code, _, error) = run(&mut crate::lock(&site, "job --timeout 2s", "true"));
        assert_eq!(code, 75, "{error}");
        error.contains("`a` cannot store its votes") && error.contains("No space left")
    });
}

#[test]
fn missing_voters_are_named() {
    let (mut site, _) = led_by_a(BRISK, WRITER, BRISK);
    "ac".chars().for_each(|node| _ = site.stop(node, Signal::KILL));
    explains(&site, 'b', "missing: a, c");
    site['b'].says("missing: a, c");
}

#[test]
fn new_voters_wait_out_the_longest_lease_and_say_so() {
    let mut site = Site::new("");
    start_as(&mut site, 'a', "--id a --voters a --longest-lease 10m", WRITER);
    explains(&site, 'a', "is new, so it waits 12m");
    site['a'].says("is new, so it waits");
    assert_eq!(site.witness().verdict().leader, None);
}

#[test]
fn a_node_that_finds_nobody_to_join_says_so() {
    let mut site = Site::new("");
    let nowhere = site.pin('a');
    start_as(&mut site, 'd', &format!("--id d --join {nowhere}"), WRITER);
    explains(&site, 'd', "has met no cluster");
    sees(&site, 'd', "why", |seen| seen["link_errors"][nowhere.to_string()].is_string());
}

#[test]
fn a_bare_tcp_probe_is_worth_no_warning() {
    let mut site = Site::new("");
    start(&mut site, 'a', VOTE_ONLY);
    (0..5).for_each(|_| drop(TcpStream::connect(site.address('a')).unwrap()));
    let mut browser = TcpStream::connect(site.address('a')).unwrap();
    std::io::Write::write_all(&mut browser, b"GET / HTTP/1.1\r\n\r\n").unwrap();
    site['a'].says("not a hustings node");
    let warnings = site['a'].stderr();
    assert_eq!(warnings.iter().filter(|line| line.contains("closed a connection")).count(), 1);
}
