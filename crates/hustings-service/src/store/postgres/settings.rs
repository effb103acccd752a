//! How to reach PostgreSQL.

use std::fmt;
use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio_postgres::Config;
use tokio_postgres::config::{ChannelBinding, SslMode, SslNegotiation, TargetSessionAttrs};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::parameters::{Environment, Parameters, malformed};
use super::tls;
use crate::error::Error;
use crate::store::seam::CONNECT_LIMIT;

/// Where builds of libpq look for the socket if no host is given.
const SOCKET_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];

/// A PostgreSQL database that grants leases in place of voters, for
/// [`NodeBuilder::postgres`](crate::NodeBuilder::postgres). It is checked when the node starts.
///
/// ```no_run
/// # use hustings_service::{Node, Postgres};
/// # async fn serve() -> Result<(), Box<dyn std::error::Error>> {
/// let database = Postgres::new(std::env::var("DATABASE_URL")?);
/// let node = Node::builder("api-1").cluster("billing").postgres(database).start().await?;
/// let migration = node.acquire("migration").await?;
/// # Ok(()) }
/// ```
///
/// # Connecting
///
/// A node has one connection. Of several hosts, each that is silent costs half a second. Through a
/// pooler such as PgBouncer the node cannot listen for changes, and polls ten times a second. All
/// of a node's calls that are due leave in one batch, and a renewal goes ahead of it. A shutdown
/// frees all keys in one call.
///
/// Without `sslrootcert`, it trusts `~/.postgresql/root.crt` and the system's authorities. Unlike
/// `psql`, it cannot log in by GSSAPI or OAuth, or read an encrypted `sslkey`. It refuses
/// `require_auth`, `requirepeer` and `sslcrldir`, and its error says what to use instead.
///
/// # Standbys
///
/// After a promotion, no key is granted for the longest lease that any node has had in that
/// database, and for at least 30 s. That lease is kept in `hustings_failover.longest_lease`, which
/// covers only what had reached the standby. So a node also waits out its own lease. Lower the
/// record once no node has such a lease any more.
///
/// New tables may wait once in the same way, on a server that has ever been promoted. So does every
/// restart of a server that hides its timeline by refusing `pg_current_wal_lsn()`.
///
/// Grants and renewals wait for a synchronous standby even where `synchronous_commit` is `off` or
/// `local`. A node cancels each statement that it gives up on, so it leaves no backend waiting.
#[derive(Clone)]
#[must_use]
pub struct Postgres {
    url: String,
    password: Option<String>,
}

#[derive(Clone)]
pub(in crate::store) struct Target {
    /// At least one.
    pub(super) servers: Arc<[Server]>,
    pub(super) tls: MakeRustlsConnect,
    /// For each server.
    pub(super) connect_limit: Duration,
    pub(super) cluster: String,
    /// Whether the node is a client, of which there may be a crowd.
    pub(super) is_client: bool,
    /// Each connection has a receiver until it has left its server.
    pub(super) connections: watch::Sender<()>,
}

pub(super) struct Server {
    /// With one host and one port.
    pub(super) config: Config,
    /// Those two, for errors.
    pub(super) address: String,
}

impl Postgres {
    /// The script that makes or upgrades the tables. A node runs it as it connects, so only a user
    /// who may not make or alter them needs it run beforehand.
    pub const TABLES: &str = include_str!("tables.sql");

    /// Takes what `psql` takes: a URL such as `postgres://user:password@host/database`, or a list
    /// such as `host=db user=billing`. What that leaves out comes from a service file, from
    /// variables such as `PGHOST`, and from `~/.pgpass`. Of several hosts, the one that takes
    /// writes is used.
    ///
    /// Beyond loopback the connection uses TLS, unless the URL has `sslmode=disable`. The server's
    /// certificate and name are always verified: against the file `sslrootcert`, or else the
    /// system's authorities. `sslcert` and `sslkey` name a client certificate.
    pub fn new(url: impl Into<String>) -> Self {
        Self { url: url.into(), password: None }
    }

    /// The password to give if the URL has none.
    pub fn password(mut self, password: impl Into<String>) -> Self {
        self.password = Some(password.into());
        self
    }

    pub(in crate::store) fn target(&self, cluster: &str, is_client: bool) -> Result<Target, Error> {
        let environment: Environment<'_> = &|name| std::env::var(name).ok();
        let given = Parameters::gather(self.url.trim(), self.password.as_deref(), environment);
        let given = given.map_err(unusable)?;
        let servers = servers(&given, environment).map_err(unusable)?;
        let uses_tls =
            servers.iter().any(|server| server.config.get_ssl_mode() != SslMode::Disable);
        let tls = if uses_tls { tls::config(&given, environment)? } else { tls::unused()? };
        let limit = span(&given, "connect_timeout", Duration::from_secs).map_err(unusable)?;
        Ok(Target {
            servers: servers.into(),
            tls: MakeRustlsConnect::new(tls),
            connect_limit: limit.unwrap_or_default().max(CONNECT_LIMIT),
            cluster: cluster.into(),
            is_client,
            connections: watch::Sender::new(()),
        })
    }
}

fn servers(given: &Parameters, environment: Environment<'_>) -> Result<Vec<Server>, String> {
    let list =
        |name| given.get(name).map_or(Vec::new(), |list| list.split(',').map(str::trim).collect());
    let (hosts, addresses, ports) = (list("host"), list("hostaddr"), list("port"));
    let count = hosts.len().max(addresses.len()).max(1);
    if ![0, count].contains(&hosts.len())
        || ![0, count].contains(&addresses.len())
        || ![0, 1, count].contains(&ports.len())
    {
        return Err("`host`, `hostaddr` and `port` list different numbers of servers".into());
    }
    let common = common_config(given)?;
    let server = |index: usize| {
        let [host, address, port] =
            [hosts.get(index), addresses.get(index), ports.get(index).or(ports.first())]
                .map(|entry| entry.copied().filter(|entry| !entry.is_empty()));
        let port: u16 =
            port.map_or(Ok(5432), str::parse).map_err(|_| malformed("there is a bad port"))?;
        let ip = address.map(str::parse::<IpAddr>).transpose();
        let ip = ip.map_err(|_| "`hostaddr` must be an IP address")?;
        let has_socket =
            |folder: &&str| Path::new(folder).join(format!(".s.PGSQL.{port}")).exists();
        let default = || SOCKET_FOLDERS.into_iter().find(has_socket).unwrap_or(SOCKET_FOLDERS[0]);
        let host = host.or(address).unwrap_or_else(default);
        if host.contains('@') {
            return Err(
                "`host` has an `@`; give a host's name, or the folder of a socket".to_owned()
            );
        }
        let mut config = common.clone();
        config.host(host).port(port).ssl_mode(ssl_mode(given, address.unwrap_or(host))?);
        ip.into_iter().for_each(|ip| _ = config.hostaddr(ip));
        let user = common.get_user().unwrap_or_default();
        let on_file = || {
            let host = if SOCKET_FOLDERS.contains(&host) { "localhost" } else { host };
            let wanted = [host, &port.to_string(), common.get_dbname().unwrap_or(user), user];
            given.password_on_file(wanted, environment)
        };
        if let Some(password) = given.get("password").map(String::from).or_else(on_file) {
            config.password(password);
        }
        Ok(Server { config, address: format!("{host}:{port}") })
    };
    (0..count).map(server).collect()
}

/// All that is the same for every server.
fn common_config(given: &Parameters) -> Result<Config, String> {
    let mut config = Config::new();
    let no_user = |_| "this process's user has no name; give `user`";
    config.user(
        given
            .get("user")
            .map_or_else(|| whoami::username().map_err(no_user), |user| Ok(user.into()))?,
    );
    let name = given.get("application_name").or(given.get("fallback_application_name"));
    config.application_name(name.unwrap_or("hustings"));
    config.target_session_attrs(TargetSessionAttrs::ReadWrite);
    config.keepalives(given.number("keepalives")? != Some(0));
    if let Some(database) = given.get("dbname") {
        config.dbname(database);
    }
    if let Some(options) = given.get("options") {
        config.options(options);
    }
    if let Some(idle) = span(given, "keepalives_idle", Duration::from_secs)? {
        config.keepalives_idle(idle);
    }
    if let Some(interval) = span(given, "keepalives_interval", Duration::from_secs)? {
        config.keepalives_interval(interval);
    }
    if let Some(count) = given.number("keepalives_count")?.filter(|&count| count > 0) {
        config.keepalives_retries(count);
    }
    if let Some(limit) = span(given, "tcp_user_timeout", Duration::from_millis)? {
        config.tcp_user_timeout(limit);
    }
    let bindings = [
        ("require", ChannelBinding::Require),
        ("prefer", ChannelBinding::Prefer),
        ("disable", ChannelBinding::Disable),
    ];
    config.channel_binding(
        given.choice("channel_binding", &bindings)?.unwrap_or(ChannelBinding::Prefer),
    );
    let ways = [("postgres", SslNegotiation::Postgres), ("direct", SslNegotiation::Direct)];
    config.ssl_negotiation(
        given.choice("sslnegotiation", &ways)?.unwrap_or(SslNegotiation::Postgres),
    );
    if given.get("gssencmode") == Some("require") {
        return Err(
            "`gssencmode=require` is not supported; encrypt with `sslmode=verify-full`".into()
        );
    }
    Ok(config)
}

/// Zero or less stands for the default.
fn span(
    given: &Parameters,
    name: &str,
    unit: fn(u64) -> Duration,
) -> Result<Option<Duration>, String> {
    Ok(given.number::<i32>(name)?.filter(|&count| count > 0).map(|count| unit(count as u64)))
}

/// Beyond loopback, a wish for TLS is a demand. A socket never has it.
fn ssl_mode(given: &Parameters, host: &str) -> Result<SslMode, String> {
    let modes = [
        ("verify-full", SslMode::Require),
        ("verify-ca", SslMode::Require),
        ("require", SslMode::Require),
        ("prefer", SslMode::Prefer),
        ("allow", SslMode::Prefer),
        ("disable", SslMode::Disable),
    ];
    let is_loopback = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    let has_files = given.get("sslrootcert").or(given.get("sslcert")).is_some();
    Ok(match given.choice("sslmode", &modes)?.unwrap_or(SslMode::Prefer) {
        _ if host.starts_with('/') => SslMode::Disable,
        SslMode::Prefer if !is_loopback => SslMode::Require,
        SslMode::Prefer if !has_files => SslMode::Disable,
        mode => mode,
    })
}

fn unusable(reason: String) -> Error {
    Error::Postgres { reason }
}

/// Shows no secret.
impl fmt::Debug for Postgres {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Postgres").finish_non_exhaustive()
    }
}
