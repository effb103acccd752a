//! Calls of `campaign`. The machine has one at a time, so the others queue here.

use std::collections::BTreeMap;

use hustings_proto::{CallId, Input, Name, Term};

use crate::deadline::DeadlineWriter;
use crate::mailbox::{Answer, Grant};
use crate::metrics::TermMetrics;

pub(super) struct Campaigns {
    current: Option<Campaign>,
    queue: BTreeMap<CallId, Answer<Grant>>,
    metrics: TermMetrics,
}

struct Campaign {
    id: CallId,
    /// Until it has won.
    answer: Option<Answer<Grant>>,
    /// While it has the lease.
    term: Option<DeadlineWriter>,
}

impl Campaigns {
    pub(super) fn new(node: &Name) -> Self {
        Self { current: None, queue: BTreeMap::new(), metrics: TermMetrics::register(node) }
    }

    pub(super) fn begin(&mut self, id: CallId, answer: Answer<Grant>, inputs: &mut Vec<Input>) {
        if self.current.is_some() {
            self.queue.insert(id, answer);
        } else {
            self.current = Some(Campaign { id, answer: Some(answer), term: None });
            inputs.push(Input::Campaign(id));
        }
    }

    pub(super) fn end(&mut self, id: CallId, inputs: &mut Vec<Input>) {
        self.queue.remove(&id);
        if self.current.take_if(|current| current.id == id).is_some() {
            inputs.push(Input::Resign);
            if let Some((id, answer)) = self.queue.pop_first() {
                self.begin(id, answer, inputs);
            }
        }
    }

    /// Fails the calls that have yet to win.
    pub(super) fn shut_down(&mut self) {
        self.queue.clear();
        if let Some(current) = &mut self.current {
            current.answer = None;
        }
    }

    /// Whether the leadership is kept only for work that has been told to stop.
    pub(super) fn is_winding_down(&self) -> bool {
        let term = self.current.as_ref().and_then(|current| current.term.as_ref());
        term.is_some_and(DeadlineWriter::is_recalled)
    }

    pub(super) fn handle_term(&mut self, id: CallId, news: Term) {
        self.metrics.record(news);
        match news {
            Term::Began { token, .. } => tracing::info!(token, "leading"),
            Term::Extended { took, .. } => tracing::trace!(?took, "renewed the lease"),
            Term::Recalled(why) => tracing::info!(%why, "stopping the leader's work"),
            Term::Ended(why) => tracing::info!(%why, "stepped down"),
        }
        let Some(current) = self.current.as_mut().filter(|current| current.id == id) else {
            return;
        };
        match (news, &mut current.term) {
            (Term::Began { token, until }, term) => {
                let term = term.insert(DeadlineWriter::default());
                term.set(until);
                if let Some(answer) = current.answer.take() {
                    let _ = answer.send(Ok(Grant { token, deadline: term.reader() }));
                }
            }
            (Term::Extended { until, .. }, Some(term)) => term.set(until),
            (Term::Recalled(why), Some(term)) => term.recall(why),
            (Term::Ended(why), term) => term.take().into_iter().for_each(|term| term.end(why)),
            (_, None) => {}
        }
    }
}
