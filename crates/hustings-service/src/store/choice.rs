//! Which store a node was given.

use std::sync::Arc;
use std::time::Duration;

use hustings_proto::Settings;

use super::task::Started;
use crate::error::Error;
use crate::io::Clock;

#[derive(Clone, Debug)]
pub(crate) enum Choice {
    #[cfg(feature = "etcd")]
    Etcd(super::etcd::Etcd),
    #[cfg(feature = "postgres")]
    Postgres(super::postgres::Postgres),
    #[cfg(feature = "kubernetes-any-version")]
    Kubernetes(super::kubernetes::Kubernetes),
}

#[allow(unused_variables, reason = "which are used depends on the features")]
impl Choice {
    pub(crate) fn name(&self) -> &'static str {
        match *self {
            #[cfg(feature = "etcd")]
            Self::Etcd(_) => "etcd",
            #[cfg(feature = "postgres")]
            Self::Postgres(_) => "PostgreSQL",
            #[cfg(feature = "kubernetes-any-version")]
            Self::Kubernetes(_) => "Kubernetes",
        }
    }

    /// A lease survives an outage of about two thirds of its length. These outlast an election in
    /// etcd, a restart or a switchover of PostgreSQL, and what client-go's default does.
    pub(crate) fn default_lease(&self) -> Duration {
        match *self {
            #[cfg(feature = "etcd")]
            Self::Etcd(_) => Duration::from_secs(10),
            #[cfg(feature = "postgres")]
            Self::Postgres(_) => Duration::from_secs(30),
            #[cfg(feature = "kubernetes-any-version")]
            Self::Kubernetes(_) => Duration::from_secs(15),
        }
    }

    pub(crate) fn counts_whole_seconds(&self) -> bool {
        match *self {
            #[cfg(feature = "etcd")]
            Self::Etcd(_) => true,
            #[cfg(feature = "postgres")]
            Self::Postgres(_) => false,
            #[cfg(feature = "kubernetes-any-version")]
            Self::Kubernetes(_) => true,
        }
    }

    /// Checks its settings, and makes the task that uses it.
    pub(crate) fn start(
        &self,
        cluster: &str,
        insecure: bool,
        settings: &Settings,
        clock: Arc<dyn Clock>,
    ) -> Result<Started, Error> {
        match *self {
            #[cfg(feature = "etcd")]
            Self::Etcd(ref etcd) => {
                let target = etcd.target(cluster, insecure)?;
                Ok(super::task::start::<super::etcd::Connection>(target, settings, clock))
            }
            #[cfg(feature = "postgres")]
            Self::Postgres(ref postgres) => {
                let target = postgres.target(cluster, settings.is_client)?;
                Ok(super::task::start::<super::postgres::Connection>(target, settings, clock))
            }
            #[cfg(feature = "kubernetes-any-version")]
            Self::Kubernetes(ref kubernetes) => {
                let target = kubernetes.target(cluster)?;
                Ok(super::task::start::<super::kubernetes::Connection>(target, settings, clock))
            }
        }
    }
}
