//! etcd as the grantor of the leadership.

mod connection;
mod settings;
mod task;

pub use settings::Etcd;
