//! `--kubernetes`.

use hustings::service::NodeBuilder;
use serde::Deserialize;

#[derive(clap::Args, Default, Deserialize)]
#[serde(transparent)]
pub(super) struct KubernetesSettings {
    /// A Kubernetes namespace whose Lease objects are used in place of voters. The API server is found as kubectl finds it
    #[arg(id = "kubernetes", long, env = "HUSTINGS_KUBERNETES", value_name = "NAMESPACE")]
    pub(super) namespace: Option<String>,
}

impl KubernetesSettings {
    pub(super) fn or(self, other: Self) -> Self {
        Self { namespace: self.namespace.or(other.namespace) }
    }
}

#[cfg(feature = "kubernetes")]
pub(super) fn apply(node: NodeBuilder, namespace: &str) -> anyhow::Result<NodeBuilder> {
    Ok(node.kubernetes(hustings::service::Kubernetes::new(namespace.trim())))
}

#[cfg(not(feature = "kubernetes"))]
pub(super) fn apply(_: NodeBuilder, _: &str) -> anyhow::Result<NodeBuilder> {
    super::missing::not_built("Kubernetes", "kubernetes")
}
