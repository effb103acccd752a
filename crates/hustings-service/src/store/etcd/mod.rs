//! etcd as the store.
//!
//! A session is an etcd lease, and a claim is a key under it. Claims are served in the order of
//! the revisions that created them. A token is that revision plus an offset: see `tokens.rs`.

mod connection;
mod layout;
mod queues;
mod settings;
mod tokens;

pub(super) use connection::Connection;
pub use settings::Etcd;
