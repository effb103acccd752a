//! The sessions that have yet to report their keys to a new arbiter, and so the keys that it cannot
//! grant yet.

use std::collections::BTreeMap;

use crate::declaration::Declaration;
use crate::rule::Rule;

#[derive(Debug, Default)]
pub(super) struct Awaited {
    /// How many of the sessions that have yet to report may hold any key.
    undeclared: usize,
    /// How many have declared each checksum.
    declared: BTreeMap<u32, usize>,
}

impl Awaited {
    pub(super) fn add(&mut self, keys: &Declaration) {
        match keys.checksums() {
            None => self.undeclared += 1,
            Some(all) => all.iter().for_each(|&key| *self.declared.entry(key).or_default() += 1),
        }
    }

    pub(super) fn remove(&mut self, keys: &Declaration) {
        self.undeclared -= usize::from(keys.checksums().is_none());
        for &key in keys.checksums().into_iter().flatten() {
            if let Some(more @ 1..) = self.declared.remove(&key).map(|count| count - 1) {
                self.declared.insert(key, more);
            }
        }
    }

    /// Whether any key at all could be held by a session that has yet to report.
    pub(super) fn has_undeclared(&self) -> bool {
        self.undeclared > 0
    }

    pub(super) fn has_declared(&self) -> bool {
        !self.declared.is_empty()
    }

    pub(super) fn may_hold(&self, key: &str) -> bool {
        self.has_undeclared()
            || self.has_declared()
                && Rule::AwaitDeclared.holds()
                && self.declared.contains_key(&Declaration::checksum(key))
    }
}
