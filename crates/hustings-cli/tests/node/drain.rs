//! `hustings drain` and `hustings status --check`.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::{Value, json};
use testbed::{Signal, Site, free_address, until};

use crate::http::get;
use crate::{
    ENDLESS, TRIANGLE, VOTE_ONLY, WRITER, hustings, led_by_a, ready, run, sees, start,
    three_candidates,
};

fn drain(site: &Site, node: char, flags: &str) -> Value {
    let (code, stdout, error) =
        run(&mut hustings(&format!("drain --json {} {flags}", site.address(node))));
    assert_eq!(code, 0, "{error}");
    serde_json::from_str(&stdout).unwrap()
}

fn check(site: &Site, node: char, what: &str) -> i32 {
    run(&mut hustings(&format!("status {} --check {what}", site.address(node)))).0
}

#[test]
fn a_drained_node_votes_on_and_leads_again_only_after_undo() {
    let (site, token) = led_by_a(ENDLESS, WRITER, ENDLESS);
    assert_eq!(drain(&site, 'a', ""), json!({"name": "a", "is_drained": true, "leader": "b"}));
    site['a'].says("the node is drained");
    let (_, token) = site.witness().leader_after(token);
    assert_eq!(["quorum", "leader", "ready"].map(|what| check(&site, 'a', what)), [0, 0, 1]);

    assert_eq!(drain(&site, 'b', "")["leader"], Value::Null);
    assert_eq!(check(&site, 'b', "leader"), 1);
    assert_eq!(drain(&site, 'a', "--undo")["is_drained"], false);
    assert_eq!(site.witness().leader_after(token).0, 'a');
    assert_eq!(check(&site, 'a', "ready"), 0);
}

#[test]
fn a_successor_that_could_not_lead_is_refused_and_nothing_changes() {
    let (site, token) = led_by_a(ENDLESS, WRITER, ENDLESS);
    for name in ["a", "c", "nobody"] {
        let (code, _, error) =
            run(&mut hustings(&format!("drain {} --to {name}", site.address('a'))));
        assert!(code == 2 && error.contains(&format!("`{name}` cannot lead next")), "{error}");
    }
    assert_eq!(site.witness().more_writes(3).leader, Some(('a', token)));
}

#[test]
fn a_check_fails_without_a_quorum() {
    let mut site = Site::new(TRIANGLE);
    start(&mut site, 'a', VOTE_ONLY);
    assert_eq!(["quorum", "leader", "ready"].map(|what| check(&site, 'a', what)), [1, 1, 1]);
}

/// Without a rule for the successor, the order `a c b` from the leader `a` would take three moves.
#[test]
fn a_rolling_restart_moves_the_job_at_most_twice_and_only_one_node_ever_says_that_it_leads() {
    let ports = [(); 3].map(|()| free_address().to_string());
    let flags = |node| format!("{ENDLESS} --http {}", ports["abc".find(node).unwrap()]);
    let linked = |site: &Site| {
        for node in "abc".chars() {
            sees(site, node, "both links", |seen| seen["neighbours"][1].is_string());
            ready(site, node);
        }
    };
    let mut site = three_candidates(flags);
    linked(&site);
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        // Answers are not simultaneous. But if one term is seen before and after another, they overlap.
        let watcher = scope.spawn(|| {
            let mut tokens = Vec::<u64>::new();
            while !is_over.load(Relaxed) {
                let answers = ports.iter().filter_map(|port| get(port, "/leader"));
                let leading = answers.filter(|(status, _)| *status == 200);
                tokens.extend(leading.map(|(_, body)| {
                    body.trim().rsplit(' ').next().unwrap().parse::<u64>().unwrap()
                }));
                std::thread::sleep(std::time::Duration::from_millis(1));
            }
            tokens
        });
        let rolled = scope.spawn(|| {
            for order in ["acb", "abc", "bac", "bca", "cab", "cba"] {
                let first = order.chars().next().unwrap();
                let leader = site.witness().more_writes(2).leader.unwrap().0;
                if leader != first {
                    drain(&site, leader, &format!("--to {first}"));
                    drain(&site, leader, "--undo");
                }
                let before =
                    site.witness().until("the first leads", |now| now.leader.unwrap().0 == first);
                for node in order.chars() {
                    drain(&site, node, "");
                    assert!(site.stop(node, Signal::TERM).success());
                    start(&mut site, node, &flags(node));
                    linked(&site);
                    site.witness().more_writes(1);
                }
                let moves = site.witness().more_writes(1).terms - before.terms;
                println!("in the order {order} the job moved {moves} times");
                assert!(moves <= 2, "in the order {order} the job moved {moves} times");
            }
            until("one leads", || ports.iter().any(|port| get(port, "/leader").unwrap().0 == 200));
        });
        let rolled = rolled.join();
        is_over.store(true, Relaxed);
        let tokens = watcher.join().unwrap();
        rolled.unwrap();
        println!("/leader answered 200 {} times", tokens.len());
        assert!(tokens.is_sorted() && tokens.first() < tokens.last());
    });
}
