//! A new arbiter's question to the voters: which sessions might hold keys?

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::stream::patience;
use crate::lease::{Quorum, QuorumId, Timing, VoterId};
use crate::message::{Body, KeyMessage};
use crate::outbox::{Outbox, To};
use crate::peer::Name;
use crate::time::Time;

/// It is asked only after the arbiter has won, when no earlier one grants any more. See
/// [`Voting::list`](crate::voting::Voting::list) for why a majority's answers miss no session.
#[derive(Debug)]
pub(super) struct Survey {
    asked: Time,
    quorum: QuorumId,
    answered: BTreeMap<Name, VoterId>,
    pub(super) ask_at: Time,
    rounds: u32,
    /// The slots that have been released meanwhile, which an answer may still show as bound.
    pub(super) released: BTreeSet<Name>,
}

impl Survey {
    pub(super) fn new() -> Self {
        let (asked, quorum, answered, ask_at, rounds, released) = Default::default();
        Self { asked, quorum, answered, ask_at, rounds, released }
    }

    pub(super) fn advance(&mut self, now: Time, quorum: &Quorum, timing: Timing, out: &mut Outbox) {
        if now >= self.ask_at || quorum.id != self.quorum {
            (self.asked, self.quorum, self.ask_at) =
                (now, quorum.id, now + 2 * patience(timing.lease));
            self.answered.clear();
            let question = KeyMessage::ListSessions { quorum: quorum.id, asked: now };
            out.post(To::Voters { retry: self.rounds > 0 }, Body::Keys(question));
            self.rounds += 1;
        }
    }

    /// Counts the answer of `voter`, which `covers` a span. Returns whether a majority has answered.
    pub(super) fn handle_answer(
        &mut self,
        now: Time,
        (id, asked): (QuorumId, Time),
        (voter, covers): (VoterId, Duration),
        (quorum, timing): (&Quorum, Timing),
    ) -> bool {
        let is_current = (id, asked) == (self.quorum, self.asked) && id == quorum.id;
        if is_current && now - asked < timing.trusted(covers) {
            self.answered.insert(voter.name.clone(), voter);
        }
        is_current && quorum.is_met_by(self.answered.values())
    }
}
