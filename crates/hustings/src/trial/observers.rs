//! All who watch a run: the collector, and any others.

use std::io;

use hustings_core::{Detail, Event, Observer};
use hustings_metrics::Collector;

use crate::Report;

/// Watches a run beside the collector. It may be shown more detail than it asked for.
pub(crate) trait RunObserver: Observer {
    /// Takes the report, and gives any error that it met in writing.
    fn finish(&mut self, report: &Report) -> io::Result<()> {
        let _ = report;
        Ok(())
    }
}

pub(super) struct Observers {
    pub(super) collector: Collector,
    pub(super) others: Vec<Box<dyn RunObserver>>,
}

impl Observer for Observers {
    fn detail(&self) -> Detail {
        self.others.iter().map(|each| each.detail()).fold(self.collector.detail(), Ord::max)
    }

    fn observe(&mut self, event: &Event) {
        self.collector.observe(event);
        self.others.iter_mut().for_each(|each| each.observe(event));
    }

    fn progress(&mut self, messages: u64) {
        self.others.iter_mut().for_each(|each| each.progress(messages));
    }

    fn has_failed(&self) -> bool {
        self.others.iter().any(|each| each.has_failed())
    }
}

pub(super) struct Listener<F> {
    pub(super) detail: Detail,
    pub(super) observer: F,
}

impl<F: FnMut(&Event) + Send> RunObserver for Listener<F> {}

impl<F: FnMut(&Event) + Send> Observer for Listener<F> {
    fn detail(&self) -> Detail {
        self.detail
    }

    fn observe(&mut self, event: &Event) {
        (self.observer)(event);
    }
}

pub(super) struct Progress<F>(pub(super) F);

impl<F: FnMut(u64) + Send> RunObserver for Progress<F> {}

impl<F: FnMut(u64) + Send> Observer for Progress<F> {
    fn detail(&self) -> Detail {
        Detail::Outcomes
    }

    fn observe(&mut self, _: &Event) {}

    fn progress(&mut self, messages: u64) {
        self.0(messages);
    }
}
