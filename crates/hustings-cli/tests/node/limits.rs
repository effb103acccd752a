//! `--limit`, `--shared`, and several keys at once.

use std::process::Command;

use testbed::{Process, Signal, Site, find, until};

use crate::keys::{HOLDER, keys, token};
use crate::{
    BRISK, STEADY, TRIANGLE, founded_site, hustings, lock, run, start, start_with, voters,
};

#[test]
fn a_dead_holder_of_a_semaphore_delays_only_its_own_place() {
    let site = voters("--longest-lease 60s");
    let take = |flags| lock(&site, &format!("pool --lease 60s {flags}"), HOLDER);
    let mut holders = Vec::from([(); 4].map(|()| Process::start(&mut take("--limit 4"))));
    let mut tokens = Vec::from_iter(holders.iter().map(token));
    tokens.sort_unstable();
    let listed = keys(&site);
    assert!(listed.as_array().unwrap().iter().map(|row| row["token"].as_u64().unwrap()).eq(tokens));
    for flags in ["--limit 4 --no-wait", "--shared --no-wait", "--no-wait"] {
        assert_eq!(run(&mut take(flags)).0, 75, "{flags}");
    }

    // Its watchdog would free the place of one that is killed. One that is stopped keeps it for its lease.
    holders[0].signal(Signal::STOP);
    for _ in 0..3 {
        let next = Process::start(&mut take("--limit 4"));
        find("a waiter", || (keys(&site)[0]["waiters"] == 1).then_some(()));
        holders[1].tell("");
        assert!(holders.remove(1).wait().success());
        token(&next);
        holders.push(next);
    }
    assert!(keys(&site).to_string().contains(&format!("/{}/", holders[0].id())));
    holders[0].signal(Signal::KILL);
    token(&Process::start(&mut take("--limit 4")));
}

#[test]
fn several_keys_are_held_together_and_the_command_is_told_of_the_first() {
    let site = voters("");
    let holder =
        Process::start(&mut lock(&site, "z a z", &format!("echo key $HUSTINGS_KEY; {HOLDER}")));
    let (token, listed) = (token(&holder), keys(&site));
    assert_eq!((holder.says("key "), listed.as_array().unwrap().len()), ("z".into(), 2));
    assert!(listed[1]["key"] == "z" && listed[1]["token"] == token, "{listed}");
    let (code, _, errors) = run(&mut lock(&site, "m z --no-wait", "true"));
    assert!(code == 75 && errors.contains(r#"holds "m" or "z""#), "{errors}");
    assert_eq!(run(&mut lock(&site, "m --no-wait", "true")).0, 0);
}

#[test]
fn a_command_may_take_its_callers_key_only_if_that_leaves_room() {
    let site = voters("");
    for (outer, inner, code) in [
        ("k --shared", "k --shared", 0),
        ("k --limit 2", "k --limit 2", 0),
        ("k --shared", "k", 75),
        ("j k", "k --shared", 75),
    ] {
        let program = env!("CARGO_BIN_EXE_hustings");
        let script =
            format!("'{program}' lock {inner} {STEADY} --join {} -- true", site.address('a'));
        assert_eq!(run(&mut lock(&site, outer, &script)).0, code, "{inner} under {outer}");
    }
}

#[test]
fn a_nodes_command_runs_on_as_many_machines_as_its_limit() {
    let mut site = founded_site();
    let flags = format!("{STEADY} --key job --limit 2");
    "abc".chars().for_each(|node| start_with(&mut site, node, &flags, "sleep 600"));
    let is_full = |keys: &serde_json::Value| keys[0]["waiters"] == 1 && keys[1].is_object();
    let listed = find("two holders and a waiter", || Some(keys(&site)).filter(is_full));
    let holds = |node: &char| listed.to_string().contains(&format!(r#""holder":"{node}""#));
    let (holder, waiter) =
        ("abc".chars().find(holds).unwrap(), "abc".chars().find(|it| !holds(it)).unwrap());
    site.stop(holder, Signal::TERM);
    site[waiter].says(r#""leading""#);
}

#[test]
fn bad_limits_exit_2() {
    for (words, says) in [
        ("lock k --limit 0 --join @ -- true", "at least 1"),
        ("lock k --limit 10001 --join @ -- true", "at most 10000 holders"),
        ("lock k --limit 2 --shared --join @ -- true", "cannot be used with"),
        ("lock --join @ -- true", "<KEY>"),
        ("node --id d --join @ --limit 2", "give `--key KEY` too"),
        ("node --id d --join @ --key k --limit 0", "at least 1"),
    ] {
        let (code, _, errors) =
            run(&mut hustings(&words.replace('@', &testbed::free_address().to_string())));
        assert!(code == 2 && errors.contains(says), "{words}: {errors}");
    }
}

#[test]
#[ignore = "needs the binary of a release that knows no limits: `just upgrade-from PATH` runs it"]
fn in_an_upgrade_an_old_voter_never_grants_a_shared_key_to_a_writer() {
    let old = std::env::var_os("OLD_BINARY").expect("OLD_BINARY has the path of the old binary");
    let (mut site, flags) = (Site::new(TRIANGLE), format!("{BRISK} --vote-only"));
    for node in "cba".chars() {
        let mut program = Command::new(&old);
        program.args(format!("node --id {node} --voters a,b,c {flags}").split(' '));
        site.start(node, program, &[]);
    }
    let lock = |site: &Site, words: &str, script| {
        let mut command =
            hustings(&format!("lock k --join {} {words} -- sh -c", site.address('a')));
        command.arg(script);
        command
    };
    let (code, _, errors) = run(&mut lock(&site, "--shared", "true"));
    assert!(code == 2 && errors.contains("upgrade every voter"), "{errors}");

    // The first voter by name keeps the keys, once the one that does has stopped.
    site.stop('a', Signal::TERM);
    start(&mut site, 'a', &flags);
    crate::settled(&site, 'a');
    site.signal('b', Signal::STOP);
    until("the new voter keeps the keys", || run(&mut lock(&site, "--shared", "true")).0 == 0);
    site.signal('b', Signal::CONT);
    let slow = "trap 'sleep 2; echo ended; exit' TERM; echo holds 1; while sleep 0.1; do :; done";
    let join = format!("--shared --join {},{}", site.address('b'), site.address('c'));
    let mut readers = [slow, HOLDER].map(|script| Process::start(&mut lock(&site, &join, script)));
    readers.iter().for_each(|reader| _ = token(reader));
    let writer = Process::start(&mut lock(&site, &join.replace("--shared", ""), HOLDER));
    site.stop('a', Signal::TERM);
    token(&writer);
    assert!(
        readers[0].stdout().contains(&"ended".into()),
        "the writer came before a reader had ended"
    );
    assert_eq!(readers.each_mut().map(|reader| reader.wait().code()), [Some(75); 2]);
    readers[0].says("older release");
}
