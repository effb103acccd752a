//! Fenced keys, leadership and work spread over a fleet, for async services. `hustings` re-exports
//! this crate as `hustings::service`. Depend on it directly to build nothing of the lab.
//!
//! Two types matter. A [`Node`] is a member of a cluster, and gives out guards. A [`Cluster`] runs
//! several nodes inside one process, and can give them faults. [`Node::builder`] starts a node whose
//! peers are in other processes.
//!
//! ```
//! # use hustings_service::Cluster;
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let cluster = Cluster::in_process(&"ring:5".parse()?)?;
//! let node = cluster.node("n0")?;
//! let guard = node.acquire("migration/42").await?;
//! assert!(guard.is_valid());
//!
//! let token = node.while_leader(|lease| async move { lease.token() }).await?;
//! assert_eq!(token, 1);
//! # Ok(()) }
//! ```
//!
//! In each connected part of the network, an echo election from the catalogue *chooses* one
//! candidate and a spanning tree. That candidate leads only while a majority of the voters *grant*
//! it a lease, so a partition cannot make two leaders. Keys rest on leases of the same kind.

// How the crate is put together. No module imports one that is further up.
//
//   cluster/  a cluster in one process       process/  a node in a process of its own
//                                            net/ (TCP and TLS), store/ (etcd and the like)
//   api/      the handles and guards         driver/   one task for each node
//        └──► mailbox.rs, shared.rs ◄────────────┘ │
//   io/       links, storage and clocks ◄──────────┤
//   hustings-proto: every decision, with no I/O ◄──┘
//
// To run a node on anything else, fill in `driver::Parts`, spawn the future that `driver::assemble`
// returns, and wrap the rest with `Node::new`, as `cluster/host.rs` does.

mod api;
mod cluster;
mod config;
mod driver;
mod error;
mod grant;
mod io;
mod key_space;
mod limits;
mod mailbox;
mod metrics;
mod net;
mod process;
mod runtime;
mod shared;
mod snapshot;
mod store;
mod subscribers;
mod sync;
mod traffic;

pub use api::{
    Feed, Gathered, HeldKey, KeyGuard, KeyRequest, KeySet, KeyWatch, Keys, Leadership, Lease,
    LockGuard, Node,
};
pub use bytes::Bytes;
pub use cluster::{Cluster, ClusterBuilder};
pub use error::Error;
pub use hustings_proto::{ChangeError, KeyLimit, Loss};
pub use limits::{MAX_KEY_BYTES, MAX_PAYLOAD_BYTES, MAX_VALUE_BYTES};
#[cfg(feature = "watchdog")]
pub use net::Release;
pub use net::{Remote, status};
#[cfg(feature = "tls")]
pub use net::{Tls, status_tls};
pub use process::NodeBuilder;
pub use snapshot::Snapshot;
#[cfg(feature = "etcd")]
pub use store::Etcd;
#[cfg(feature = "kubernetes-any-version")]
pub use store::Kubernetes;
#[cfg(feature = "postgres")]
pub use store::Postgres;
pub use subscribers::{Broadcast, Question};
pub use traffic::Traffic;
