//! The one source of chance in a run.

use std::time::Duration;

use hustings_core::{Purpose, Random};

use crate::time::nanos;

#[derive(Debug)]
pub(super) struct Dice(Random);

impl Dice {
    pub(super) fn new(seed: u64) -> Self {
        Self(Random::new(seed, Purpose::Faults, 0))
    }

    pub(super) fn below(&mut self, values: usize) -> usize {
        self.0.below(values as u64) as usize
    }

    pub(super) fn one_in(&mut self, values: usize) -> bool {
        self.below(values) == 0
    }

    pub(super) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// At most `count` of `all`, in any order.
    pub(super) fn some<T>(&mut self, all: impl IntoIterator<Item = T>, count: usize) -> Vec<T> {
        let mut all = Vec::from_iter(all);
        self.0.shuffle(&mut all);
        all.truncate(count);
        all
    }

    pub(super) fn up_to(&mut self, longest: Duration) -> Duration {
        Duration::from_nanos(self.0.below(nanos(longest)))
    }

    pub(super) fn bits(&mut self) -> u64 {
        self.0.bits()
    }
}
