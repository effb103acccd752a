//! The short-lived node behind `lock` and `keys`.

use hustings::service::{Node, NodeBuilder};

use crate::tls::TlsFiles;

#[derive(clap::Args)]
pub(crate) struct ClientSettings {
    /// The cluster's name [default: hustings]
    #[arg(long, env = "HUSTINGS_CLUSTER", value_name = "NAME")]
    cluster: Option<String>,

    #[command(flatten)]
    pub(crate) tls: TlsFiles,
}

impl ClientSettings {
    /// A client of the cluster at `addresses`.
    pub(crate) fn builder(&self, addresses: &[String]) -> anyhow::Result<NodeBuilder> {
        let addresses = addresses.iter().map(|address| address.trim());
        let mut node = Node::builder(name()).client(true).join(addresses);
        node = self.cluster.iter().fold(node, NodeBuilder::cluster);
        Ok(self.tls.load()?.into_iter().fold(node, NodeBuilder::tls))
    }
}

/// Tells an operator where to find the holder of a key. Containers may share both the host's name
/// and a process id, so it ends with chance.
fn name() -> String {
    #[cfg(unix)]
    let host = crate::output::plain(&rustix::system::uname().nodename().to_string_lossy());
    #[cfg(not(unix))]
    let host = "client";
    format!("{host}/{}/{:08x}", std::process::id(), rand::random::<u32>())
}
