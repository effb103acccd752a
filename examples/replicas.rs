//! A real service: three axum replicas that migrate once, run one scheduler, forward requests to it,
//! share the jobs of 200 tenants with checkpoints, and keep to a partner's limit on calls.
//!
//! With no arguments, it starts the three as processes, talks to them, kills the leader and stops the rest. To run
//! one replica, whose state goes under `state/`:
//!
//! ```text
//! replicas a 127.0.0.1:8001 a=127.0.0.1:7401 b=127.0.0.1:7402 c=127.0.0.1:7403
//! ```
//!
//! With `STORE` set to `etcd=URL`, `postgres=URL` or `kubernetes=NAMESPACE`, and the feature of that
//! name, the store takes the place of the voters. `LEASE` is the lease in seconds.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, Request, StatusCode};
use axum::routing::{get, post};
use http_body_util::BodyExt;
use hustings::service::{KeySet, KeyWatch, Lease, Node, NodeBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use tokio::net::TcpListener;
use tokio::process::{Child, Command};
use tokio::sync::OnceCell;
use tokio::time::{sleep, timeout};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;
type Reply = (StatusCode, String);

const TENANTS: usize = 200;
const FORWARDED: &str = "x-forwarded-to-leader";

/// The keys whose work has begun here. A watch may show a grant before its holder hears of it.
static BEGUN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

struct Replica {
    node: Node,
    is_migrated: AtomicBool,
    /// The latest term of this replica's scheduler, which may be over.
    term: Mutex<Option<Lease>>,
    tenants: OnceCell<KeyWatch>,
}

impl Replica {
    /// All that the replicas coordinate. It ends when the node stops.
    async fn coordinate(&self) -> Result<()> {
        // One at a time, so a replica that is down blocks no deploy.
        self.node.key("migration").while_held(migrate).await??;
        self.is_migrated.store(true, Relaxed);
        self.tenants.set(self.node.watch_keys("tenants/").await?)?;

        let scheduler = self.node.while_leader(|lease| {
            *self.term.lock().unwrap() = Some(lease);
            std::future::pending()
        });
        // A real service would keep a clone of the set, and `replace` its keys from its database.
        let tenants = KeySet::from((0..TENANTS).map(|tenant| tenant.to_string()));
        tokio::select! {
            stopped = scheduler => Ok(stopped?),
            Err(stopped) = self.node.distribute("tenants", tenants, serve_tenant) => Err(stopped.into()),
        }
    }
}

/// A file stands in for the database.
async fn migrate(lease: Lease) -> Result<()> {
    if !Path::new("state/schema").exists() {
        sleep(Duration::from_millis(200)).await;
        fs::create_dir_all("state")?;
        fs::write("state/schema", "1")?;
        println!("migrated with token {}", lease.token());
    }
    Ok(())
}

/// Carries on from the tenant's last checkpoint, and leaves one when it is asked to stop.
async fn serve_tenant(tenant: String, lease: Lease) {
    BEGUN.lock().unwrap().insert(format!("tenants/{tenant}"));
    let checkpoint = format!("state/tenant-{tenant}");
    let mut done: u64 = fs::read_to_string(&checkpoint).map_or(0, |text| text.parse().unwrap_or(0));
    loop {
        tokio::select! {
            // Work that awaits this keeps its key until it returns.
            _ = lease.lost() => break,
            // Do the tenant's work here, and send `lease.token()` with each write.
            () = sleep(Duration::from_secs(1)) => done += 1,
        }
    }
    fs::write(checkpoint, done.to_string()).expect("the checkpoint can be written");
}

/// The partner allows four calls at a time, from all replicas together.
async fn call_partner(State(replica): State<Arc<Replica>>) -> Reply {
    match replica.node.key("partner").limit(4).try_acquire().await {
        Ok(_place) => {
            sleep(Duration::from_millis(100)).await;
            (StatusCode::OK, "the partner has answered".into())
        }
        Err(error) => (StatusCode::TOO_MANY_REQUESTS, error.to_string()),
    }
}

/// Every replica serves, once the schema is there and it can reach a majority, or its store.
async fn ready(State(replica): State<Arc<Replica>>) -> Reply {
    let seen = replica.node.snapshot();
    match replica.is_migrated.load(Relaxed) && seen.has_quorum() && seen.store_error().is_none() {
        true => (StatusCode::OK, "ready".into()),
        false => (StatusCode::SERVICE_UNAVAILABLE, "not ready".into()),
    }
}

/// Only the leader schedules. The others pass the request on, once.
async fn schedule(State(replica): State<Arc<Replica>>, headers: HeaderMap) -> Reply {
    // A flag could be stale after a pause. The lease reads the clock.
    if let Some(term) = replica.term.lock().unwrap().clone().filter(Lease::is_valid) {
        let name = replica.node.name();
        return (StatusCode::OK, format!("{name} scheduled it with token {}", term.token()));
    }
    let seen = replica.node.snapshot();
    let Some(leader) = seen.leader_value().filter(|_| !headers.contains_key(FORWARDED)) else {
        return (StatusCode::SERVICE_UNAVAILABLE, "no leader; try again".into());
    };
    let url = format!("http://{}/schedule", String::from_utf8_lossy(leader));
    let reply = call(Request::post(url).header(FORWARDED, "1")).await;
    reply.unwrap_or_else(|error| (StatusCode::BAD_GATEWAY, error.to_string()))
}

/// How many tenants each replica serves.
async fn tenants(State(replica): State<Arc<Replica>>) -> String {
    let mut shares = BTreeMap::<String, usize>::new();
    if let Some(watch) = replica.tenants.get() {
        let (me, begun) = (replica.node.name(), BEGUN.lock().unwrap());
        for tenant in
            watch.current().iter().filter(|it| it.holder() != me || begun.contains(it.key()))
        {
            *shares.entry(tenant.holder().into()).or_default() += 1;
        }
    }
    shares.iter().map(|(name, share)| format!("{name}={share} ")).collect()
}

async fn call(request: axum::http::request::Builder) -> Result<Reply> {
    let client = Client::builder(TokioExecutor::new()).build_http();
    let request = client.request(request.body(String::new())?);
    let response = timeout(Duration::from_secs(2), request).await??;
    let status = response.status();
    Ok((status, String::from_utf8(response.collect().await?.to_bytes().into())?))
}

/// Nothing else depends on who grants the leases.
fn settings(name: &str, voters: &[String]) -> Result<NodeBuilder> {
    let node = Node::builder(name);
    let Ok(store) = std::env::var("STORE") else { return with_voters(node, name, voters) };
    match store.split_once('=') {
        #[cfg(feature = "etcd")]
        Some(("etcd", urls)) => Ok(node.etcd(hustings::service::Etcd::new(urls.split(',')))),
        #[cfg(feature = "postgres")]
        Some(("postgres", url)) => Ok(node.postgres(hustings::service::Postgres::new(url))),
        #[cfg(feature = "kubernetes")]
        Some(("kubernetes", at)) => Ok(node.kubernetes(hustings::service::Kubernetes::new(at))),
        _ => Err("give STORE as KIND=WHERE, and build with `--features KIND`".into()),
    }
}

fn with_voters(node: NodeBuilder, name: &str, voters: &[String]) -> Result<NodeBuilder> {
    let voters: Option<Vec<_>> = voters.iter().map(|voter| voter.split_once('=')).collect();
    let voters = voters.ok_or("give each voter as NAME=ADDRESS")?;
    let mut node = node.voters(voters.iter().map(|&(voter, _)| voter));
    for (voter, address) in voters {
        node = if voter == name { node.listen(address) } else { node.peer(voter, address) };
    }
    Ok(node.data_dir(format!("state/{name}")))
}

async fn run(name: &str, http: &str, voters: &[String]) -> Result<()> {
    let mut node = settings(name, voters)?.advertise(http.to_owned());
    if let Ok(seconds) = std::env::var("LEASE") {
        node = node.lease(Duration::from_secs(seconds.parse()?));
    }
    let node = node.start().await?;

    let (is_migrated, term, watch) = Default::default();
    let replica = Arc::new(Replica { node: node.clone(), is_migrated, term, tenants: watch });
    let routes = Router::new()
        .route("/ready", get(ready))
        .route("/schedule", post(schedule))
        .route("/partner", post(call_partner))
        .route("/tenants", get(tenants))
        .with_state(replica.clone());
    tokio::select! {
        // As a task, it runs on during the shutdown, so that the tenants can wind down.
        failed = tokio::spawn(async move { replica.coordinate().await }) => failed??,
        failed = axum::serve(TcpListener::bind(http).await?, routes) => failed?,
        signal = tokio::signal::ctrl_c() => signal?,
    }
    node.shutdown().await;
    Ok(())
}

#[tokio::main]
async fn main() -> Result<()> {
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [] => timeout(Duration::from_secs(600), demonstrate()).await?,
        [name, http, voters @ ..] => run(name, http, voters).await,
        _ => Err("give NAME HTTP_ADDRESS VOTER=ADDRESS…".into()),
    }
}

async fn demonstrate() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut replicas = start(["a", "b", "c"], folder.path())?;
    for (name, (http, _)) in &replicas {
        println!(
            "{name} is {}",
            until(|| Request::get(format!("http://{http}/ready")), |_| true).await
        );
    }
    let leader = inspect(&replicas).await;
    println!("killing {leader}");
    replicas.remove(&*leader).ok_or("a stranger leads")?.1.kill().await?;
    inspect(&replicas).await;

    let ids = replicas.values().filter_map(|(_, child)| Some(child.id()?.to_string()));
    Command::new("sh").args(["-c", r#"kill -INT "$@""#, "sh"]).args(ids).status().await?;
    for (_, child) in replicas.values_mut() {
        child.wait().await?;
    }
    let has_checkpoint =
        |tenant: &usize| folder.path().join(format!("state/tenant-{tenant}")).exists();
    println!("stopped, with {} checkpoints", (0..TENANTS).filter(has_checkpoint).count());
    Ok(())
}

/// Each replica's HTTP address and process.
type Replicas = BTreeMap<&'static str, (String, Child)>;

fn start(names: [&'static str; 3], folder: &Path) -> Result<Replicas> {
    let ports = (0..6).map(|_| std::net::TcpListener::bind("127.0.0.1:0"));
    let ports = ports.collect::<std::io::Result<Vec<_>>>()?;
    let free: Vec<_> = ports.into_iter().flat_map(|port| port.local_addr()).collect();
    let voters: Vec<_> = names.iter().zip(&free).map(|(name, at)| format!("{name}={at}")).collect();
    let start = |(name, http): (&'static str, String)| {
        let mut command = Command::new(std::env::current_exe()?);
        command.args([name, &http]).args(&voters).current_dir(folder).kill_on_drop(true);
        Ok((name, (http, command.spawn()?)))
    };
    names.into_iter().zip(free[3..].iter().map(ToString::to_string)).map(start).collect()
}

/// Asks each replica to schedule something, and waits until all have tenants. Returns the leader.
async fn inspect(replicas: &Replicas) -> String {
    let (mut reply, mut shares) = (String::new(), String::new());
    for (name, (http, _)) in replicas {
        reply = until(|| Request::post(format!("http://{http}/schedule")), |_| true).await;
        println!("asked {name}: {reply}");
        until(|| Request::post(format!("http://{http}/partner")), |_| true).await;
    }
    let is_spread = |shares: &str| {
        let share =
            |name| shares.split(&format!("{name}=")).nth(1)?.split(' ').next()?.parse().ok();
        let shares: Vec<usize> = replicas.keys().filter_map(share).collect();
        let most = (5 * TENANTS).div_ceil(4 * replicas.len());
        shares.iter().sum::<usize>() == TENANTS && shares.iter().all(|&share| share <= most)
    };
    for (http, _) in replicas.values() {
        shares = until(|| Request::get(format!("http://{http}/tenants")), is_spread).await;
    }
    println!("tenants: {shares}");
    reply.split(' ').take(1).collect()
}

/// Repeats a request, as a load balancer would, until it succeeds with a body that is `wanted`.
async fn until(
    request: impl Fn() -> axum::http::request::Builder,
    wanted: impl Fn(&str) -> bool,
) -> String {
    loop {
        match call(request()).await {
            Ok((StatusCode::OK, body)) if wanted(&body) => return body,
            _ => sleep(Duration::from_millis(50)).await,
        }
    }
}
