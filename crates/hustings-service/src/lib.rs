//! Leadership with fencing tokens, locks and tree broadcast, for async services. Depend on
//! `hustings`, which re-exports this crate as `hustings::service`.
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
//! let token = node.while_leader(|lease| async move { lease.token() }).await?;
//! assert_eq!(token, 1);
//! # Ok(()) }
//! ```
//!
//! In each connected part of the network, an echo election from the catalogue *chooses* one
//! candidate and a spanning tree. That candidate leads only while a majority of the voters *grant*
//! it a lease, so a partition cannot make two leaders.

// How the crate is put together:
//
//   node/     the handles and guards that users hold
//     │  bounded queues
//   driver/   one tokio task for each node  ──  seams.rs  ──  cluster/ (channels and memory)
//     │  inputs and effects                      └──  process/ (a directory), net/ (TCP), etcd/
//   machine/  all decisions, with no I/O, clock or randomness; safety rests on lease/ and locks/
//
// To run a node on anything else, fill in `seams::Parts`: a checked `Config`, a queue of `Link`s,
// a `Storage` with the `Record` it holds, a `Clock`, and an `Authority` if there are no voters.
// Then spawn the future that `driver::assemble` returns, and wrap the rest with `Node::new`, as
// `cluster/host.rs` does. `Message`, `Peer`, `Record` and `View` are serialisable.

mod cluster;
mod config;
mod driver;
mod error;
#[cfg(feature = "etcd")]
mod etcd;
mod figures;
mod lease;
mod locks;
mod machine;
mod message;
mod net;
mod node;
mod peer;
mod process;
mod runtime;
mod io;
#[cfg(test)]
mod simulation;
mod snapshot;
mod sync;
mod time;

pub use bytes::Bytes;
pub use cluster::{Cluster, ClusterBuilder};
pub use config::MAX_PAYLOAD_BYTES;
pub use error::Error;
#[cfg(feature = "etcd")]
pub use etcd::Etcd;
pub use machine::Loss;
pub use net::status;
#[cfg(feature = "tls")]
pub use net::{Tls, status_tls};
pub use node::{Broadcast, Feed, Gathered, Leadership, Lease, LockGuard, Node, Question, Traffic};
pub use process::NodeBuilder;
pub use snapshot::Snapshot;
