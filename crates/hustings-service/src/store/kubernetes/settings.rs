//! How to reach Kubernetes.

use std::fmt;
use std::net::IpAddr;
use std::path::PathBuf;

use kube::Config;
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use tokio_rustls::rustls::crypto::{CryptoProvider, ring};

use super::lease::Names;
use crate::error::Error;

/// A namespace of Kubernetes whose `Lease` objects stand in place of voters, for
/// [`NodeBuilder::kubernetes`](crate::NodeBuilder::kubernetes). It is checked when the node starts.
///
/// ```no_run
/// # use hustings_service::{Kubernetes, Node};
/// # async fn serve() -> Result<(), Box<dyn std::error::Error>> {
/// let pod = std::env::var("HOSTNAME")?;
/// let node = Node::builder(pod).cluster("billing").kubernetes(Kubernetes::new("shop"));
/// let leadership = node.start().await?.campaign().await?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Kubernetes {
    namespace: String,
    kubeconfig: Option<PathBuf>,
}

#[derive(Clone)]
pub(in crate::store) struct Target {
    pub(super) config: Config,
    pub(super) namespace: String,
    pub(super) names: Names,
    /// The API server's host and port.
    pub(super) address: String,
}

impl Kubernetes {
    /// Keeps the Leases in `namespace`. The server and the credentials are found as `kubectl` finds
    /// them: in `KUBECONFIG` or `~/.kube/config`, or else from the pod's service account.
    pub fn new(namespace: impl Into<String>) -> Self {
        Self { namespace: namespace.into(), kubeconfig: None }
    }

    /// Uses the current context of this file, and looks nowhere else.
    pub fn kubeconfig(mut self, file: impl Into<PathBuf>) -> Self {
        self.kubeconfig = Some(file.into());
        self
    }

    pub(in crate::store) async fn target(&self, cluster: &str) -> Result<Target, Error> {
        let namespace = self.namespace.clone();
        let is_plain = |c| matches!(c, 'a'..='z' | '0'..='9' | '-');
        if !(1..=63).contains(&namespace.len()) || !namespace.chars().all(is_plain) {
            let rule = "give 1 to 63 small letters, digits and `-`";
            return Err(unusable(format!("{namespace:?} cannot be a namespace; {rule}")));
        }
        let mut config = self.config().await?;
        // We try again ourselves, and show why meanwhile.
        config.default_retry = false;
        let host = config.cluster_url.host().unwrap_or_default().to_owned();
        let ip = host.trim_matches(['[', ']']).parse::<IpAddr>();
        if host == "localhost" || ip.is_ok_and(|ip| ip.is_loopback()) {
            config.proxy_url = None;
        }
        // The client takes the process's provider, and panics if two are built in and none is set.
        if CryptoProvider::get_default().is_none() {
            #[allow(deprecated, reason = "it lacks post-quantum key exchange, as the manual says")]
            let _ = ring::default_provider().install_default();
        }
        let address =
            config.cluster_url.port().map_or(host.clone(), |port| format!("{host}:{port}"));
        Ok(Target { config, namespace, names: Names::new(cluster), address })
    }

    async fn config(&self) -> Result<Config, Error> {
        let file = self.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from);
        let config = match file {
            Ok(file) => Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await,
            Err(error) => Err(error),
        };
        config.or_else(|error| match error {
            // Its text quotes the file, which holds secrets.
            KubeconfigError::Parse(_) => {
                Err(unusable("the kubeconfig is malformed; `kubectl config view` says where"))
            }
            KubeconfigError::FindPath | KubeconfigError::ReadConfig(..)
                if self.kubeconfig.is_none() =>
            {
                Config::incluster().map_err(|in_pod| {
                    unusable(format!("{error}, and {in_pod}; set `KUBECONFIG`, or run in a pod"))
                })
            }
            error => Err(unusable(error.to_string())),
        })
    }
}

fn unusable(reason: impl Into<String>) -> Error {
    Error::Kubernetes { reason: reason.into() }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.address)
    }
}
