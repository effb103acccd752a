//! The short-lived node behind `lock` and `keys`.

use anyhow::ensure;
use hustings::service::{Node, NodeBuilder};

use crate::store::StoreSettings;
use crate::tls::TlsFiles;

#[derive(clap::Args)]
pub(crate) struct ClientSettings {
    /// The cluster's name [default: hustings]
    #[arg(long, env = "HUSTINGS_CLUSTER", value_name = "NAME")]
    cluster: Option<String>,

    #[command(flatten)]
    pub(crate) tls: TlsFiles,

    #[command(flatten)]
    store: StoreSettings,

    /// Allow the etcd password to be sent to another machine without TLS
    #[arg(long, env = "HUSTINGS_INSECURE", value_parser = clap::builder::BoolishValueParser::new())]
    insecure: bool,
}

impl ClientSettings {
    /// A client of the cluster at `addresses`, or else of the store.
    pub(crate) fn builder(&self, addresses: &[String]) -> anyhow::Result<NodeBuilder> {
        let has_address = !addresses.is_empty();
        let addresses = addresses.iter().map(|address| address.trim());
        let mut node = Node::builder(name()).client(true).join(addresses).insecure(self.insecure);
        node = self.cluster.iter().fold(node, NodeBuilder::cluster);
        node = self.tls.load()?.into_iter().fold(node, NodeBuilder::tls);
        let on_store = self.store.apply(&node)?;
        ensure!(
            on_store.is_some() != has_address,
            "give either the address of a node or one of `--etcd`, `--postgres` and `--kubernetes`"
        );
        Ok(on_store.unwrap_or(node))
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
