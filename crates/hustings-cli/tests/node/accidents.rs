//! Lost disks and wrong ports, with no flag set. Each wait on the witness also checks that no token
//! has fallen or had two owners.

use std::thread::sleep;
use std::time::Duration;

use serde_json::json;
use testbed::{Signal, Site};

use crate::{BRISK, STEADY, VOTE_ONLY, WRITER};
use crate::{explains, sees, settled, start, start_as, wipe};

/// All three vote, and `a` leads.
fn led() -> (Site, u64) {
    let mut site = crate::founded_site();
    start(&mut site, 'c', VOTE_ONLY);
    start(&mut site, 'b', VOTE_ONLY);
    start(&mut site, 'a', BRISK);
    let (_, token) = site.witness().leader_after(0);
    "abc".chars().for_each(|node| settled(&site, node));
    (site, token)
}

#[test]
fn an_empty_disk_beside_a_voter_that_missed_the_last_terms_lowers_no_token() {
    let (mut site, mut token) = led();
    site.stop('c', Signal::KILL);
    for _ in 0..3 {
        site.stop('a', Signal::TERM);
        start(&mut site, 'a', BRISK);
        token = site.witness().leader_after(token).1;
    }
    site.stop('a', Signal::KILL);
    wipe(&mut site, 'b');
    let before = site.witness().verdict();

    // `b` dials `c`, so nobody vouches for it yet. Only `a` knows the highest token.
    start(&mut site, 'c', BRISK);
    start(&mut site, 'b', BRISK);
    explains(&site, 'c', "were turned away: b");
    explains(&site, 'b', "another data directory");
    sleep(Duration::from_secs(3));
    assert_eq!(site.witness().more_writes(0).accepted, before.accepted);

    // `a` dials `b` by name, and the two others take it in. It then makes a majority with `c`.
    start(&mut site, 'a', VOTE_ONLY);
    site.witness().leader_after(token);
    settled(&site, 'b');
    sees(&site, 'c', "b", |seen| seen["neighbours"] == json!(["a", "b"]));
    site.stop('a', Signal::KILL);
    let (leader, token) = site.witness().more_writes(1).leader.unwrap();
    site.stop(leader, Signal::TERM);
    start(&mut site, leader, BRISK);
    site.witness().leader_after(token);
}

#[test]
fn tokens_rise_though_every_disk_is_lost() {
    let (mut site, _) = led();
    for _ in 0..2 {
        "abc".chars().for_each(|node| wipe(&mut site, node));
        let (_, token) = site.witness().more_writes(0).leader.unwrap();
        "abc".chars().for_each(|node| start(&mut site, node, BRISK));
        site.witness().leader_after(token);
    }
}

#[test]
fn tokens_rise_after_every_directory_is_restored_from_a_backup() {
    let mut site = crate::founded_site();
    let state = |site: &Site, node: char| site.folder().join(format!("{node}/state"));
    let backup = ['a', 'b', 'c'].map(|node| (node, std::fs::read(state(&site, node)).unwrap()));
    let (mut leader, mut key) = (0, 0);
    for _ in 0..2 {
        "cba".chars().for_each(|node| start(&mut site, node, BRISK));
        leader = site.witness().leader_after(leader).1;
        let token = crate::run(&mut crate::lock(&site, "job", "echo $HUSTINGS_TOKEN")).1;
        assert!(std::mem::replace(&mut key, token.parse::<u64>().unwrap()) < key);
        "abc".chars().for_each(|node| _ = site.stop(node, Signal::TERM));
        leader = site.witness().verdict().leader.unwrap().1.max(leader);
        backup.iter().for_each(|(node, bytes)| std::fs::write(state(&site, *node), bytes).unwrap());
    }
}

/// Staging's `c` has one wrong port, production's `a`, and production's `c` restarts.
#[test]
fn two_clusters_with_one_name_and_one_wrong_port_stay_apart() {
    let (mut production, mut staging) = (Site::new(""), Site::new(""));
    let member = |site: &mut Site, node, peer, address| {
        site.pin(node);
        start(site, node, &format!("{STEADY} --peer {peer}={address}"));
    };
    let [a, b, c] = ['a', 'b', 'c'].map(|node| production.pin(node));
    member(&mut production, 'a', 'b', b);
    member(&mut production, 'b', 'c', c);
    member(&mut production, 'c', 'a', a);
    production.witness().leader_after(0);
    let [its_b, its_c] = ['b', 'c'].map(|node| staging.pin(node));
    member(&mut staging, 'a', 'b', its_b);
    member(&mut staging, 'b', 'c', its_c);
    member(&mut staging, 'c', 'a', a);
    staging.witness().leader_after(0);

    production.stop('c', Signal::TERM);
    let error = |seen: &serde_json::Value| seen["link_errors"]["a"].to_string();
    sees(&staging, 'c', "a stranger", |seen| {
        error(seen).contains("another cluster of the same name")
    });
    member(&mut production, 'c', 'a', a);
    sees(&production, 'c', "its own", |seen| seen["neighbours"] == json!(["a", "b"]));
    let ids = [&production, &staging].map(|site| {
        site.witness().more_writes(20);
        sees(site, 'c', "its cluster", |seen| seen["reachable"] == json!(["a", "b", "c"]))["cluster_id"].clone()
    });
    assert_ne!(ids[0], ids[1]);
}

#[test]
fn a_founding_starts_above_the_floor_that_it_is_given() {
    let mut site = Site::new("");
    let flags = format!("--id a --voters a {STEADY} --token-floor 8000000000000000");
    start_as(&mut site, 'a', &flags, WRITER);
    assert_eq!(site.witness().leader_after(0), ('a', 8_000_000_000_000_001));
}
