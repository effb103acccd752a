//! Outside stores that grant the leadership and keys in place of voters.
//!
//! | File | Job |
//! |---|---|
//! | `seam.rs` | What a store must do. `etcd/`, `postgres/`, `kubernetes/` and `fake.rs` do it |
//! | `client.rs`, `health.rs` | The connection, time limits, pauses between tries, and the status |
//! | `session.rs` | Renewals and the deadline, with the safety argument |
//! | `call.rs` | One claim or watch, and the check that tokens have not fallen |
//! | `namesakes.rs` | Finding another running node with this one's name |
//! | `task.rs` | The task behind an [`io::Store`](crate::io::Store) |

mod call;
mod choice;
mod client;
#[cfg(feature = "etcd")]
mod etcd;
mod fake;
mod health;
#[cfg(feature = "kubernetes-any-version")]
mod kubernetes;
mod namesakes;
#[cfg(feature = "postgres")]
mod postgres;
mod seam;
mod session;
mod task;

pub(crate) use choice::Choice;
#[cfg(feature = "etcd")]
pub use etcd::Etcd;
pub(crate) use fake::Fake;
#[cfg(feature = "kubernetes-any-version")]
pub use kubernetes::Kubernetes;
#[cfg(feature = "postgres")]
pub use postgres::Postgres;
