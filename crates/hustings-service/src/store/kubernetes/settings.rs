//! How to reach Kubernetes.

use std::io::ErrorKind::NotFound;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use hyper_util::client::proxy::matcher::Intercept;
use kube::Config;
use kube::config::{Kubeconfig, KubeconfigError};
use tokio_rustls::rustls::crypto::{CryptoProvider, ring};

use super::credentials::Credentials;
use super::lease::Names;
use super::observer::Observer;
use super::transport::proxy;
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
///
/// The feature `kubernetes` picks `k8s-openapi/latest`. A program that picks another version takes
/// `kubernetes-any-version` instead.
///
/// # Connecting
///
/// A token file is read again each minute. A credential plugin may take 30 s, and runs again before
/// its credentials expire, while renewals go on. The `id-token` of an `auth-provider` is used, but
/// not renewed.
///
/// A proxy comes from the kubeconfig's `proxy-url`, or from `HTTPS_PROXY` and `NO_PROXY`, and may
/// be HTTP or SOCKS5. With the pod's service account, none is used.
///
/// # Leases
///
/// - Each key is a `Lease` object, which its holder writes four times in each lease. Each running
///   node has one more, which shows its name. An object is deleted after ten minutes out of use.
/// - The leader's object has the cluster's name, if Kubernetes allows that name. A leader that uses
///   client-go's election shows with the token 0.
/// - An object expires when a node has seen no change to it for its duration, which is the lease in
///   whole seconds and one more. So a node that has just started waits that long for a dead
///   holder's key, even in `try_acquire`.
/// - There is no queue. The quickest waiter wins, and a watch counts at most one waiter.
/// - A key with several holders lists them in its object, where each expires by itself. It also
///   lists one waiter whose limit is lower than theirs, so that later readers wait for a writer.
/// - A token is the clock's value plus the object's resource version. That puts it ahead of the
///   clock by eight minutes for each billion writes that the Kubernetes cluster has had.
#[derive(Clone, Debug)]
#[must_use]
pub struct Kubernetes {
    namespace: String,
    kubeconfig: Option<PathBuf>,
}

#[derive(Clone)]
pub(in crate::store) struct Target {
    pub(super) config: Config,
    pub(super) proxy: Option<Intercept>,
    pub(super) namespace: String,
    pub(super) names: Names,
    /// The API server's host and port.
    pub(super) address: String,
    /// These two outlast a connection. Otherwise each new one would run a plugin again, and would
    /// begin the count to every Lease's expiry anew.
    pub(super) credentials: Arc<Mutex<Option<Credentials>>>,
    pub(super) observer: Observer,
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

    pub(in crate::store) fn target(&self, cluster: &str) -> Result<Target, Error> {
        let namespace = self.namespace.clone();
        let is_plain = |c| matches!(c, 'a'..='z' | '0'..='9' | '-');
        if !(1..=63).contains(&namespace.len()) || !namespace.chars().all(is_plain) {
            let rule = "give 1 to 63 small letters, digits and `-`";
            return Err(unusable(format!("{namespace:?} cannot be a namespace; {rule}")));
        }
        let (config, proxy) = self.config()?;
        // The client takes the process's provider, and panics if two are built in and none is set.
        if CryptoProvider::get_default().is_none() {
            #[allow(deprecated, reason = "it lacks post-quantum key exchange, as the manual says")]
            let _ = ring::default_provider().install_default();
        }
        let host = config.cluster_url.host().unwrap_or_default();
        let address =
            config.cluster_url.port().map_or(host.into(), |port| format!("{host}:{port}"));
        let (names, (credentials, observer)) = (Names::new(cluster), Default::default());
        Ok(Target { config, proxy, namespace, names, address, credentials, observer })
    }

    fn config(&self) -> Result<(Config, Option<Intercept>), Error> {
        let listed = std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty());
        let file = match (&self.kubeconfig, listed) {
            (Some(file), _) => read(file).map_err(unreadable)?,
            (None, Some(list)) => read_list(std::env::split_paths(&list))?,
            (None, None) => {
                match read(&std::env::home_dir().unwrap_or("/".into()).join(".kube/config")) {
                    Err(error @ KubeconfigError::ReadConfig(..)) => {
                        let in_pod = Config::incluster().map_err(|in_pod| {
                            unusable(format!(
                                "{error}, and {in_pod}; set `KUBECONFIG`, or run in a pod"
                            ))
                        });
                        return Ok((in_pod?, None));
                    }
                    file => file.map_err(unreadable)?,
                }
            }
        };
        current_context(file)
    }
}

/// Merges the files of `KUBECONFIG`. Some may be missing, but not all.
fn read_list(files: impl Iterator<Item = PathBuf>) -> Result<Kubeconfig, Error> {
    let mut merged: Option<Kubeconfig> = None;
    for file in files {
        match read(&file) {
            Err(KubeconfigError::ReadConfig(error, _)) if error.kind() == NotFound => {}
            next => {
                let all = next.and_then(|next| merged.unwrap_or_default().merge(next));
                merged = Some(all.map_err(unreadable)?);
            }
        }
    }
    merged.ok_or_else(|| {
        unusable("no file that `KUBECONFIG` names exists; correct it, or unset it to use a pod's account")
    })
}

/// Reads one file, with the conventions of `kubectl` that the client lacks.
fn read(path: &Path) -> Result<Kubeconfig, KubeconfigError> {
    let mut file = Kubeconfig::read_from(path)?;
    let users = file.auth_infos.iter_mut().filter_map(|named| named.auth_info.as_mut());
    for command in users.filter_map(|user| user.exec.as_mut()?.command.as_mut()) {
        if command.contains(std::path::is_separator) {
            *command = path.with_file_name("").join(&command).to_string_lossy().into();
        }
    }
    let clusters = file.clusters.iter_mut().filter_map(|named| named.cluster.as_mut());
    for server in clusters.filter_map(|cluster| cluster.server.as_mut()) {
        let (scheme, rest) = server.split_once("://").unwrap_or(("https", server));
        // The client would send a password here to nobody, and would log it.
        *server = format!("{scheme}://{}", rest.rsplit_once('@').map_or(rest, |(_, host)| host));
    }
    Ok(file)
}

fn current_context(mut file: Kubeconfig) -> Result<(Config, Option<Intercept>), Error> {
    let context =
        file.contexts.iter().find(|named| Some(&named.name) == file.current_context.as_ref());
    let name = context.and_then(|named| Some(&named.context.as_ref()?.cluster));
    let cluster = file.clusters.iter_mut().find(|named| Some(&named.name) == name);
    // Given none, the client would parse `HTTPS_PROXY` even where that does not apply.
    let proxy_url =
        cluster.and_then(|named| named.cluster.as_mut()?.proxy_url.replace("unused".into()));
    let proxy_url = proxy_url.filter(|url| !url.is_empty());
    let mut config = Config::try_from(file).map_err(unreadable)?;
    if let Some(cluster) = config.auth_info.exec.as_mut().and_then(|plugin| plugin.cluster.as_mut())
    {
        cluster.proxy_url.clone_from(&proxy_url);
    }
    let proxy = proxy(&config.cluster_url, proxy_url, |name| std::env::var(name).ok());
    Ok((config, proxy.map_err(unusable)?))
}

fn unusable(reason: impl Into<String>) -> Error {
    Error::Kubernetes { reason: reason.into() }
}

fn unreadable(error: KubeconfigError) -> Error {
    match error {
        // Its text quotes the file, which holds secrets.
        KubeconfigError::Parse(_) => {
            unusable("the kubeconfig is malformed; `kubectl config view` says where")
        }
        error => unusable(error.to_string()),
    }
}
