//! A bid for a lease: a [`Holder`] whose requests are sent to the voters as mail.

use bytes::Bytes;

use crate::lease::{Holder, HolderEvent, Kind, Slot};
use crate::message::Body;
use crate::outbox::{Outbox, To};

/// This node's attempts on one slot, and its lease once it has won.
#[derive(Debug)]
pub(super) struct Bid {
    pub(super) holder: Holder,
    /// What a leader advertises with each renewal.
    pub(super) value: Bytes,
    /// Whether its renewals should flood, since they seem to miss a node that must hear them.
    pub(super) floods_renewals: bool,
    /// Whether the known routes have failed to reach a majority.
    is_unanswered: bool,
}

impl Bid {
    pub(super) fn new(holder: Holder) -> Self {
        Self { holder, value: Bytes::new(), floods_renewals: false, is_unanswered: false }
    }

    /// Lets `act` work on the holder and posts its requests. Returns what has come of the bid, if
    /// anything.
    pub(super) fn drive(
        &mut self,
        out: &mut Outbox,
        act: impl FnOnce(&mut Holder, &mut Vec<HolderEvent>),
    ) -> Option<HolderEvent> {
        let (mut events, mut outcome) = (Vec::new(), None);
        act(&mut self.holder, &mut events);
        for event in events {
            let HolderEvent::Ask(request) = event else {
                self.is_unanswered = matches!(event, HolderEvent::Unanswered(_));
                outcome = Some(event);
                continue;
            };
            let to = match (&request.slot, request.kind) {
                // Every node follows the leader. A routine renewal costs each of them one message.
                (Slot::Leader, Kind::Renew { retry: false }) => To::Tree,
                (Slot::Leader, kind) => To::All { retry: kind == Kind::Renew { retry: true } },
                (_, Kind::Acquire) => {
                    To::Voters { retry: self.is_unanswered || self.holder.is_struggling() }
                }
                (_, Kind::Renew { retry }) => To::Voters { retry: retry || self.floods_renewals },
                (_, Kind::Release) => To::Voters { retry: false },
            };
            let is_renewal = matches!(request.kind, Kind::Renew { .. });
            let value = if is_renewal { self.value.clone() } else { Bytes::new() };
            out.post(to, Body::Request(request, value));
        }
        outcome
    }
}
