//! The one rule that gives the mutex, the semaphore and the read-write lock.
//!
//! Each claim to a key has a limit: the most holders, itself included, that it allows the key to
//! have. A limit of 1 makes a mutex. A claim is granted when its place in the key's queue, counting
//! the holders, is within its own limit and that of every claim before it.
//!
//! So among claims that hold a key together, the last to be granted has counted all the others and
//! respected their limits. There are therefore never more holders than the lowest limit among them.
//! A claim that leaves only moves the others forward, so no grant is ever taken back. And no claim
//! passes one that waits, so a writer is not starved by readers.

use std::num::NonZeroU32;

use crate::rule::Rule;

/// How many holders a claim lets its key have, itself included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Limit(NonZeroU32);

impl Limit {
    /// That of a plain key.
    pub const ONE: Self = Self(NonZeroU32::MIN);
    /// No limit. It is stored and sent as this number, which fits SQL's `int`.
    pub const SHARED: Self = Self(NonZeroU32::new(i32::MAX as u32).unwrap());

    /// Takes 0 for 1, since that is what a sender means that knows no limits.
    pub fn new(holders: u32) -> Self {
        NonZeroU32::new(holders).map_or(Self::ONE, Self).min(Self::SHARED)
    }

    /// The number.
    pub fn get(self) -> u32 {
        self.0.get()
    }

    /// How many at the front of a queue with these `limits` are granted. It reads no further than
    /// the first that must wait.
    pub fn granted(limits: impl IntoIterator<Item = Self>) -> usize {
        let mut lowest = Self::SHARED;
        let is_granted = |&(place, limit): &(u32, Self)| {
            lowest = if Rule::LowestLimit.holds() { lowest.min(limit) } else { limit };
            place <= lowest.get()
        };
        (1..).zip(limits).take_while(is_granted).count()
    }

    /// Whether a claim with this limit is granted behind claims with the limits `before`.
    pub fn is_granted_behind(self, before: impl IntoIterator<Item = Self>) -> bool {
        let mut length = 0;
        let granted = Self::granted(before.into_iter().chain([self]).inspect(|_| length += 1));
        granted == length
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_queue_is_granted_up_to_the_first_claim_that_would_pass_a_limit() {
        const ANY: u32 = u32::MAX;
        for (limits, granted) in [
            (&[][..], 0),
            (&[1, 1], 1),
            (&[3, 3, 3, 3], 3),
            (&[1, ANY], 1),
            (&[ANY, ANY, 1, ANY], 2),
            (&[2, 5, 5], 2),
            (&[5, 5, 2, 5], 2),
        ] {
            let queue = Vec::from_iter(limits.iter().copied().map(Limit::new));
            assert_eq!(Limit::granted(queue.clone()), granted, "{limits:?}");
            for (at, limit) in queue.iter().enumerate() {
                assert_eq!(limit.is_granted_behind(queue[..at].to_vec()), at < granted);
            }
        }
    }
}
