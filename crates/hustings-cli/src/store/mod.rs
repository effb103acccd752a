//! The settings that put a store in place of the voters.

mod etcd;
mod kubernetes;
mod postgres;

use anyhow::{bail, ensure};
use hustings::service::NodeBuilder;

pub(crate) use etcd::EtcdSettings;
pub(crate) use kubernetes::KubernetesSettings;
pub(crate) use postgres::{PostgresSettings, print_tables};

/// The ids of the flags that name a store.
pub(crate) const FLAGS: [&str; 3] = ["etcd", "postgres", "kubernetes"];

/// Gives `node` the store that is named, if one is.
pub(crate) fn choose(
    node: &NodeBuilder,
    etcd: &EtcdSettings,
    postgres: &PostgresSettings,
    kubernetes: &KubernetesSettings,
) -> anyhow::Result<Option<NodeBuilder>> {
    let given = usize::from(etcd.is_given())
        + usize::from(postgres.url.is_some())
        + usize::from(kubernetes.namespace.is_some());
    ensure!(given <= 1, "give only one of `--etcd`, `--postgres` and `--kubernetes`");
    match (&postgres.url, &kubernetes.namespace) {
        (Some(url), _) => postgres::apply(node.clone(), url).map(Some),
        (_, Some(namespace)) => kubernetes::apply(node.clone(), namespace).map(Some),
        _ => etcd.is_given().then(|| etcd.apply(node.clone())).transpose(),
    }
}

#[cfg_attr(all(feature = "postgres", feature = "kubernetes"), expect(dead_code))]
fn not_built<T>(store: &str, feature: &str) -> anyhow::Result<T> {
    bail!("this build cannot use {store}; install hustings-cli again with `--features {feature}`")
}
