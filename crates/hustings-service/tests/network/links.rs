//! Links come up between nodes that agree, and between no others.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use hustings_service::{MAX_PAYLOAD_BYTES, status};
use tokio::sync::watch;

use super::*;

#[tokio::test]
async fn three_nodes_elect_hand_over_and_tell_their_status() {
    let site = Site::new();
    let [a, b, c] = site.trio().await;
    let first = lead(&a).await;
    follows(&a, "a", &first).await;
    follows(&c, "a", &first).await;
    let told = status(format!("localhost:{}", address(&a).port())).await.unwrap();
    assert_eq!((told.name(), told.token()), ("a", Some(first.token())));

    let token = first.token();
    drop(first);
    a.shutdown().await;
    assert!(lead(&b).await.token() > token);
}

#[tokio::test]
async fn two_nodes_that_dial_each_other_at_once_settle_on_one_link() {
    let (site, to_a, to_b) = (Site::founded().await, Relay::unaimed(), Relay::unaimed());
    let node = |name| site.node(name, &[]).peer("a", to_a.address()).peer("b", to_b.address());
    let (a, b) = (start(node("a").lease(STEADY)).await, start(node("b").lease(STEADY)).await);
    to_a.point_at(address(&a));
    to_b.point_at(address(&b));
    let lease = lead(&a).await;
    stays(&lease).await;
    let calls = to_a.connections() + to_b.connections();
    stays(&lease).await;
    assert_eq!(to_a.connections() + to_b.connections(), calls);
}

#[tokio::test]
async fn a_node_without_a_vote_needs_no_port_or_directory_and_gets_the_longest_payload() {
    let site = Site::new();
    let a = start(site.node("a", &[]).lease(STEADY)).await;
    let guest = Node::builder("guest").voters(["a", "b", "c"]).peer("a", address(&a));
    let guest = start(guest.lease(STEADY)).await;
    assert_eq!(guest.local_addr(), None);
    for node in [&a, &guest] {
        until(node, "the tree spans both", |seen| seen.reachable().count() == 2).await;
    }
    let mut broadcasts = guest.broadcasts();
    a.broadcast(vec![7; MAX_PAYLOAD_BYTES]).await.unwrap();
    let heard = soon("the broadcast arrives", broadcasts.next()).await.unwrap();
    assert_eq!(heard.payload()[..], [7; MAX_PAYLOAD_BYTES]);
}

#[tokio::test]
async fn a_node_that_differs_is_told_how_and_disturbs_no_leader() {
    let site = Site::new();
    let [a, _b, _c] = site.trio().await;
    let lease = lead(&a).await;
    let guest = || Node::builder("guest").voters(["a", "b", "c"]);
    let dialling = || guest().peer("a", address(&a));
    for (node, words) in [
        (dialling().cluster("staging"), r#"cluster's name: "hustings" there, "staging" here"#),
        (dialling().resource("printer", ["a"]), r#"resource "printer": [] there, ["a"] here"#),
        (guest().peer("b", address(&a)), "it is `a`, not `b`"),
    ] {
        let node = start(node).await;
        complains(&node, words).await;
        assert_eq!(node.snapshot().neighbours().count(), 0);
        node.shutdown().await;
    }
    stays(&lease).await;
}

#[tokio::test]
async fn founders_that_differ_are_told_how_and_dial_ever_more_slowly() {
    let site = Site::new();
    let a = start(site.node("a", &[])).await;
    let relay = Relay::to(address(&a));
    let b = start(site.node("b", &[]).voters(["a", "b"]).peer("a", relay.address())).await;
    complains(&b, r#"voters: ["a", "b", "c"] there, ["a", "b"] here"#).await;
    tokio::time::sleep(Duration::from_secs(2)).await;
    assert_eq!(b.snapshot().link_errors().count(), 1);
    assert!(relay.connections() < 30, "{} calls", relay.connections());
}

#[tokio::test]
async fn bad_settings_stop_the_start() {
    let site = Site::new();
    let a = start(site.node("a", &[])).await;
    let b = || site.node("b", &[]);
    let error = async |node: NodeBuilder| node.start().await.unwrap_err();

    let taken = address(&a).to_string();
    assert_eq!(error(b().listen(&taken)).await, Error::AddressInUse { address: taken });
    assert!(matches!(error(b().listen("0.0.0.0:0")).await, Error::Insecure { .. }));
    for bad in ["", "7401", ":7401", "localhost", "localhost:70000", "tcp://localhost:7401"] {
        assert_eq!(error(b().peer("a", bad)).await, Error::BadAddress { address: bad.into() });
    }
    let twice = b().peer("a", address(&a)).peer("a", address(&a));
    assert_eq!(error(twice).await, Error::DuplicateName { name: "a".into() });
    assert_eq!(error(Node::builder("b")).await, Error::NoVoters);
    assert_eq!(error(Node::builder("b").voters(["b"])).await, Error::NoDataDir);
    let crowd = (0..3000).map(|sharer| format!("{sharer:0200}"));
    assert!(matches!(error(b().resource("printer", crowd)).await, Error::SettingsTooLong { .. }));
    let many = (0..=65_536).fold(b(), |b, resource| b.resource(resource.to_string(), ["b"]));
    assert_eq!(error(many).await, Error::TooManyResources { resources: 65_537 });
    assert_eq!(error(b().join([address(&a)])).await, Error::JoinWithVoters);
    assert!(matches!(error(Node::builder("b").join(["7401"])).await, Error::BadAddress { .. }));
    assert!(!site.path("b").exists());
}

#[tokio::test]
async fn a_lock_has_one_holder_while_its_link_breaks_again_and_again() {
    let (site, relay) = (Site::new(), Relay::unaimed());
    let node = |name| site.node(name, &[]).resource("printer", ["a", "b"]);
    let a = start(node("a")).await;
    relay.point_at(address(&a));
    let b = start(node("b").peer("a", relay.address())).await;

    let guard = soon("a has the lock", a.lock(["printer"])).await.unwrap();
    relay.sever();
    assert!(matches!(b.lock_timeout(["printer"], BRISK).await, Err(Error::LockTimeout { .. })));
    drop(guard);

    let (in_use, handovers) = (AtomicBool::new(false), watch::Sender::new(("", 0)));
    let work = async |node: &Node, name| loop {
        let _guard = node.lock(["printer"]).await.unwrap();
        assert!(!in_use.swap(true, SeqCst), "two nodes hold the printer");
        tokio::task::yield_now().await;
        handovers.send_modify(|(last, count)| {
            *count += usize::from(std::mem::replace(last, name) != name);
        });
        in_use.store(false, SeqCst);
    };
    let breaks = async {
        for round in 1..=5 {
            handovers.subscribe().wait_for(|&(_, count)| count >= 5 * round).await.unwrap();
            // What is held up is lost.
            relay.set(if round % 2 == 0 { Flow::ToTarget } else { Flow::FromTarget });
            tokio::time::sleep(Duration::from_millis(20)).await;
            relay.sever();
            relay.set(Flow::Both);
            handovers.send_modify(|(_, count)| *count = 5 * round);
        }
        handovers.subscribe().wait_for(|&(_, count)| count >= 30).await.unwrap();
    };
    tokio::select! {
        () = work(&a, "a") => {}
        () = work(&b, "b") => {}
        () = soon("the lock has changed hands after each break", breaks) => {}
    }
}

#[test]
fn a_runtime_without_timers_or_sockets_is_an_error() {
    use tokio::runtime::Builder;
    for lacking in [Builder::enable_io, Builder::enable_time] {
        let runtime = lacking(&mut Builder::new_current_thread()).build().unwrap();
        let node = Node::builder("d").voters(["a"]).listen("127.0.0.1:0");
        assert_eq!(runtime.block_on(node.start()).unwrap_err(), Error::NoRuntime);
        let asked = runtime.block_on(hustings_service::status("no port"));
        assert_eq!(asked.unwrap_err(), Error::NoRuntime);
    }
}
