use std::time::Duration;

use hustings_service::{Error, MAX_PAYLOAD_BYTES};

use crate::*;

#[track_caller]
fn refused(builder: ClusterBuilder, says: &str) -> Error {
    let error = builder.start().unwrap_err();
    assert!(error.to_string().contains(says), "{error}");
    error
}

#[tokio::test]
async fn bad_settings_are_typed_errors_that_name_the_cause() {
    assert_eq!(refused(trio().voters([""; 0]), "no voters"), Error::NoVoters);
    assert!(matches!(refused(trio().voters(["d"]), "`d`"), Error::UnknownNode { .. }));
    assert!(matches!(refused(trio().priority("d", 1), "a, b, c"), Error::UnknownNode { .. }));
    assert!(matches!(refused(trio().voters(["a", "a"]), "`a`"), Error::DuplicateName { .. }));
    assert!(matches!(refused(trio().names(["a"]), "3 nodes"), Error::NameCount { .. }));
    assert!(matches!(refused(trio().names(["a", "", "c"]), "\"\""), Error::BadName { .. }));
    assert!(matches!(refused(trio().margin(2 * LEASE), "margin of 2s"), Error::BadLease { .. }));
    for lease in [Duration::ZERO, Duration::MAX] {
        assert!(matches!(refused(trio().lease(lease), "lease"), Error::BadLease { .. }));
    }
    for topology in ["ring:5000", "complete:400", "complete:4096"] {
        assert!(matches!(refused(builder(topology), "too large"), Error::Topology { .. }));
    }
}

#[test]
fn starting_without_a_runtime_is_an_error() {
    assert_eq!(refused(trio(), "runtime"), Error::NoRuntime);
}

#[test]
fn starting_on_a_runtime_without_timers_is_an_error() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    assert_eq!(runtime.block_on(async { refused(trio(), "timers") }), Error::NoRuntime);
}

#[tokio::test(start_paused = true)]
async fn the_longest_spans_mean_for_ever() {
    let (cluster, [a, b, _]) = start(trio().grace(Duration::MAX).resource("printer", ["a", "b"]));
    cluster.slow_disk("c", Duration::MAX).unwrap();
    cluster.drift("c", 0.01).unwrap();
    drop(b.lock_timeout(["printer"], Duration::MAX).await.unwrap());
    drop(b.acquire_timeout("key", Duration::MAX).await.unwrap());
    let leadership = lead(&a).await;
    assert!(timeout(100 * LEASE, a.shutdown()).await.is_err());
    assert!(leadership.remaining() > Duration::ZERO);
    drop(leadership);
    within(2 * LEASE, a.shutdown()).await;
}

#[tokio::test(start_paused = true)]
async fn bad_faults_are_typed_errors() {
    let cluster = builder("path:3").voters(["n1"]).start().unwrap();
    assert!(matches!(cluster.node("n7"), Err(Error::UnknownNode { .. })));
    assert!(matches!(cluster.partition(["n0", "x"]), Err(Error::UnknownNode { .. })));
    assert!(matches!(cluster.restart("x").await, Err(Error::UnknownNode { .. })));
    assert!(matches!(cluster.cut("n0", "n2"), Err(Error::NoLink { .. })));
    assert!(matches!(cluster.drift("n0", f64::NAN), Err(Error::BadRate { .. })));
    assert_eq!(cluster.wipe("n1").await.unwrap_err(), Error::RejoinAlone);
    drop(within(MOMENT, cluster.node("n0").unwrap().campaign()).await.unwrap());
}

#[tokio::test(start_paused = true)]
async fn an_oversized_payload_is_refused() {
    let (_cluster, [a, _, _]) = start(trio());
    let (payload, bytes) = (vec![0; MAX_PAYLOAD_BYTES + 1], MAX_PAYLOAD_BYTES + 1);
    let too_long = Err(Error::PayloadTooLong { bytes });
    assert_eq!(a.broadcast(payload.clone()).await, too_long);
    assert_eq!(a.gather(payload.clone()).await.map(drop), too_long);

    let mut questions = a.questions();
    let reply = async { questions.next().await.unwrap().reply(payload) };
    let (gathered, reply) = tokio::join!(a.gather_timeout("", Duration::MAX), reply);
    assert_eq!((gathered.unwrap().missing().len(), reply), (3, too_long));
}

#[tokio::test(start_paused = true)]
async fn calls_fail_once_the_node_has_shut_down_or_crashed() {
    for crash in [false, true] {
        let (cluster, [a, b, _]) = start(trio());
        let _leadership = lead(&b).await;
        let stop = async {
            tokio::time::sleep(LEASE).await;
            if crash { cluster.crash("a").await.unwrap() } else { a.shutdown().await }
        };
        let (waiting, queued, ()) = tokio::join!(a.campaign(), a.campaign(), stop);
        let results = [
            waiting.map(drop),
            queued.map(drop),
            a.campaign().await.map(drop),
            a.while_leader(|_| async {}).await,
            a.lock([""; 0]).await.map(drop),
            a.try_lock([""; 0]).await.map(drop),
            a.lock_timeout([""; 0], LEASE).await.map(drop),
            a.acquire("").await.map(drop),
            a.try_acquire("").await.map(drop),
            a.acquire_timeout("", LEASE).await.map(drop),
            a.key("").while_held(|_| async {}).await,
            a.watch_keys("").await.map(drop),
            a.members().await.map(drop),
            a.distribute("", [""], |_, _| async {}).await.map(drop),
            a.add_voters(["a"]).await,
            a.broadcast("").await,
            a.gather("").await.map(drop),
            a.wait_for(|seen| seen.leader().is_some()).await.map(drop),
        ];
        assert!(results.iter().all(|result| *result == Err(Error::Stopped)), "{results:?}");
        assert!(a.broadcasts().next().await.is_none() && a.questions().next().await.is_none());
        a.shutdown().await;
    }
}
