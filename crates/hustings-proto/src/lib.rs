//! The protocol of the hustings service, as one state machine with no socket, clock, thread or
//! source of randomness. To use the service, depend on `hustings-service`, which drives this
//! machine on tokio. This crate is for those who want to read how it works, and its API may change
//! in any release.
//!
//! Two things matter. A [`Machine`] takes [`Input`]s and gives [`Effect`]s. Beneath it, all safety
//! of leadership and keys rests on the [`lease`].
//!
//! | Module | Its job |
//! |---|---|
//! | `machine` | Routes inputs, mail and timers to the parts below |
//! | `membership` | Which cluster this is, and who votes |
//! | `overlay` | Neighbours, the election of a candidate and a tree, routes, broadcast and gather |
//! | `voting` | This node's votes, in every slot |
//! | `grants` | Each of the user's calls, from its asking to its end: queue, limits, recall, grace and drain |
//! | `limit` | Which of the claims to a key hold it together |
//! | `leadership` | When this node should bid for the leadership, and who leads |
//! | `grantor` | Getting and keeping leases: from the voters, one of which has the table of keys, or from a store |
//! | `sharing`, `locks` | Resources that neighbours share, without a majority |
//! | `journal` | Holds each answer back until what it promises is durable |
//! | [`flow`] | What a link sends first, so that votes never wait behind payloads |
//! | [`wire`], `record_file` | The formats between nodes and on disk |
//!
//! Each part owns its state. Parts put what they want done in the `outbox`, and those that talk to
//! other nodes do so by mail, which may be lost, repeated or overtaken.

mod configuration;
mod declaration;
pub mod flow;
mod grantor;
mod grants;
mod io;
mod journal;
mod leadership;
pub mod lease;
mod limit;
mod locks;
mod machine;
mod membership;
#[cfg(test)]
mod memo;
mod message;
mod outbox;
mod overlay;
mod peer;
mod rank;
mod record;
mod record_file;
mod rule;
mod settings;
mod sharing;
#[cfg(test)]
mod simulation;
mod status;
mod store_io;
mod time;
mod voting;
pub mod wire;

pub use configuration::MAX_TOKEN_FLOOR;
pub use declaration::Declaration;
pub use grantor::MAX_SESSION_LEASE;
pub use io::{
    Call, CallEvent, Change, ChangeError, Dialled, Effect, Extension, Input, Leases, Loss, Notice,
    Refusal, Rejection, Scope,
};
pub use lease::Timing;
pub use limit::Limit;
pub use locks::{Resource, Table};
pub use machine::Machine;
pub use message::{GatherId, Key, KeyInfo, KeyLimit, Message, Purpose};
pub use peer::{CallId, DiskId, LinkId, Name, Peer};
pub use record::Record;
pub use record_file::RecordError;
pub use settings::{GrantedBy, Settings};
pub use status::{Hazard, Leader, Obstacle, Status};
pub use store_io::{
    Batch, Claim, LEADER, Renewal, RequestId, SessionId, Standing, StoreAnswer, StoreCall,
    StoreEvent, StoreKind, WatchUpdate,
};
pub use time::Time;
