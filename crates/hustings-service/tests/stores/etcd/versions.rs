//! What earlier and later releases keep in etcd.

use super::*;

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn tokens_stay_revisions_for_as_long_as_nodes_of_version_1_have_claims() {
    let server = Server::start(1);
    // Such a node's token is the revision that created its claim.
    let claim_as_of_old = |path: &str| {
        server.ctl(&["put", path, "old"]);
        server.field(CLUSTER, "Revision").parse::<u64>().unwrap()
    };
    let (first, second) = (format!("{CLUSTER}/1f-1"), format!("{CLUSTER}/2f-1"));
    let before = claim_as_of_old(&first);
    let a = alone("a", &server, ENDLESS).await;
    let campaign = challenge(&a);
    until(&a, "a follows", |seen| seen.token() == Some(before)).await;
    eventually("a is in the queue", || server.field(CLUSTER, "Count") == "2").await;
    let after = claim_as_of_old(&second);
    assert!(!campaign.is_finished());
    server.ctl(&["del", &first]);
    let token = campaign.await.unwrap().token();
    assert!(before < token && token < after, "{before}, {token}, {after}");

    server.ctl(&["del", &second]);
    let b = alone("b", &server, ENDLESS).await;
    let term = lead(&b).await;
    // The clock has given this much since 2025.
    assert!(term.token() > (5 * 365 * 86_400) << 21);
    until(&a, "a sees b's token", |seen| seen.token() == Some(term.token())).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_later_version_is_refused() {
    let server = Server::start(1);
    let a = alone("a", &server, STEADY).await;
    drop(take(&a, "job").await);
    server.ctl(&["put", &format!("{CLUSTER}:keys/tokens"), "version 3 offset 0"]);
    tokio::select! {
        _ = a.acquire("job") => panic!("it was granted"),
        _ = trouble(&a, "upgrade this node") => {}
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_token_floor_raises_the_tokens_of_all_nodes() {
    let server = Server::start(1);
    let a = alone("a", &server, STEADY).await;
    drop(take(&a, "job").await);
    let b = node("b", Etcd::new(server.urls()), STEADY).token_floor(1 << 52).start().await.unwrap();
    let token = take(&b, "job").await.token();
    assert!(token > 1 << 52 && take(&a, "job").await.token() > token);
}
