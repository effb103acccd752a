//! A founding needs every founder, so that no accident makes a second cluster.

use std::thread::sleep;
use std::time::Duration;

use serde_json::json;
use testbed::{Signal, Site};

use crate::{BRISK, PRELUDE, TRIANGLE, VOTE_ONLY, WRITER};
use crate::{explains, hustings, ready, run, sees, start, start_as, voters, wipe};

/// Longer than any founder waits.
const FOUNDING: Duration = Duration::from_secs(5);

fn assert_no_cluster(site: &Site, node: char) {
    sleep(FOUNDING);
    assert!(sees(site, node, "anything", |_| true)["cluster_id"].is_null());
}

#[test]
fn two_founders_wait_for_the_third_even_if_one_loses_its_disk_meanwhile() {
    let mut site = Site::new(TRIANGLE);
    "ba".chars().for_each(|node| start(&mut site, node, BRISK));
    explains(&site, 'a', "missing: c. If they will never come");
    assert_no_cluster(&site, 'a');
    wipe(&mut site, 'a');
    "ca".chars().for_each(|node| start(&mut site, node, BRISK));
    "abc".chars().for_each(|node| _ = ready(&site, node));
    site.witness().leader_after(0);
}

#[test]
fn the_command_that_the_status_names_founds_without_a_founder_that_never_comes() {
    let mut site = Site::new(TRIANGLE);
    start(&mut site, 'b', BRISK);
    let alone = explains(&site, 'b', "missing: a, c");
    assert!(!alone["obstacles"].to_string().contains("--recover"));
    start(&mut site, 'a', BRISK);
    let advice = explains(&site, 'a', "--recover")["obstacles"][0].to_string();
    let command = advice.split('`').find_map(|part| part.strip_prefix("hustings ")).unwrap();
    let (code, shown, error) = run(&mut hustings(&command.replace("HOST:PORT", site.address('a'))));
    assert_eq!((code, &*shown), (0, "voters        a, b"), "{error}");
    site.witness().leader_after(0);
}

#[test]
fn two_voters_that_lose_their_disks_wait_for_a_third_that_stalls() {
    let mut site = voters("");
    let cluster = ready(&site, 'c')["cluster_id"].clone();
    site.signal('c', Signal::STOP);
    "ab".chars().for_each(|node| wipe(&mut site, node));
    "ba".chars().for_each(|node| start(&mut site, node, BRISK));
    assert_no_cluster(&site, 'a');
    site.signal('c', Signal::CONT);
    assert_eq!(explains(&site, 'c', "--recover")["cluster_id"], cluster);
}

#[test]
fn two_machines_under_the_name_of_a_late_founder_make_no_two_leaders() {
    let mut site = Site::new("ab ca xb");
    "ba".chars().for_each(|node| start(&mut site, node, BRISK));
    sees(&site, 'a', "b", |seen| seen["neighbours"] == json!(["b"]));
    site.cut(|from, to| [from, to] == ['a', 'b'] || [from, to] == ['b', 'a']);
    start(&mut site, 'c', BRISK);
    let twin = hustings(&format!("node --id c --voters a,b,c {BRISK}"));
    site.start('x', twin, &["--", "sh", "-c", &format!("{PRELUDE}; {WRITER}")]);
    assert_no_cluster(&site, 'x');
    assert_eq!(site.witness().verdict().leader, None);
    site.heal();
    site.witness().more_writes(20);
}

#[test]
fn the_founder_of_a_cluster_that_has_grown_founds_no_other_when_it_loses_its_disk() {
    let mut site = Site::new("ba ca bc");
    start_as(&mut site, 'a', &format!("--id a --voters a {VOTE_ONLY}"), "");
    ready(&site, 'a');
    site.stop('a', Signal::TERM);
    "abc".chars().for_each(|node| start(&mut site, node, BRISK));
    sees(&site, 'a', "all", |seen| seen["reachable"] == json!(["a", "b", "c"]));
    assert_eq!(run(&mut hustings(&format!("voters {} --add b,c", site.address('a')))).0, 0);

    site.cut(|from, to| from == 'a' || to == 'a');
    wipe(&mut site, 'a');
    start(&mut site, 'a', BRISK);
    assert_no_cluster(&site, 'a');
    site.heal();
    ready(&site, 'a');
    site.witness().more_writes(10);

    // Its old settings would be a hazard, of which every node warns.
    site.stop('a', Signal::TERM);
    start_as(&mut site, 'a', &format!("--id a --voters a {VOTE_ONLY}"), "");
    sees(&site, 'b', "the hazard", |seen| seen["warnings"].to_string().contains("restart `a`"));
    site['c'].says("would found a second cluster");
}
