//! Kills, pauses and broken links. Each wait on the witness also checks that no token has fallen
//! or had two owners.

use std::fs;
use std::process::Command;

use serde_json::json;
use testbed::{Signal, Site, until};

use crate::{BRISK, STEADY, TRIANGLE, VOTE_ONLY, WRITER};
use crate::{events, hustings, led_by_a, sees, start};

const LAPSED: &str = r#""reason":"the lease could not be renewed""#;

#[test]
fn after_kill_9_the_command_and_its_children_die_and_another_node_takes_over() {
    let (mut site, _) = led_by_a(BRISK, WRITER, BRISK);
    let (leader, token) = site.witness().more_writes(1).leader.unwrap();
    site.stop(leader, Signal::KILL);
    site.witness().until("another leads", |now| now.leader.unwrap().0 != leader);
    let (successor, next) = site.witness().leader_after(token);
    site[successor].says(&json!({"event": "leading", "token": next}).to_string());
    site['c'].says(&json!({"event": "following", "leader": successor, "token": next}).to_string());
}

#[test]
fn tokens_rise_through_a_restart_of_every_node() {
    let (mut site, mut token) = (Site::new(TRIANGLE), 0);
    for signal in [Signal::KILL, Signal::TERM, Signal::KILL] {
        "abc".chars().for_each(|node| start(&mut site, node, BRISK));
        site.witness().leader_after(token);
        "abc".chars().for_each(|node| _ = site.stop(node, signal));
        token = site.witness().more_writes(0).leader.unwrap().1;
    }
}

#[test]
fn a_command_ends_in_time_while_its_node_is_frozen() {
    let (mut site, _) = led_by_a(BRISK, &format!("trap '' TERM; {WRITER}"), BRISK);
    let (leader, token) = site.witness().more_writes(1).leader.unwrap();
    site.signal(leader, Signal::STOP);
    site.witness().leader_after(token);
    assert_eq!(site.witness().more_writes(10).refused, 0);
    site.signal(leader, Signal::CONT);
    site[leader].says(&format!(r#""stepped-down","token":{token},{LAPSED}"#));
}

#[test]
fn a_leader_whose_renewals_hang_kills_its_command_before_another_starts() {
    let silent: fn(char, char) -> bool = |from, to| from == 'a' || to == 'a';
    for is_cut in [silent, |_, to| to == 'a', |from, _| from == 'a'] {
        // Its command would run on if it were only asked to end.
        let (site, _) = led_by_a(BRISK, &format!("trap '' TERM; {WRITER}"), BRISK);
        site.cut(is_cut);
        site['a'].says(LAPSED);
        site.witness().until("b leads", |now| now.leader.unwrap().0 == 'b');
        site.witness().more_writes(3);
    }
}

#[test]
fn a_voter_whose_disk_stalls_cannot_keep_a_leader_in_office() {
    let mut site = crate::founded_site();
    start(&mut site, 'b', VOTE_ONLY);
    // To open a named pipe that nobody reads takes for ever.
    let pipe = site.folder().join("b/state.new");
    assert!(Command::new("mkfifo").arg(pipe).status().unwrap().success());
    start(&mut site, 'c', VOTE_ONLY);
    start(&mut site, 'a', BRISK);
    site.witness().leader_after(0);
    sees(&site, 'a', "both links", |seen| seen["neighbours"] == json!(["b", "c"]));

    site.stop('c', Signal::KILL);
    let (_, token) = site.witness().verdict().leader.unwrap();
    site['a'].says(&format!(r#""token":{token},{LAPSED}"#));
    start(&mut site, 'c', VOTE_ONLY);
    site.witness().leader_after(token);
}

/// If `c` forgot, `b` would lead at once, while the command of `a` has seconds left to write.
#[test]
fn a_voter_that_restarts_backs_no_rival_until_the_old_lease_is_over() {
    let mut site = crate::founded_site();
    start(&mut site, 'c', VOTE_ONLY);
    start(&mut site, 'a', "--lease 2s --margin 500ms");
    site.witness().leader_after(0);
    site.cut(|from, to| from == 'a' || to == 'a');
    site.stop('c', Signal::KILL);
    start(&mut site, 'c', VOTE_ONLY);
    start(&mut site, 'b', BRISK);
    site.witness().until("b leads", |now| now.leader.unwrap().0 == 'b');
    site['a'].says(LAPSED);
    site.witness().more_writes(3);
}

#[test]
fn two_processes_with_one_name_never_both_lead_and_the_clash_is_reported() {
    let mut site = Site::new("ab bc xc");
    start(&mut site, 'c', VOTE_ONLY);
    start(&mut site, 'b', VOTE_ONLY);
    start(&mut site, 'a', BRISK);
    let script = format!("{}; {WRITER}", crate::PRELUDE);
    // Without `--rejoin` it would be turned away as a stranger.
    let twin = hustings(&format!("node --id a --voters a,b,c --rejoin {BRISK}"));
    site.start('x', twin, &["--", "sh", "-c", &script]);
    sees(&site, 'b', "the clash", |seen| seen["name_clashes"] == json!(["a"]));
    site['x'].says("two running nodes have one name");
    site.witness().more_writes(10);
}

#[test]
fn a_leader_that_lost_its_lease_in_an_outage_wins_again_and_watchers_hear_it_resign() {
    let (mut site, _) = led_by_a(BRISK, WRITER, VOTE_ONLY);
    site.cut(|_, _| true);
    let is_leaderless =
        |site: &Site, node| events(&site[node]).last() == Some(&json!({"event": "leaderless"}));
    until("nobody knows a leader", || "abc".chars().all(|node| is_leaderless(&site, node)));
    let (_, token) = site.witness().verdict().leader.unwrap();
    site.heal();
    let (_, next) = site.witness().leader_after(token);
    until("b follows again", || !is_leaderless(&site, 'b'));
    site['a'].says(&json!({"event": "leading", "token": next}).to_string());

    assert!(site.stop('a', Signal::TERM).success());
    until("b hears of it", || is_leaderless(&site, 'b'));
}

#[test]
fn a_frozen_follower_costs_the_leader_nothing() {
    let (mut site, token) = led_by_a(STEADY, WRITER, BRISK);
    site.signal('b', Signal::STOP);
    // These writes take longer than the lease.
    assert_eq!(site.witness().more_writes(65).leader, Some(('a', token)));
}

#[test]
fn a_voter_with_a_damaged_file_is_refused_and_then_rejoins() {
    let (mut site, _) = led_by_a(BRISK, WRITER, VOTE_ONLY);
    site.stop('b', Signal::KILL);
    let state = site.folder().join("b/state");
    fs::write(&state, "hustings, but cut sho").unwrap();
    let mut again = hustings("node --id b --voters a,b,c --data-dir b");
    let (code, _, error) = crate::run(again.current_dir(site.folder()));
    assert!(code == 2 && error.contains("b/state is damaged"), "{error}");
    assert_eq!(fs::read_to_string(&state).unwrap(), "hustings, but cut sho");

    fs::remove_file(state).unwrap();
    site.cut(|from, to| from == 'b' || to == 'b');
    start(&mut site, 'b', "--vote-only --rejoin");
    sees(&site, 'b', "that it rejoins", |seen| seen["is_rejoining"] == true);
    site.heal();
    sees(&site, 'b', "that it has rejoined", |seen| seen["is_rejoining"] == false);
}
