//! Who leads, as far as the renewals that pass through this node show.

use super::Effect;
use crate::lease::{Kind, Request};
use crate::peer::Peer;
use crate::time::Time;

#[derive(Debug)]
struct Seen {
    leader: Peer,
    /// Two renewals have been missed by then.
    overdue: Time,
    expires: Time,
}

#[derive(Debug, Default)]
pub(super) struct Sighting {
    seen: Option<Seen>,
    /// The token of the latest leader. A straggling renewal must not take watchers back in time.
    token: u64,
}

/// What the node should act on.
#[derive(Debug)]
pub(super) enum News {
    Overdue,
    /// The leader has given up its lease.
    Released,
    /// This node led, and has let its lease run out.
    Expired(Peer),
}

impl Sighting {
    /// The leader and its token.
    pub(super) fn leader(&self) -> Option<(&Peer, u64)> {
        self.seen.as_ref().map(|seen| (&seen.leader, self.token))
    }

    pub(super) fn handle_request(
        &mut self,
        now: Time,
        request: &Request,
        out: &mut Vec<Effect>,
    ) -> Option<News> {
        let &Request { kind, ref holder, token, lasts, .. } = request;
        let known = self.seen.as_ref().is_some_and(|seen| seen.leader == *holder);
        match kind {
            _ if token < self.token => None,
            Kind::Renew { .. } => {
                if !known || token != self.token {
                    out.push(Effect::Changed);
                }
                let (overdue, expires) = (now + lasts / 2, now + lasts);
                self.seen = Some(Seen { leader: holder.clone(), overdue, expires });
                self.token = token;
                None
            }
            Kind::Release if known => self.end(out).map(|_| News::Released),
            _ => None,
        }
    }

    pub(super) fn wake_at(&self) -> Time {
        self.seen.as_ref().map_or(Time::NEVER, |seen| seen.overdue.min(seen.expires))
    }

    pub(super) fn handle_timeout(&mut self, now: Time, out: &mut Vec<Effect>) -> Option<News> {
        let seen = self.seen.as_mut()?;
        if now >= seen.expires {
            self.end(out).map(News::Expired)
        } else if now >= seen.overdue {
            seen.overdue = Time::NEVER;
            Some(News::Overdue)
        } else {
            None
        }
    }

    fn end(&mut self, out: &mut Vec<Effect>) -> Option<Peer> {
        out.push(Effect::Changed);
        self.seen.take().map(|seen| seen.leader)
    }
}
