//! How the node machine joins its locks to the links, the journal and the user.

use super::journal::Journal;
use super::{Effect, Machine, Notice};
use crate::locks::{Departures, LockEffect, Locks, Table};
use crate::message::Message;
use crate::peer::Name;

#[derive(Debug)]
pub(super) struct Locking {
    pub(super) locks: Locks,
    /// As the record should have them.
    pub(super) departures: Departures,
    /// The version of the record that the locks are waiting for.
    awaited: Option<u64>,
    /// Whether the user has a guard.
    pub(super) is_held: bool,
    effects: Vec<LockEffect>,
}

impl Locking {
    pub(super) fn start(me: Name, table: &Table, departures: Departures) -> Self {
        let locks = Locks::start(me, table, departures.clone());
        Self { locks, departures, awaited: None, is_held: false, effects: Vec::new() }
    }

    fn translate(&mut self, journal: &mut Journal, out: &mut Vec<Effect>) {
        for effect in self.effects.drain(..) {
            match effect {
                LockEffect::Send(link, message) => {
                    out.push(Effect::Send(link, Message::Lock(message)));
                }
                LockEffect::Store(departures) => {
                    (self.departures, self.awaited) = (departures, Some(journal.change()));
                    out.push(Effect::Changed);
                }
                LockEffect::Granted => {
                    self.is_held = true;
                    out.push(Effect::Tell(Notice::Lock(Ok(()))));
                }
                LockEffect::Refused(by) => out.push(Effect::Tell(Notice::Lock(Err(by.name)))),
            }
        }
    }
}

impl Machine {
    /// Lets `act` work on the locks, and carries out the effects that result.
    pub(super) fn drive_locks(&mut self, act: impl FnOnce(&mut Locks, &mut Vec<LockEffect>)) {
        act(&mut self.locking.locks, &mut self.locking.effects);
        self.locking.translate(&mut self.journal, &mut self.out);
    }

    pub(super) fn handle_stored(&mut self, version: u64) {
        self.journal.handle_stored(version);
        if self.locking.awaited.take_if(|awaited| *awaited <= version).is_some() {
            self.drive_locks(Locks::handle_stored);
        }
    }

    /// The sharers that the user's lock is waiting for, in order of name.
    pub(crate) fn lock_blockers(&self) -> impl Iterator<Item = Name> {
        self.locking.locks.blockers().map(|blocker| blocker.name)
    }
}
