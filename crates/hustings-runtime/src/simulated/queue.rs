//! The event queue: a radix heap.
//!
//! Time never goes back, so an item can be filed under the highest base-64 digit in which its key
//! differs from the last key taken. An item is filed again at most once for each digit, and in
//! practice two or three times, always by appending, which is kinder to caches than a binary heap.
//! It needs no tuning to the delays, and items with equal keys stay in order.

use std::collections::VecDeque;

const DIGIT_BITS: u32 = 6;
const DIGITS: usize = 1 << DIGIT_BITS;
const LEVELS: usize = u128::BITS.div_ceil(DIGIT_BITS) as usize;
/// Emptied buckets keep at most this much room, or each in turn would hold on to the peak load.
const KEPT_CAPACITY: usize = 4096;

pub(super) struct Queue<T> {
    last: u128,
    /// The items whose key is `last`.
    due: VecDeque<T>,
    /// The later items, by level and then by digit.
    buckets: Vec<Vec<(u128, T)>>,
    /// A bit for each level that has items.
    levels: u32,
    /// For each level, a bit for each digit that has items.
    digits: [u64; LEVELS],
}

impl<T> Queue<T> {
    pub(super) fn new() -> Self {
        Self { last: 0, due: VecDeque::new(), buckets: Vec::new(), levels: 0, digits: [0; LEVELS] }
    }

    /// A key from the past counts as the present.
    #[inline]
    pub(super) fn push(&mut self, key: u128, item: T) {
        if key <= self.last {
            return self.due.push_back(item);
        }
        let level = (key ^ self.last).ilog2() / DIGIT_BITS;
        let digit = (key >> (level * DIGIT_BITS)) as usize % DIGITS;
        let bucket = level as usize * DIGITS + digit;
        if bucket >= self.buckets.len() {
            self.buckets.resize_with((level as usize + 1) * DIGITS, Vec::new);
        }
        self.buckets[bucket].push((key, item));
        self.levels |= 1 << level;
        self.digits[level as usize] |= 1 << digit;
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Option<(u128, T)> {
        if self.due.is_empty() {
            let bucket = self.unmark_first_bucket()?;
            if self.buckets[bucket].len() == 1 {
                return self.buckets[bucket].pop().inspect(|&(key, _)| self.last = key);
            }
            self.spread(bucket);
        }
        self.due.pop_front().map(|item| (self.last, item))
    }

    #[inline]
    fn unmark_first_bucket(&mut self) -> Option<usize> {
        let level = self.levels.trailing_zeros() as usize;
        let digits = self.digits.get_mut(level)?;
        let digit = digits.trailing_zeros() as usize;
        *digits &= *digits - 1;
        if *digits == 0 {
            self.levels &= self.levels - 1;
        }
        Some(level * DIGITS + digit)
    }

    /// Moves on to the least key in `bucket`, and files its items again, at lower levels.
    fn spread(&mut self, bucket: usize) {
        let mut items = std::mem::take(&mut self.buckets[bucket]);
        self.last = items.iter().map(|&(key, _)| key).min().unwrap_or(self.last);
        for (key, item) in items.drain(..) {
            self.push(key, item);
        }
        if items.capacity() <= KEPT_CAPACITY {
            self.buckets[bucket] = items;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use hustings_core::{Purpose, Random};

    use super::*;

    #[test]
    fn it_agrees_with_an_ordered_set_on_spans_of_every_magnitude() {
        for seed in 0..200 {
            let mut random = Random::new(seed, Purpose::Delays, 0);
            let (mut queue, mut oracle, mut now) = (Queue::new(), BTreeSet::new(), 0_u128);
            for item in 0..500 {
                let span = u128::from(random.below(8)) << random.below(1 + seed % 125);
                queue.push(now.saturating_add(span), item);
                oracle.insert((now.saturating_add(span), item));
                if random.below(3) == 0 {
                    let popped = queue.pop();
                    assert_eq!(popped, oracle.pop_first(), "seed {seed}");
                    now = popped.unwrap().0;
                }
            }
            assert!(std::iter::from_fn(|| queue.pop()).eq(oracle), "seed {seed}");
        }
    }
}
