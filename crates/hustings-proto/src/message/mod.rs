//! What nodes tell each other. These types are the machine's own, and may change freely: only
//! [`wire`](crate::wire) says how they travel.

mod envelope;
mod keys;
mod link;
mod membership;

pub(crate) use envelope::{Body, Delivery, Envelope};
pub use keys::{Key, KeyInfo, KeyLimit};
pub(crate) use keys::{KeyMessage, Listed, Segment, ToArbiter, ToSession, Weight};
pub use link::{GatherId, Message, Purpose};
pub(crate) use link::{Hello, LinkMessage, Member, Wave};
pub(crate) use membership::{Ballot, History, MembershipMessage, Presence, Proposal};
