//! When a message arrives, if it does, and when a timer runs out.

use std::sync::Arc;

use hustings_core::{Purpose, Random, Ticks};

use crate::delay::Sampler;
use crate::{Faults, Links, Plan};

pub(crate) struct Transit {
    delay: Sampler,
    delays: Random,
    /// `None` if no message comes to harm.
    faults: Option<Arc<Faults>>,
    losses: Random,
    duplicates: Random,
    hold_ups: Random,
    fifo: bool,
    longest_delay: u64,
}

/// One direction of a link: the low 63 bits of when its last message arrives, and a bit that is set
/// by the first.
#[derive(Clone, Copy, Default)]
pub(crate) struct Lane(u64);

impl Lane {
    pub(crate) fn was_used(self) -> bool {
        self.0 != 0
    }
}

impl Transit {
    pub(crate) fn new(plan: &Plan) -> Self {
        Self {
            delay: plan.delay.sampler(),
            delays: Random::new(plan.seed, Purpose::Delays, 0),
            faults: (!plan.faults.spares_messages()).then(|| Arc::clone(&plan.faults)),
            losses: Random::new(plan.seed, Purpose::Faults, 0),
            duplicates: Random::new(plan.seed, Purpose::Faults, 1),
            hold_ups: Random::new(plan.seed, Purpose::Faults, 3),
            fifo: plan.links == Links::Fifo,
            longest_delay: 0,
        }
    }

    /// When a message that enters `lane` now arrives, unless it is lost between these two nodes.
    /// The caller keeps equal times in order.
    #[inline(always)]
    pub(crate) fn arrival(
        &mut self,
        now: Ticks,
        ends: [usize; 2],
        lane: &mut Lane,
    ) -> Option<Ticks> {
        if self.faults.is_some() {
            return self.arrival_under_faults(now, ends, lane);
        }
        Some(self.travel(now, 0, lane))
    }

    #[inline(never)]
    fn arrival_under_faults(
        &mut self,
        now: Ticks,
        ends: [usize; 2],
        lane: &mut Lane,
    ) -> Option<Ticks> {
        let loss = self.faults.as_ref()?.loss_at(now);
        if loss > 0.0 && self.losses.unit() <= loss {
            lane.0 |= 1;
            return None;
        }
        let held =
            self.faults.as_ref()?.hold_up_at(now).map_or(0, |most| self.hold_ups.below(most));
        let arrival = self.travel(now, held, lane);
        (!self.faults.as_ref()?.cuts(ends, now, arrival)).then_some(arrival)
    }

    /// Whether the message that has just left is to arrive twice, if the copy gets through.
    #[inline(always)]
    pub(crate) fn duplicates(&mut self, now: Ticks) -> bool {
        self.faults
            .as_ref()
            .is_some_and(|faults| self.duplicates.unit() <= faults.duplicate_at(now))
    }

    #[inline(always)]
    fn travel(&mut self, now: Ticks, held: u64, lane: &mut Lane) -> Ticks {
        let mut delay = self.delay.sample(&mut self.delays).saturating_add(held);
        // An arrival in the past wraps round, to further off than any message can be.
        let wait = lane.0.wrapping_sub((now.0 as u64) << 1) >> 1;
        if self.fifo && wait <= self.longest_delay {
            delay = delay.max(wait);
        }
        self.longest_delay = self.longest_delay.max(delay);
        let arrival = Ticks(now.0 + u128::from(delay)).min(Ticks::HORIZON);
        lane.0 = (arrival.0 as u64) << 1 | 1;
        arrival
    }

    /// The longest that any message has taken, waiting behind others included.
    pub(crate) fn longest_delay(&self) -> Ticks {
        Ticks(self.longest_delay.into())
    }

    /// When a timer that is set now runs out, if ever.
    pub(crate) fn expiry(&mut self, now: Ticks, (least, most): (Ticks, Ticks)) -> Option<Ticks> {
        let extra = match u64::try_from(most.0.saturating_sub(least.0)).unwrap_or(u64::MAX) {
            0 => 0,
            spread => self.delays.below(spread.saturating_add(1)),
        };
        let expiry = Ticks(now.0.saturating_add(least.0).saturating_add(extra.into()));
        (expiry <= Ticks::HORIZON).then_some(expiry)
    }
}
