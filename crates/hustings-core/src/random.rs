//! Seeded randomness that no release of a dependency can change.

use rand_pcg::Pcg64Mcg;
use rand_pcg::rand_core::RngCore;

/// What a stream is for. Each purpose has streams of its own, so that changing one setting of a run
/// leaves its other choices as they were.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Purpose {
    /// The links of a random graph.
    Graph = 1,
    /// Port numbering.
    Ports = 2,
    /// The layout of ids.
    Ids = 3,
    /// Link weights.
    Weights = 4,
    /// Who starts, and when.
    Starts = 5,
    /// Message delays and the spans of timers.
    Delays = 6,
    /// Faults.
    Faults = 7,
    /// A node's own draws.
    Node = 8,
    /// The nodes' inputs.
    Inputs = 9,
}

/// A stream of random numbers, fixed by a seed.
///
/// The generator's output is part of its definition, but `rand`'s ranges and shuffles may change
/// between releases. So those are spelled out here, and a published seed keeps its meaning.
#[derive(Clone, Debug)]
pub struct Random(Pcg64Mcg);

impl Random {
    /// The stream that `seed` gives for `purpose`; `index` tells apart those of different nodes.
    pub fn new(seed: u64, purpose: Purpose, index: u64) -> Self {
        let high = mix(mix(mix(seed) ^ purpose as u64) ^ index);
        Self(Pcg64Mcg::new(u128::from(high) << 64 | u128::from(mix(high))))
    }

    /// Draws 64 bits.
    #[inline]
    pub fn bits(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// Draws uniformly from `0..values`, by Lemire's method. No values give 0.
    #[inline]
    pub fn below(&mut self, values: u64) -> u64 {
        loop {
            let product = u128::from(self.bits()) * u128::from(values);
            let low = product as u64;
            if low >= values || low >= values.wrapping_neg() % values {
                return (product >> 64) as u64;
            }
        }
    }

    /// Draws uniformly from the interval (0, 1].
    #[inline]
    pub fn unit(&mut self) -> f64 {
        ((self.bits() >> 11) + 1) as f64 / (1_u64 << 53) as f64
    }

    /// Puts `items` in a uniformly random order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last as u64 + 1) as usize);
        }
    }
}

/// Scrambles 64 bits, one to one: a step of SplitMix64.
#[inline]
pub const fn mix(bits: u64) -> u64 {
    let z = bits.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mix_gives_the_first_output_of_splitmix64_from_zero() {
        assert_eq!(mix(0), 0xe220_a839_7b1d_cdaf);
    }

    #[test]
    fn every_order_of_three_is_about_equally_likely() {
        let mut random = Random::new(1, Purpose::Ids, 0);
        let mut seen = std::collections::BTreeMap::new();
        for _ in 0..60_000 {
            let mut items = [0, 1, 2];
            random.shuffle(&mut items);
            *seen.entry(items).or_insert(0_u32) += 1;
        }
        assert_eq!(seen.len(), 6);
        // The standard deviation of each count is 91.
        assert!(seen.values().all(|count| count.abs_diff(10_000) < 400), "{seen:?}");
    }
}
