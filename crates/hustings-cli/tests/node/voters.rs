//! `node --join` and `hustings voters`.

use std::process::Command;

use serde_json::{Value, json};
use testbed::{Process, Signal, Site};

use crate::{BRISK, STEADY, TRIANGLE, VOTE_ONLY, WRITER};
use crate::{explains, hustings, run, sees, settled, start, start_as};

fn voters(site: &Site, node: char, flags: &str) -> Command {
    hustings(&format!("voters --json {} {flags}", site.address(node)))
}

/// Has `node` make a change, and gives the voters after it.
#[track_caller]
fn change(site: &Site, node: char, flags: &str) -> Value {
    let (code, stdout, error) = run(&mut voters(site, node, flags));
    assert_eq!(code, 0, "{error}");
    serde_json::from_str::<Value>(&stdout).unwrap()["voters"].take()
}

#[track_caller]
fn assert_refused(site: &Site, node: char, flags: &str, cause: &str) {
    let (code, stdout, error) = run(&mut voters(site, node, flags));
    assert!(code == 2 && stdout.is_empty() && error.contains(cause), "{flags}: {error}");
}

/// Starts `node`, which is told only the address of `member`.
fn join(site: &mut Site, node: char, member: char, flags: &str) {
    site.pin(node);
    let flags = format!("--id {node} --join {} {flags}", site.pin(member));
    start_as(site, node, &flags, WRITER);
}

/// The voters `a`, `b` and `c`, of which `a` leads, and `newcomers` that have joined through `b`.
fn cluster(newcomers: &str, flags: &str) -> (Site, u64) {
    let mut site = Site::new(TRIANGLE);
    "abc".chars().for_each(|node| _ = site.pin(node));
    start(&mut site, 'c', VOTE_ONLY);
    start(&mut site, 'b', VOTE_ONLY);
    start(&mut site, 'a', STEADY);
    let (_, token) = site.witness().leader_after(0);
    for node in newcomers.chars() {
        join(&mut site, node, 'b', flags);
        sees(&site, node, "every voter", |seen| seen["neighbours"] == json!(["a", "b", "c"]));
    }
    "abc".chars().for_each(|node| settled(&site, node));
    (site, token)
}

/// The job writes on under `token`, for longer than its lease.
#[track_caller]
fn assert_stays(site: &Site, token: u64) {
    assert_eq!(site.witness().more_writes(65).leader, Some(('a', token)));
}

#[test]
fn all_voters_are_replaced_under_a_running_job_and_the_new_ones_outlive_the_old() {
    let (mut site, token) = cluster("def", BRISK);
    let (_, shown, _) = run(&mut hustings(&format!("voters {} --set d,e,f", site.address('c'))));
    assert!(shown.starts_with("voters        d, e, f\nwarning "), "{shown}");
    assert!(
        shown.contains("stop for good, or restart `a`, `b`, `c` with `--voters d,e,f`"),
        "{shown}"
    );
    "bc".chars().for_each(|node| _ = site.stop(node, Signal::KILL));
    assert_stays(&site, token);

    site.stop('a', Signal::KILL);
    let (leader, token) = site.witness().leader_after(token);
    site.stop(leader, Signal::KILL);
    site.witness().until("another leads", |now| now.leader.unwrap().0 != leader);

    // The address that they were given leads nowhere now, so they must remember each other's.
    "def".chars().filter(|&node| node != leader).for_each(|node| _ = site.stop(node, Signal::KILL));
    let (_, last) = site.witness().more_writes(0).leader.unwrap();
    "def".chars().for_each(|node| join(&mut site, node, 'b', BRISK));
    assert!(site.witness().leader_after(last).1 > token);
    sees(&site, 'd', "no error", |seen| seen["link_errors"] == json!({}));

    // And one of them that loses its disk is taken in, since the others dial it by name.
    crate::wipe(&mut site, 'd');
    join(&mut site, 'd', 'b', BRISK);
    settled(&site, 'd');
    site.stop('e', Signal::KILL);
    site.witness().more_writes(30);
}

#[test]
fn one_voter_grows_to_three_and_shrinks_back() {
    let mut site = Site::new("");
    site.pin('a');
    start_as(&mut site, 'a', &format!("--id a --voters a {STEADY}"), WRITER);
    let (_, token) = site.witness().leader_after(0);
    for node in "bc".chars() {
        join(&mut site, node, 'a', VOTE_ONLY);
        settled(&site, node);
    }
    assert_refused(&site, 'a', "--add b,c", "restart `a` with `--voters a,b,c` or with `--join`");
    site.stop('a', Signal::TERM);
    start_as(&mut site, 'a', &format!("--id a --voters a,b,c {STEADY}"), WRITER);
    let (_, token) = site.witness().leader_after(token);
    sees(&site, 'a', "both others", |seen| seen["reachable"] == json!(["a", "b", "c"]));
    assert_eq!(change(&site, 'a', "--add b,c"), json!(["a", "b", "c"]));
    sees(&site, 'b', "both others", |seen| seen["neighbours"] == json!(["a", "c"]));
    site.stop('c', Signal::KILL);
    assert_eq!(change(&site, 'b', "--remove b,c"), json!(["a"]));
    site.stop('b', Signal::KILL);
    assert_stays(&site, token);
    let (_, shown, _) = run(&mut hustings(&format!("voters {}", site.address('a'))));
    assert_eq!(shown, "voters        a");
}

#[test]
fn a_bad_change_gets_its_reason_and_leaves_a_working_cluster() {
    let (mut site, token) = cluster("", "");
    let mut diskless = hustings(&format!("node --id x --vote-only --join {}", site.address('a')));
    let diskless = Process::start(&mut diskless);
    diskless.says("following a");
    for (flags, cause) in [
        ("--set=", "no voters"),
        ("--remove a,b,c", "no voters"),
        ("--set a,b,typo", "no node answers to `typo`"),
        ("--remove typo", "`typo` is no voter"),
        ("--add x", "`x` has no data directory"),
        ("--set a,a", "given twice"),
        ("--add d --remove c", "cannot be used with"),
        ("--add d --token-floor 5", "cannot be used with"),
        ("--recover a", "are a majority of the voters"),
        ("--recover a --token-floor 9007199254740992", "too near 2^53"),
    ] {
        assert_refused(&site, 'b', flags, cause);
    }
    assert_eq!(change(&site, 'b', ""), json!(["a", "b", "c"]));
    assert_eq!(site.witness().more_writes(2).leader, Some(('a', token)));

    "bc".chars().for_each(|node| _ = site.stop(node, Signal::KILL));
    assert_refused(&site, 'a', "--set a", "`b`, `c` did not answer");
    explains(&site, 'a', "missing: b, c");
    start(&mut site, 'b', VOTE_ONLY);
    site.witness().leader_after(token);
    assert_eq!(change(&site, 'b', ""), json!(["a", "b", "c"]));
}

/// Begins a change at `node`, and waits until `a` has heard of it.
fn begin(site: &Site, node: char, flags: &str) -> Process {
    let asking = Process::start(&mut voters(site, node, flags));
    sees(site, 'a', "a change", |seen| seen["next_voters"].is_array());
    asking
}

#[test]
fn of_two_changes_at_once_one_is_made() {
    let (site, token) = cluster("de", VOTE_ONLY);
    let mut first = begin(&site, 'b', "--add d");
    assert_refused(&site, 'b', "--add e", "another change, to the voters `a`, `b`, `c`, `d`");
    assert_refused(&site, 'a', "--add e", "another change, to the voters `a`, `b`, `c`, `d`");
    assert!(first.wait().success());
    assert_eq!(change(&site, 'b', ""), json!(["a", "b", "c", "d"]));
    assert_eq!(site.witness().more_writes(2).leader, Some(('a', token)));
}

#[test]
fn a_change_whose_node_dies_is_finished_by_the_others() {
    let (mut site, token) = cluster("de", VOTE_ONLY);
    let mut asking = begin(&site, 'b', "--set a,b,c,d,e");
    site.stop('b', Signal::KILL);
    assert_eq!(asking.wait().code(), Some(2));
    asking.says("may yet be finished");
    sees(&site, 'd', "the new voters", |seen| seen["voters"] == json!(["a", "b", "c", "d", "e"]));
    site.stop('c', Signal::KILL);
    assert_stays(&site, token);
}

#[test]
fn a_lost_majority_is_recovered_from_and_an_old_voter_follows_the_successor() {
    let (mut site, _) = cluster("d", BRISK);
    "ab".chars().for_each(|node| _ = site.stop(node, Signal::KILL));
    explains(&site, 'd', "missing: a, b");
    let floor = 8_000_000_000_000_000;
    assert_eq!(
        change(&site, 'c', &format!("--recover c,d --token-floor {floor}")),
        json!(["c", "d"])
    );
    assert_eq!(site.witness().leader_after(floor).0, 'd');

    start(&mut site, 'a', BRISK);
    sees(&site, 'a', "its successor", |seen| {
        seen["voters"] == json!(["c", "d"]) && seen["leader"].is_string()
    });
    site.witness().more_writes(5);
}

#[test]
fn a_recovery_gives_up_when_the_majority_is_heard_during_its_wait() {
    let site = crate::voters("--longest-lease 10m");
    site.cut(|from, to| from == 'c' || to == 'c');
    sees(&site, 'c', "that it is alone", |seen| seen["has_quorum"] == false);
    let mut recovery = Process::start(&mut voters(&site, 'c', "--recover c"));
    // Its first roll call is over by then.
    std::thread::sleep(std::time::Duration::from_secs(3));
    site.heal();
    assert_eq!(recovery.wait().code(), Some(2));
    recovery.says("are a majority of the voters");
}
