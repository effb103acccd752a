//! The voter's side of the lease: granting and refusing requests.

use std::time::Duration;

use super::request::{Kind, Request, Verdict};
use crate::peer::Peer;
use crate::rule::Rule;
use crate::time::Time;

/// What a voter must not forget of one slot.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct VoterState {
    /// The highest token that any grant has used up.
    pub(crate) highest: u64,
    /// The latest grant, unless it was released. It may have run out.
    pub(crate) grant: Option<Grant>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Grant {
    pub(crate) holder: Peer,
    pub(crate) token: u64,
    pub(crate) lasts: Duration,
}

/// What a [`Voter`] makes of a request.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Vote {
    /// May be sent only once the latest grant in the [state](Voter::state) is durable, even if an
    /// earlier request made that.
    pub verdict: Option<Verdict>,
    /// The state has changed, and must be stored.
    pub store: bool,
}

/// Backs at most one holder of one slot at a time.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Voter {
    state: VoterState,
    /// When the latest grant runs out, or was released.
    expires: Time,
    /// The lease that was last released. Safety does not need this, but a renewal that the release
    /// has overtaken would bind the voter anew, to nobody.
    released: Option<(Peer, u64)>,
}

impl Voter {
    /// There is no telling when the stored grant was last renewed, so it binds in full from `now`.
    pub fn start(now: Time, state: VoterState) -> Self {
        let lasts = state.grant.as_ref().map(|grant| grant.lasts);
        let expires = now + lasts.filter(|_| Rule::RestartWait.holds()).unwrap_or_default();
        Self { state, expires, released: None }
    }

    /// What to store.
    pub fn state(&self) -> &VoterState {
        &self.state
    }

    pub(crate) fn expires(&self) -> Time {
        self.expires
    }

    /// The grant that binds the voter at `now`.
    pub(crate) fn live(&self, now: Time) -> Option<&Grant> {
        self.state.grant.as_ref().filter(|_| now < self.expires)
    }

    /// Votes on `request`. A new lease needs a token above `floor`, as if that had been granted
    /// here. `now` must have been read after the request arrived.
    pub fn handle_request(&mut self, now: Time, request: &Request, floor: u64) -> Vote {
        let (live, highest) = (self.live(now), self.state.highest.max(floor));
        let is_superseded = |grant: &Grant| {
            matches!(request.kind, Kind::Renew { .. }) && grant.token < request.token
        };
        let rival = live.filter(|grant| grant.holder != request.holder && !is_superseded(grant));
        let is_over =
            |(holder, token): &(Peer, u64)| *holder == request.holder && *token == request.token;
        let is_in_order = match request.kind {
            Kind::Release => return self.release(now, request),
            _ if self.released.as_ref().is_some_and(is_over) => false,
            Kind::Acquire => request.token > highest,
            // `highest` plays no part, or a rival that failed could unseat the holder.
            Kind::Renew { .. } => live.is_none_or(|grant| grant.token <= request.token),
        };
        if is_in_order && rival.is_none() {
            return self.grant(now, request);
        }
        let wait = rival.map_or(Duration::ZERO, |_| self.expires - now);
        let rival = rival.map(|grant| grant.holder.name.clone());
        Vote { verdict: Some(Verdict::Refused { highest, wait, rival }), store: false }
    }

    fn grant(&mut self, now: Time, request: &Request) -> Vote {
        let &Request { token, lasts, .. } = request;
        let grant = Some(Grant { holder: request.holder.clone(), token, lasts });
        // Only a lease that is renewed was won, so an attempt that fails uses up a single token.
        let last =
            if request.kind == Kind::Acquire { token } else { request.slot.last_token(token) };
        let state = VoterState { highest: self.state.highest.max(last), grant };
        let changed = self.state != state;
        self.state = state;
        self.expires = self.expires.max(now + lasts);
        let store = changed && (request.kind == Kind::Acquire || Rule::SyncOnRenewal.holds());
        Vote { verdict: Some(Verdict::Granted), store }
    }

    fn release(&mut self, now: Time, request: &Request) -> Vote {
        let released = self.state.grant.take_if(|grant| {
            (grant.holder == request.holder || !Rule::HolderMatch.holds())
                && (grant.token == request.token || !Rule::TokenMatch.holds())
        });
        if released.is_some() {
            self.expires = self.expires.min(now);
            self.released = Some((request.holder.clone(), request.token));
        }
        Vote { verdict: None, store: released.is_some() }
    }
}
