//! PostgreSQL as the store.
//!
//! It works through a transaction pooler. Each call is one unnamed statement, and its locks end
//! with it. Notifications only save time: without them, a node polls.
//!
//! | File | Job |
//! |---|---|
//! | `tables.sql` | The tables, and the functions that keep the queues |
//! | `connection.rs`, `hints.rs` | The calls, and when to look for changes |
//! | `backend.rs`, `cancel.rs` | Reaching a server, and leaving it |
//! | `settings.rs`, `parameters.rs`, `tls.rs`, `verifier.rs` | What `psql` would make of a URL and the environment |

mod backend;
mod cancel;
mod connection;
mod hints;
mod parameters;
mod settings;
mod tls;
mod verifier;

pub(super) use connection::Connection;
pub use settings::Postgres;
