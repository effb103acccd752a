//! Outside stores that grant the leadership and keys in place of voters.
//!
//! When to call a store, and what to make of its answers, is decided in `hustings-proto`.
//!
//! | File | Job |
//! |---|---|
//! | `seam.rs` | What a store must do. `etcd/`, `postgres/`, `kubernetes/` and `fake.rs` do it |
//! | `task.rs` | Keeps a connection, and puts each of the machine's calls to it, with a time limit |

mod choice;
#[cfg(feature = "etcd")]
mod etcd;
mod fake;
#[cfg(feature = "kubernetes-any-version")]
mod kubernetes;
#[cfg(feature = "postgres")]
mod postgres;
mod seam;
mod task;

pub(crate) use choice::Choice;
#[cfg(feature = "etcd")]
pub use etcd::Etcd;
pub(crate) use fake::{Fake, Faults};
#[cfg(feature = "kubernetes-any-version")]
pub use kubernetes::Kubernetes;
#[cfg(feature = "postgres")]
pub use postgres::Postgres;
