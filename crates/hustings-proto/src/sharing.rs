//! The user's locks: joins [`Locks`] to the links, the journal and the calls.

use crate::io::Notice;
use crate::journal::{Journal, Version};
use crate::locks::{Departures, LockEffect, Locks, Resource, Table};
use crate::message::LinkMessage;
use crate::outbox::Outbox;
use crate::peer::{CallId, Name};

#[derive(Debug)]
pub(crate) struct Sharing {
    locks: Locks,
    /// As the record should have them.
    departures: Departures,
    /// The version of the record that the locks are waiting for.
    awaited: Option<Version>,
    /// The user's latest call, and whether it has a guard.
    call: CallId,
    is_held: bool,
    effects: Vec<LockEffect>,
}

impl Sharing {
    pub(crate) fn start(me: Name, table: &Table, departures: Departures) -> Self {
        let (locks, call) = (Locks::start(me, table, departures.clone()), CallId::default());
        Self { locks, departures, awaited: None, call, is_held: false, effects: Vec::new() }
    }

    pub(crate) fn locks(&self) -> &Locks {
        &self.locks
    }

    pub(crate) fn record(&self) -> Departures {
        self.departures.clone()
    }

    pub(crate) fn is_held(&self) -> bool {
        self.is_held
    }

    pub(crate) fn lock(
        &mut self,
        call: CallId,
        resources: &[Resource],
        wait: bool,
        journal: &mut Journal,
        out: &mut Outbox,
    ) {
        self.call = call;
        let begin = if wait { Locks::lock } else { Locks::try_lock };
        self.drive(journal, out, |locks, effects| begin(locks, resources, effects));
    }

    pub(crate) fn unlock(&mut self, journal: &mut Journal, out: &mut Outbox) {
        self.is_held = false;
        self.drive(journal, out, Locks::release);
    }

    pub(crate) fn handle_stored(&mut self, journal: &mut Journal, out: &mut Outbox) {
        if self.awaited.take_if(|awaited| journal.is_durable(*awaited)).is_some() {
            self.drive(journal, out, Locks::handle_stored);
        }
    }

    /// Lets `act` work on the locks, and carries out the effects that result.
    pub(crate) fn drive(
        &mut self,
        journal: &mut Journal,
        out: &mut Outbox,
        act: impl FnOnce(&mut Locks, &mut Vec<LockEffect>),
    ) {
        act(&mut self.locks, &mut self.effects);
        for effect in self.effects.drain(..) {
            match effect {
                LockEffect::Send(link, message) => out.send(link, LinkMessage::Lock(message)),
                LockEffect::Store(departures) => {
                    (self.departures, self.awaited) = (departures, Some(journal.change()));
                    out.changed();
                }
                LockEffect::Granted => {
                    self.is_held = true;
                    out.tell(Notice::Lock(self.call, Ok(())));
                }
                LockEffect::Refused(by) => out.tell(Notice::Lock(self.call, Err(by.name))),
            }
        }
    }
}
