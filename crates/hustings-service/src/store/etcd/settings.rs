//! How to reach etcd.

use std::fmt;
use std::net::SocketAddr;

use etcd_client::{Certificate, ConnectOptions, Identity, TlsOptions};
use tonic::transport::Endpoint;

use super::connection::Target;
use super::layout::Layout;
use crate::error::Error;
use crate::net::{certificates, checked_address};
use crate::store::seam::root_cause;

/// Each connection begins with a call to every endpoint.
const MAX_ENDPOINTS: usize = 64;

/// An etcd cluster that grants leases in place of voters, for
/// [`NodeBuilder::etcd`](crate::NodeBuilder::etcd). It is checked when the node starts.
///
/// ```no_run
/// # use hustings_service::{Etcd, Node};
/// # async fn serve() -> Result<(), Box<dyn std::error::Error>> {
/// let etcd = Etcd::new(["https://etcd-1:2379", "https://etcd-2:2379", "https://etcd-3:2379"])
///     .trust(std::fs::read("etcd-ca.pem")?)
///     .user("billing", std::env::var("ETCD_PASSWORD")?);
/// let node = Node::builder("api-1").cluster("billing").etcd(etcd).start().await?;
/// let leadership = node.campaign().await?;
/// # Ok(()) }
/// ```
///
/// # What is kept in etcd
///
/// The leadership is one of etcd's own elections, under the prefix `CLUSTER/`. The clusters `shop`
/// and `shop/eu` have separate elections, though `etcdctl` cannot tell them apart.
///
/// A token is the revision that created the holder's key in etcd, plus an offset, which ends that
/// key's name. Each node that connects raises the offset in `CLUSTER:keys/tokens` until tokens have
/// caught up with its clock.
///
/// All of a node's calls that are due leave in one batch, and a renewal goes ahead of it. A
/// shutdown frees all keys in one call.
///
/// # Failures
///
/// A node may be given up to 64 members of etcd. If the one that it uses fails, it tries all of
/// them and keeps the first to answer. The default lease outlasts etcd's own election, and etcd's
/// own minimum is 2 s by default. Old releases of etcd can drop leases early when their leader
/// stalls.
#[derive(Clone)]
#[must_use]
pub struct Etcd {
    endpoints: Vec<String>,
    trusted: Option<Vec<u8>>,
    identity: Option<Identity>,
    user: Option<(String, String)>,
}

impl Etcd {
    /// Takes members of one etcd cluster, each as `http://host:port` or `https://host:port`. Where
    /// the scheme is left out, it is `https` if there is an authority to [`trust`](Self::trust).
    pub fn new(endpoints: impl IntoIterator<Item: Into<String>>) -> Self {
        let endpoints = endpoints.into_iter().map(Into::into).collect();
        Self { endpoints, trusted: None, identity: None, user: None }
    }

    /// Uses TLS, and trusts just the authorities whose certificates are in this PEM.
    pub fn trust(mut self, authority: impl Into<Vec<u8>>) -> Self {
        self.trusted = Some(authority.into());
        self
    }

    /// Shows etcd a client certificate. It and its private key are PEM.
    pub fn identity(mut self, certificate: impl AsRef<[u8]>, key: impl AsRef<[u8]>) -> Self {
        self.identity = Some(Identity::from_pem(certificate, key));
        self
    }

    /// Logs in as a user who may read and write the keys that begin with `CLUSTER/` and
    /// `CLUSTER:keys/`. Beyond loopback this needs TLS, or [`insecure`](crate::NodeBuilder::insecure).
    pub fn user(mut self, name: impl Into<String>, password: impl Into<String>) -> Self {
        self.user = Some((name.into(), password.into()));
        self
    }

    pub(in crate::store) fn target(&self, cluster: &str, insecure: bool) -> Result<Target, Error> {
        if !(1..=MAX_ENDPOINTS).contains(&self.endpoints.len()) {
            return Err(unusable(format!("give 1 to {MAX_ENDPOINTS} endpoints")));
        }
        if format!("{cluster}/").contains(":keys/") {
            let fault = "is where another cluster keeps its keys; give a name without `:keys`";
            return Err(unusable(format!("the cluster's name {cluster:?} {fault}")));
        }
        // This comes first, since a password with a comma is split over two endpoints.
        if self.endpoints.iter().any(|endpoint| endpoint.contains('@')) {
            return Err(unusable(
                "an endpoint holds a user or a password; give those as separate settings",
            ));
        }
        let urls = self.endpoints.iter().map(|endpoint| self.url(endpoint, insecure));
        let urls = urls.collect::<Result<Vec<_>, _>>()?;
        // A member without a leader then fails a call at once, and another can be tried.
        let mut options = ConnectOptions::new().with_require_leader(true);
        if let Some(tls) = self.tls(&urls[0])? {
            options = options.with_tls(tls);
        }
        Ok(Target { urls, options, user: self.user.clone(), layout: Layout::new(cluster) })
    }

    fn url(&self, endpoint: &str, insecure: bool) -> Result<String, Error> {
        let expected = if self.trusted.is_some() { "https" } else { "http" };
        let (scheme, address) = endpoint.split_once("://").unwrap_or((expected, endpoint));
        let address = address.trim_end_matches('/');
        let url = format!("{scheme}://{address}");
        let is_loopback = address.starts_with("localhost:")
            || address.parse().is_ok_and(|address: SocketAddr| address.ip().is_loopback());
        let is_url = ["http", "https"].contains(&scheme)
            && checked_address(address).is_ok()
            && Endpoint::from_shared(url.clone()).is_ok();
        let fault = match scheme {
            _ if !is_url => "is not an endpoint; give one such as `http://127.0.0.1:2379`",
            "https" if scheme != expected => "uses TLS; give the authority's certificate to trust",
            "http" if scheme != expected => "does not use TLS; begin it with `https://`",
            "http" if self.user.is_some() && !is_loopback && !insecure => {
                "would get the password in the clear; \
                 use TLS, or set `insecure` if the network is trusted"
            }
            _ => return Ok(url),
        };
        Err(unusable(format!("{endpoint:?} {fault}")))
    }

    fn tls(&self, url: &str) -> Result<Option<TlsOptions>, Error> {
        let Some(trusted) = &self.trusted else {
            let fault = "a client certificate needs TLS; give the authority's certificate to trust";
            return if self.identity.is_some() { Err(unusable(fault)) } else { Ok(None) };
        };
        certificates(trusted, "the certificate of etcd's authority")?;
        let mut tls = TlsOptions::new().ca_certificate(Certificate::from_pem(trusted));
        if let Some(identity) = &self.identity {
            tls = tls.identity(identity.clone());
        }
        // The client would otherwise find a bad key only as it connects, again and again.
        match Endpoint::from_shared(url.to_owned()).and_then(|at| at.tls_config(tls.clone())) {
            Ok(_) => Ok(Some(tls)),
            Err(error) => Err(Error::Tls {
                what: "the certificate and key for etcd".into(),
                reason: root_cause(&error),
            }),
        }
    }
}

fn unusable(reason: impl Into<String>) -> Error {
    Error::Etcd { reason: reason.into() }
}

/// Shows no secret.
impl fmt::Debug for Etcd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Etcd").finish_non_exhaustive()
    }
}
