//! A run as a page that replays it. `docs/replay.md` describes the page.

use std::io::{self, Write};

use hustings_core::{Detail, Event, Observer};
use hustings_view::Recorder;

use crate::Report;
use crate::trace::unless_closed;
use crate::trial::RunObserver;

pub(crate) struct Html<W> {
    pub(crate) recorder: Recorder,
    pub(crate) out: W,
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
        unless_closed(self.recorder.write(report, &mut self.out))
    }
}
