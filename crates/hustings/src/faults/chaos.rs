//! The faults that a seed picks.
//!
//! The seed first picks how many there are of each kind, and often none. So some runs have many
//! faults of one kind and none of the others, and some have hardly any. Bugs that show only in such
//! runs would be hidden by an even mix.

use std::ops::Range;
use std::time::Duration;

use hustings_core::{NodeId, Purpose, Random};

use super::{Fault, Target};

const MOST_CRASHES: usize = 200;

/// Faults among the nodes with these `ids`, which all end within `window`.
pub(super) fn pick(ids: &[NodeId], window: Duration, seed: u64) -> Vec<Fault> {
    // Whole milliseconds are easier to read, where there are enough of them.
    let grain = if window >= Duration::from_millis(100) { 1_000_000 } else { 1 };
    let grains = (window.as_nanos() / u128::from(grain)) as u64;
    let mut dice = Dice { random: Random::new(seed, Purpose::Faults, 2), grain, grains };
    let mut faults = Vec::new();
    if grains < 2 {
        return faults;
    }

    let mut outages: Vec<(NodeId, Range<Duration>)> = Vec::new();
    let n = ids.len();
    for _ in 0..dice.one_of(&[0, 1, 2, n, 4 * n, 16 * n]).min(MOST_CRASHES) {
        let (id, span) = (dice.one_of(ids), dice.span(12));
        let is_clear = |other: &Range<Duration>| other.end < span.start || span.end < other.start;
        if outages.iter().all(|(other, outage)| *other != id || is_clear(outage)) {
            faults.push(Fault::Crash(id.0.into(), span.start));
            faults.push(Fault::Restart(id.0.into(), span.end));
            outages.push((id, span));
        }
    }
    for _ in 0..if n > 1 { dice.one_of(&[0, 1, 2, 4, 8]) } else { 0 } {
        let mut side = ids.to_vec();
        dice.random.shuffle(&mut side);
        side.truncate(1 + dice.random.below(n as u64 / 2) as usize);
        side.sort_unstable();
        faults
            .push(Fault::Partition(side.iter().map(|id| Target::Id(id.0)).collect(), dice.span(4)));
    }
    for _ in 0..dice.one_of(&[0, 1, 2, 4]) {
        faults.push(Fault::Loss(dice.one_of(&[0.1, 0.3, 0.6, 0.9]), dice.span(4)));
    }
    faults
}

struct Dice {
    random: Random,
    /// The unit of time in nanoseconds, and how many the window has.
    grain: u64,
    grains: u64,
}

impl Dice {
    fn one_of<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.random.below(options.len() as u64) as usize]
    }

    /// A span of up to a half of the window, or a quarter, and so on: each of `scales` as likely.
    fn span(&mut self, scales: u64) -> Range<Duration> {
        let most = self.grains >> (1 + self.random.below(scales));
        let length = (most - self.random.below(most / 2)).max(1);
        // A fifth begin with the run, so that its first steps suffer too.
        let latest = if self.random.below(5) == 0 { 0 } else { self.grains - length };
        let start = self.random.below(latest);
        Duration::from_nanos(start * self.grain)
            ..Duration::from_nanos((start + length) * self.grain)
    }
}
