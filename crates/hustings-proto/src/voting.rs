//! This node's votes, in every slot.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::configuration::Floor;
use crate::journal::{Journal, Version};
use crate::lease::{Grant, Kind, QuorumId, Request, Slot, Timing, Verdict, Voter, VoterId};
use crate::message::{Body, KeyMessage};
use crate::outbox::Outbox;
use crate::peer::Peer;
use crate::record::VotesRecord;
use crate::rule::Rule;
use crate::time::Time;

/// A voter keeps at most this many slots. Further sessions wait until some are forgotten.
const MAX_SLOTS: usize = 16 * 1024;

/// A release is stored after this long, so that a successor's grant can share its write and need not
/// wait behind it. A voter that crashes meanwhile waits the old grant out, which is safe.
const RELEASE_DELAY: Duration = Duration::from_millis(5);

/// On what terms this node votes, as its membership has it.
#[derive(Clone, Debug)]
pub(crate) struct Franchise {
    pub(crate) voter: VoterId,
    pub(crate) quorum: QuorumId,
    pub(crate) floor: Floor,
    /// Until then it may be bound by grants that it has forgotten, and so only renews.
    pub(crate) unbound_from: Time,
    /// The version of the record that holds its disk's identity and this quorum.
    pub(crate) version: Version,
}

#[derive(Debug)]
pub(crate) struct Voting {
    /// Each with the version of the record that holds its state.
    slots: BTreeMap<Slot, (Voter, Version)>,
    /// The highest token of the sessions that have been forgotten.
    forgotten: u64,
    /// A session's slot is kept for this long after its grant has ended. See [`Self::list`].
    retention: Duration,
    started: Time,
    /// When to look for slots to forget.
    wake_at: Time,
    /// When to store the latest releases.
    store_at: Time,
}

impl Voting {
    pub(crate) fn start(now: Time, record: VotesRecord, timing: Timing) -> Self {
        let kept = |(slot, _): &(Slot, _)| !is_session(slot) || Rule::ListStored.holds();
        let mut forgotten = record.forgotten;
        let mut slots = BTreeMap::new();
        for entry in record.slots {
            if kept(&entry) {
                slots.insert(entry.0, (Voter::start(now, entry.1), Version::default()));
            } else {
                forgotten = forgotten.max(entry.1.highest);
            }
        }
        let retention = timing.binding().min(Duration::from_secs(5));
        Self { slots, forgotten, retention, started: now, wake_at: now, store_at: Time::NEVER }
    }

    pub(crate) fn record(&self) -> VotesRecord {
        let slots =
            self.slots.iter().map(|(slot, (voter, _))| (slot.clone(), voter.state().clone()));
        VotesRecord { slots: slots.collect(), forgotten: self.forgotten }
    }

    /// Votes on a request of `from`. A node with no `franchise` heeds releases only.
    pub(crate) fn handle_request(
        &mut self,
        now: Time,
        (from, request): (&Peer, &Request),
        franchise: Option<&Franchise>,
        journal: &mut Journal,
        out: &mut Outbox,
    ) {
        if request.kind == Kind::Release {
            if let Some((voter, _)) = self.slots.get_mut(&request.slot)
                && voter.handle_request(now, request, 0).store
            {
                self.store_at = self.store_at.min(now + RELEASE_DELAY);
            }
            return;
        }
        // The holder will hear of the newer quorum as this node did, and ask again.
        let is_current =
            |own: &&Franchise| own.quorum == request.quorum || !Rule::RefuseOlder.holds();
        let Some(franchise) = franchise.filter(is_current) else { return };
        let mut floor = franchise.floor.of(&request.slot);
        if is_session(&request.slot) {
            floor = floor.max(self.forgotten);
            self.wake_at = self.wake_at.min(now + self.retention);
            if self.slots.len() >= MAX_SLOTS && !self.slots.contains_key(&request.slot) {
                return;
            }
        }
        let fresh = || (Voter::start(now, Default::default()), Version::default());
        let (voter, version) = self.slots.entry(request.slot.clone()).or_insert_with(fresh);
        // A renewal counts only for a holder that is valid, so it can never make a second one.
        let verdict = if request.kind == Kind::Acquire && now < franchise.unbound_from {
            let (highest, wait) = (voter.state().highest.max(floor), franchise.unbound_from - now);
            Some(Verdict::Refused { highest, wait, rival: None })
        } else {
            let vote = voter.handle_request(now, request, floor);
            if vote.store {
                (*version, self.store_at) = (journal.change(), Time::NEVER);
            }
            vote.verdict
        };
        if let Some(verdict) = verdict {
            let answer = Body::Answer(request.answer(franchise.voter.clone(), verdict));
            journal.answer(franchise.version.max(*version), from.clone(), answer, out);
        }
    }

    /// Tells a new arbiter of every session that this voter has lately been bound to.
    ///
    /// The arbiter needs each session that was valid when it *asked*. Such a session had a majority
    /// bound to it at that moment, and one of those is among the majority that answers. But that
    /// voter answers later, when its own grant may have ended, while other voters keep the session
    /// alive. So it lists a slot for a while after the grant, and says for how long. The arbiter
    /// counts the answer only if it has come within that span.
    pub(crate) fn list(&self, now: Time, franchise: &Franchise, asked: Time) -> KeyMessage {
        let slots = self.slots.iter().filter_map(|(slot, (voter, _))| match slot {
            Slot::Session(name) if voter.live(now).is_some() || Rule::ListEnded.holds() => {
                Some((name.clone(), voter.expires() - now))
            }
            _ => None,
        });
        // An earlier run may have had a shorter retention, and an earlier disk is gone altogether.
        let covers = match franchise.unbound_from {
            Time::ZERO => (now - self.started) + Timing::MIN_LEASE,
            unbound_from => now - unbound_from,
        };
        let (quorum, voter) = (franchise.quorum, franchise.voter.clone());
        let (covers, slots) = (covers.min(self.retention), slots.collect());
        KeyMessage::Sessions { quorum, asked, voter, covers, slots }
    }

    /// The grant that binds this voter in `slot`, and until when.
    pub(crate) fn live(&self, now: Time, slot: &Slot) -> Option<(&Grant, Time)> {
        let (voter, _) = self.slots.get(slot)?;
        Some((voter.live(now)?, voter.expires()))
    }

    #[cfg(test)]
    pub(crate) fn voter(&self, slot: &Slot) -> Option<&Voter> {
        self.slots.get(slot).map(|(voter, _)| voter)
    }

    pub(crate) fn has_sessions(&self) -> bool {
        self.slots.last_key_value().is_some_and(|(slot, _)| is_session(slot))
    }

    /// The highest token that this voter knows to be used up in `slot`.
    pub(crate) fn highest(&self, slot: &Slot) -> u64 {
        let forgotten = if is_session(slot) { self.forgotten } else { 0 };
        self.slots.get(slot).map_or(0, |(voter, _)| voter.state().highest).max(forgotten)
    }

    /// The highest tokens of all slots, and for how much longer the longest grant binds.
    pub(crate) fn summary(&self, now: Time) -> (Floor, Duration) {
        let mut highest = Floor { lease: self.forgotten, arbiter: 0 };
        let mut bound_for = Duration::ZERO;
        for (slot, (voter, _)) in &self.slots {
            let of = if *slot == Slot::Arbiter { &mut highest.arbiter } else { &mut highest.lease };
            *of = voter.state().highest.max(*of);
            bound_for = bound_for.max(voter.expires() - now);
        }
        (highest, bound_for)
    }

    pub(crate) fn wake_at(&self) -> Time {
        self.wake_at.min(self.store_at)
    }

    /// Has the releases stored that are waiting for that.
    pub(crate) fn flush(&mut self, journal: &mut Journal) {
        if std::mem::replace(&mut self.store_at, Time::NEVER) != Time::NEVER {
            journal.change();
        }
    }

    /// Forgets the sessions that ended long enough ago. One floor stands in for all their tokens.
    pub(crate) fn handle_timeout(&mut self, now: Time, journal: &mut Journal) {
        if now >= self.store_at {
            self.flush(journal);
        }
        if now < self.wake_at {
            return;
        }
        self.slots.retain(|slot, (voter, _)| {
            let is_kept = !is_session(slot) || now < voter.expires() + self.retention;
            if !is_kept {
                self.forgotten = self.forgotten.max(voter.state().highest);
                journal.change();
            }
            is_kept
        });
        self.wake_at = if self.has_sessions() { now + self.retention } else { Time::NEVER };
    }
}

fn is_session(slot: &Slot) -> bool {
    matches!(slot, Slot::Session(_))
}
