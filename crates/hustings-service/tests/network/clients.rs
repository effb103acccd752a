//! Clients take keys and nothing else, and no crowd of them keeps a member out.

use hustings_service::KeyLimit;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::*;

fn client(name: impl Into<String>, voter: &Node) -> NodeBuilder {
    Node::builder(name).client(true).lease(STEADY).join([address(voter)])
}

#[tokio::test]
async fn a_client_never_leads_and_keeps_to_the_keys_that_it_has_declared() {
    let site = Site::new();
    let a = start(site.node("a", &[]).voters(["a"])).await;
    let guest = start(client("guest", &a).only_keys(["mine"])).await;
    assert_eq!(guest.campaign().await.unwrap_err(), Error::Client);
    assert_eq!(guest.acquire("other").await.unwrap_err(), Error::KeyLimit(KeyLimit::Undeclared));
    drop(soon("it has its key", guest.acquire("mine")).await.unwrap());
}

#[tokio::test]
async fn a_member_links_beside_more_clients_than_a_node_may_have_neighbours() {
    const CLIENTS: usize = 1060;
    let limit = getrlimit(Resource::Nofile);
    assert!(limit.maximum.is_none_or(|hard| hard >= 4096), "this needs `ulimit -Hn` of 4096");
    setrlimit(Resource::Nofile, Rlimit { current: limit.current.max(Some(4096)), ..limit })
        .unwrap();
    let site = Site::new();
    let a = start(site.node("a", &[]).voters(["a"]).lease(STEADY)).await;
    let mut clients = Vec::new();
    for number in 0..CLIENTS {
        clients.push(start(client(format!("client-{number}"), &a)).await);
    }
    let are_linked = async {
        while a.snapshot().clients() < CLIENTS {
            tokio::time::sleep(BRISK / 10).await;
        }
    };
    soon("all clients are linked", are_linked).await;
    let _b = start(site.joining("b", &a)).await;
    linked(&a, &["b"]).await;
}
