//! `hustings lock`, `hustings keys` and `hustings node --key`.

use std::fs;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use testbed::{Process, Signal, Site, find};

use crate::{BRISK, STEADY, VOTE_ONLY, WRITER};
use crate::{events, founded_site, hustings, lock, run, settled, start, start_with, voters};

/// Says that it has begun, and runs until its stdin has a line.
pub(crate) const HOLDER: &str = r#"echo "holds $HUSTINGS_TOKEN"; read -r line; echo "read $line""#;

pub(crate) fn token(holder: &Process) -> u64 {
    holder.prints("its token", |lines| {
        lines.iter().find_map(|it| it.strip_prefix("holds ")?.parse().ok())
    })
}

pub(crate) fn keys(site: &Site) -> Value {
    let (code, shown, errors) = run(&mut hustings(&format!("keys --json {}", site.address('b'))));
    assert_eq!(code, 0, "{errors}");
    serde_json::from_str(&shown).unwrap()
}

#[test]
fn the_command_gets_stdin_stdout_key_and_token_and_gives_its_status() {
    let site = voters("");
    let script = format!(r#"echo "key $HUSTINGS_KEY"; {HOLDER}; exit 7"#);
    let mut first = Process::start(&mut lock(&site, "tenants/é", &script));
    let first_token = token(&first);
    let mut second = Process::start(&mut lock(&site, "tenants/é", HOLDER));
    let listed = find("a waiter", || Some(keys(&site)).filter(|keys| keys[0]["waiters"] == 1));
    let holder = listed[0]["holder"].as_str().unwrap();
    assert!(holder.contains(&format!("/{}/", first.id())), "{holder}");
    let row = json!({"key": "tenants/é", "holder": holder, "token": first_token, "value": "", "waiters": 1});
    assert_eq!(listed, json!([row]));
    let (_, table, _) = run(&mut hustings(&format!("keys {}", site.address('c'))));
    assert!(table.contains("tenants/é") && table.contains(holder), "{table}");
    assert!(second.stdout().is_empty());

    first.tell("enough");
    assert_eq!(first.wait().code(), Some(7));
    assert_eq!(first.stdout(), ["key tenants/é", &format!("holds {first_token}"), "read enough"]);
    assert!(token(&second) > first_token);
    second.tell("");
    assert!(second.wait().success());
    assert_eq!(keys(&site), json!([]));
}

#[test]
fn one_that_would_not_wait_exits_75_and_names_the_holder() {
    let site = voters("");
    let holder = Process::start(&mut lock(&site, "job", HOLDER));
    token(&holder);
    for flags in ["--no-wait", "--timeout 3s", "--timeout 0s"] {
        let (code, shown, errors) = run(&mut lock(&site, &format!("job {flags}"), "echo ran"));
        assert_eq!((code, &*shown), (75, ""));
        assert!(errors.contains(&format!("/{}/", holder.id())), "{flags}: {errors}");
    }
    assert_eq!(run(&mut lock(&site, "another --no-wait", "echo ran")).1, "ran");

    let mut waiter = Process::start(&mut lock(&site, "job", "echo ran"));
    find("a waiter", || (keys(&site)[0]["waiters"] == 1).then_some(()));
    waiter.signal(Signal::TERM);
    assert_eq!(waiter.wait().code(), Some(75));
}

#[test]
fn a_key_is_kept_for_the_time_to_hold_it() {
    let (site, began) = (voters(""), Instant::now());
    let mut first = Process::start(&mut lock(&site, "nightly --hold 2s", "echo holds 1"));
    token(&first);
    assert_eq!(run(&mut lock(&site, "nightly", "true")).0, 0);
    assert!(began.elapsed() >= Duration::from_secs(2) && first.wait().success());

    let mut second = Process::start(&mut lock(&site, "nightly --hold 1h", "echo holds 1"));
    token(&second);
    assert_eq!(run(&mut lock(&site, "nightly --no-wait", "true")).0, 75);
    second.signal(Signal::TERM);
    second.wait();
    assert_eq!(run(&mut lock(&site, "nightly --no-wait", "true")).0, 0);
}

#[test]
fn the_key_of_a_killed_client_passes_on_and_a_lost_key_ends_the_command() {
    let mut site = voters("");
    let mut first = Process::start(&mut lock(&site, "job", HOLDER));
    let first_token = token(&first);
    first.signal(Signal::KILL);
    let mut second = Process::start(&mut lock(&site, "job", HOLDER));
    assert!(token(&second) > first_token);

    "bc".chars().for_each(|node| _ = site.stop(node, Signal::KILL));
    assert_eq!(second.wait().code(), Some(75));
    second.says(r#"lost "job""#);
    let (code, _, errors) = run(&mut lock(&site, "job --timeout 2s", "true"));
    assert!(code == 75 && errors.contains("no majority"), "{errors}");
}

#[test]
#[cfg(target_os = "linux")]
fn the_watchdog_of_a_killed_client_frees_its_key_long_before_the_lease_would() {
    let site = voters("--longest-lease 60s");
    let mut first = Process::start(&mut lock(&site, "job --lease 60s", HOLDER));
    token(&first);
    first.signal(Signal::KILL);
    assert_eq!(run(&mut lock(&site, "job --timeout 30s", "true")).0, 0);
}

#[test]
fn bad_usage_exits_2() {
    let mut site = voters("");
    let (at, nowhere) = (site.address('a').to_owned(), site.pin('z'));
    for (words, says) in [
        ("lock job -- true".into(), "--join"),
        (format!("lock job --join {at}"), "COMMAND"),
        (format!("lock job --join {at} -- no-such-program"), "no such program"),
        (format!("lock {} --join {at} -- true", "k".repeat(2000)), "too long"),
        ("lock job --join 7401 -- true".into(), "not an address"),
        (format!("keys {nowhere}"), "no status"),
        (format!("node --id d --join {at} --key job --preempt"), "in turn"),
    ] {
        let (code, _, errors) = run(&mut hustings(&words));
        assert!(code == 2 && errors.contains(says), "{words}: {errors}");
    }
}

#[test]
fn nodes_with_different_keys_run_at_once_and_those_with_one_key_in_turn() {
    let mut site = founded_site();
    start_with(
        &mut site,
        'c',
        &format!("{STEADY} --key other"),
        "echo $HUSTINGS_KEY >other; sleep 600",
    );
    start_with(&mut site, 'a', &format!("{STEADY} --key job"), WRITER);
    let (_, token) = site.witness().leader_after(0);
    start_with(&mut site, 'b', &format!("{STEADY} --key job"), WRITER);
    site['b'].says(r#""following","leader":"a""#);
    assert_eq!(events(&site['b']).last().unwrap()["token"], token);
    let other = site.folder().join("other");
    find("the other job", || fs::read_to_string(&other).ok().filter(|key| key == "other\n"));

    assert!(site.stop('a', Signal::TERM).success());
    assert_eq!(site.witness().leader_after(token).0, 'b');
}

#[test]
fn a_node_that_is_left_alone_says_why_its_command_waits() {
    let mut site = founded_site();
    start(&mut site, 'c', &format!("{STEADY} {VOTE_ONLY}"));
    start(&mut site, 'b', STEADY);
    site.witness().leader_after(0);
    start(&mut site, 'a', BRISK);
    "abc".chars().for_each(|node| settled(&site, node));
    // A leader that exits may still vote for its successor, if there is time. A dead one cannot.
    site.stop('c', Signal::TERM);
    site.stop('b', Signal::KILL);
    site['a'].says("hustings lock KEY");
    assert!(events(&site['a']).iter().all(|event| event["event"] != "leading"));
}

#[test]
fn three_clients_each_run_a_step_in_turn() {
    let site = voters("");
    let step = "mkdir busy && sleep 0.3 && rmdir busy";
    let steps = [(); 3].map(|()| Process::start(&mut lock(&site, "step", step)));
    assert!(steps.into_iter().all(|mut step| step.wait().success()));
}
