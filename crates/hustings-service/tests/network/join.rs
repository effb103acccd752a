//! A node needs the address of one member, and learns the rest.

use super::*;

#[tokio::test]
async fn a_node_that_joins_through_one_that_joined_links_to_every_voter() {
    let site = Site::new();
    let [a, _b, _c] = site.trio().await;
    let lease = lead(&a).await;
    let d = start(site.joining("d", &a)).await;
    let e = start(site.joining("e", &d)).await;
    linked(&e, &["a", "b", "c", "d"]).await;
    d.shutdown().await;
    linked(&e, &["a", "b", "c"]).await;
    follows(&e, "a", &lease).await;
}

#[tokio::test]
async fn a_node_passes_over_its_own_address_in_the_list() {
    let (site, own) = (Site::new(), testbed::free_address());
    let a = start(site.node("a", &[]).voters(["a"])).await;
    let d = start(site.joining("d", &a).listen(own).join([own, address(&a)])).await;
    let seen = until(&d, "d has joined", Snapshot::has_quorum).await;
    assert_eq!(seen.link_errors().count(), 0);
}

#[tokio::test]
async fn a_client_need_not_know_the_resources_and_outlives_the_node_that_it_came_by() {
    let site = Site::new();
    let sharing = |node: NodeBuilder| start(node.resource("printer", ["a", "b"]));
    let c = sharing(site.node("c", &[])).await;
    let b = sharing(site.node("b", &[&c])).await;
    let a = sharing(site.node("a", &[&b, &c])).await;
    let client = start(Node::builder("x").client(true).lease(STEADY).join([address(&a)])).await;
    let guard = soon("the client has a key", client.acquire("report")).await.unwrap();
    linked(&client, &["a", "b", "c"]).await;
    a.shutdown().await;
    assert!(timeout(STEADY, guard.lost()).await.is_err() && guard.is_valid());
    linked(&b, &["c"]).await;
}
