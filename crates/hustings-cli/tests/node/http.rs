//! `hustings node --http`.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::Value;
use testbed::{Process, Signal, Site, find, until};

use crate::{STEADY, VOTE_ONLY, WRITER, hustings, led_by_a, run};

const HTTP: &str = "--http 127.0.0.1:0";

/// The status and the body, if there is an answer.
fn ask(address: &str, request: &str) -> Option<(u16, String)> {
    let (mut tcp, mut answer) = (TcpStream::connect(address).ok()?, String::new());
    let _ = tcp.write_all(request.as_bytes());
    let _ = tcp.read_to_string(&mut answer);
    let (head, body) = answer.split_once("\r\n\r\n")?;
    Some((head.split(' ').nth(1)?.parse().ok()?, body.into()))
}

pub(crate) fn get(address: &str, path: &str) -> Option<(u16, String)> {
    ask(address, &format!("GET {path} HTTP/1.1\r\nHost: node\r\n\r\n"))
}

#[track_caller]
fn shows(address: &str, line: &str) {
    until(line, || get(address, "/metrics").unwrap().1.lines().any(|shown| shown == line));
}

#[test]
fn the_pages_follow_the_leadership_and_the_quorum() {
    let flags = format!("{STEADY} {HTTP}");
    let (mut site, token) = led_by_a(&flags, WRITER, &format!("{flags} {VOTE_ONLY}"));
    let [a, b] = ['a', 'b'].map(|node| site[node].says("serving HTTP at "));
    let codes =
        |at| ["/healthz", "/readyz", "/leader?x=1", "/"].map(|path| get(at, path).unwrap().0);
    assert_eq!((codes(&a), codes(&b)), ([200, 200, 200, 404], [200, 200, 503, 404]));
    let status: Value = serde_json::from_str(&get(&b, "/status").unwrap().1).unwrap();
    assert_eq!((&status["leader"], &status["token"]), (&"a".into(), &token.into()));
    shows(&a, r#"hustings_has_quorum{node="a"} 1"#);
    shows(&b, &format!(r#"hustings_token{{node="b"}} {token}"#));

    "bc".chars().for_each(|node| _ = site.stop(node, Signal::KILL));
    shows(&a, r#"hustings_has_quorum{node="a"} 0"#);
    shows(&a, r#"hustings_leases_expired_total{node="a"} 1"#);
    assert_eq!(codes(&a), [200, 503, 503, 404]);
}

#[test]
fn no_caller_changes_anything_or_keeps_others_out() {
    let (site, token) = led_by_a(&format!("{STEADY} {HTTP}"), WRITER, STEADY);
    let at = site['a'].says("serving HTTP at ");
    assert_eq!(ask(&at, "DELETE /leader HTTP/1.1\r\n\r\n").unwrap().0, 405);
    assert_eq!(ask(&at, "HEAD /leader HTTP/1.0\r\n\r\n"), Some((200, String::new())));
    assert_eq!(ask(&at, "nonsense\r\n\r\n").unwrap().0, 400);
    let long = format!("GET /leader HTTP/1.1\r\nX: {}\r\n\r\n", "x".repeat(100_000));
    assert!(ask(&at, &long).is_none_or(|(status, _)| status == 431));

    let silent: Vec<_> = (0..100).map(|_| TcpStream::connect(&at).unwrap()).collect();
    assert_eq!(get(&at, "/leader").unwrap().0, 200);
    for mut tcp in silent {
        tcp.set_read_timeout(Some(testbed::DEADLINE)).unwrap();
        assert_eq!(tcp.read(&mut [0]).unwrap(), 0, "the node closes it");
    }
    assert_eq!(site.witness().more_writes(2).leader, Some(('a', token)));
}

#[test]
fn a_name_stays_text_in_the_metrics() {
    let site = Site::new("");
    for (index, (name, label)) in
        [(r#"x"} 7"#, r#"x\"} 7"#), (r"x\", r"x\\")].into_iter().enumerate()
    {
        let mut node = hustings(&format!("node --data-dir {index} {HTTP}"));
        let node =
            Process::start(node.args(["--id", name, "--voters", name]).current_dir(site.folder()));
        let at = node.says("serving HTTP at ");
        let line = find("the gauge is there", || {
            let (_, page) = get(&at, "/metrics")?;
            page.lines().find(|line| line.starts_with("hustings_links_up")).map(String::from)
        });
        assert_eq!(line, format!(r#"hustings_links_up{{node="{label}"}} 0"#));
    }
}

#[test]
fn an_address_that_cannot_be_served_is_refused() {
    let site = Site::new("");
    let mut node = hustings("node --id a --voters a --data-dir a --http 7480");
    let (code, _, error) = run(node.current_dir(site.folder()));
    assert!(code == 2 && error.contains("cannot serve HTTP at"), "{error}");
}
