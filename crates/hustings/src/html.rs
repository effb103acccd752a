//! A run as a page that replays it. `docs/replay.md` describes the page.

use std::io::{self, Write};
use std::sync::Arc;

use hustings_core::{Detail, Event, Observer, Outage, Protocol, Script, Ticks};
use hustings_runtime::{Faults, Plan};
use hustings_view::{Circumstances, Recorder, Span};

use crate::trace::unless_closed;
use crate::trial::RunObserver;
use crate::{Clock, Error, Report, Run};

/// The most messages and timeouts of a run that is made again. One that a page replays has far fewer.
const BUDGET_OF_A_RERUN: u64 = 500_000;

pub(crate) struct Html<W> {
    recorder: Recorder,
    run: Run,
    out: W,
}

impl<W> Html<W> {
    pub(crate) fn new(out: W, run: &Run, plan: &Plan) -> Self {
        let script = run.script.as_deref();
        let circumstances = Circumstances {
            outages: script.map_or_else(|| planned_outages(&plan.faults), scripted_outages),
            cycle_from: script.and_then(|script| script.cycle_from),
            is_program: run.algorithm.0.program().is_some(),
        };
        let network = Arc::clone(&plan.network);
        let mut recorder = Recorder::new(run.algorithm.spec(), network, circumstances);
        if recorder.detail() == Detail::States {
            for (node, machine) in run.algorithm.0.boxed(&plan.network).iter().flatten().enumerate()
            {
                machine.show(&mut |mark| recorder.mark_at_first(node, mark));
            }
        }
        Self { recorder, run: run.clone(), out }
    }
}

/// Pauses are left out, since events tell of them.
fn planned_outages(faults: &Faults) -> Vec<(Outage, Span)> {
    let partitions =
        faults.partitions.iter().map(|it| (Outage::Partition(it.side.clone()), &it.span));
    let cuts = faults.cuts.iter().map(|(span, ends)| (Outage::Cut(*ends), span));
    let slow = faults.slow_spans.iter().map(|(span, _)| (Outage::Slow, span));
    let all = partitions.chain(cuts).chain(slow);
    all.map(|(outage, span)| (outage, Span::Times(span.clone()))).collect()
}

fn scripted_outages(script: &Script) -> Vec<(Outage, Span)> {
    let mut outages: Vec<(Outage, Span)> = Vec::new();
    for (step, taken) in script.moves.iter().enumerate() {
        for outage in &taken.outages {
            match outages.iter_mut().rfind(|(known, _)| known == outage) {
                Some((_, Span::Steps(steps))) if steps.end == step => steps.end += 1,
                _ => outages.push((outage.clone(), Span::Steps(step..step + 1))),
            }
        }
    }
    outages
}

/// Whether `run` is right with only the faults that begin before `time`, if it can be made again so.
fn is_right_with_faults_before(run: &Run, time: Ticks) -> Option<bool> {
    if run.script.is_some() || run.clock == Clock::Real {
        return None;
    }
    let mut trial = run.clone().unaudited().prepare().ok()?;
    trial.plan.faults = Arc::new(trial.plan.faults.before(time));
    trial.plan.budget = trial.plan.budget.min(BUDGET_OF_A_RERUN);
    Some(trial.inline().or_else(Error::into_report).ok()?.is_ok())
}

impl<W: Write + Send> Observer for Html<W> {
    fn detail(&self) -> Detail {
        self.recorder.detail()
    }

    fn observe(&mut self, event: &Event) {
        self.recorder.observe(event);
    }
}

impl<W: Write + Send> RunObserver for Html<W> {
    fn finish(&mut self, report: &Report) -> io::Result<()> {
        let rerun = |time| is_right_with_faults_before(&self.run, time);
        unless_closed(self.recorder.write(report, &rerun, &mut self.out))
    }
}
