//! One process of the server: reaching it, running statements on it, and leaving it.

use std::future::poll_fn;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures::future::{FutureExt, join};
use futures::stream::{FuturesUnordered, StreamExt};
use tokio::net::lookup_host;
use tokio::sync::{Mutex, SetOnce};
use tokio::time::{sleep, timeout};
use tokio_postgres::config::Host;
use tokio_postgres::error::SqlState;
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{AsyncMessage, Client, Config, Error, Socket};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::cancel::cancel;
use super::settings::{Server, Target};
use crate::store::seam::{Answer, Failure, is_bad_certificate, root_cause, within};

/// How long a server has to itself before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(500);
/// How long to try to end a statement that has been given up.
const LEAVE_LIMIT: Duration = Duration::from_secs(2);

pub(super) struct Backend {
    pub(super) address: String,
    /// One statement at a time: not every pooler keeps pipelined ones apart. The task behind the
    /// connection owns the client, so that it can close that while this is still referred to.
    client: Mutex<Weak<Client>>,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    /// Whether a statement has been sent and not answered.
    is_busy: AtomicBool,
    ended: SetOnce<Failure>,
}

type Connection =
    tokio_postgres::Connection<Socket, <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream>;

struct Login {
    /// With the very address that was reached.
    server: Server,
    client: Client,
    connection: Connection,
}

/// Closes a connection when it is dropped.
struct Closer<'a>(&'a State);

impl Backend {
    /// Connects to the first server that takes writes. `hear` gets the payload of each notification.
    pub(super) async fn connect(
        target: &Target,
        hear: impl Fn(&str) + Send + 'static,
    ) -> Result<Self, Failure> {
        let attempts = Vec::from_iter(target.servers.iter().map(|server| log_in(server, target)));
        let Login { server, client, connection } = first_to_work(attempts).await?;
        let (client, state) = (Arc::new(client), Arc::<State>::default());
        let weak = Mutex::new(Arc::downgrade(&client));
        let backend = Self { address: server.address, client: weak, state: state.clone() };
        let (tls, counted) = (target.tls.clone(), target.connections.subscribe());
        tokio::spawn(async move {
            let read = async { _ = state.ended.set(read(connection, hear).await) };
            let leave = async {
                state.ended.wait().await;
                if state.is_busy.load(SeqCst) {
                    cancel(&client, &server.config, &tls).await;
                }
                drop(client);
            };
            let overdue = state.ended.wait().then(|_| sleep(LEAVE_LIMIT));
            tokio::select! {
                _ = join(read, leave) => {}
                () = overdue => {}
            }
            drop(counted);
        });
        Ok(backend)
    }

    /// Runs `statement`, once any that was given up midway has ended.
    pub(super) async fn run<T, F>(
        &self,
        statement: impl FnOnce(Arc<Client>) -> F,
    ) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Error>>,
    {
        let turn = self.client.lock().await;
        let Some(client) = turn.upgrade().filter(|_| !self.state.ended.initialized()) else {
            // Whoever waits for this learns of the end through `until_ended`.
            return std::future::pending().await;
        };
        if self.state.is_busy.swap(true, SeqCst) {
            client.check_connection().await?;
        }
        let outcome = statement(client).await;
        self.state.is_busy.store(outcome.as_ref().is_err_and(Error::is_closed), SeqCst);
        outcome
    }

    /// Waits until the connection breaks. If this is dropped, the connection is closed.
    pub(super) async fn until_ended(&self) -> Failure {
        let _closer = Closer(&self.state);
        self.state.ended.wait().await.clone()
    }
}

impl Drop for Backend {
    fn drop(&mut self) {
        drop(Closer(&self.state));
    }
}

impl Drop for Closer<'_> {
    fn drop(&mut self) {
        let _ = self.0.ended.set(closed());
    }
}

async fn log_in(server: &Server, target: &Target) -> Result<Login, Failure> {
    let attempt = |config: Config| async move {
        let (client, connection) = config.connect(target.tls.clone()).await?;
        Ok(Login { server: Server { config, address: server.address.clone() }, client, connection })
    };
    let attempts = async {
        first_to_work(each_address(&server.config).await?.into_iter().map(attempt).collect()).await
    };
    within(target.connect_limit, attempts).await.map_err(|failure| failure.at(&server.address))
}

/// Drives the connection until it ends.
async fn read(mut connection: Connection, hear: impl Fn(&str)) -> Failure {
    loop {
        match poll_fn(|cx| connection.poll_message(cx)).await {
            Some(Ok(AsyncMessage::Notification(news))) => hear(news.payload()),
            Some(Ok(_)) => {}
            Some(Err(error)) => return error.into(),
            None => return closed(),
        }
    }
}

/// `config` once for each address of its host. The client would wait for each in turn.
async fn each_address(config: &Config) -> Result<Vec<Config>, Failure> {
    let ([Host::Tcp(name)], []) = (config.get_hosts(), config.get_hostaddrs()) else {
        return Ok(vec![config.clone()]);
    };
    let addresses = lookup_host((&**name, 0)).await.map_err(Failure::broken)?;
    Ok(addresses.map(|address| config.clone().hostaddr(address.ip()).clone()).collect())
}

/// Starts each attempt when one has failed, or the last has had its head start.
async fn first_to_work<T>(attempts: Vec<impl Answer<T>>) -> Result<T, Failure> {
    let (mut waiting, mut running) = (attempts.into_iter(), FuturesUnordered::new());
    let mut reasons = Vec::new();
    loop {
        running.extend(waiting.next());
        match timeout(HEAD_START, running.next()).await {
            Ok(Some(Ok(connected))) => return Ok(connected),
            Ok(Some(Err(Failure { reason, .. }))) => reasons.push(reason),
            Ok(None) => break,
            Err(_) => {}
        }
    }
    reasons.sort();
    reasons.dedup();
    Err(Failure::broken(reasons.join("; ")))
}

fn closed() -> Failure {
    Failure::broken("the connection was closed")
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error.as_db_error() {
            Some(error) if REFUSALS.contains(error.code()) => Self::refusal(error.message()),
            Some(error) if error.message().ends_with(", no encryption") => {
                Self::broken(format_args!(
                    "{}; if the server insists on TLS, give `sslmode=verify-full` and `sslrootcert`",
                    error.message()
                ))
            }
            Some(error) => Self::broken(error.message()),
            None if root_cause(&error) == "server does not support TLS" => Self::broken(
                "server does not support TLS, which `sslmode` asks for (as its default does \
                 beyond loopback); turn `ssl` on at the server, or reach it by a socket \
                 or a tunnel",
            ),
            None if is_bad_certificate(&error) => Self::broken(format_args!(
                "{}; `sslrootcert` must name a file with the server's certificate or its issuer's, \
                 and `host` a name in that certificate, with `hostaddr` if the name does not lead there",
                root_cause(&error)
            )),
            None => Self::broken(root_cause(&error)),
        }
    }
}

/// After any other error, the next connection may reach a new primary, or make the tables again.
const REFUSALS: &[SqlState] = &[
    SqlState::INSUFFICIENT_PRIVILEGE,
    SqlState::T_R_DEADLOCK_DETECTED,
    SqlState::T_R_SERIALIZATION_FAILURE,
    SqlState::UNIQUE_VIOLATION,
];
