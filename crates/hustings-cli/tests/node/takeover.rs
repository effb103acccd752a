//! A dead node's watchdog releases its lease. With an endless one, nothing else explains a successor.
#![cfg(target_os = "linux")]

use std::process::Command;
use std::time::{Duration, Instant};

use testbed::{Signal, Site};

use crate::{ENDLESS, VOTE_ONLY, WRITER, founded_site, hustings, led_by_a, run, sees, start};

/// The watchdog hears of a new neighbour within two writes.
fn kill_and_find_successor(site: &mut Site, node: char) -> char {
    let (_, token) = site.witness().more_writes(5).leader.unwrap();
    site.stop(node, Signal::KILL);
    site.witness().leader_after(token).0
}

#[test]
fn a_killed_leader_is_replaced_at_once_whether_it_dialled_or_was_dialled() {
    // Of these `a` only dials, and `c` knows no address but those that the others tell it.
    let mut site = crate::three_candidates(|_| ENDLESS.to_owned());
    let mut killed = String::new();
    for next in "acb".chars() {
        let leader = site.witness().more_writes(1).leader.unwrap().0;
        for node in "abc".chars() {
            sees(&site, node, "both links and the leader", |seen| {
                seen["neighbours"][1].is_string() && seen["leader"].is_string()
            });
        }
        if leader != next {
            let drain = format!("drain {} --to {next}", site.address(leader));
            assert_eq!(run(&mut hustings(&drain)).0, 0);
            assert_eq!(run(&mut hustings(&format!("drain {} --undo", site.address(leader)))).0, 0);
        }
        site.witness().until("the next leads", |now| now.leader.unwrap().0 == next);
        killed.push(kill_and_find_successor(&mut site, next));
        start(&mut site, next, ENDLESS);
    }
    assert!(killed.chars().zip("acb".chars()).all(|(successor, dead)| successor != dead));
}

#[test]
fn a_frozen_neighbour_does_not_hold_the_release_up() {
    let mut site = founded_site();
    start(&mut site, 'c', &format!("{ENDLESS} {VOTE_ONLY}"));
    start(&mut site, 'a', ENDLESS);
    site.witness().leader_after(0);
    start(&mut site, 'b', &format!("{ENDLESS} {VOTE_ONLY}"));
    sees(&site, 'a', "both links", |seen| seen["neighbours"][1].is_string());
    site.witness().more_writes(5);
    site.signal('b', Signal::STOP);
    site.stop('a', Signal::KILL);
    sees(&site, 'c', "no leader", |seen| seen["leader"].is_null());
}

#[test]
fn a_leader_that_dies_together_with_its_watchdog_is_waited_out() {
    let script = "echo parent $PPID; while write; do sleep 0.05; done";
    let (mut site, token) = led_by_a("--lease 4s", script, "--lease 4s");
    let kill =
        format!("kill -STOP {0} {1}; kill -9 {0} {1}", site['a'].says("parent "), site['a'].id());
    let killed = Instant::now();
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    site.remove('a').wait();
    assert_eq!(site.witness().leader_after(token).0, 'b');
    // The last renewal was at most half a lease before, or the command would have been stopped.
    assert!(killed.elapsed() > Duration::from_secs(1));
}

#[test]
fn with_tls_the_watchdog_releases_and_a_drain_takes_the_right_certificate() {
    let mut site = founded_site();
    let manual = include_str!("../../../../docs/cluster.md");
    let mut blocks = manual.split("```").filter_map(|block| block.strip_prefix("sh\n"));
    let recipe =
        blocks.find(|block| block.contains("openssl")).unwrap().replace("a b c", "a b c x");
    let made = Command::new("sh").args(["-ec", &recipe]).current_dir(site.folder()).output();
    assert!(made.unwrap().status.success(), "this test needs openssl");
    let tls = |name| format!("--tls-ca ca.pem --tls-cert {name}.pem --tls-key {name}.key");
    start(&mut site, 'c', &format!("{ENDLESS} {VOTE_ONLY} {}", tls('c')));
    crate::start_with(&mut site, 'a', &format!("{ENDLESS} {}", tls('a')), WRITER);
    site.witness().leader_after(0);
    start(&mut site, 'b', &format!("{ENDLESS} {}", tls('b')));
    site['b'].says(r#""following","leader":"a""#);

    let drain = |flags: &str, name| {
        let words = format!("drain {} {flags} {}", site.address('b'), tls(name));
        run(hustings(&words).current_dir(site.folder()))
    };
    let (code, _, error) = drain("", 'x');
    assert!(code == 2 && error.contains("neither that node's nor a voter's"), "{error}");
    assert_eq!((drain("", 'c').0, drain("--undo", 'b').0), (0, 0));
    assert_eq!(kill_and_find_successor(&mut site, 'a'), 'b');
}

#[test]
fn a_broken_job_of_higher_priority_does_not_keep_unseating_a_healthy_one() {
    let (mut site, _) = led_by_a("--lease 3s --preempt", WRITER, "--lease 3s --vote-only");
    site.stop('c', Signal::TERM);
    let terms = site.witness().verdict().terms;
    crate::start_with(&mut site, 'c', "--lease 3s --preempt --priority 9", "false");
    site['c'].says("the command ended");
    assert_eq!(site.remove('c').wait().code(), Some(1));
    site.witness().until("a leads again", |now| now.terms > terms);

    crate::start_with(&mut site, 'c', "--lease 3s --preempt --priority 9", "false");
    site['c'].says(r#""following","leader":"a""#);
    assert_eq!(site.witness().more_writes(10).terms, terms + 1);
}
