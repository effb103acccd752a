//! A new arbiter's question to the voters: which sessions might hold keys?

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::stream::resend_after;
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
                (now, quorum.id, now + 2 * resend_after(timing.lease));
            self.answered.clear();
            let question = KeyMessage::ListSessions { quorum: quorum.id, asked: now };
            out.post(To::Voters { retry: self.rounds > 0 }, Body::Keys(question));
            self.rounds += 1;
        }
    }

    /// Whether an answer is to the question that it has last put to the present `quorum`.
    pub(super) fn has_asked(&self, id: QuorumId, asked: Time, quorum: &Quorum) -> bool {
        (id, asked) == (self.quorum, self.asked) && id == quorum.id
    }

    /// Counts such an answer of `voter`, if it has come within the span that it can be `trusted` for.
    /// Returns whether a majority has answered.
    pub(super) fn handle_answer(
        &mut self,
        now: Time,
        voter: VoterId,
        trusted: Duration,
        quorum: &Quorum,
    ) -> bool {
        if now - self.asked < trusted {
            self.answered.insert(voter.name.clone(), voter);
        }
        quorum.is_met_by(self.answered.values())
    }
}
