//! PostgreSQL as the store. `tables.sql` has the tables, and the functions that keep the queues.
//!
//! It works through a transaction pooler. Each call is one unnamed statement, and its locks end
//! with it. Notifications only save time: without them, a node polls.

mod connection;
mod hints;
mod settings;

pub(super) use connection::Connection;
pub use settings::Postgres;
