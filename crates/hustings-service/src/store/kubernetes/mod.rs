//! Kubernetes as the store.
//!
//! Each key is a `Lease` object, taken and renewed by an update that names the version it replaces.
//! Kubernetes has no sessions, so renewing a session means renewing each of its Leases. As in
//! client-go, a Lease expires once it has not changed for its duration, by the observer's own
//! clock. There is no queue, so the quickest waiter wins, unless readers would keep a writer out:
//! see `entries.rs`.

mod connection;
mod credentials;
mod entries;
mod lease;
mod observer;
mod settings;
mod transport;

pub(super) use connection::Connection;
pub use settings::Kubernetes;
