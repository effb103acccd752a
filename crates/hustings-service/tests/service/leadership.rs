use std::pin::pin;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::future::{join_all, poll_immediate};
use hustings_service::{Error, Loss};
use tokio::task::yield_now;
use tokio::time::{Instant, sleep};

use crate::*;

#[tokio::test(start_paused = true)]
async fn every_node_learns_the_leader_on_any_topology() {
    for topology in ["ring:1", "ring:2", "path:9", "star:6", "complete:8", "random:40,70"] {
        let cluster = builder(topology).start().unwrap();
        let nodes = cluster.nodes();
        let leadership = within(MOMENT, nodes[0].campaign()).await.unwrap();
        sleep(3 * LEASE).await;
        assert!(leadership.is_valid(), "{topology}");
        for seen in nodes.iter().map(Node::snapshot) {
            assert_eq!((seen.leader(), seen.token()), (Some("n0"), Some(1)), "{topology}");
            assert_eq!(seen.reachable().count(), nodes.len(), "{topology}");
            assert_eq!(seen.is_leader(), seen.name() == "n0");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_paused_holder_wakes_with_an_invalid_guard_and_its_write_is_refused() {
    let (cluster, [a, b, _]) = start(trio());
    let mut store = FencedStore::default();
    let old = lead(&a).await;
    assert!(store.accepts(old.token()));

    cluster.pause("a").unwrap();
    let new = lead(&b).await;
    assert!(store.accepts(new.token()));
    // The node has not run since, so only the clock can have told the guard.
    assert!(!old.is_valid());
    assert!(!store.accepts(old.token()));

    cluster.resume("a").unwrap();
    within(LEASE, a.wait_for(|seen| seen.leader() == Some("b"))).await.unwrap();
    assert!(new.is_valid() && !old.is_valid());
}

#[tokio::test(start_paused = true)]
async fn a_renewal_that_hangs_ends_leadership_at_the_deadline_and_the_others_elect() {
    let (cluster, [a, b, _]) = start(trio());
    let old = lead(&a).await;
    sleep(2 * LEASE + MOMENT).await;
    cluster.partition(["a"]).unwrap();
    let (rival, deadline) = (challenge(&b), Instant::now() + old.remaining());
    assert!(old.remaining() <= TRUSTED);

    assert_eq!(old.lost().await, Loss::Expired);
    assert!((deadline..deadline + MOMENT).contains(&Instant::now()));
    assert!(!rival.is_finished());
    assert!(within(LEASE, rival).await.unwrap().token() > old.token());
}

#[tokio::test(start_paused = true)]
async fn a_disk_write_that_stalls_ends_leadership_at_the_deadline_and_the_others_elect() {
    let (cluster, [a, _, c]) = start(trio());
    // `c` never votes for `a`, so once `b` is gone the lease hangs on a write of `c`.
    cluster.slow_disk("c", Duration::MAX).unwrap();
    let old = lead(&a).await;
    cluster.crash("b").await.unwrap();
    assert_eq!(within(TRUSTED + MOMENT, old.lost()).await, Loss::Expired);

    cluster.restart("b").await.unwrap();
    assert!(lead(&c).await.token() > old.token());
}

#[tokio::test(start_paused = true)]
async fn a_campaign_cancelled_at_any_point_leaves_nothing_held() {
    // Dropping it after each number of turns of the scheduler, polled or not, covers every await
    // point and the arrival of the grant.
    for polled_to_the_end in [false, true] {
        let mut ever_won = false;
        for turns in 0..40 {
            let (_cluster, [a, b, c]) = start(trio());
            {
                let mut campaign = pin!(c.campaign());
                for turn in 0..turns {
                    if (turn == 0 || polled_to_the_end)
                        && poll_immediate(&mut campaign).await.is_some()
                    {
                        break;
                    }
                    yield_now().await;
                }
                ever_won |= c.snapshot().is_leader();
            }
            drop(within(MOMENT, a.campaign()).await.unwrap());
            drop(within(MOMENT, c.campaign()).await.unwrap());
            within(MOMENT, b.wait_for(|seen| seen.leader().is_none())).await.unwrap();
        }
        assert!(ever_won, "no campaign got as far as its grant");
    }
}

#[tokio::test(start_paused = true)]
async fn nodes_with_different_lease_lengths_never_overlap() {
    for (first, second) in [(5 * LEASE, LEASE / 10), (LEASE / 10, 5 * LEASE)] {
        let (cluster, [a, b, _]) = start(trio().lease_of("a", first).lease_of("b", second));
        let old = lead(&a).await;
        cluster.partition(["a"]).unwrap();
        let new = lead(&b).await;
        assert!(!old.is_valid() && old.remaining().is_zero());
        assert!(new.token() > old.token());
    }
}

#[tokio::test(start_paused = true)]
async fn a_voter_that_restarts_after_backing_the_leader_helps_no_rival_until_the_lease_is_over() {
    let (cluster, [a, b, _]) = start(trio());
    cluster.cut("a", "b").unwrap();
    let old = lead(&a).await;
    cluster.partition(["a"]).unwrap();
    // Neither has heard a renewal in its new run, so only the stored grant holds them back.
    drop(b);
    let b = cluster.restart("b").await.unwrap();
    cluster.restart("c").await.unwrap();

    let restarted = Instant::now();
    let _new = lead(&b).await;
    assert!(restarted.elapsed() >= BINDING && !old.is_valid());
}

#[tokio::test(start_paused = true)]
async fn losing_and_regaining_a_follower_changes_neither_leader_nor_token() {
    let (cluster, [a, b, _]) = start(trio());
    let leadership = lead(&a).await;
    let _rival = challenge(&b);
    cluster.crash("c").await.unwrap();
    sleep(3 * LEASE).await;
    assert_eq!(a.snapshot().reachable().collect::<Vec<_>>(), ["a", "b"]);

    let c = cluster.restart("c").await.unwrap();
    let _rival = challenge(&c);
    sleep(3 * LEASE).await;
    assert!(leadership.is_valid());
    assert_eq!(c.snapshot().token(), Some(leadership.token()));
}

#[tokio::test(start_paused = true)]
async fn on_a_chain_leadership_settles_and_stays() {
    let (cluster, [a, b, c]) = start(trio());
    let leadership = lead(&a).await;
    let _rivals = [challenge(&b), challenge(&c)];
    cluster.cut("a", "c").unwrap();
    sleep(3 * LEASE).await;
    let settled = cluster.traffic();
    sleep(30 * LEASE).await;
    assert!(leadership.is_valid());
    assert_eq!(c.snapshot().leader(), Some("a"));
    assert_eq!((cluster.traffic() - settled).elections(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_node_that_sends_but_cannot_receive_disturbs_nobody() {
    let (cluster, [a, b, c]) = start(trio().priority("c", 9));
    let leadership = lead(&a).await;
    let deaf = challenge(&c);
    cluster.cut_one_way("a", "c").unwrap();
    cluster.cut_one_way("b", "c").unwrap();
    sleep(30 * LEASE).await;
    assert!(leadership.is_valid() && !deaf.is_finished());

    drop(leadership);
    within(MOMENT, b.campaign()).await.unwrap().resign().await;
}

#[tokio::test(start_paused = true)]
async fn a_clean_shutdown_stops_the_work_first_and_a_successor_leads_at_once() {
    struct Work(Arc<Mutex<Vec<&'static str>>>);
    impl Drop for Work {
        fn drop(&mut self) {
            self.0.lock().unwrap().push("work dropped");
        }
    }
    let (_cluster, [a, b, _]) = start(trio());
    let log = Arc::new(Mutex::new(Vec::new()));
    let job = a.while_leader(|_| async {
        let _work = Work(log.clone());
        std::future::pending::<()>().await;
    });
    let succession = async {
        b.wait_for(|seen| seen.leader() == Some("a")).await.unwrap();
        let campaign = async {
            let _leadership = b.campaign().await.unwrap();
            log.lock().unwrap().push("successor leads");
        };
        tokio::join!(campaign, a.shutdown());
    };
    let (job, ()) = within(MOMENT, async { tokio::join!(job, succession) }).await;
    assert_eq!(job, Err(Error::Stopped));
    assert_eq!(*log.lock().unwrap(), ["work dropped", "successor leads"]);
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_keeps_the_lease_for_a_guard_until_the_grace_period_ends() {
    let (_cluster, [a, b, _]) = start(trio().grace(3 * LEASE));
    let old = lead(&a).await;
    let (rival, began) = (challenge(&b), Instant::now());
    let winding_down = async {
        assert_eq!(old.lost().await, Loss::Stopped);
        sleep(2 * LEASE).await;
        assert!(!old.remaining().is_zero() && !rival.is_finished());
    };
    tokio::join!(a.shutdown(), winding_down);
    assert!((3 * LEASE..3 * LEASE + MOMENT).contains(&began.elapsed()));
    assert!(old.remaining().is_zero());
    drop(within(MOMENT, rival).await.unwrap());
}

#[tokio::test(start_paused = true)]
async fn a_leader_that_lost_its_lease_in_an_outage_wins_again() {
    let (cluster, [a, _, _]) = start(trio());
    let tokens = Mutex::new(Vec::new());
    let job = a.while_leader(|lease| {
        tokens.lock().unwrap().push(lease.token());
        sleep(5 * LEASE)
    });
    let outage = async {
        sleep(LEASE).await;
        cluster.partition(["a"]).unwrap();
        sleep(10 * LEASE).await;
        cluster.heal();
    };
    within(20 * LEASE, async { tokio::join!(job, outage) }).await.0.unwrap();
    let tokens = tokens.into_inner().unwrap();
    assert!(matches!(tokens[..], [first, second] if first < second), "{tokens:?}");
}

#[tokio::test(start_paused = true)]
async fn watchers_hear_when_the_only_candidate_resigns() {
    let (_cluster, [a, _, c]) = start(builder("path:3"));
    let (mut watch, _never_read) = (c.watch(), c.watch());
    let leadership = lead(&a).await;
    while within(MOMENT, watch.next()).await.unwrap().leader().is_none() {}
    let lease = leadership.clone();
    leadership.resign().await;
    assert_eq!(lease.lost().await, Loss::Resigned);
    assert_eq!(within(MOMENT, watch.next()).await.unwrap().leader(), None);

    c.shutdown().await;
    assert!(watch.next().await.unwrap().is_stopped());
    assert_eq!(watch.next().await, None);
}

#[tokio::test(start_paused = true)]
async fn a_frozen_follower_does_not_cost_the_leader_its_lease() {
    // On the ring the frozen node also relays the votes of those behind it.
    for topology in ["complete:3", "ring:7"] {
        let cluster = builder(topology).start().unwrap();
        let leadership = lead(&cluster.node("n0").unwrap()).await;
        for frozen in &cluster.nodes()[1..] {
            cluster.pause(frozen.name()).unwrap();
            sleep(4 * LEASE).await;
            assert!(leadership.is_valid(), "{topology} without {}", frozen.name());
            cluster.resume(frozen.name()).unwrap();
            sleep(MOMENT).await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn tokens_rise_through_a_restart_of_every_node() {
    let (cluster, [a, _, _]) = start(trio());
    let old = lead(&a).await;
    for name in ["a", "b", "c"] {
        cluster.crash(name).await.unwrap();
    }
    assert_eq!(old.lost().await, Loss::Stopped);
    let [b, _] = [cluster.restart("b").await.unwrap(), cluster.restart("c").await.unwrap()];
    assert!(lead(&b).await.token() > old.token());
}

#[tokio::test(start_paused = true)]
async fn a_wiped_voter_votes_only_once_it_has_rejoined() {
    let (cluster, [a, _, _]) = start(trio());
    cluster.crash("c").await.unwrap();
    let old = lead(&a).await;
    cluster.crash("a").await.unwrap();
    // Now only `a` knows of that token, and `b` and `c` together would grant it again.
    let b = cluster.wipe("b").await.unwrap();
    let rival = challenge(&cluster.restart("c").await.unwrap());
    sleep(10 * LEASE).await;
    assert!(b.snapshot().is_rejoining() && !rival.is_finished());

    cluster.restart("a").await.unwrap();
    assert!(within(3 * LEASE, rival).await.unwrap().token() > old.token());
    assert!(!b.snapshot().is_rejoining());
}

#[tokio::test(start_paused = true)]
async fn leases_overlap_only_when_drift_exceeds_the_margin() {
    for (slow, fast, overlap) in [(0.951, 1.049, false), (0.5, 1.0, true)] {
        let (cluster, [a, b, _]) = start(trio());
        for (name, rate) in [("a", slow), ("b", fast), ("c", fast)] {
            cluster.drift(name, rate).unwrap();
        }
        let old = lead(&a).await;
        cluster.crash("c").await.and(cluster.partition(["a"])).unwrap();
        cluster.restart("c").await.unwrap();
        let _new = lead(&b).await;
        assert_eq!(old.is_valid(), overlap, "at rates {slow} and {fast}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_highest_priority_wins_but_does_not_unseat_a_leader() {
    let (_cluster, [a, b, c]) = start(trio().priority("a", 2).priority("b", 1));
    let [on_a, on_b, on_c] = [&a, &b, &c].map(challenge);
    within(MOMENT, on_a).await.unwrap().resign().await;
    let leadership = within(MOMENT, on_b).await.unwrap();
    let again = challenge(&a);
    sleep(5 * LEASE).await;
    assert!(leadership.is_valid() && !again.is_finished() && !on_c.is_finished());
}

#[tokio::test(start_paused = true)]
async fn with_preempt_a_higher_priority_gets_one_orderly_hand_over() {
    let (_cluster, [a, b, c]) = start(trio().priority("a", 1).preempt(true));
    let old = lead(&b).await;
    let _equal = challenge(&c);
    sleep(3 * LEASE).await;
    assert!(old.is_valid());

    let higher = challenge(&a);
    assert_eq!(within(MOMENT, old.lost()).await, Loss::Preempted);
    sleep(3 * LEASE).await;
    assert!(!higher.is_finished(), "the old work may take its time to stop");
    drop(old);
    let new = within(MOMENT, higher).await.unwrap();
    let _again = challenge(&b);
    sleep(5 * LEASE).await;
    assert!(new.is_valid());
}

#[tokio::test(start_paused = true)]
async fn campaigns_on_one_node_queue() {
    let (_cluster, [a, _, _]) = start(trio());
    let first = lead(&a).await;
    let second = challenge(&a);
    sleep(3 * LEASE).await;
    assert!(!second.is_finished());
    let token = first.token();
    drop(first);
    assert!(within(MOMENT, second).await.unwrap().token() > token);
}

#[tokio::test(start_paused = true)]
async fn a_node_that_is_no_voter_leads_by_votes_from_afar() {
    let (cluster, [first, ..]) = start::<6>(builder("path:6").voters(["n3", "n4", "n5"]));
    let leadership = lead(&first).await;
    cluster.crash("n5").await.unwrap();
    sleep(3 * LEASE).await;
    assert!(leadership.is_valid());
    cluster.crash("n4").await.unwrap();
    within(LEASE, leadership.lost()).await;
    assert!(!first.snapshot().has_quorum());
}

#[tokio::test(start_paused = true)]
async fn a_cluster_runs_until_its_last_handle_or_guard_is_dropped() {
    let tasks = || tokio::runtime::Handle::current().metrics().num_alive_tasks();
    let leadership = lead(&trio().start().unwrap().node("a").unwrap()).await;
    sleep(3 * LEASE).await;
    assert!(leadership.is_valid() && tasks() == 3);
    drop(leadership);
    sleep(MOMENT).await;
    assert_eq!(tasks(), 0);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 3)]
async fn on_many_threads_one_leads_at_a_time_with_rising_tokens() {
    // The lease is long enough that no load on the machine can end it.
    let cluster = builder("ring:5").lease(600 * LEASE).start().unwrap();
    let latest = Arc::new(AtomicU64::new(0));
    let contenders = cluster.nodes().into_iter().map(|node| {
        let latest = latest.clone();
        tokio::spawn(async move {
            for _ in 0..50 {
                let leadership = node.campaign().await.unwrap();
                assert!(latest.swap(leadership.token(), SeqCst) < leadership.token());
                yield_now().await;
                assert_eq!(latest.load(SeqCst), leadership.token());
            }
        })
    });
    within(60 * LEASE, join_all(contenders)).await.into_iter().for_each(Result::unwrap);
    cluster.shutdown().await;
}

#[tokio::test(start_paused = true)]
async fn handles_and_guards_print_briefly() {
    let (cluster, [a, _, _]) = start(trio().resource("printer", ["a"]));
    let (leadership, guard) = (lead(&a).await, a.lock(["printer"]).await.unwrap());
    let printed = format!("{cluster:?} {a:?} {leadership:?} {guard:?}");
    assert!(printed.len() < 250 && printed.contains("token: 1"), "{printed}");
}
