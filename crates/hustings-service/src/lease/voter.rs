//! The side of the lease that grants.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::flaw::Rule;
use super::{Answer, Kind, Request, Verdict, majority};
use crate::peer::Peer;
use crate::time::Time;

/// What a voter must not forget.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Ballot {
    /// The highest token ever granted.
    highest: u64,
    /// The latest grant, unless it was released. It may have run out.
    grant: Option<Grant>,
    /// For how long grants that were forgotten may bind, until the voter has rejoined. This is
    /// stored too, or a crash in the meantime would end the wait.
    forgotten: Option<Duration>,
}

impl Ballot {
    /// The ballot of a voter that lost its own, and whose grants bound it for at most `longest`.
    pub(crate) fn lost(longest: Duration) -> Self {
        Self { forgotten: Some(longest), ..Self::default() }
    }

    #[cfg(test)]
    pub(crate) fn is_lost(&self) -> bool {
        self.forgotten.is_some()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Grant {
    holder: Peer,
    token: u64,
    lasts: Duration,
}

/// What a [`Voter`] makes of a request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub(crate) struct Vote {
    /// May be sent only once the ballot as it now stands is durable, even if an earlier request
    /// made the last change.
    pub(crate) answer: Option<Answer>,
    /// The ballot has changed, and must be stored.
    pub(crate) store: bool,
}

/// Backs at most one holder at a time.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Voter {
    ballot: Ballot,
    /// When the grant, stored or forgotten, runs out.
    expires: Time,
    /// The other voters that have told a rejoining one their highest token.
    surveyed: BTreeSet<usize>,
}

impl Voter {
    /// There is no telling when the stored grant was last renewed, so it binds in full from `now`.
    pub(crate) fn start(now: Time, ballot: Ballot) -> Self {
        let stored = ballot.grant.as_ref().map(|grant| grant.lasts);
        let stored = stored.filter(|_| Rule::RestartWait.holds());
        let forgotten = ballot.forgotten.filter(|_| Rule::RejoinWait.holds());
        let expires = now + stored.max(forgotten).unwrap_or_default();
        Self { ballot, expires, surveyed: BTreeSet::new() }
    }

    pub(crate) fn ballot(&self) -> &Ballot {
        &self.ballot
    }

    pub(crate) fn highest(&self) -> u64 {
        self.ballot.highest
    }

    /// `now` must have been read after the request arrived.
    pub(crate) fn handle_request(&mut self, now: Time, request: &Request) -> Vote {
        if self.ballot.forgotten.is_some() {
            return Vote::default();
        }
        let live = self.ballot.grant.as_ref().filter(|_| now < self.expires);
        let rival = live.is_some_and(|grant| grant.holder != request.holder);
        let granted = match request.kind {
            Kind::Acquire => !rival && request.token > self.ballot.highest,
            // `highest` plays no part, or a rival that failed could unseat the leader.
            Kind::Renew { .. } => !rival && live.is_none_or(|grant| grant.token <= request.token),
            Kind::Release => return self.release(request),
            Kind::Survey => false,
        };
        if granted {
            return self.grant(now, request);
        }
        let wait = if rival { self.expires - now } else { Duration::ZERO };
        let verdict = Verdict::Refused { highest: self.ballot.highest, wait };
        Vote { answer: Some(request.answer(verdict)), store: false }
    }

    fn grant(&mut self, now: Time, request: &Request) -> Vote {
        let &Request { token, lasts, .. } = request;
        let grant = Some(Grant { holder: request.holder.clone(), token, lasts });
        let changed = self.ballot.grant != grant;
        self.ballot.grant = grant;
        self.ballot.highest = self.ballot.highest.max(token);
        self.expires = self.expires.max(now + lasts);
        let store = changed && (request.kind == Kind::Acquire || Rule::SyncOnRenewal.holds());
        Vote { answer: Some(request.answer(Verdict::Granted { token, lasts })), store }
    }

    fn release(&mut self, request: &Request) -> Vote {
        let released = self.ballot.grant.take_if(|grant| {
            (grant.holder == request.holder || !Rule::HolderMatch.holds())
                && (grant.token == request.token || !Rule::TokenMatch.holds())
        });
        if released.is_some() {
            self.expires = Time::ZERO;
        }
        Vote { answer: None, store: released.is_some() }
    }

    /// From when a voter that lost its data may ask for a [`Kind::Survey`]; `None` for any other.
    ///
    /// By then every election in which it cast a forgotten vote is over, so the others know the
    /// token of any that succeeded.
    pub(crate) fn survey_from(&self) -> Option<Time> {
        self.ballot.forgotten.map(|_| self.expires)
    }

    /// Takes the answer of the voter with index `from`, one of `voters`, to this run's survey.
    /// Returns whether this voter has now rejoined, and so has a ballot to store.
    pub(crate) fn handle_survey(&mut self, from: usize, voters: usize, answer: Answer) -> bool {
        let (Kind::Survey, Verdict::Refused { highest, .. }, Some(_)) =
            (answer.kind, answer.verdict, self.ballot.forgotten)
        else {
            return false;
        };
        if Rule::RejoinSurvey.holds() {
            self.ballot.highest = self.ballot.highest.max(highest);
        }
        self.surveyed.insert(from);
        // So many voters with their memory intact include one of every majority.
        let rejoined = self.surveyed.len() > voters - majority(voters);
        if rejoined {
            self.ballot.forgotten = None;
            self.surveyed.clear();
        }
        rejoined
    }
}

/// For the search of every run, to which voters are interchangeable.
#[cfg(test)]
impl Voter {
    pub(super) fn has_surveyed(&self, voter: usize) -> bool {
        self.surveyed.contains(&voter)
    }

    pub(super) fn apart_from_survey(&self) -> impl std::hash::Hash {
        (&self.ballot, self.expires)
    }
}
