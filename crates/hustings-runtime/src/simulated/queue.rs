//! The event queue: a calendar, with an ordered map for what does not fit it.
//!
//! The near future is cut into *days*. Filing an item appends it to its day, which is sorted only
//! when it comes. Days are taken a little early, so that the nodes of the items to come are known in
//! time to fetch them into the cache.

use std::collections::{BTreeMap, VecDeque};
use std::iter::once_with;
use std::mem;
use std::num::NonZero;
use std::ops::Range;

use prefetch_index::prefetch_index;

const WORD: usize = u64::BITS as usize;
/// More days would mean less sorting, but more places to write to than the processor keeps at hand.
const DAYS: usize = 256;
/// Days are taken early until so many items are due.
pub(super) const LOOKAHEAD: usize = 32;

/// Gives items in the order of their keys, and those with equal keys in the order they came.
pub(super) struct Queue<T> {
    /// A day is the keys that agree in all but so many low bits.
    day_bits: u32,
    /// How far beyond the present a day can end, and usually gain no more items.
    foresight: u128,
    /// The last key of the last day that was taken.
    dusk: u128,
    /// More days are taken when only so many items are due.
    low_water: usize,
    /// The items of the days that were taken, in order.
    due: VecDeque<Due<T>>,
    /// The items of the coming days, round a ring.
    days: Box<[Vec<Filed<T>>; DAYS]>,
    busy: Marks,
    /// Emptied lists. The last is the next to be filled, while it is still in the cache.
    spares: Vec<Vec<Filed<T>>>,
    /// What came too early or too late for the calendar, by key, lateness and number.
    strays: BTreeMap<(u128, bool, u64), (u32, T)>,
    strays_seen: u64,
}

pub(super) struct Due<T> {
    pub(super) key: u128,
    pub(super) node: u32,
    pub(super) item: T,
}

struct Filed<T> {
    time_of_day: u32,
    node: u32,
    item: T,
}

impl<T> Queue<T> {
    /// A queue that is quickest for keys that lie `usually` so far beyond the last one taken.
    pub(super) fn new(usually: Range<u64>) -> Self {
        let day_bits = (usually.end / (DAYS as u64 - 1) + 1).next_power_of_two().ilog2();
        let day_bits = day_bits.min(u32::BITS);
        Self {
            day_bits,
            foresight: usually.start.into(),
            dusk: (1 << day_bits) - 1,
            low_water: 0,
            due: VecDeque::new(),
            days: Box::new([const { Vec::new() }; DAYS]),
            busy: Marks([0; DAYS / WORD]),
            spares: Vec::new(),
            strays: BTreeMap::new(),
            strays_seen: 0,
        }
    }

    /// The `item` is made only where it is to lie, which saves a copy that stalls the processor.
    #[inline(always)]
    pub(super) fn push(&mut self, key: u128, node: u32, item: impl FnOnce() -> T) {
        let calendar_span = (DAYS as u64) << self.day_bits;
        if key.wrapping_sub(self.dusk).wrapping_sub(1) < calendar_span.into() {
            let (day, time_of_day) = (self.day_of(key), (key as u64 & self.last_of_day()) as u32);
            let items = &mut self.days[day];
            if !self.busy.mark(day) {
                *items = self.spares.pop().unwrap_or_default();
            }
            items.extend(once_with(|| Filed { time_of_day, node, item: item() }));
            prefetch_index(&items, items.len() + 1);
        } else if key <= self.dusk && self.due.back().is_none_or(|last| last.key <= key) {
            self.due.push_back(Due { key, node, item: item() });
        } else {
            self.push_stray(key, node, item());
        }
    }

    #[inline(always)]
    pub(super) fn pop(&mut self) -> Option<Due<T>> {
        if self.due.len() <= self.low_water {
            self.take_days();
        }
        // Among equal keys, an early stray came before the calendar's items, and a late one after.
        if !self.strays.is_empty()
            && let Some(stray) = self.strays.first_entry()
            && self.due.front().is_none_or(|first| *stray.key() < (first.key, true, 0))
        {
            let ((key, ..), (node, item)) = stray.remove_entry();
            self.dusk = self.dusk.max(key | u128::from(self.last_of_day()));
            return Some(Due { key, node, item });
        }
        self.due.pop_front()
    }

    /// This looks at every day, so ask seldom.
    pub(super) fn len(&self) -> usize {
        self.due.len() + self.days.iter().map(Vec::len).sum::<usize>() + self.strays.len()
    }

    /// How many of the next items are known.
    #[inline(always)]
    pub(super) fn known(&self) -> usize {
        self.due.len()
    }

    /// The next items at these places, with their nodes, as far as they are known.
    #[inline(always)]
    pub(super) fn upcoming(&self, places: Range<usize>) -> impl Iterator<Item = (usize, &T)> {
        places.map_while(|place| self.due.get(place)).map(|due| (due.node as usize, &due.item))
    }

    #[inline(always)]
    fn day_of(&self, key: u128) -> usize {
        (key as u64 >> self.day_bits) as usize % DAYS
    }

    #[inline(always)]
    fn last_of_day(&self) -> u64 {
        (1 << self.day_bits) - 1
    }

    #[inline(always)]
    fn take_days(&mut self) {
        while self.due.len() < 2 * LOOKAHEAD {
            let tomorrow = self.day_of(self.dusk.wrapping_add(1));
            let Some(day) = self.busy.first_from(tomorrow) else { break };
            let skipped = (day.wrapping_sub(tomorrow) % DAYS) as u64;
            let dawn = self.dusk + 1 + u128::from(skipped << self.day_bits);
            let dusk = dawn | u128::from(self.last_of_day());
            if self.due.front().is_some_and(|first| dusk - first.key > self.foresight) {
                break;
            }
            self.dusk = dusk;
            self.busy.clear(day);
            let mut items = mem::take(&mut self.days[day]);
            items.sort_by_key(|filed| filed.time_of_day);
            for Filed { time_of_day, node, item } in items.drain(..) {
                self.due.push_back(Due { key: dawn | u128::from(time_of_day), node, item });
            }
            self.spares.push(items);
        }
        self.low_water = LOOKAHEAD.min(self.due.len() / 2);
    }

    #[cold]
    fn push_stray(&mut self, key: u128, node: u32, item: T) {
        self.strays_seen += 1;
        self.strays.insert((key, key <= self.dusk, self.strays_seen), (node, item));
    }
}

/// A bit for each day.
struct Marks([u64; DAYS / WORD]);

impl Marks {
    /// Sets a mark, and says whether it was set already.
    #[inline]
    fn mark(&mut self, day: usize) -> bool {
        let (word, bit) = (&mut self.0[day / WORD], 1 << (day % WORD));
        mem::replace(word, *word | bit) & bit != 0
    }

    #[inline]
    fn clear(&mut self, day: usize) {
        self.0[day / WORD] &= !(1 << (day % WORD));
    }

    /// The first mark at or after `from`, going round.
    #[inline]
    fn first_from(&self, from: usize) -> Option<usize> {
        let first_in = |word: usize, mask: u64| {
            let bits = NonZero::new(self.0[word % self.0.len()] & mask)?;
            Some((word * WORD + bits.trailing_zeros() as usize) % DAYS)
        };
        let in_later_words =
            || (1..self.0.len() + 1).find_map(|later| first_in(from / WORD + later, !0));
        first_in(from / WORD, !0 << (from % WORD)).or_else(in_later_words)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use hustings_core::{Purpose, Random};

    use super::*;

    #[test]
    fn it_agrees_with_an_ordered_set_on_spans_of_every_magnitude() {
        for seed in 0..2000 {
            let mut random = Random::new(seed, Purpose::Delays, 0);
            let mut queue = Queue::new(random.below(1 << 20)..1 << random.below(40));
            let (mut oracle, mut now) = (BTreeSet::new(), 0_u128);
            let widest = if seed % 4 == 0 { 125 } else { 1 + random.below(40) };
            for item in 0..500 {
                let span = u128::from(random.below(8)) << random.below(widest);
                queue.push(now.saturating_add(span), 7, || item);
                oracle.insert((now.saturating_add(span), item));
                assert_eq!(queue.len(), oracle.len(), "seed {seed}");
                while !oracle.is_empty() && random.below(5) < 2 + seed % 2 {
                    let popped = queue.pop().map(|due| (due.key, due.item));
                    assert_eq!(popped, oracle.pop_first(), "seed {seed}");
                    now = popped.unwrap().0;
                }
            }
            assert!(
                std::iter::from_fn(|| queue.pop()).map(|due| (due.key, due.item)).eq(oracle),
                "seed {seed}"
            );
        }
    }
}
