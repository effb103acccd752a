//! The quorum lease: a [`Holder`] has a [`Slot`] while a majority of [`Voter`]s are bound to it. A
//! voter that grants a lease is *bound* to its holder: it refuses every rival until the grant runs
//! out. Each lease has a fencing *token*, a number that rises from one lease to the next.
//!
//! The two machines assume nothing of the network. Requests and answers may be lost, repeated and
//! reordered, and either side may restart. They do assume that, over the length of one lease, no
//! clock gains or loses more than a set time, the *margin*.
//!
//! # Why two leases never overlap
//!
//! ```text
//! holder   asks ├──────────── lease − margin ────────────┤ stops
//!                ╲          ╱
//! voter    hears  ├─ syncs ┴──────────── lease + margin ─────────┤ may back another
//! ```
//!
//! The holder counts from before it asked and the voter from when it heard, so a delay can only
//! put the voter's end later. The holder counts less than a lease and the voter more, so the
//! slowest holder still stops before the fastest voter is free. While a lease is valid, then, a
//! majority is bound to its holder. A rival needs a majority too, the two share a voter, and that
//! voter refuses the rival.
//!
//! A voter stores a grant before it answers, so a restart does not free it. After a restart it
//! cannot tell how much of the grant was left, so it stays bound for the grant's full length. A
//! release frees the voter early. That is safe because a holder stops before it releases, and
//! because a release names its holder and token, so one that arrives late cannot end a later grant.
//!
//! A renewal under a higher token frees the voter too. Only a lease that was won is renewed, and
//! tokens rise, so the lease that the voter was bound to is over or will never begin. Without this
//! a voter that was down when a lease was released would refuse the next holder for a whole lease.
//!
//! A renewal counts only if its majority is complete before the old deadline. So a lease has no
//! gaps, in which a rival could have come and gone.
//!
//! # Why tokens rise
//!
//! A voter grants a new lease only under a token above all that it has granted. The majority of
//! one lease shares a voter with that of the next, and that voter granted the earlier one first.
//!
//! Both arguments need the shared voter to remember. A voter that has lost its disk is therefore
//! treated as a different voter, whose vote does not count until a change of the [`Quorum`] has
//! admitted it.
//!
//! Voters that are all restored from a backup cannot tell that they have forgotten. So a lease
//! whose token users can see also takes a token at least as high as one derived from the voters'
//! clocks: see `poll.rs`.

#[cfg(test)]
mod exhaustive;
mod holder;
mod poll;
mod quorum;
mod request;
#[cfg(test)]
mod tests;
mod timing;
mod voter;

pub use holder::{Holder, HolderEvent};
pub use quorum::{Quorum, QuorumId, VoterId, Voters};
pub(crate) use request::TOKEN_BLOCK;
pub use request::{Answer, Kind, Request, Slot, Verdict};
pub use timing::Timing;
pub(crate) use voter::Grant;
pub use voter::{Vote, Voter, VoterState};
