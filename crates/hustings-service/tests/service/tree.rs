use futures::future::join_all;
use hustings_service::{Bytes, Error, MAX_PAYLOAD_BYTES};
use tokio::time::{Instant, sleep};

use crate::*;

/// Has `node` answer each question with its own name, repeated `times`.
fn respond(node: &Node, times: usize) {
    let (mut questions, name) = (node.questions(), node.name().to_owned());
    tokio::spawn(async move {
        while let Some(question) = questions.next().await {
            question.reply(name.repeat(times)).unwrap();
        }
    });
}

#[tokio::test(start_paused = true)]
async fn a_broadcast_reaches_each_node_once_for_n_minus_one_messages() {
    let cluster = builder("random:20,50").start().unwrap();
    let nodes = cluster.nodes();
    let mut feeds: Vec<_> = nodes.iter().map(Node::broadcasts).collect();
    for sender in &nodes {
        let before = cluster.traffic();
        sender.broadcast("hello").await.unwrap();
        for feed in &mut feeds {
            let heard = within(MOMENT, feed.next()).await.unwrap();
            assert_eq!((heard.sender(), &heard.payload()[..]), (sender.name(), &b"hello"[..]));
        }
        assert_eq!((cluster.traffic() - before).tree(), 19);
    }
    cluster.shutdown().await;
    for feed in &mut feeds {
        assert!(feed.next().await.is_none());
    }
}

#[tokio::test(start_paused = true)]
async fn a_gather_hears_from_each_node_for_twice_n_minus_one_messages() {
    let cluster = builder("grid:4x5").start().unwrap();
    cluster.nodes().iter().for_each(|node| respond(node, 1));
    for asker in cluster.nodes() {
        let before = cluster.traffic();
        let gathered = within(MOMENT, asker.gather("name?")).await.unwrap();
        assert_eq!((gathered.replies().len(), gathered.missing().len()), (20, 0));
        assert!(gathered.replies().all(|(name, reply)| name == reply));
        assert_eq!((cluster.traffic() - before).tree(), 38);
    }
}

#[tokio::test(start_paused = true)]
async fn a_gather_says_who_did_not_answer() {
    let (cluster, nodes) = start::<6>(builder("path:6").voters(["n0"]));
    // `n1` does not listen, `n2` never gets round to it, and `n5` is dead.
    [0, 3, 4].iter().for_each(|&node| respond(&nodes[node], 1));
    let _unread = nodes[2].questions();
    cluster.crash("n5").await.unwrap();

    let began = Instant::now();
    let gathered = nodes[0].gather_timeout("name?", LEASE).await.unwrap();
    assert_eq!(gathered.missing().collect::<Vec<_>>(), ["n1", "n2", "n5"]);
    assert_eq!(gathered.replies().len(), 3);
    assert!((LEASE..LEASE + MOMENT).contains(&began.elapsed()));
}

#[tokio::test(start_paused = true)]
async fn the_longest_replies_all_arrive() {
    let (_cluster, nodes) = start::<10>(builder("path:10"));
    nodes.iter().for_each(|node| respond(node, MAX_PAYLOAD_BYTES / 2));
    let gathered = within(MOMENT, nodes[0].gather("")).await.unwrap();
    assert_eq!(
        gathered.replies().filter(|(_, reply)| reply.len() == MAX_PAYLOAD_BYTES).count(),
        10
    );
}

#[tokio::test(start_paused = true)]
async fn a_slow_listener_is_told_what_it_missed() {
    let (_cluster, [a, b, _]) = start(trio());
    let mut feed = b.broadcasts();
    for _ in 0..1024 + 7 {
        a.broadcast("early").await.unwrap();
    }
    sleep(MOMENT).await;
    for _ in 0..1024 {
        assert_eq!(feed.next().await.unwrap().missed(), 0);
    }
    a.broadcast("late").await.unwrap();
    assert_eq!(feed.next().await.unwrap().missed(), 7);
}

#[tokio::test(start_paused = true)]
async fn a_feed_holds_at_most_eight_mebibytes() {
    let (_cluster, [a, b, _]) = start(trio());
    let (mut feed, payload) = (b.broadcasts(), Bytes::from(vec![0; MAX_PAYLOAD_BYTES]));
    for _ in 0..200 {
        a.broadcast(payload.clone()).await.unwrap();
    }
    sleep(MOMENT).await;
    for _ in 0..128 {
        assert_eq!(feed.next().await.unwrap().missed(), 0);
    }
    a.broadcast("late").await.unwrap();
    assert_eq!(feed.next().await.unwrap().missed(), 72);
}

#[tokio::test(start_paused = true)]
async fn a_slow_neighbour_slows_the_sender_and_loses_nothing() {
    let (cluster, [a, b]) = start(builder("path:2").lease(60 * LEASE));
    let (mut feed, payload) = (b.broadcasts(), Bytes::from(vec![0; MAX_PAYLOAD_BYTES]));
    a.wait_for(|seen| seen.reachable().count() == 2).await.unwrap();
    sleep(MOMENT).await;
    cluster.pause("n1").unwrap();
    let mut sent = 0;
    while timeout(LEASE, a.broadcast(payload.clone())).await.is_ok() {
        sent += 1;
        assert!(sent * MAX_PAYLOAD_BYTES <= 2 << 20, "the sender is not slowed");
    }
    assert!(matches!(a.gather("").await, Err(Error::Unsettled { .. })));

    cluster.resume("n1").unwrap();
    within(MOMENT, a.broadcast("last")).await.unwrap();
    for _ in 0..sent {
        assert_eq!(feed.next().await.unwrap().payload(), &payload);
    }
    assert_eq!(feed.next().await.unwrap().payload(), "last");
}

#[tokio::test(start_paused = true)]
async fn a_flood_of_broadcasts_at_a_frozen_node_costs_no_link_and_no_lease() {
    let (cluster, [a, b, _]) = start(trio());
    let leadership = lead(&a).await;
    cluster.pause("b").unwrap();
    // The flood waits only until `b` has been found silent, and left out of the tree.
    within(2 * LEASE, async {
        for _ in 0..10_000 {
            a.broadcast(vec![0; 1000]).await.unwrap();
        }
    })
    .await;
    assert!(a.snapshot().neighbours().eq(["b", "c"]));
    cluster.resume("b").unwrap();
    sleep(3 * LEASE).await;
    assert!(leadership.is_valid() && b.snapshot().leader() == Some("a"));
}

#[tokio::test(start_paused = true)]
async fn a_thousand_gathers_at_once_get_every_reply() {
    let (_cluster, nodes) = start::<2>(builder("path:2"));
    nodes.iter().for_each(|node| respond(node, MAX_PAYLOAD_BYTES / 2));
    let gathers = (0..1000).map(|_| async { nodes[0].gather("").await.unwrap().replies().len() });
    assert!(within(MOMENT, join_all(gathers)).await == [2; 1000]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 3)]
async fn on_many_threads_the_first_broadcast_of_a_new_cluster_reaches_every_node() {
    for _ in 0..20 {
        let nodes = builder("path:20").lease(600 * LEASE).start().unwrap().nodes();
        let mut feeds: Vec<_> = nodes.iter().map(Node::broadcasts).collect();
        nodes[0].broadcast("first").await.unwrap();
        within(60 * LEASE, join_all(feeds.iter_mut().map(|feed| feed.next()))).await;
    }
}
