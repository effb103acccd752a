//! Passing events on to the observer and to the log.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use hustings_core::{Detail, Ending, Event, Happening, Message, Observer, Packet, Port, Ticks};
use tracing::{Span, debug, debug_span};

use crate::Plan;

pub(crate) struct EventSink {
    observer: Arc<Mutex<dyn Observer>>,
    /// What the observer wanted before the run.
    first_wish: Detail,
    /// What it wants since it has seen enough.
    last_wish: OnceLock<Detail>,
    /// A span for each node, or none at all if no subscriber would look at them.
    spans: Vec<Span>,
}

impl EventSink {
    pub(crate) fn new(plan: &Plan) -> Self {
        let spans = plan.network.ids().iter().map(|id| debug_span!("node", id = id.0));
        let spans: Vec<Span> = spans.take_while(|span| !span.is_disabled()).collect();
        let first_wish = lock(&plan.observer).detail();
        Self { observer: Arc::clone(&plan.observer), first_wish, last_wish: OnceLock::new(), spans }
    }

    /// What the observer and the log want between them.
    #[inline]
    pub(crate) fn detail(&self) -> Detail {
        if self.spans.is_empty() { self.wish() } else { self.wish().max(Detail::Contents) }
    }

    #[inline]
    fn wish(&self) -> Detail {
        match self.first_wish {
            Detail::Outcomes => Detail::Outcomes,
            more => self.last_wish.get().copied().unwrap_or(more),
        }
    }

    pub(crate) fn tell(&self, time: Ticks, node: usize, what: Happening) {
        if let Some(span) = self.spans.get(node) {
            span.in_scope(|| log(time, &what));
        }
        let is_outcome = matches!(
            what,
            Happening::Start
                | Happening::Report(_)
                | Happening::Crash
                | Happening::Restart
                | Happening::Pause
                | Happening::Resume
        );
        if is_outcome || self.wish() >= Detail::Traffic {
            let (mut observer, event) = (lock(&self.observer), Event::new(time, node, what));
            observer.observe(&event);
            if matches!(event.what, Happening::State(_)) && observer.detail() < Detail::States {
                self.last_wish.get_or_init(|| observer.detail());
            }
        }
    }

    /// Tells of a message, if anyone wants to hear.
    #[inline]
    pub(crate) fn tell_of(
        &self,
        when_and_where: impl FnOnce() -> (Ticks, usize),
        what: fn(Packet) -> Happening,
        port: Port,
        message: &impl Message,
    ) {
        let detail = self.detail();
        if detail >= Detail::Traffic {
            let (time, node) = when_and_where();
            self.tell(time, node, what(Packet::new(port, message, detail)));
        }
    }

    /// Tells of progress, and gives the end of the run if the observer has failed.
    pub(crate) fn progress(&self, messages: u64) -> Option<Ending> {
        let mut observer = lock(&self.observer);
        observer.progress(messages);
        if observer.detail() < self.first_wish {
            self.last_wish.get_or_init(|| observer.detail());
        }
        observer.has_failed().then_some(Ending::Interrupted)
    }
}

/// A panic under one of our locks is reported as the end of the run, so poisoning adds nothing.
pub(crate) fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn log(Ticks(t): Ticks, what: &Happening) {
    match what {
        Happening::Send(packet) => debug!(t, port = packet.port.index(), "send {}", packet.text),
        Happening::Deliver(packet) => {
            debug!(t, port = packet.port.index(), "receive {}", packet.text);
        }
        Happening::Lose(packet) => debug!(t, port = packet.port.index(), "lose {}", packet.text),
        Happening::Report(outcome) => debug!(t, "report {outcome:?}"),
        other => debug!(t, "{other:?}"),
    }
}
