//! Judging an endless election, which has no last moment.
//!
//! Where delays or losses go on for ever, even a correct algorithm changes its leader now and then,
//! and the run may be stopped in the middle of a change. So a run that stops without agreement is
//! repeated in private with a later end. If the nodes come to agree in the extra time, the
//! algorithm has kept its promise.
//!
//! That alone would excuse an algorithm that never holds on to a leader. So in a *calm* run, one
//! with the usual delays and no faults in its second half, losing a leader near the end is not
//! excused.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use hustings_core::Ticks;
use hustings_metrics::{Cause, Collector, Flaw};
use hustings_runtime::Plan;

use super::admission;
use crate::{Clock, Run};

/// What is to be made of an endless election that was stopped.
#[derive(Default)]
pub(super) struct Settling {
    /// If it was in mid-election, when the nodes would have agreed.
    pub(super) settles: Option<Ticks>,
    pub(super) flaw: Option<Flaw>,
}

impl Run {
    /// Whether the second half of this endless run, which lasts `until` then, is as its algorithm
    /// was made for: long enough, with no faults, and with the usual delays and parameters.
    pub(crate) fn is_calm(&self, until: Option<Ticks>) -> bool {
        if let Some(script) = &self.script {
            return script.is_calm;
        }
        let Some((usual, until)) = self.algorithm.spec().endless.zip(until) else { return false };
        let until = until.duration();
        until >= usual
            && self.delay.is_none_or(|delay| delay == Default::default())
            && self.loss == 0.0
            && admission::times(self).all(|time| time <= until / 2)
            && self.parameter_options().is_empty()
    }
}

/// Takes the spells in which all nodes agreed on the rightful leader.
pub(super) fn settling(run: &Run, plan: &Plan, agreements: &[Range<Ticks>]) -> Settling {
    let Some(until) = plan.until else { return Settling::default() };
    let is_late = |end: &Ticks| (until.0 / 4 * 3..=until.0).contains(&end.0);
    let lapse = agreements.iter().map(|spell| spell.end).find(is_late);
    let lapse = lapse.filter(|_| run.is_calm(Some(until)));
    // An algorithm promises only its last decision. A problem asks for a leader that stays.
    let flaw = lapse.filter(|_| run.algorithm.0.demands().is_some()).map(|time| {
        Cause::Unsteady.told(format!(
            "the leader does not stay: agreement was lost at {:.1?}, though nothing had gone wrong",
            time.duration()
        ))
    });
    let is_settled = agreements.last().is_some_and(|spell| spell.end == Ticks::HORIZON);
    let settles = match &run.script {
        _ if is_settled || lapse.is_some() && flaw.is_none() => None,
        Some(script) => script.settles,
        None if run.clock == Clock::Virtual => {
            let usual = Ticks::from(run.algorithm.spec().endless.unwrap_or_default());
            let longer = || (until < usual).then(|| overtime(run, plan, until, usual)).flatten();
            overtime(run, plan, until, until).or_else(longer)
        }
        None => None,
    };
    Settling { settles, flaw }
}

/// When the nodes next agree, if the run goes on for so much `more` than `until`, with the
/// faults that it has then.
fn overtime(run: &Run, plan: &Plan, until: Ticks, more: Ticks) -> Option<Ticks> {
    let collector = Collector::new(run.algorithm.spec(), Arc::clone(&plan.network));
    let collector = Arc::new(Mutex::new(collector));
    run.algorithm.0.run_inline(Plan {
        faults: Arc::new(plan.faults.lasting_from(until)),
        until: Some(Ticks(until.0 + more.0)),
        budget: plan.budget.saturating_mul(2),
        observer: collector.clone(),
        ..plan.clone()
    });
    let agreements = collector.lock().unwrap_or_else(PoisonError::into_inner).agreements()?;
    agreements.iter().map(|spell| spell.start).find(|&start| start > until)
}
