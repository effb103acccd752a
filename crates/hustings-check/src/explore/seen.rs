//! The states that have been reached, remembered by fingerprint.

use std::hash::{Hash, Hasher};

use hashbrown::HashTable;
use twox_hash::XxHash3_128;

/// Many small tables grow one at a time, where a single one would need its memory thrice to double.
const SHARDS: usize = 64;

/// 96 bits of a state's hash. Among s states, two share one with a chance of about s² / 2⁹⁷.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Fingerprint([u32; 3]);

impl Fingerprint {
    fn shard(self) -> usize {
        self.0[2] as usize % SHARDS
    }

    fn hash(self) -> u64 {
        u64::from(self.0[0]) << 32 | u64::from(self.0[1])
    }
}

/// Gathers what a value feeds to a hasher, since hashing it in one piece is much the faster.
#[derive(Default)]
pub(crate) struct Bytes(Vec<u8>);

impl Bytes {
    pub(crate) fn of(&mut self, value: &impl Hash) -> &[u8] {
        self.0.clear();
        value.hash(self);
        &self.0
    }
}

impl Hasher for Bytes {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        XxHash3_128::oneshot(&self.0) as u64
    }
}

/// Numbers states in the order in which they were reached.
pub(super) struct Seen {
    shards: Vec<HashTable<(Fingerprint, u32)>>,
    scratch: Bytes,
    memory: usize,
}

impl Seen {
    pub(super) fn new() -> Self {
        Self { shards: vec![HashTable::new(); SHARDS], scratch: Bytes::default(), memory: 0 }
    }

    /// The fingerprint of `state`, and how many bytes went into it.
    #[inline]
    pub(super) fn fingerprint(&mut self, state: &impl Hash) -> (Fingerprint, usize) {
        let bytes = self.scratch.of(state);
        let hash = XxHash3_128::oneshot(bytes);
        (Fingerprint([hash as u32, (hash >> 32) as u32, (hash >> 64) as u32]), bytes.len())
    }

    #[inline]
    pub(super) fn find(&self, print: Fingerprint) -> Option<u32> {
        let found = self.shards[print.shard()].find(print.hash(), |entry| entry.0 == print);
        found.map(|entry| entry.1)
    }

    pub(super) fn number(&mut self, state: &impl Hash) -> Option<u32> {
        let (print, _) = self.fingerprint(state);
        self.find(print)
    }

    #[inline]
    pub(super) fn insert(&mut self, print: Fingerprint, number: u32) {
        let shard = &mut self.shards[print.shard()];
        self.memory -= shard.allocation_size();
        shard.insert_unique(print.hash(), (print, number), |entry| entry.0.hash());
        self.memory += shard.allocation_size();
    }

    pub(super) fn memory(&self) -> usize {
        self.memory
    }
}
