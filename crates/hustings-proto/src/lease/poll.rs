//! Reading the voters' clocks, before a holder picks its token.
//!
//! The holder takes the highest reading that a majority has reached. So a clock that is ahead
//! affects no token unless a majority of the clocks are ahead too. The holder's own clock plays no
//! part.

use std::cmp::Reverse;

use super::quorum::{Quorum, VoterId};
use super::request::TOKEN_BLOCK;

/// Clocks that differ by no more than this, which is a second, are taken to agree.
const TOLERANCE: u64 = TOKEN_BLOCK;

/// What the clocks of some voters show.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reading {
    pub(super) token: u64,
    /// If not, one of the clocks may be behind, and a further answer could overrule it.
    pub(super) is_settled: bool,
}

/// `None` unless the `clocks` are those of a majority.
pub(super) fn read(quorum: &Quorum, mut clocks: Vec<(&VoterId, u64)>) -> Option<Reading> {
    clocks.sort_by_key(|&(_, clock)| Reverse(clock));
    let is_met = |&last: &usize| quorum.is_met_by(clocks[..=last].iter().map(|&(voter, _)| voter));
    let (_, token) = clocks[(0..clocks.len()).find(is_met)?];
    let is_settled = clocks[0].1 - token <= TOLERANCE || clocks.len() == quorum.names().count();
    Some(Reading { token, is_settled })
}
