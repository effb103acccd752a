//! `--http`: a read-only port for probes, load balancers and Prometheus.
//!
//! It has a thread of its own and reads only what the node has published, so no caller can delay a
//! renewal or the killing of the job.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use hustings::service::{Lease, Node};
use hyper::header::{ALLOW, CACHE_CONTROL, CONTENT_TYPE, HeaderValue, X_CONTENT_TYPE_OPTIONS};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Response, StatusCode};
use hyper_util::rt::TokioIo;
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Handle};
use tokio::sync::watch;
use tokio::task::AbortHandle;
use tokio::time::{interval, sleep, timeout};

use crate::commands::status::{Status, unreadiness};

/// One more closes the oldest. Were the newest turned away, a few silent callers could fail every probe.
const MAX_CONNECTIONS: usize = 64;
/// For all of a connection, which has one request.
const MAX_TIME: Duration = Duration::from_secs(5);
const MAX_REQUEST_BYTES: usize = 16 * 1024;
/// A node whose thread runs no task for this long is not healthy.
const STALL: Duration = Duration::from_secs(2);
/// How long to rest when no connection can be accepted, as when descriptors have run out.
const REST: Duration = Duration::from_millis(100);
/// Samples pile up until this is done, scraped or not.
const UPKEEP: Duration = Duration::from_secs(5);
const BUCKET_SECONDS: [f64; 11] = [0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 5.0, 30.0];

/// The port, before there is a node to tell of.
pub(super) struct Http {
    listener: std::net::TcpListener,
    metrics: PrometheusHandle,
}

impl Http {
    /// To be called before the node starts, which is when that registers its metrics.
    pub(super) fn bind(address: &str) -> anyhow::Result<Self> {
        let listener = std::net::TcpListener::bind(address).with_context(|| {
            format!("cannot serve HTTP at {address:?}; give a free port, as in `127.0.0.1:7480`")
        })?;
        listener.set_nonblocking(true)?;
        let metrics = PrometheusBuilder::new().set_buckets(&BUCKET_SECONDS)?.install_recorder()?;
        Ok(Self { listener, metrics })
    }

    /// Answers until the process ends. `runtime` is the one that runs `node`.
    pub(super) fn serve(
        self,
        node: Node,
        runtime: Handle,
        lease: watch::Receiver<Option<Lease>>,
    ) -> anyhow::Result<SocketAddr> {
        let (Self { listener, metrics }, own) =
            (self, Builder::new_current_thread().enable_all().build()?);
        let address = listener.local_addr()?;
        let listener = {
            let _inside = own.enter();
            TcpListener::from_std(listener)?
        };
        let pages = Arc::new(Pages { node, runtime, lease, metrics });
        std::thread::Builder::new()
            .name("http".into())
            .spawn(move || own.block_on(accept(listener, pages)))?;
        Ok(address)
    }
}

async fn accept(listener: TcpListener, pages: Arc<Pages>) {
    let (mut open, mut upkeep) = (VecDeque::<AbortHandle>::new(), interval(UPKEEP));
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            _ = upkeep.tick() => {
                pages.metrics.run_upkeep();
                continue;
            }
        };
        let Ok((tcp, _)) = accepted else {
            sleep(REST).await;
            continue;
        };
        open.retain(|connection| !connection.is_finished());
        if open.len() == MAX_CONNECTIONS {
            open.pop_front().iter().for_each(AbortHandle::abort);
        }
        open.push_back(
            tokio::spawn(timeout(MAX_TIME, converse(tcp, pages.clone()))).abort_handle(),
        );
        // So that a flood cannot close a connection before it has had its turn.
        tokio::task::yield_now().await;
    }
}

async fn converse(tcp: TcpStream, pages: Arc<Pages>) {
    let pages = &*pages;
    let service = service_fn(|request: hyper::Request<_>| async move {
        Ok::<_, Infallible>(pages.answer(request.method(), request.uri().path()).await)
    });
    let mut server = http1::Builder::new();
    server.keep_alive(false).half_close(true).max_buf_size(MAX_REQUEST_BYTES);
    // What a caller gets wrong is no news for the log.
    let _ = server.serve_connection(TokioIo::new(tcp), service).await;
}

struct Pages {
    node: Node,
    runtime: Handle,
    lease: watch::Receiver<Option<Lease>>,
    metrics: PrometheusHandle,
}

impl Pages {
    async fn answer(&self, method: &Method, path: &str) -> Response<String> {
        // HAProxy checks with OPTIONS unless it is told otherwise.
        if ![Method::GET, Method::HEAD, Method::OPTIONS].contains(method) {
            let mut refusal = text(StatusCode::METHOD_NOT_ALLOWED, "this port is read-only");
            refusal.headers_mut().insert(ALLOW, HeaderValue::from_static("GET, HEAD, OPTIONS"));
            return refusal;
        }
        match path {
            "/healthz" => match timeout(STALL, self.runtime.spawn(async {})).await {
                Ok(Ok(())) if !self.node.snapshot().is_stopped() => text(StatusCode::OK, "ok"),
                _ => text(StatusCode::SERVICE_UNAVAILABLE, "the node has stalled or is stopping"),
            },
            "/readyz" => match unreadiness(&self.node.snapshot()) {
                None => text(StatusCode::OK, "ready"),
                Some(reason) => text(StatusCode::SERVICE_UNAVAILABLE, &reason),
            },
            // A snapshot is only news. The lease reads the clock, so it is right even after a pause.
            "/leader" => match self.lease.borrow().clone().filter(Lease::is_valid) {
                Some(lease) => {
                    text(StatusCode::OK, &format!("leading with token {}", lease.token()))
                }
                None => text(StatusCode::SERVICE_UNAVAILABLE, "not leading"),
            },
            "/status" => {
                let json = serde_json::to_string(&Status::from(&self.node.snapshot()));
                page(StatusCode::OK, "application/json", json.unwrap_or_default() + "\n")
            }
            "/metrics" => page(
                StatusCode::OK,
                "text/plain; version=0.0.4; charset=utf-8",
                self.metrics.render(),
            ),
            _ => text(StatusCode::NOT_FOUND, "try /healthz, /readyz, /leader, /status or /metrics"),
        }
    }
}

fn text(status: StatusCode, line: &str) -> Response<String> {
    page(status, "text/plain; charset=utf-8", format!("{line}\n"))
}

/// No header holds anything but a constant.
fn page(status: StatusCode, kind: &'static str, body: String) -> Response<String> {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    let headers =
        [(CONTENT_TYPE, kind), (CACHE_CONTROL, "no-store"), (X_CONTENT_TYPE_OPTIONS, "nosniff")];
    response
        .headers_mut()
        .extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
