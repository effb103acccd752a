//! The settings that put a store in place of the voters.

mod etcd;
mod postgres;

use anyhow::{bail, ensure};
use hustings::service::NodeBuilder;

pub(crate) use etcd::EtcdSettings;
pub(crate) use postgres::{PostgresSettings, print_tables};

/// The ids of the flags that name a store.
pub(crate) const FLAGS: [&str; 2] = ["etcd", "postgres"];

/// Gives `node` the store that is named, if one is.
pub(crate) fn choose(
    node: &NodeBuilder,
    etcd: &EtcdSettings,
    postgres: &PostgresSettings,
) -> anyhow::Result<Option<NodeBuilder>> {
    ensure!(
        !etcd.is_given() || postgres.url.is_none(),
        "give only one of `--etcd` and `--postgres`"
    );
    match &postgres.url {
        Some(url) => postgres::apply(node.clone(), url).map(Some),
        None => etcd.is_given().then(|| etcd.apply(node.clone())).transpose(),
    }
}

#[cfg_attr(feature = "postgres", expect(dead_code))]
fn not_built<T>(store: &str, feature: &str) -> anyhow::Result<T> {
    bail!("this build cannot use {store}; install hustings-cli again with `--features {feature}`")
}
