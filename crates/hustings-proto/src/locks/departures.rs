//! The one thing that locks keep on disk: which of the nodes that share a resource with this one
//! have left cleanly.

use super::io::{Departures, LockEffect};
use crate::peer::Name;

/// Keeps the stored [`Departures`] up to date, one write at a time.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct DepartureStore {
    current: Departures,
    writing: Option<Departures>,
    durable: Departures,
}

impl DepartureStore {
    pub(super) fn new(durable: Departures) -> Self {
        Self { current: durable.clone(), writing: None, durable }
    }

    pub(super) fn has_departed(&self, name: &Name) -> bool {
        self.current.0.contains(name)
    }

    pub(super) fn set_departed(&mut self, name: &Name, departed: bool, out: &mut Vec<LockEffect>) {
        if departed {
            self.current.0.insert(name.clone());
        } else {
            self.current.0.remove(name);
        }
        self.write(out);
    }

    /// Whether a restart, whenever it came, would find about `name` what is true now.
    pub(super) fn is_durable(&self, name: &Name) -> bool {
        let Some(writing) = &self.writing else { return true };
        [writing, &self.durable].iter().all(|on| on.0.contains(name) == self.has_departed(name))
    }

    pub(super) fn is_idle(&self) -> bool {
        self.writing.is_none()
    }

    pub(super) fn handle_stored(&mut self, out: &mut Vec<LockEffect>) {
        if let Some(written) = self.writing.take() {
            self.durable = written;
            self.write(out);
        }
    }

    fn write(&mut self, out: &mut Vec<LockEffect>) {
        if self.is_idle() && self.current != self.durable {
            self.writing = Some(self.current.clone());
            out.push(LockEffect::Store(self.current.clone()));
        }
    }
}
