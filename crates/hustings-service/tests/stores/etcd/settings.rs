//! TLS, credentials, and settings that cannot work.

use std::fs::read;

use testbed::etcd::{PASSWORD, USER};

use super::*;

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_node_leads_with_the_right_certificates_and_password_and_says_which_is_wrong() {
    let server = Server::secured();
    let pem = |name| read(server.file(name)).unwrap();
    let anonymous = Etcd::new(server.urls()).trust(pem("ca.pem")).user(USER, PASSWORD);
    let right = anonymous.clone().identity(pem("client.pem"), pem("client.key"));
    assert!(!format!("{right:?}").contains(PASSWORD));

    let start = |etcd| node("a", etcd, STEADY);
    for (wrong, reason) in [
        (start(right.clone().user(USER, "guess")), "invalid user ID or password"),
        (start(right.clone().trust(pem("stranger.pem"))), "UnknownIssuer"),
        (start(right.clone()).cluster("payroll"), "permission denied"),
        // The connection may close before etcd's reason has been read.
        (start(anonymous), "https://127.0.0.1:"),
    ] {
        // A node finds out without campaigning.
        let wrong = wrong.start().await.unwrap();
        until(&wrong, reason, |seen| seen.store_error().is_some_and(|e| e.contains(reason))).await;
    }
    let mismatched = right.clone().identity(pem("client.pem"), pem("server.key"));
    let error = start(mismatched).start().await.unwrap_err().to_string();
    assert!(error.contains("the certificate and key for etcd"), "{error}");

    let (a, b) = (start(right.clone()), node("b", right, STEADY));
    let (a, b) = (a.start().await.unwrap(), b.start().await.unwrap());
    let first = lead(&a).await;
    let second = challenge(&b);
    drop(take(&a, "job").await);
    assert_eq!(server.field(CLUSTER, "Value"), "a");
    // This voids the tokens that etcd gave at logging in.
    server.ctl(&["auth", "disable"]);
    server.ctl(&["auth", "enable"]);
    first.resign().await;
    let _second = second.await.unwrap();
    assert_eq!(server.field(CLUSTER, "Value"), "b");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_user_may_be_given_before_authentication_is_turned_on() {
    let server = Server::secured();
    server.ctl(&["auth", "disable"]);
    let pem = |name| read(server.file(name)).unwrap();
    let etcd = Etcd::new(server.urls()).trust(pem("ca.pem")).user(USER, PASSWORD);
    let etcd = etcd.identity(pem("client.pem"), pem("client.key"));
    let a = node("a", etcd, STEADY).start().await.unwrap();
    drop(take(&a, "before").await);
    server.ctl(&["auth", "enable"]);
    drop(take(&a, "after").await);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn nodes_that_differ_in_their_authority_do_not_link() {
    let server = Server::start(1);
    let a = node("a", Etcd::new(server.urls()), STEADY).listen("127.0.0.1:0");
    let a = a.start().await.unwrap();
    let b = Node::builder("b").cluster(CLUSTER).voters(["a"]).peer("a", a.local_addr().unwrap());
    let differ = |(_, error): (&str, &str)| error.contains(r#""etcd" there, "voters" here"#);
    until(&b.start().await.unwrap(), "b is refused", |seen| seen.link_errors().any(differ)).await;
}

/// These are refused before anything is dialled. Were they not, they would reach only the relay.
#[tokio::test]
async fn settings_that_cannot_work_stop_the_start() {
    let relay = testbed::Relay::unaimed();
    let (at, port) = (relay.address(), relay.address().port());
    let with = |endpoint: String| Etcd::new([endpoint]);
    let plain = with(format!("http://{at}"));
    for (etcd, reason) in [
        (Etcd::new([""; 0]), "give 1 to 64 endpoints"),
        (with(String::new()), "is not an endpoint"),
        (with(format!("ftp://{at}")), "is not an endpoint"),
        (with(format!("http://{at}/v3")), "is not an endpoint"),
        (with(format!("http://me:secret@{at}")), "give those as separate settings"),
        (with(format!("https://{at}")), "give the authority's certificate"),
        (plain.clone().trust("?"), "begin it with `https://`"),
        (with(format!("{at}")).trust("?"), "there is no PEM certificate"),
        (plain.clone().identity("?", "?"), "a client certificate needs TLS"),
        // This is the relay too, but only the resolver could tell.
        (with(format!("http://127.1:{port}")).user("me", "secret"), "in the clear"),
    ] {
        let error = node("a", etcd, STEADY).start().await.unwrap_err().to_string();
        assert!(error.contains(reason) && !error.contains("secret"), "{error}");
    }
    let both = node("a", plain, STEADY).voters(["b"]).start().await.unwrap_err();
    assert!(both.to_string().contains("give one or the other"), "{both}");
    assert_eq!(relay.connections(), 0);
}
