//! Links between processes, over TCP.
//!
//! ```text
//! dial ──┐
//!        ├─ transport ─ framing ─ handshake ─ connection ─ link ─ the driver
//! listen ┘  (TLS or not)
//! ```
//!
//! Each connection is a task of its own, so whatever goes wrong with one closes only that one.
//!
//! | Module | Its job |
//! |---|---|
//! | [`network`] | Checks the settings, and starts the tasks |
//! | [`dial`], [`listen`] | Open connections, and take them |
//! | [`handshake`], [`hello`], [`registry`], [`capacity`] | Decide whether a connection becomes a link |
//! | [`connection`], [`link`] | Carry messages between a socket and the driver |
//! | [`address_book`] | Finds the voters that the settings do not name |
//! | [`remote`], [`orders`] | Ask a node in another process for its status or give it an order, and obey one |
//! | [`release`] | Lets another process release the leases of a node that has died |
//! | [`framing`], [`schema`] | The bytes, apart from those of the machine's messages |

mod address_book;
mod capacity;
mod connection;
mod dial;
mod endpoint;
mod fault;
mod framing;
mod handshake;
mod hello;
mod link;
mod listen;
mod network;
mod orders;
mod registry;
#[cfg(feature = "watchdog")]
mod release;
mod remote;
mod resolver;
mod schema;
#[cfg(test)]
mod tests;
mod throttle;
#[cfg(feature = "tls")]
mod tls;
mod transport;

pub(crate) use address_book::Addresses;
pub(crate) use dial::LONGEST_PAUSE;
pub(crate) use network::{Network, NetworkOptions};
#[cfg(feature = "watchdog")]
pub use release::Release;
#[cfg(feature = "tls")]
pub use remote::status_tls;
pub use remote::{Remote, status};
pub(crate) use resolver::{Resolver, checked_address};
#[cfg(feature = "tls")]
pub use tls::Tls;
#[cfg(any(feature = "etcd", feature = "postgres"))]
pub(crate) use tls::certificates;
#[cfg(feature = "tls")]
pub(crate) use transport::Transport;
