//! Keys on each store beside that store's own lock, in one run: `just bench-stores`.
//!
//! Both go through the same client to the same server, and take turns round by round.

#[cfg(not(unix))]
fn main() {}

#[cfg(unix)]
#[tokio::main(flavor = "current_thread")]
async fn main() {
    bench::run().await;
}

#[cfg(unix)]
mod bench {
    use std::net::SocketAddr;
    use std::time::{Duration, Instant};

    use etcd_client::LockOptions;
    use futures::future::join_all;
    use hustings_service::{Etcd, KeyGuard, Kubernetes, Node, NodeBuilder, Postgres};
    use testbed::{Flow, Relay, etcd, kubernetes, postgres};
    use tokio::time::sleep;

    const ROUNDS: usize = 50;
    /// For a waiter to take its place.
    const SETTLE: Duration = Duration::from_millis(150);

    trait Lock {
        type Guard;
        async fn lock(&self) -> Self::Guard;
        async fn unlock(&self, guard: Self::Guard);
    }

    impl Lock for Node {
        type Guard = KeyGuard;

        async fn lock(&self) -> KeyGuard {
            self.acquire("bench").await.unwrap()
        }

        async fn unlock(&self, guard: KeyGuard) {
            guard.release().await;
        }
    }

    /// The recipe of `etcdctl lock`, under a lease that is kept.
    struct EtcdLock(etcd_client::Client, i64);

    impl EtcdLock {
        async fn connect(server: &etcd::Server) -> Self {
            let mut client = etcd_client::Client::connect(&server.urls()[..1], None).await.unwrap();
            let lease = client.lease_grant(3600, None).await.unwrap().id();
            Self(client, lease)
        }
    }

    impl Lock for EtcdLock {
        type Guard = Vec<u8>;

        async fn lock(&self) -> Vec<u8> {
            let options = Some(LockOptions::new().with_lease(self.1));
            self.0.lock_client().lock("native", options).await.unwrap().key().to_vec()
        }

        async fn unlock(&self, key: Vec<u8>) {
            self.0.lock_client().unlock(key).await.unwrap();
        }
    }

    struct AdvisoryLock(tokio_postgres::Client);

    impl AdvisoryLock {
        async fn connect(address: SocketAddr) -> Self {
            let (client, task) =
                tokio_postgres::connect(&postgres::Server::url_at(address), tokio_postgres::NoTls)
                    .await
                    .unwrap();
            tokio::spawn(task);
            Self(client)
        }
    }

    impl Lock for AdvisoryLock {
        type Guard = ();

        async fn lock(&self) {
            self.0.batch_execute("SELECT pg_advisory_lock(1)").await.unwrap();
        }

        async fn unlock(&self, (): ()) {
            self.0.batch_execute("SELECT pg_advisory_unlock(1)").await.unwrap();
        }
    }

    /// How long it takes to get a free lock, and from an unlock until the one waiter has it.
    async fn round([a, b]: &[impl Lock; 2]) -> [Duration; 2] {
        sleep(SETTLE / 5).await;
        let began = Instant::now();
        let guard = a.lock().await;
        let acquire = began.elapsed();
        let free = async {
            sleep(SETTLE).await;
            let freed = Instant::now();
            a.unlock(guard).await;
            freed
        };
        let (freed, (guard, taken)) =
            tokio::join!(free, async { (b.lock().await, Instant::now()) });
        b.unlock(guard).await;
        [acquire, taken - freed]
    }

    async fn compare(
        store: &str,
        node: impl Fn(&str) -> NodeBuilder,
        native: Option<[impl Lock; 2]>,
    ) {
        let nodes = [node("a").start().await.unwrap(), node("b").start().await.unwrap()];
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            ours.push(round(&nodes).await);
            if let Some(native) = &native {
                theirs.push(round(native).await);
            }
        }
        for (column, what) in ["acquire", "hand-over"].into_iter().enumerate() {
            let median = |rounds: &mut Vec<[Duration; 2]>| {
                rounds.sort_by_key(|round| round[column]);
                rounds.get(ROUNDS / 2).map(|round| round[column])
            };
            let ours = median(&mut ours).unwrap();
            let beside = median(&mut theirs).map(|theirs| {
                format!(", native {theirs:.2?}, ratio {:.2}", ours.div_duration_f64(theirs))
            });
            println!("{store}: {what} {ours:.2?}{}", beside.unwrap_or_default());
        }
        join_all(nodes.iter().map(Node::shutdown)).await;
    }

    /// From the moment that a holder with the default lease falls silent until a waiter has its key.
    async fn takeover(store: &str, relay: Relay, cut_off: NodeBuilder, waiter: NodeBuilder) {
        let (a, b) = (cut_off.start().await.unwrap(), waiter.start().await.unwrap());
        let _guard = Lock::lock(&a).await;
        relay.set(Flow::Silent);
        let began = Instant::now();
        drop(Lock::lock(&b).await);
        println!("{store}: takeover {:.1?}, lease {:?}", began.elapsed(), a.snapshot().lease());
    }

    /// How often `tasks` take and free a lock in a second, all together. Each has a lock of its own.
    async fn rate(tasks: usize, cycle: impl AsyncFn(usize)) -> f64 {
        join_all((0..tasks).map(async |task| cycle(task).await)).await;
        let began = Instant::now();
        let count = async |task| {
            let mut cycles = 0_u32;
            while began.elapsed() < Duration::from_secs(3) {
                cycle(task).await;
                cycles += 1;
            }
            cycles
        };
        f64::from(join_all((0..tasks).map(count)).await.into_iter().sum::<u32>())
            / began.elapsed().as_secs_f64()
    }

    /// One node beside advisory locks, of which each task has its own connection.
    async fn throughput(place: &str, address: SocketAddr) {
        let start = |name| {
            Node::builder(name).postgres(Postgres::new(postgres::Server::url_at(address))).start()
        };
        let (node, other) = (start("busy").await.unwrap(), start("other").await.unwrap());
        let mut alone = None;
        for tasks in [1, 64] {
            let ours = rate(tasks, async |task| {
                node.acquire(task.to_string()).await.unwrap().release().await;
            })
            .await;
            let native = join_all((0..tasks).map(|_| AdvisoryLock::connect(address))).await;
            let cycle = async |task: usize| {
                for call in ["lock", "unlock"] {
                    native[task]
                        .0
                        .batch_execute(&format!("SELECT pg_advisory_{call}({task})"))
                        .await
                        .unwrap();
                }
            };
            let (theirs, gain) = (rate(tasks, cycle).await, ours / *alone.get_or_insert(ours));
            println!(
                "PostgreSQL {place}, {tasks} tasks: {ours:.0} cycles a second, {gain:.1} times one task; native {theirs:.0}, ratio {:.2}",
                ours / theirs
            );
        }
        let keys = Vec::from_iter((0..5000).map(|key| format!("held/{key}")));
        let guards = join_all(keys.iter().map(|key| node.acquire(key))).await;
        let began = Instant::now();
        drop(guards);
        node.shutdown().await;
        let took = began.elapsed();
        let free = join_all(keys.iter().map(|key| other.try_acquire(key)))
            .await
            .into_iter()
            .flatten()
            .count();
        println!(
            "PostgreSQL {place}: a shutdown with 5000 keys takes {took:.1?}, and leaves {free} free"
        );
        other.shutdown().await;
    }

    pub(super) async fn run() {
        let server = postgres::Server::start();
        throughput("on loopback", server.address()).await;
        let far = Relay::to(server.address());
        far.delay(Duration::from_millis(5));
        throughput("10 ms away", far.address()).await;
        drop(server);
        if std::env::args().any(|part| part == "throughput") {
            return;
        }

        let server = etcd::Server::start(3);
        let node = |name: &str| Node::builder(name).etcd(Etcd::new(&server.urls()[..1]));
        let native = [EtcdLock::connect(&server).await, EtcdLock::connect(&server).await];
        compare("etcd", node, Some(native)).await;
        let (relay, url) = server.detour();
        takeover("etcd", relay, Node::builder("c").etcd(Etcd::new([url])), node("d")).await;
        drop(server);

        for (store, start) in [
            ("PostgreSQL", postgres::Server::start as fn() -> _),
            ("PgBouncer", postgres::Server::pooled),
        ] {
            let server = start();
            let at = |name: &str, address| {
                Node::builder(name).postgres(Postgres::new(postgres::Server::url_at(address)))
            };
            let native = [
                AdvisoryLock::connect(server.address()).await,
                AdvisoryLock::connect(server.address()).await,
            ];
            // An advisory lock does not work through a transaction pooler.
            let native = Some(native).filter(|_| store == "PostgreSQL");
            compare(store, |name| at(name, server.address()), native).await;
            let relay = Relay::to(server.address());
            let cut_off = at("c", relay.address());
            takeover(store, relay, cut_off, at("d", server.address())).await;
        }

        let server = kubernetes::Server::start();
        let at = |name: &str, address| {
            let kubeconfig = server.kubeconfig(address, kubernetes::TOKEN);
            Node::builder(name).kubernetes(Kubernetes::new("default").kubeconfig(kubeconfig))
        };
        compare("Kubernetes", |name| at(name, server.address()), None::<[Node; 2]>).await;
        let relay = Relay::to(server.address());
        let cut_off = at("c", relay.address());
        takeover("Kubernetes", relay, cut_off, at("d", server.address())).await;
    }
}
