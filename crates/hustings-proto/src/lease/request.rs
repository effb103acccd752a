//! What holders ask, and what voters answer.

use std::time::Duration;

use super::quorum::{QuorumId, VoterId};
use crate::declaration::Declaration;
use crate::peer::{Name, Peer};
use crate::rule::Rule;
use crate::time::Time;

/// How many tokens a term of the arbiter has, to hand out with keys.
pub(crate) const TOKEN_BLOCK: u64 = 1 << 21;

/// What a lease is on. Each slot has one holder at a time, and tokens of its own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Slot {
    /// The leadership.
    Leader,
    /// The right to keep the table of keys.
    Arbiter,
    /// The keys of the node with this name.
    Session(Name),
}

impl Slot {
    /// The last token that a lease under `token` uses up, once it has been renewed.
    pub(crate) fn last_token(&self, token: u64) -> u64 {
        match self {
            Self::Arbiter if Rule::TokenBlock.holds() => token.saturating_add(TOKEN_BLOCK - 1),
            _ => token,
        }
    }
}

/// What is asked of the voters.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Request {
    /// What the lease is on.
    pub slot: Slot,
    /// What is wanted of it.
    pub kind: Kind,
    /// Who wants that.
    pub holder: Peer,
    /// The token of the lease.
    pub token: u64,
    /// For how long a grant would bind the voter.
    pub lasts: Duration,
    /// When it was asked, by the holder's clock. Voters only hand it back.
    pub asked: Time,
    /// The quorum by which the holder will count the answers.
    pub quorum: QuorumId,
    /// The keys that the holder of a session may take under it.
    pub keys: Declaration,
}

/// What a [`Request`] is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// To begin a lease. Under the token 0, which is always refused, it only asks for the clocks.
    Acquire,
    /// To lengthen it.
    Renew {
        /// The renewal before this one has found no majority yet.
        retry: bool,
    },
    /// To end it, or the attempt on it. This has no answer.
    Release,
}

impl Request {
    /// The answer in which `voter` gives `verdict` on this request.
    pub fn answer(&self, voter: VoterId, verdict: Verdict) -> Answer {
        let Self { slot, holder, token, asked, quorum, .. } = self.clone();
        Answer { slot, holder, token, asked, quorum, voter, verdict, clock: 0 }
    }
}

/// A verdict, with all that tells which request it answers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Answer {
    pub(crate) slot: Slot,
    pub(crate) holder: Peer,
    pub(crate) token: u64,
    pub(crate) asked: Time,
    pub(crate) quorum: QuorumId,
    pub(crate) voter: VoterId,
    pub(crate) verdict: Verdict,
    /// The voter's [`TokenClock`](crate::configuration::TokenClock).
    pub(crate) clock: u64,
}

/// What a voter says to a request.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Verdict {
    /// The voter is bound, for as long as was asked.
    Granted,
    /// It is not.
    Refused {
        /// A new lease needs a token above this.
        highest: u64,
        /// How soon the voter will be free; zero if only the token was too low.
        wait: Duration,
        /// The node to which it is bound until then, if any.
        rival: Option<Name>,
    },
    /// The voter grants no lease of that length.
    TooLong {
        /// The longest that it does grant.
        longest: Duration,
    },
}
