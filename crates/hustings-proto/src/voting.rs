//! This node's votes, in every slot.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::configuration::{Floor, TokenClock};
use crate::declaration::Declaration;
use crate::journal::{Journal, Version};
use crate::lease::{
    Answer, Grant, Kind, QuorumId, Request, Slot, Timing, Verdict, Vote, Voter, VoterId,
};
use crate::message::{Body, KeyMessage, Listed};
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
pub(crate) struct VotingTerms {
    pub(crate) voter: VoterId,
    pub(crate) quorum: QuorumId,
    pub(crate) floor: Floor,
    pub(crate) clock: TokenClock,
    /// It grants no longer lease, since it would not wait one out if it lost its disk.
    pub(crate) longest_lease: Duration,
    /// The version of the record that holds its disk's identity and this quorum.
    pub(crate) version: Version,
}

/// This node's part in one slot.
#[derive(Debug)]
struct Entry {
    voter: Voter,
    /// All that the holders of its grants have declared, for as long as the slot has been kept.
    keys: Declaration,
    /// The version of the record that holds these.
    version: Version,
}

#[derive(Debug)]
pub(crate) struct Voting {
    slots: BTreeMap<Slot, Entry>,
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
        let VotesRecord { slots: stored, mut declared, mut forgotten } = record;
        let mut slots = BTreeMap::new();
        for (slot, state) in stored {
            if !is_session(&slot) || Rule::ListStored.holds() {
                let (voter, keys) = (Voter::start(now, state), declared.remove(&slot));
                let (keys, version) = (keys.unwrap_or_default(), Version::default());
                slots.insert(slot, Entry { voter, keys, version });
            } else {
                forgotten = forgotten.max(state.highest);
            }
        }
        let retention = timing.binding().min(Duration::from_secs(5));
        Self { slots, forgotten, retention, started: now, wake_at: now, store_at: Time::NEVER }
    }

    pub(crate) fn record(&self) -> VotesRecord {
        let slots = self.slots.iter().map(|(slot, it)| (slot.clone(), it.voter.state().clone()));
        let declared = self.slots.iter().filter(|(_, it)| it.keys.checksums().is_some());
        let declared = declared.map(|(slot, it)| (slot.clone(), it.keys.clone())).collect();
        VotesRecord { slots: slots.collect(), declared, forgotten: self.forgotten }
    }

    /// Votes on a request of `from`. A node with no `terms` heeds releases only.
    pub(crate) fn handle_request(
        &mut self,
        now: Time,
        from: &Peer,
        request: &Request,
        terms: Option<&VotingTerms>,
        journal: &mut Journal,
        out: &mut Outbox,
    ) {
        if request.kind == Kind::Release {
            if let Some(Entry { voter, .. }) = self.slots.get_mut(&request.slot)
                && voter.handle_request(now, request, 0).store
            {
                self.store_at = self.store_at.min(now + RELEASE_DELAY);
            }
            return;
        }
        // The holder will hear of the newer quorum as this node did, and ask again.
        let is_current =
            |own: &&VotingTerms| own.quorum == request.quorum || !Rule::RefuseOlder.holds();
        let Some(terms) = terms.filter(is_current) else { return };
        let longest = terms.longest_lease;
        let vote = match request.lasts <= Timing::longest_binding(longest) {
            false if Rule::LongestLease.holds() => {
                Some((Verdict::TooLong { longest }, terms.version))
            }
            _ => self.vote(now, request, terms.floor.of(&request.slot), journal),
        };
        if let Some((verdict, version)) = vote {
            let answer = request.answer(terms.voter.clone(), verdict);
            let answer = Body::Answer(Answer { clock: terms.clock.read(now), ..answer });
            journal.answer(terms.version.max(version), from.clone(), answer, out);
        }
    }

    /// Gives the verdict, and the version of the record that must be durable before that leaves.
    fn vote(
        &mut self,
        now: Time,
        request: &Request,
        mut floor: u64,
        journal: &mut Journal,
    ) -> Option<(Verdict, Version)> {
        if is_session(&request.slot) {
            floor = floor.max(self.forgotten);
            self.wake_at = self.wake_at.min(now + self.retention);
            if self.slots.len() >= MAX_SLOTS && !self.slots.contains_key(&request.slot) {
                return None;
            }
        }
        let entry = self.slots.entry(request.slot.clone()).or_insert_with(|| Entry {
            voter: Voter::start(now, Default::default()),
            keys: request.keys.clone(),
            version: Version::default(),
        });
        let Vote { verdict, mut store } = entry.voter.handle_request(now, request, floor);
        if verdict == Some(Verdict::Granted) && entry.keys != request.keys {
            let keys = entry.keys.union(&request.keys);
            store |= keys != entry.keys;
            entry.keys = keys;
        }
        if store {
            (entry.version, self.store_at) = (journal.change(), Time::NEVER);
        }
        Some((verdict?, entry.version))
    }

    /// Tells a new arbiter of every session that this voter has lately been bound to.
    ///
    /// The arbiter needs each session that was valid when it *asked*. Such a session had a majority
    /// bound to it at that moment, and one of those is among the majority that answers. But that
    /// voter answers later, when its own grant may have ended, while other voters keep the session
    /// alive. So it lists a slot for a while after the grant, and says for how long. The arbiter
    /// counts the answer only if it has come within that span. For the same reason the voter may have
    /// granted the slot to another meanwhile, so it lists the keys that any of them has declared.
    pub(crate) fn list(&self, now: Time, terms: &VotingTerms, asked: Time) -> KeyMessage {
        let slots = self.slots.iter().filter_map(|(slot, Entry { voter, keys, .. })| match slot {
            Slot::Session(name) if voter.live(now).is_some() || Rule::ListEnded.holds() => {
                let (node, bound_for) = (name.clone(), voter.expires() - now);
                Some(Listed { node, bound_for, keys: keys.clone() })
            }
            _ => None,
        });
        // An earlier run may have had a shorter retention.
        let covers = (now - self.started) + Timing::MIN_LEASE;
        let (quorum, voter) = (terms.quorum, terms.voter.clone());
        let (covers, slots) = (covers.min(self.retention), slots.collect());
        KeyMessage::Sessions { quorum, asked, voter, covers, slots }
    }

    /// The grant that binds this voter in `slot`, and until when.
    pub(crate) fn live(&self, now: Time, slot: &Slot) -> Option<(&Grant, Time)> {
        let Entry { voter, .. } = self.slots.get(slot)?;
        Some((voter.live(now)?, voter.expires()))
    }

    #[cfg(test)]
    pub(crate) fn voter(&self, slot: &Slot) -> Option<&Voter> {
        self.slots.get(slot).map(|entry| &entry.voter)
    }

    pub(crate) fn slots(&self) -> usize {
        self.slots.len()
    }

    pub(crate) fn has_sessions(&self) -> bool {
        self.slots.last_key_value().is_some_and(|(slot, _)| is_session(slot))
    }

    /// The highest token that this voter knows to be used up in `slot`.
    pub(crate) fn highest(&self, slot: &Slot) -> u64 {
        let forgotten = if is_session(slot) { self.forgotten } else { 0 };
        self.slots.get(slot).map_or(0, |entry| entry.voter.state().highest).max(forgotten)
    }

    /// The highest tokens of all slots, and for how much longer the longest grant binds.
    pub(crate) fn summary(&self, now: Time) -> (Floor, Duration) {
        let mut highest = Floor { lease: self.forgotten, arbiter: 0 };
        let mut bound_for = Duration::ZERO;
        for (slot, Entry { voter, .. }) in &self.slots {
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
        self.slots.retain(|slot, Entry { voter, .. }| {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::peer::DiskId;

    /// The first holder may live on through other voters, and the arbiter may hear of it only here.
    #[test]
    fn a_slot_that_has_changed_hands_is_listed_with_the_keys_of_both_after_a_restart() {
        let timing = Timing { lease: Duration::from_secs(1), margin: Duration::ZERO };
        let terms = VotingTerms {
            voter: VoterId { name: "v".into(), disk: DiskId(0) },
            quorum: QuorumId::default(),
            floor: Floor::default(),
            clock: TokenClock::new(Time::ZERO, Duration::ZERO),
            longest_lease: timing.lease,
            version: Version::default(),
        };
        let listed = |second: Declaration| {
            let mut voting = Voting::start(Time::ZERO, VotesRecord::default(), timing);
            for (token, keys) in [(1, Declaration::of(["a"])), (2, second)] {
                let (asked, holder) =
                    (Time::ZERO + timing.lease * token, Peer::new("s", token.into()));
                let (slot, kind, quorum) = (Slot::Session("s".into()), Kind::Acquire, terms.quorum);
                let (token, lasts) = (token.into(), timing.lease);
                let request = Request { slot, kind, holder, token, lasts, asked, quorum, keys };
                voting.vote(asked, &request, 0, &mut Journal::default());
            }
            let restarted = Voting::start(Time::ZERO, voting.record(), timing);
            match restarted.list(Time::ZERO, &terms, Time::ZERO) {
                KeyMessage::Sessions { mut slots, .. } => slots.remove(0).keys,
                other => panic!("{other:?} is no list"),
            }
        };
        assert_eq!(listed(Declaration::of(["b"])), Declaration::of(["a", "b"]));
        assert_eq!(listed(Declaration::of([])), Declaration::of(["a"]));
        assert_eq!(listed(Declaration::default()), Declaration::default());
    }
}
