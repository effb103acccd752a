//! How to reach PostgreSQL.

use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::{ClientConfig, RootCertStore, crypto};

use crate::error::Error;
use crate::net::certificates;
use crate::store::seam::root_cause;

const EXAMPLE: &str = "`postgres://user:password@host:5432/database`";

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
#[derive(Clone)]
#[must_use]
pub struct Postgres {
    url: String,
    password: Option<String>,
}

#[derive(Clone)]
pub(in crate::store) struct Target {
    pub(super) config: Config,
    pub(super) tls: MakeRustlsConnect,
    pub(super) cluster: String,
    /// Its hosts and ports.
    pub(super) address: String,
}

/// The parameters of a URL that the client leaves to us.
#[derive(Default)]
struct Ssl {
    mode: Option<String>,
    rootcert: Option<String>,
    cert: Option<String>,
    key: Option<String>,
}

impl Postgres {
    /// The script that makes the tables. A node runs it as it connects, so only a user who may not
    /// create tables needs it run beforehand.
    pub const TABLES: &str = include_str!("tables.sql");

    /// Takes a URL as `psql` does, such as `postgres://user:password@host/database`. Of several
    /// hosts, the one that takes writes is used.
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

    pub(in crate::store) fn target(&self, cluster: &str) -> Result<Target, Error> {
        let (mut config, ssl) = parse(self.url.trim())?;
        if let (None, Some(password)) = (config.get_password(), &self.password) {
            config.password(password);
        }
        if config.get_application_name().is_none() {
            config.application_name("hustings");
        }
        let is_local = config.get_hosts().iter().all(is_local)
            && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
        let has_files = ssl.rootcert.is_some() || ssl.cert.is_some();
        let uses_tls = match ssl.mode.as_deref() {
            Some("disable") => false,
            None | Some("allow" | "prefer") => has_files || !is_local,
            Some("require" | "verify-ca" | "verify-full") => true,
            Some(_) => return Err(unusable("`sslmode` must be `verify-full` or `disable`")),
        };
        config.ssl_mode(if uses_tls { SslMode::Require } else { SslMode::Disable });
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        let tls = MakeRustlsConnect::new(if uses_tls { ssl.tls()? } else { no_tls()? });
        Ok(Target { address: address(&config), config, tls, cluster: cluster.into() })
    }
}

/// No error repeats a part of the URL: in one that is malformed, any part may be the password.
fn parse(url: &str) -> Result<(Config, Ssl), Error> {
    let malformed = |fault: &str| {
        unusable(format!(
            "{fault}; give one such as {EXAMPLE}, with any `@`, `/`, `?` or `&` in the password escaped"
        ))
    };
    if !["postgres://", "postgresql://"].iter().any(|scheme| url.starts_with(scheme)) {
        return Err(malformed("that is not a URL of PostgreSQL"));
    } else if url.matches('@').count() > 1 {
        return Err(malformed("the URL has more than one `@`"));
    }
    let (login, rest) = url.split_at(url.find('@').unwrap_or(0));
    let (server, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (mut ssl, mut others) = (Ssl::default(), Vec::new());
    for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
        let (name, value) = parameter.split_once('=').unwrap_or((parameter, ""));
        let value = Some(percent_decode_str(value).decode_utf8_lossy().into_owned());
        match name {
            "sslmode" => ssl.mode = value,
            "sslrootcert" => ssl.rootcert = value,
            "sslcert" => ssl.cert = value,
            "sslkey" => ssl.key = value,
            _ => others.push(parameter),
        }
    }
    let config: Config = format!("{login}{server}?{}", others.join("&"))
        .parse()
        .map_err(|_| malformed("the URL has a bad port, or a parameter that is unknown or bad"))?;
    if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
        return Err(malformed("the URL names no host"));
    }
    Ok((config, ssl))
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        }
        #[cfg(unix)]
        Host::Unix(_) => true,
    }
}

fn address(config: &Config) -> String {
    let names = config.get_hosts().iter().map(|host| match host {
        Host::Tcp(name) => name.clone(),
        #[cfg(unix)]
        Host::Unix(folder) => folder.display().to_string(),
    });
    let numbers = config.get_hostaddrs().iter().skip(names.len()).map(IpAddr::to_string);
    let ports = config.get_ports().iter().cycle().chain([5432].iter().cycle());
    let hosts = names.chain(numbers).zip(ports).map(|(host, port)| format!("{host}:{port}"));
    Vec::from_iter(hosts).join(",")
}

impl Ssl {
    fn tls(&self) -> Result<ClientConfig, Error> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(match self.rootcert.as_deref() {
            None | Some("system") => rustls_native_certs::load_native_certs().certs,
            Some(file) => certificates(&read(file)?, file)?,
        });
        let tls = builder(roots)?;
        match (&self.cert, &self.key) {
            (None, None) => Ok(tls.with_no_client_auth()),
            (Some(cert), Some(key)) => {
                let bad = |reason: String| Error::Tls { what: key.clone(), reason };
                let key = PrivateKeyDer::from_pem_slice(&read(key)?);
                let key = key.map_err(|_| bad("there is no PEM private key in it".into()))?;
                let chain = certificates(&read(cert)?, cert)?;
                tls.with_client_auth_cert(chain, key).map_err(|error| bad(root_cause(&error)))
            }
            _ => Err(unusable("give both `sslcert` and `sslkey`, or neither")),
        }
    }
}

/// The client takes a configuration even where it will not use one.
fn no_tls() -> Result<ClientConfig, Error> {
    Ok(builder(RootCertStore::empty())?.with_no_client_auth())
}

type Builder = tokio_rustls::rustls::ConfigBuilder<
    ClientConfig,
    tokio_rustls::rustls::client::WantsClientCert,
>;

fn builder(roots: RootCertStore) -> Result<Builder, Error> {
    #[allow(deprecated, reason = "it lacks post-quantum key exchange, as the manual says")]
    let builder = ClientConfig::builder_with_provider(Arc::new(crypto::ring::default_provider()));
    Ok(builder
        .with_safe_default_protocol_versions()
        .map_err(unusable)?
        .with_root_certificates(roots))
}

fn read(file: &str) -> Result<Vec<u8>, Error> {
    std::fs::read(file).map_err(|error| Error::Tls { what: file.into(), reason: error.to_string() })
}

fn unusable(reason: impl ToString) -> Error {
    Error::Postgres { reason: reason.to_string() }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.address)
    }
}

/// Shows no secret.
impl fmt::Debug for Postgres {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Postgres").finish_non_exhaustive()
    }
}
