//! An HTTP service that is ready only while its node leads, so a load balancer finds the leader.
//!
//! With no arguments, it runs two replicas and probes them through a hand-over. To run one replica
//! of a real cluster, whose state goes under `state/`:
//!
//! ```text
//! ready_when_leading a 127.0.0.1:8001 a=127.0.0.1:7401 b=127.0.0.1:7402 c=127.0.0.1:7403
//! ```

use std::convert::Infallible;
use std::net::SocketAddr;
use std::time::Duration;

use hustings::service::{Cluster, Lease, Node};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Campaigns and serves, until the node stops.
async fn replica(node: Node, listener: TcpListener) -> Result<()> {
    let (publish, latest) = watch::channel(None);
    let campaign = node.while_leader(|lease| {
        publish.send_replace(Some(lease));
        std::future::pending()
    });
    tokio::select! {
        stopped = campaign => Ok(stopped?),
        failed = serve(listener, latest) => failed,
    }
}

async fn serve(listener: TcpListener, latest: watch::Receiver<Option<Lease>>) -> Result<()> {
    loop {
        let (connection, latest) = (listener.accept().await?.0, latest.clone());
        let service = service_fn(move |request| {
            let response = respond(request.uri().path(), latest.borrow().as_ref());
            async { Ok::<_, Infallible>(response) }
        });
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(connection), service));
    }
}

fn respond(path: &str, lease: Option<&Lease>) -> Response<String> {
    // A flag could be stale after a pause. The lease reads the clock.
    let (status, body) = match (path, lease.filter(|lease| lease.is_valid())) {
        ("/ready", Some(lease)) => (StatusCode::OK, format!("token {}\n", lease.token())),
        ("/ready", None) => (StatusCode::SERVICE_UNAVAILABLE, "standing by\n".into()),
        ("/live", _) => (StatusCode::OK, "alive\n".into()),
        _ => (StatusCode::NOT_FOUND, "try /ready or /live\n".into()),
    };
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response
}

#[tokio::main]
async fn main() -> Result<()> {
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [] => tokio::time::timeout(Duration::from_secs(60), demonstrate()).await?,
        [name, http, voters @ ..] => run(name, http, voters).await,
        _ => Err("give NAME HTTP_ADDRESS VOTER=ADDRESS…".into()),
    }
}

async fn run(name: &str, http: &str, voters: &[String]) -> Result<()> {
    let voters: Option<Vec<_>> = voters.iter().map(|voter| voter.split_once('=')).collect();
    let voters = voters.ok_or("give each voter as NAME=ADDRESS")?;
    let mut node = Node::builder(name).voters(voters.iter().map(|&(voter, _)| voter));
    for (voter, address) in voters {
        node = if voter == name { node.listen(address) } else { node.peer(voter, address) };
    }
    let node = node.data_dir(format!("state/{name}")).start().await?;
    tokio::select! {
        failed = replica(node.clone(), TcpListener::bind(http).await?) => failed?,
        signal = tokio::signal::ctrl_c() => signal?,
    }
    node.shutdown().await;
    Ok(())
}

async fn demonstrate() -> Result<()> {
    // So long a lease that a busy machine cannot end it.
    let cluster = Cluster::builder(&"complete:3".parse()?).lease(Duration::from_secs(30));
    let cluster = cluster.names(["a", "b", "c"]).start()?;
    let start = async |name| -> Result<SocketAddr> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let address = listener.local_addr()?;
        tokio::spawn(replica(cluster.node(name)?, listener));
        Ok(address)
    };
    expect("a", start("a").await?, "200").await?;
    let b = start("b").await?;
    expect("b", b, "503").await?;
    println!("a shuts down");
    cluster.node("a")?.shutdown().await;
    expect("b", b, "200").await?;
    cluster.shutdown().await;
    Ok(())
}

/// Probes `/ready` as a load balancer would, until it answers with `status`.
async fn expect(name: &str, address: SocketAddr, status: &str) -> Result<()> {
    loop {
        let (mut connection, mut answer) = (TcpStream::connect(address).await?, String::new());
        connection.write_all(b"GET /ready HTTP/1.0\r\n\r\n").await?;
        connection.read_to_string(&mut answer).await?;
        if answer.split(' ').nth(1) == Some(status) {
            println!("{name} /ready: {status} {}", answer.lines().last().unwrap_or_default());
            return Ok(());
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}
