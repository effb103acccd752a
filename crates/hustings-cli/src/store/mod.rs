//! The settings that put a store in place of the voters.

mod etcd;
mod kubernetes;
mod missing;
mod postgres;

use std::path::PathBuf;

use anyhow::ensure;
use hustings::service::NodeBuilder;
use serde::Deserialize;

use self::etcd::EtcdSettings;
use self::kubernetes::KubernetesSettings;
use self::postgres::PostgresSettings;
pub(crate) use self::postgres::print_tables;

/// The ids of the flags that name a store, which are also its keys in a file of settings.
pub(crate) const FLAGS: [&str; 3] = ["etcd", "postgres", "kubernetes"];

#[derive(clap::Args, Default, Deserialize)]
#[serde(default)]
pub(crate) struct StoreSettings {
    #[command(flatten)]
    etcd: EtcdSettings,

    #[command(flatten)]
    postgres: PostgresSettings,

    #[command(flatten)]
    kubernetes: KubernetesSettings,
}

impl StoreSettings {
    /// These settings, with those of `other` wherever one is not given.
    pub(crate) fn or(self, other: Self) -> Self {
        Self {
            etcd: self.etcd.or(other.etcd),
            postgres: self.postgres.or(other.postgres),
            kubernetes: self.kubernetes.or(other.kubernetes),
        }
    }

    pub(crate) fn paths(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        self.etcd.paths()
    }

    /// Gives `node` the store that is named, if one is.
    pub(crate) fn apply(&self, node: &NodeBuilder) -> anyhow::Result<Option<NodeBuilder>> {
        let Self { etcd, postgres, kubernetes } = self;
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
}
