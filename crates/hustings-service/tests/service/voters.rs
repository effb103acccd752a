//! Changing the voters, and recovering from the loss of their majority.

use hustings_service::{ChangeError, Error};
use tokio::time::sleep;

use crate::*;

/// The nodes `a` to `f`, of which the first three vote.
fn six() -> ClusterBuilder {
    builder("complete:6").names(["a", "b", "c", "d", "e", "f"]).voters(["a", "b", "c"])
}

fn voters(node: &Node) -> String {
    node.snapshot().voters().collect()
}

async fn refusal(change: impl Future<Output = Result<(), Error>>) -> ChangeError {
    match within(10 * LEASE, change).await {
        Err(Error::ChangeVoters(refusal)) => refusal,
        other => panic!("expected a refusal, not {other:?}"),
    }
}

#[tokio::test(start_paused = true)]
async fn all_voters_are_replaced_under_a_leader_and_a_holder_who_keep_what_they_have() {
    let (cluster, [a, _, _, d, e, f]) = start(six());
    let (leadership, guard) = (lead(&d).await, take(&e, "job").await);
    let (identity, mut watch) = (a.snapshot().cluster_id(), f.watch());
    let under_way = async {
        while !watch
            .next()
            .await
            .unwrap()
            .next_voters()
            .is_some_and(|next| next.eq(["d", "e", "f"]))
        {}
    };
    let change = async { tokio::join!(a.set_voters(["d", "e", "f"]), under_way).0 };
    within(2 * LEASE, change).await.unwrap();

    for gone in ["a", "b", "c", "f"] {
        cluster.crash(gone).await.unwrap();
    }
    sleep(5 * LEASE).await;
    assert!(leadership.is_valid() && guard.is_valid());
    assert!(voters(&e) == "def" && e.snapshot().next_voters().is_none());
    assert!(identity.is_some() && e.snapshot().cluster_id() == identity);

    let tokens = (leadership.token(), guard.token());
    drop((leadership, guard));
    assert!(lead(&e).await.token() > tokens.0 && take(&d, "job").await.token() > tokens.1);
}

#[tokio::test(start_paused = true)]
async fn one_voter_grows_to_three_and_shrinks_back() {
    let (cluster, [a, b, c]) = start(trio().voters(["a"]));
    let leadership = lead(&a).await;
    within(2 * LEASE, b.add_voters(["b", "c"])).await.unwrap();
    assert_eq!(voters(&b), "abc");
    within(2 * LEASE, c.remove_voters(["b", "c"])).await.unwrap();
    assert_eq!(voters(&c), "a");

    cluster.crash("b").await.and(cluster.crash("c").await).unwrap();
    sleep(3 * LEASE).await;
    assert!(leadership.is_valid());
}

#[tokio::test(start_paused = true)]
async fn a_bad_change_is_refused_and_leaves_a_working_cluster() {
    let (cluster, [a, ..]) = start::<6>(six());
    let leadership = lead(&a).await;
    assert_eq!(refusal(a.set_voters([""; 0])).await, ChangeError::Empty);
    assert_eq!(refusal(a.remove_voters(["a", "b", "c"])).await, ChangeError::Empty);
    assert_eq!(refusal(a.remove_voters(["d"])).await, ChangeError::NotAVoter(vec!["d".into()]));
    assert_eq!(refusal(a.add_voters(["x"])).await, ChangeError::NoAnswer(vec!["x".into()]));
    assert!(matches!(refusal(a.recover_voters(["a"], 0)).await, ChangeError::MajorityAlive(_)));
    assert!(matches!(a.add_voters([""]).await, Err(Error::BadName { .. })));
    assert!(matches!(a.add_voters(["d", "d"]).await, Err(Error::DuplicateName { .. })));
    assert!(matches!(a.recover_voters(["a"], 1 << 53).await, Err(Error::BadTokenFloor { .. })));
    assert!(leadership.is_valid() && voters(&a) == "abc");

    drop(leadership);
    cluster.crash("b").await.and(cluster.crash("c").await).unwrap();
    assert!(matches!(refusal(a.add_voters(["d", "e"])).await, ChangeError::NoMajority(_)));
    cluster.restart("b").await.unwrap();
    drop(lead(&a).await);
    assert_eq!(voters(&a), "abc");
}

#[tokio::test(start_paused = true)]
async fn of_two_changes_at_once_one_is_made() {
    let (_cluster, [a, b, c, ..]) = start::<6>(six());
    let both = async { tokio::join!(a.set_voters(["a", "d"]), b.set_voters(["b", "e"])) };
    let winner = match within(5 * LEASE, both).await {
        (Ok(()), Err(Error::ChangeVoters(ChangeError::Conflict(_)))) => "ad",
        (Err(Error::ChangeVoters(ChangeError::Conflict(_))), Ok(())) => "be",
        other => panic!("{other:?}"),
    };
    drop(lead(&c).await);
    assert_eq!(voters(&c), winner);
}

#[tokio::test(start_paused = true)]
async fn a_change_whose_node_dies_is_finished_by_the_others() {
    let (cluster, [a, _, _, d, ..]) = start::<6>(six());
    let leadership = lead(&d).await;
    let die = async {
        d.wait_for(|seen| seen.next_voters().is_some()).await.unwrap();
        cluster.crash("a").await.unwrap();
    };
    assert_eq!(tokio::join!(a.set_voters(["d", "e", "f"]), die).0, Err(Error::Stopped));
    within(5 * LEASE, d.wait_for(|seen| seen.voters().eq(["d", "e", "f"]))).await.unwrap();
    assert!(leadership.is_valid());
}

#[tokio::test(start_paused = true)]
async fn a_recovery_outlives_a_lost_majority_and_its_tokens_rise() {
    let (cluster, [a, b, _, d, ..]) = start::<6>(six());
    // The survivors know nothing of the last tokens.
    cluster.partition(["b", "c"]).unwrap();
    sleep(5 * LEASE).await;
    let (leadership, guard) = (lead(&b).await, take(&b, "job").await);
    cluster.crash("b").await.and(cluster.crash("c").await).unwrap();

    let identity = a.snapshot().cluster_id();
    within(10 * LEASE, a.recover_voters(["a", "d", "e"], 0)).await.unwrap();
    assert!(voters(&a) == "ade" && a.snapshot().cluster_id() != identity);
    assert!(lead(&d).await.token() > leadership.token());
    assert!(take(&d, "job").await.token() > guard.token());
}

#[tokio::test(start_paused = true)]
async fn a_recovery_starts_above_the_floor_that_it_is_given() {
    let (cluster, [a, _, _]) = start(trio());
    cluster.crash("b").await.and(cluster.crash("c").await).unwrap();
    within(10 * LEASE, a.recover_voters(["a"], 1 << 40)).await.unwrap();
    assert!(lead(&a).await.token() > 1 << 40 && take(&a, "job").await.token() > 1 << 40);
}
