//! etcd as the store.
//!
//! A session is an etcd lease, and a claim is a key under it. The token is the revision that
//! created that key. Claims are served in that order, so tokens rise.

mod connection;
mod layout;
mod queues;
mod settings;

pub(super) use connection::Connection;
pub use settings::Etcd;
