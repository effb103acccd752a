//! This node's bid for the leadership, to the voters or to a store.

use std::time::Duration;

use bytes::Bytes;

use crate::io::{Effect, StoreCall};
use crate::lease::{Answer, Holder, HolderEvent, Kind, Quorum, Slot, Timing};
use crate::message::Body;
use crate::outbox::{Outbox, To};
use crate::peer::{Name, Peer};
use crate::settings::{Grantor, Settings};
use crate::time::Time;

/// What has come of a bid.
#[derive(Debug)]
pub(super) enum Outcome {
    Won {
        token: u64,
        until: Time,
    },
    Extended {
        until: Time,
        took: Duration,
    },
    Lapsed,
    /// It got no answer. Among the silent were these voters.
    Unanswered(Vec<Name>),
}

#[derive(Debug)]
pub(super) struct Bid {
    me: Peer,
    timing: Timing,
    follows_clock: bool,
    advertised: Bytes,
    to: Bidder,
    outcomes: Vec<Outcome>,
}

#[derive(Debug)]
enum Bidder {
    /// There is no holder until the node is in a cluster.
    Voters(Option<Holder>),
    Store {
        /// How many bids there have been, of which the last may be open.
        bids: u64,
        is_open: bool,
        /// Its token and deadline, once it has won.
        lease: Option<(u64, Time)>,
    },
}

impl Bid {
    pub(super) fn new(settings: &Settings) -> Self {
        let to = match settings.grantor {
            Grantor::Voters(_) => Bidder::Voters(None),
            Grantor::Store => Bidder::Store { bids: 0, is_open: false, lease: None },
        };
        let (me, advertised) = (settings.me.clone(), settings.advertised.clone());
        let &Settings { timing, follows_clock, .. } = settings;
        Self { me, timing, follows_clock, advertised, to, outcomes: Vec::new() }
    }

    pub(super) fn take_outcomes(&mut self) -> Vec<Outcome> {
        std::mem::take(&mut self.outcomes)
    }

    pub(super) fn is_idle(&self) -> bool {
        match &self.to {
            Bidder::Voters(holder) => holder.as_ref().is_some_and(Holder::is_idle),
            Bidder::Store { is_open, .. } => !is_open,
        }
    }

    /// The token of a valid lease from the voters.
    pub(super) fn token(&self, now: Time) -> Option<u64> {
        if let Bidder::Voters(Some(holder)) = &self.to { holder.token(now) } else { None }
    }

    /// The length of that lease.
    pub(super) fn granted(&self, now: Time) -> Option<Timing> {
        if let Bidder::Voters(Some(holder)) = &self.to { holder.granted(now) } else { None }
    }

    pub(super) fn holder(&mut self) -> Option<&mut Holder> {
        if let Bidder::Voters(holder) = &mut self.to { holder.as_mut() } else { None }
    }

    /// Bids, if it is idle.
    pub(super) fn open(&mut self, now: Time, out: &mut Outbox) {
        if let Bidder::Store { bids, is_open: is_open @ false, .. } = &mut self.to {
            (*bids, *is_open) = (*bids + 1, true);
            out.effects.push(Effect::ToStore(StoreCall::Bid(*bids)));
        }
        self.drive(now, out, Holder::acquire);
    }

    /// Gives up the lease, or the bid for it.
    pub(super) fn withdraw(&mut self, now: Time, out: &mut Outbox) {
        if let Bidder::Store { bids, is_open: is_open @ true, lease } = &mut self.to {
            *is_open = false;
            out.effects.push(Effect::ToStore(StoreCall::Withdraw(*bids)));
            if let Some((token, _)) = lease.take() {
                out.post(To::All { retry: false }, Body::Resigned { token });
            }
        }
        self.drive(now, out, Holder::release);
    }

    /// Tells every node that this one leads, if it does. With voters, a renewal does that.
    pub(super) fn announce(&mut self, now: Time, out: &mut Outbox) {
        if let Bidder::Store { lease: Some((token, until)), .. } = self.to {
            let (lasts, value) = (until - now, self.advertised.clone());
            out.post(To::Tree, Body::Leading { token, lasts, value });
        }
        self.drive(now, out, Holder::renew);
    }

    pub(super) fn handle_quorum(&mut self, now: Time, quorum: &Quorum, out: &mut Outbox) {
        if let Bidder::Voters(holder @ None) = &mut self.to {
            let new = Holder::new(self.me.clone(), Slot::Leader, self.timing, quorum.clone());
            *holder = Some(new.following_clock(self.follows_clock));
        }
        self.drive(now, out, |holder, now, events| {
            holder.handle_quorum(now, quorum.clone(), events);
        });
    }

    pub(super) fn handle_answer(&mut self, now: Time, answer: &Answer, out: &mut Outbox) {
        self.drive(now, out, |holder, now, events| holder.handle_answer(now, answer, events));
    }

    /// The store has granted or renewed `bid`.
    pub(super) fn handle_grant(
        &mut self,
        now: Time,
        bid: u64,
        (token, until, took): (u64, Time, Duration),
        out: &mut Outbox,
    ) {
        // A renewal that comes after the deadline must find the lease over.
        self.handle_timeout(now, out);
        let Bidder::Store { bids, is_open: true, lease } = &mut self.to else { return };
        match *lease {
            _ if bid != *bids => return,
            None if until <= now => return self.withdraw(now, out),
            None => self.outcomes.push(Outcome::Won { token, until }),
            Some((held, deadline)) if held == token && until > deadline => {
                self.outcomes.push(Outcome::Extended { until, took });
            }
            Some(_) => return,
        }
        if lease.replace((token, until)).is_some() {
            self.announce(now, out);
        }
    }

    /// The store has failed `bid`.
    pub(super) fn handle_failure(&mut self, now: Time, bid: u64, out: &mut Outbox) {
        if let Bidder::Store { bids, is_open: true, lease } = self.to
            && bid == bids
        {
            self.outcomes.push(lease.map_or(Outcome::Unanswered(Vec::new()), |_| Outcome::Lapsed));
            self.withdraw(now, out);
        }
    }

    pub(super) fn wake_at(&self) -> Time {
        match &self.to {
            Bidder::Voters(Some(holder)) => holder.wake_at(),
            Bidder::Store { lease: Some((_, until)), .. } => *until,
            Bidder::Voters(None) | Bidder::Store { .. } => Time::NEVER,
        }
    }

    pub(super) fn handle_timeout(&mut self, now: Time, out: &mut Outbox) {
        if now >= self.wake_at() {
            if let Bidder::Store { bids, .. } = self.to {
                self.handle_failure(now, bids, out);
            }
            self.drive(now, out, Holder::handle_timeout);
        }
    }

    /// Lets `act` work on the holder, if there is one.
    fn drive(
        &mut self,
        now: Time,
        out: &mut Outbox,
        act: impl FnOnce(&mut Holder, Time, &mut Vec<HolderEvent>),
    ) {
        let (Some(holder), mut events) = (self.holder(), Vec::new()) else { return };
        act(holder, now, &mut events);
        for event in events {
            self.outcomes.push(match event {
                HolderEvent::Ask(request) => {
                    // A routine renewal keeps to the tree, at one message a node.
                    let (to, value) = match request.kind {
                        Kind::Renew { retry: false } => (To::Tree, self.advertised.clone()),
                        Kind::Renew { retry } => (To::All { retry }, self.advertised.clone()),
                        Kind::Acquire | Kind::Release => (To::All { retry: false }, Bytes::new()),
                    };
                    out.post(to, Body::Request(request, value));
                    continue;
                }
                HolderEvent::Won { token, until } => Outcome::Won { token, until },
                HolderEvent::Extended { until, took } => Outcome::Extended { until, took },
                HolderEvent::Lapsed => Outcome::Lapsed,
                HolderEvent::Unanswered(silent) => Outcome::Unanswered(silent),
            });
        }
    }
}
