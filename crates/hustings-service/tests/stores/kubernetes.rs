//! Nodes on a real API server. These need `kube-apiserver`, `kube-scheduler`, `etcd` and `curl`.

use futures::future::join_all;
use hustings_service::{Error, Kubernetes, Loss, NodeBuilder};
use testbed::kubernetes::{LEASES, Server, TOKEN};
use testbed::{Flow, Relay};
use tokio::time::sleep;

use super::host::Host;
use super::store_suite::{Store, conforms};
use super::suite::{Grantor, start, stop, take};
use super::*;

impl Grantor for Server {
    const HAS_QUEUES: bool = false;

    fn node(&self, name: &str) -> (NodeBuilder, Vec<Relay>) {
        let relay = Relay::to(self.address());
        let store = Kubernetes::new("default").kubeconfig(self.kubeconfig(relay.address(), TOKEN));
        (Node::builder(name).kubernetes(store), vec![relay])
    }

    fn stop(&mut self) {
        self.kill();
    }

    async fn restart(&mut self) {
        Self::restart(self);
    }
}

impl Store for Server {
    fn back_up(&self) {
        Self::back_up(self);
    }

    fn restore(&mut self) {
        Self::restore(self);
    }

    fn wipe(&mut self) {
        Self::wipe(self);
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn kubernetes_conforms() {
    conforms(&mut Server::start()).await;
}

/// The server is slow to start, so these share one.
#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn what_is_particular_to_kubernetes_holds() {
    let server = Server::start();
    faults_are_named_without_the_token(&server).await;
    tokens_rise_after_a_lease_is_deleted_by_hand(&server).await;
    a_node_and_the_scheduler_never_both_hold_a_lease(&server).await;
    a_dead_holder_is_succeeded_though_connections_last_less_than_a_lease(&server).await;
    tokens_above_the_clocks_rise_after_idle_leases_are_swept(&server).await;
    a_lease_of_a_later_version_is_refused(&server).await;
    a_lease_lists_32_holders_and_looks_held_to_those_who_know_no_lists(&server).await;
    a_node_is_refused_past_256_keys(&server).await;
}

async fn faults_are_named_without_the_token(server: &Server) {
    let node = |namespace, token| {
        let store =
            Kubernetes::new(namespace).kubeconfig(server.kubeconfig(server.address(), token));
        Node::builder("a").kubernetes(store).start()
    };
    for (namespace, token, reason) in [
        ("default", "wrong-secret", "refuses the credentials"),
        ("kube-system", TOKEN, "is forbidden"),
    ] {
        assert!(!trouble(&node(namespace, token).await.unwrap(), reason).await.contains("secret"));
    }
    for (namespace, token, reason) in [
        ("a/../b", TOKEN, "cannot be a namespace"),
        ("default", "[secret", "kubeconfig is malformed"),
    ] {
        let error = node(namespace, token).await.unwrap_err().to_string();
        assert!(error.contains(reason) && !error.contains("secret"), "{error}");
    }
}

async fn tokens_rise_after_a_lease_is_deleted_by_hand(server: &Server) {
    let delete = || server.request("DELETE", &format!("{LEASES}/{CLUSTER}"));
    // Each node is new, and some Leases are made within one second.
    let mut last = 0;
    for _ in 0..5 {
        let node = start(server, "new", ENDLESS).await;
        for _ in 0..3 {
            let token = lead(&node).await.token();
            assert!(token > std::mem::replace(&mut last, token));
        }
        node.shutdown().await;
        delete();
    }
    // A node that has seen the holder waits for its lease even so.
    let (a, b) = (start(server, "a", BRIEF).await, start(server, "b", STEADY).await);
    let first = lead(&a).await;
    until(&b, "b follows", |seen| seen.token() == Some(first.token())).await;
    delete();
    let second = lead(&b).await;
    assert!(!first.is_valid() && second.token() > first.token());
    assert_eq!(first.lost().await, Loss::Expired);
    drop((first, second));
    tokio::join!(a.shutdown(), b.shutdown());
}

async fn a_node_and_the_scheduler_never_both_hold_a_lease(server: &Server) {
    let a = start(server, "a", 2 * BRIEF).await;
    let first = lead(&a).await;
    let scheduler = server.scheduler(CLUSTER);
    let has_won = || scheduler.stderr().iter().any(|line| line.contains("uccessfully acquired"));
    scheduler.says("to acquire leader lease");
    sleep(3 * BRIEF).await;
    assert!(first.is_valid() && !has_won());

    a.set(Flow::Silent);
    eventually("the scheduler leads", has_won).await;
    assert!(!first.is_valid());
    let token = first.token();
    drop(first);
    a.set(Flow::Both);
    until(&a, "a follows the scheduler", |seen| seen.token() == Some(0)).await;
    assert!(timeout(3 * BRIEF, a.campaign()).await.is_err());

    drop(scheduler);
    assert!(lead(&a).await.token() > token);
    a.shutdown().await;
}

async fn a_dead_holder_is_succeeded_though_connections_last_less_than_a_lease(server: &Server) {
    let a = start(server, "a", 2 * BRIEF).await;
    let (b, relays) = server.node("b");
    let (b, first) = (b.cluster(CLUSTER).start().await.unwrap(), lead(&a).await);
    drop(a);
    let cuts = async {
        loop {
            sleep(BRIEF / 2).await;
            relays[0].sever();
            // A watch that is only cut carries on, so the next one is refused too.
            relays[0].point_nowhere();
            sleep(BRIEF / 10).await;
            relays[0].point_at(server.address());
        }
    };
    tokio::select! {
        second = lead(&b) => assert!(!first.is_valid() && second.token() > first.token()),
        () = cuts => {}
    }
    b.shutdown().await;
}

/// The names of the Leases of `cluster`'s users' keys.
fn leases_of(server: &Server, cluster: &str) -> Vec<String> {
    let (all, prefix) = (server.request("GET", LEASES), format!("{cluster}-k-"));
    all.split('"').filter(|word| word.starts_with(&prefix)).map(String::from).collect()
}

async fn tokens_above_the_clocks_rise_after_idle_leases_are_swept(server: &Server) {
    let start = async |floor| {
        let (node, relays) = server.node("a");
        Host::start((node.cluster("floor").client(true).token_floor(floor), relays)).await
    };
    let (a, mut last) = (start(1 << 52).await, 0);
    for key in ["x", "y", "y", "y", "z"] {
        last = take(&a, key).await.token();
    }
    stop([a]).await;
    for name in leases_of(server, "floor") {
        server.patch(&name, r#"{"spec": {"renewTime": "2020-01-01T00:00:00.000000Z"}}"#);
    }
    let sweeper = start(0).await;
    eventually("the Leases are swept", || leases_of(server, "floor").len() <= 1).await;
    stop([sweeper]).await;
    let b = start(1 << 52).await;
    assert!(take(&b, "y").await.token() > last);
    stop([b]).await;
}

async fn a_lease_of_a_later_version_is_refused(server: &Server) {
    let (node, _relays) = server.node("a");
    let a = node.cluster("later").start().await.unwrap();
    lead(&a).await.resign().await;
    server.patch("later", r#"{"metadata": {"annotations": {"hustings/version": "3"}}}"#);
    tokio::select! {
        _ = a.campaign() => panic!("it was granted"),
        _ = trouble(&a, "upgrade this node") => {}
    }
    a.shutdown().await;
}

async fn a_lease_lists_32_holders_and_looks_held_to_those_who_know_no_lists(server: &Server) {
    let (a, b) = (start(server, &"a".repeat(255), STEADY).await, start(server, "b", ENDLESS).await);
    let (reader, mut guards) = (a.key("crowded").shared().value(vec![0; 4096]), Vec::new());
    for _ in 0..31 {
        guards.push(done(&a, reader.acquire()).await);
    }
    guards.push(done(&b, b.key("crowded").shared().acquire()).await);
    for request in [reader, a.key("other").limit(33)] {
        let refused = soon("it is refused", request.acquire()).await.unwrap_err();
        assert!(matches!(refused, Error::TooManyHolders { limit: 32, .. }), "{refused}");
    }
    let leases: String = server.request("GET", LEASES).split_whitespace().collect();
    assert!(leases.contains(r#""holderIdentity":"several_holders","leaseDurationSeconds":3601"#));
    sleep(STEADY).await;
    assert!(guards.iter().all(|guard| guard.is_valid()));
    drop(guards);
    stop([a, b]).await;
}

async fn a_node_is_refused_past_256_keys(server: &Server) {
    let store = Kubernetes::new("default").kubeconfig(server.kubeconfig(server.address(), TOKEN));
    let a = Node::builder("a").kubernetes(store).lease(ENDLESS).start().await.unwrap();
    let _guards = join_all((0..256).map(async |key| take(&a, &key.to_string()).await)).await;
    let refused = a.acquire("one more").await.unwrap_err();
    assert!(matches!(refused, Error::StoreLimit { limit: 256, .. }), "{refused}");
}
