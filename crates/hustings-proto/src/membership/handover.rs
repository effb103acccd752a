//! The second half of a change of voters. It leads from the *joint* configuration, in which a lease
//! needs a majority of the old voters and one of the new, to the new voters alone. Any node may
//! carry it out, and several may do so at once.
//!
//! ```text
//! old voters   ──store the joint configuration──┬── grants made before that run out ──┐
//! this node      asks ╱                          ╲ hears how long they last, and waits ┴─ announces
//! a holder     ── a majority of the old set ──┤── a majority of each set ──────────────┤── the new ──
//! ```
//!
//! First, enough old voters store the joint configuration that every old majority includes one of
//! them. From then on they refuse requests under the old configuration. So the old set alone can no
//! longer grant or renew a lease, and every lease that was won earlier has one of these voters in
//! its majority.
//!
//! These voters report their highest token, and how long their grants still bind them. Once that
//! time has passed, every lease that is still valid has also been renewed by a majority of the new
//! set, so the old set is no longer needed. And every token is either known to a majority of the
//! new set, or below the floor that is announced with the new configuration.

use std::sync::Arc;

use super::roll_call::{Caller, RollCall};
use crate::configuration::{Configuration, Floor};
use crate::lease::{Quorum, QuorumId};
use crate::outbox::Outbox;
use crate::rule::Rule;
use crate::time::Time;

#[derive(Debug)]
pub(super) struct Handover {
    joint: Arc<Configuration>,
    stage: Stage,
}

#[derive(Debug)]
enum Stage {
    /// Whoever began the change goes first.
    Deferring {
        until: Time,
    },
    Asking(RollCall),
    Waiting {
        until: Time,
        floor: Floor,
    },
}

impl Handover {
    pub(super) fn new(joint: Arc<Configuration>, from: Time) -> Self {
        Self { joint, stage: Stage::Deferring { until: from } }
    }

    pub(super) fn roll_call(&mut self) -> Option<&mut RollCall> {
        if let Stage::Asking(roll) = &mut self.stage { Some(roll) } else { None }
    }

    /// Whether the old voters have answered, so that only time is needed.
    pub(super) fn is_assured(&self) -> bool {
        matches!(self.stage, Stage::Waiting { .. })
    }

    pub(super) fn wake_at(&self) -> Time {
        match &self.stage {
            Stage::Deferring { until } | Stage::Waiting { until, .. } => *until,
            Stage::Asking(roll) => roll.wake_at(),
        }
    }

    /// Returns the configuration of the new voters alone, once that may be announced.
    pub(super) fn advance(
        &mut self,
        now: Time,
        caller: &mut Caller,
        out: &mut Outbox,
    ) -> Option<Configuration> {
        let Quorum { id, voters: old, next } = &self.joint.quorum;
        if let Stage::Asking(roll) = &self.stage
            && roll.intact(old, id.number).len() > old.len() - old.majority()
        {
            let until = if Rule::ChangeWait.holds() { roll.unbound_at } else { now };
            let highest = if Rule::ChangeFloor.holds() { roll.highest } else { Floor::default() };
            self.stage = Stage::Waiting { until, floor: self.joint.floor.max(highest) };
        }
        match self.stage {
            _ if now < self.wake_at() => None,
            Stage::Asking(RollCall { until, .. }) if now < until => None,
            Stage::Deferring { .. } | Stage::Asking(_) => {
                self.stage = Stage::Asking(caller.call(now, old.names().cloned().collect(), out));
                None
            }
            Stage::Waiting { floor, .. } => {
                let id = QuorumId { number: id.number.saturating_add(1), ..*id };
                let quorum = Quorum { id, voters: next.clone()?, next: None };
                Some(Configuration { quorum, floor, ..(*self.joint).clone() })
            }
        }
    }
}
