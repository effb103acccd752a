//! Passes the machine's news of the leadership, keys, watches and drains on to their callers.

use std::collections::BTreeMap;
use std::mem::take;
use std::sync::Arc;

use hustings_proto::{
    Call, CallEvent, CallId, Extension, Input, Key, KeyInfo, Loss, Name, Scope, WatchUpdate,
};
use tokio::sync::watch;

use crate::error::Error;
use crate::grant::{Deadline, Grant};
use crate::key_space::USERS;
use crate::mailbox::{Answer, HeldKeys};
use crate::metrics::GrantMetrics;

pub(super) struct Grants {
    calls: BTreeMap<CallId, Caller>,
    term: Arc<Deadline>,
    session: Arc<Deadline>,
    /// Those who hear at the end of this turn that their call is done, so that the status shows it.
    done: Vec<Answer<()>>,
    /// How many of the user's keys were lost in this turn.
    lost: u64,
    metrics: GrantMetrics,
}

enum Caller {
    Waiting(Subject, Answer<Arc<Grant>>),
    Holding(Subject, Arc<Grant>),
    Watching(Watch),
    /// Until a release or a drain is complete.
    Finishing(Answer<()>),
}

/// What a grant is of. The keys that the library takes for itself are in no log or metric.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Subject {
    Leadership,
    UsersKey,
    OwnKey,
}

struct Watch {
    copy: watch::Sender<HeldKeys>,
    /// Until the copy is whole for the first time.
    answer: Option<Answer<watch::Receiver<HeldKeys>>>,
    /// What has come since it was last whole, and whether that replaces it.
    changes: Vec<(Key, Vec<KeyInfo>)>,
    is_reset: bool,
}

impl Grants {
    pub(super) fn new(node: &Name) -> Self {
        let (calls, term, session, done, lost) = Default::default();
        Self { calls, term, session, done, lost, metrics: GrantMetrics::register(node) }
    }

    pub(super) fn acquire(&mut self, id: CallId, call: Call, answer: Answer<Arc<Grant>>) -> Input {
        let subject = match &call {
            Call::Campaign => Subject::Leadership,
            Call::Acquire { key, .. } if key.starts_with(USERS) => Subject::UsersKey,
            _ => Subject::OwnKey,
        };
        self.calls.insert(id, Caller::Waiting(subject, answer));
        Input::Begin(id, call)
    }

    pub(super) fn watch(
        &mut self,
        id: CallId,
        prefix: Key,
        answer: Answer<watch::Receiver<HeldKeys>>,
    ) -> Input {
        let (copy, changes, is_reset) = Default::default();
        self.calls
            .insert(id, Caller::Watching(Watch { copy, answer: Some(answer), changes, is_reset }));
        Input::Begin(id, Call::Watch { prefix })
    }

    pub(super) fn await_done(&mut self, id: CallId, answer: Answer<()>) {
        self.calls.insert(id, Caller::Finishing(answer));
    }

    pub(super) fn end(&mut self, id: CallId, confirmation: Option<Answer<()>>) -> Input {
        if let Some(Caller::Holding(subject, grant)) = self.calls.remove(&id) {
            self.record_end(subject, &grant, Loss::Resigned);
        }
        let confirm = confirmation.map(|answer| self.await_done(id, answer)).is_some();
        Input::End { call: id, confirm }
    }

    pub(super) fn handle_extension(&self, Extension { scope, until, took }: Extension) {
        match scope {
            Scope::Keys => self.session.set(until),
            Scope::Leadership => self.term.set(until),
        }
        if let (Scope::Leadership, Some(took)) = (scope, took) {
            tracing::trace!(?took, "renewed the lease");
            self.metrics.renewals.record(took);
        }
    }

    /// An answer may find its caller gone. The call's end is then in the mail.
    pub(super) fn handle_event(&mut self, id: CallId, event: CallEvent) {
        let Some(caller) = self.calls.remove(&id) else { return };
        let caller = match (event, caller) {
            (CallEvent::Granted(token), Caller::Waiting(subject, answer)) => {
                match subject {
                    Subject::Leadership => tracing::info!(token, "leading"),
                    Subject::UsersKey => self.metrics.keys_held.increment(1),
                    Subject::OwnKey => {}
                }
                let deadline =
                    if subject == Subject::Leadership { &self.term } else { &self.session };
                let grant = Arc::new(Grant::new(token, deadline.clone()));
                let _ = answer.send(Ok(grant.clone()));
                Caller::Holding(subject, grant)
            }
            (CallEvent::Recalled(why, by), Caller::Holding(subject, grant)) => {
                if subject == Subject::Leadership {
                    tracing::info!(%why, "stopping the leader's work");
                }
                grant.recall(why, by);
                Caller::Holding(subject, grant)
            }
            (CallEvent::Watch(update), Caller::Watching(mut watch)) => {
                watch.apply(update);
                Caller::Watching(watch)
            }
            (CallEvent::Ended(why), Caller::Holding(subject, grant)) => {
                return self.record_end(subject, &grant, why);
            }
            (CallEvent::Refused(refusal), caller) => return caller.fail(refusal.into()),
            (CallEvent::Done, Caller::Finishing(answer)) => return self.done.push(answer),
            // The caller has ended the call in this very turn.
            (_, caller) => caller,
        };
        self.calls.insert(id, caller);
    }

    fn record_end(&mut self, subject: Subject, grant: &Grant, end: Loss) {
        grant.end(end);
        let why = grant.loss.get().copied().unwrap_or(end);
        match subject {
            Subject::Leadership => {
                tracing::info!(%why, "stepped down");
                self.metrics.terms_expired.increment([why, end].contains(&Loss::Expired).into());
            }
            Subject::UsersKey => {
                self.metrics.keys_held.decrement(1);
                self.lost += u64::from(why == Loss::Expired);
            }
            Subject::OwnKey => {}
        }
    }

    pub(super) fn end_turn(&mut self) {
        self.done.drain(..).for_each(|answer| _ = answer.send(Ok(())));
        if let keys @ 1.. = take(&mut self.lost) {
            tracing::warn!(keys, why = %Loss::Expired, "lost every key");
            self.metrics.keys_lost.increment(keys);
        }
    }
}

/// So a crash ends every lease too.
impl Drop for Grants {
    fn drop(&mut self) {
        for caller in self.calls.values() {
            if let Caller::Holding(_, grant) = caller {
                grant.end(Loss::Stopped);
            }
        }
        self.metrics.keys_held.set(0);
    }
}

impl Caller {
    fn fail(self, error: Error) {
        match self {
            Self::Waiting(_, answer) => _ = answer.send(Err(error)),
            Self::Watching(Watch { answer: Some(answer), .. }) => _ = answer.send(Err(error)),
            Self::Finishing(answer) => _ = answer.send(Err(error)),
            Self::Watching(_) | Self::Holding(..) => {}
        }
    }
}

impl Watch {
    fn apply(&mut self, update: WatchUpdate) {
        match update {
            WatchUpdate::Reset => (self.changes, self.is_reset) = (Vec::new(), true),
            WatchUpdate::Key(key, holders) => self.changes.push((key, holders)),
            WatchUpdate::UpToDate => {
                let (changes, is_reset) = (take(&mut self.changes), take(&mut self.is_reset));
                self.copy.send_if_modified(|copy| {
                    let before = is_reset.then(|| take(copy));
                    let mut is_modified = false;
                    for (key, holders) in changes {
                        let old = copy.range((key.clone(), 0)..=(key.clone(), u64::MAX));
                        if old.clone().map(|(_, info)| info).eq(&holders) {
                            continue;
                        }
                        let old = Vec::from_iter(old.map(|(entry, _)| entry.clone()));
                        // This copies the map only while a reader has kept the last version.
                        let held = Arc::make_mut(copy);
                        old.iter().for_each(|entry| _ = held.remove(entry));
                        held.extend(
                            holders.into_iter().map(|info| ((key.clone(), info.token), info)),
                        );
                        is_modified = true;
                    }
                    before.map_or(is_modified, |before| before != *copy)
                });
                if let Some(answer) = self.answer.take() {
                    let _ = answer.send(Ok(self.copy.subscribe()));
                }
            }
        }
    }
}
