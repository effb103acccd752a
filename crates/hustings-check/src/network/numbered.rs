//! Interning: each distinct value gets a number, and a state holds the number in its place.

use std::hash::Hash;

use hashbrown::DefaultHashBuilder;
use indexmap::IndexSet;

use crate::explore::Bytes;

/// Numbers values as they first appear.
pub(super) struct Numbered<T> {
    values: IndexSet<T, DefaultHashBuilder>,
    owned: usize,
}

impl<T: Hash + Eq> Numbered<T> {
    pub(super) fn new() -> Self {
        Self { values: IndexSet::default(), owned: 0 }
    }

    pub(super) fn number(&mut self, value: T) -> u32 {
        let (number, new) = self.values.insert_full(value);
        if new {
            // Boxes and small collections take several times the room of what they hold.
            self.owned += 32 + 3 * Bytes::default().of(&self.values[number]).len();
        }
        number as u32
    }

    pub(super) fn memory(&self) -> usize {
        self.values.capacity() * (size_of::<T>() + 24) + self.owned
    }
}

impl<T> std::ops::Index<u32> for Numbered<T> {
    type Output = T;

    fn index(&self, number: u32) -> &T {
        &self.values[number as usize]
    }
}
