//! Which store a node was given.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use hustings_proto::{Settings, StoreKind};

use super::seam::Store;
use super::task::{Started, start};
use crate::error::Error;

/// Given the cluster's name and whether plain text is allowed, checks the store's settings and
/// makes its task.
type Start = dyn Fn(&str, bool, &Settings) -> Result<Started, Error> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Choice {
    pub(crate) kind: StoreKind,
    /// A lease survives an outage of about two thirds of its length. Each default outlasts an election
    /// in etcd, a restart or a switchover of PostgreSQL, or what client-go's default does.
    pub(crate) default_lease: Duration,
    pub(crate) counts_whole_seconds: bool,
    pub(crate) start: Arc<Start>,
}

#[allow(dead_code, reason = "each real store is a feature")]
impl Choice {
    fn new<S: Store>(
        default_lease: u64,
        counts_whole_seconds: bool,
        target: impl Fn(&str, bool, &Settings) -> Result<S::Target, Error> + Send + Sync + 'static,
    ) -> Self {
        let start: Arc<Start> = Arc::new(move |cluster, insecure, settings| {
            Ok(start::<S>(target(cluster, insecure, settings)?, settings))
        });
        Self {
            kind: S::KIND,
            default_lease: Duration::from_secs(default_lease),
            counts_whole_seconds,
            start,
        }
    }

    #[cfg(feature = "etcd")]
    pub(crate) fn etcd(etcd: super::etcd::Etcd) -> Self {
        Self::new::<super::etcd::Connection>(10, true, move |cluster, insecure, _| {
            etcd.target(cluster, insecure)
        })
    }

    #[cfg(feature = "postgres")]
    pub(crate) fn postgres(postgres: super::postgres::Postgres) -> Self {
        Self::new::<super::postgres::Connection>(30, false, move |cluster, _, node| {
            postgres.target(cluster, node.is_client)
        })
    }

    #[cfg(feature = "kubernetes-any-version")]
    pub(crate) fn kubernetes(kubernetes: super::kubernetes::Kubernetes) -> Self {
        Self::new::<super::kubernetes::Connection>(15, true, move |cluster, _, _| {
            kubernetes.target(cluster)
        })
    }
}

impl fmt::Debug for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind.name)
    }
}
