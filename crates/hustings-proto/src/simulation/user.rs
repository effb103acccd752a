//! The workload: on each node, a user who calls and cancels at random.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bytes::Bytes;

use super::agenda::{Action, Agenda, Clock, Event, RunId};
use super::observer::{Count, Observer, Violation};
use super::plan::{Aim, LEASE, Plan};
use crate::io::{ChangeError, Input, KeyCall, KeyEvent, Loss, Notice, Term, WatchUpdate};
use crate::locks::Resource;
use crate::message::{Key, KeyLimit};
use crate::peer::CallId;

#[derive(Debug, Default)]
pub(super) struct User {
    calls: u64,
    is_campaigning: bool,
    /// The token of its guard.
    token: Option<u64>,
    lock: Lock,
    /// The key of each open call, and whether it has been granted.
    pub(super) keys: BTreeMap<CallId, (usize, bool)>,
    /// The keys that its watch shows to be held, and whether that is up to date.
    pub(super) watched: Option<(BTreeSet<Key>, bool)>,
    /// How many of its gathers are open, and how many replies the last one got.
    gathers: usize,
    pub(super) replies: usize,
    pub(super) said: Option<Bytes>,
    /// How many bytes of floods it has been sent.
    pub(super) flooded: usize,
    /// How many changes of voters it awaits, and how the last one ended.
    pub(super) orders: usize,
    pub(super) ordered: Option<Result<(), ChangeError>>,
    pub(super) is_stopping: bool,
}

#[derive(Debug, Default, PartialEq, Eq)]
enum Lock {
    #[default]
    Unwanted,
    Wanted(Vec<Resource>),
    /// Granted or refused, and soon to be let go.
    Decided,
}

/// A user's surroundings.
pub(super) struct Scene<'a> {
    pub(super) run: RunId,
    pub(super) clock: Clock,
    pub(super) has_tree: bool,
    /// Whether users have stopped resigning and making new calls.
    pub(super) is_calm: bool,
    pub(super) plan: &'a mut Plan,
    pub(super) agenda: &'a mut Agenda,
    pub(super) observer: &'a mut Observer,
}

impl Scene<'_> {
    fn within(&mut self, span: Duration, action: Action) {
        let span = self.plan.dice.up_to(span);
        self.agenda.after(span, self.run, Event::Action(action));
    }

    /// Has something end within one of `spans`, unless a script is in charge.
    fn end_within(&mut self, spans: &[Duration], action: Action) {
        if self.plan.pace.is_some() {
            let span = self.plan.dice.pick(spans);
            self.within(span, action);
        }
    }

    fn shares(&self) -> Vec<Resource> {
        let settings = &self.plan.nodes[self.run.0];
        let own = settings
            .resources
            .iter()
            .zip(0..)
            .filter(|((_, sharers), _)| sharers.contains(&settings.me.name));
        own.map(|(_, at)| Resource(at)).collect()
    }

    /// Sets the user of a new run going.
    pub(super) fn begin(&mut self) {
        let is_member = !self.plan.nodes[self.run.0].is_client;
        let (has_keys, watches) = (self.plan.keys > 0, self.plan.dice.one_in(3));
        for (does, action) in [
            (is_member, Action::ToggleCampaign),
            (!self.shares().is_empty(), Action::ToggleLock),
            (has_keys, Action::ToggleKey),
            (has_keys && watches, Action::Watch),
        ] {
            if does {
                self.end_within(&[LEASE / 4], action);
            }
        }
    }
}

impl User {
    pub(super) fn next_call(&mut self) -> CallId {
        self.calls += 1;
        CallId(self.calls)
    }

    /// Whether it has no call open but its campaign and its watch.
    pub(super) fn is_idle(&self) -> bool {
        (self.gathers, self.orders, &self.lock) == (0, 0, &Lock::Unwanted)
            && self.keys.is_empty()
            && !self.is_stopping
    }

    /// Does `action`, and returns the call that this comes to.
    pub(super) fn act(&mut self, action: Action, scene: &mut Scene<'_>) -> Option<Input> {
        let (calm, number) = (scene.is_calm, scene.plan.dice.bits());
        let payload = Bytes::copy_from_slice(&number.to_le_bytes());
        match (action, scene.plan.pace.filter(|_| !calm)) {
            (Action::ToggleCampaign, Some(pace)) => scene.within(pace, action),
            (Action::ToggleLock | Action::ToggleKey, Some(pace)) => scene.within(pace / 4, action),
            _ => {}
        }
        match action {
            Action::ToggleLock if self.lock == Lock::Unwanted => {
                self.lock(number, number >> 62 != 0, scene)
            }
            Action::LockAll if self.lock == Lock::Unwanted => self.lock(u64::MAX, true, scene),
            Action::ToggleLock if self.lock != Lock::Decided && !calm && number % 4 == 0 => {
                self.unlock(scene)
            }
            Action::Unlock => self.unlock(scene),
            Action::ToggleCampaign if self.is_campaigning && !calm => self.resign(scene),
            Action::Resign(token) if self.token == Some(token) => {
                scene.within(scene.plan.latency.1, Action::Campaign);
                self.resign(scene)
            }
            Action::ToggleCampaign | Action::Campaign
                if !self.is_campaigning && !self.is_stopping =>
            {
                self.is_campaigning = true;
                Some(Input::Campaign(self.next_call()))
            }
            Action::ToggleKey if calm => None,
            Action::ToggleKey if self.keys.len() < scene.plan.keys.min(2) => {
                self.acquire(scene.plan.dice.below(scene.plan.keys), number % 4 != 0)
            }
            Action::ToggleKey if number % 8 == 0 => {
                let (&waiting, _) = self.keys.iter().find(|(_, (_, is_granted))| !is_granted)?;
                self.act(Action::EndCall(waiting), scene)
            }
            Action::Acquire(key) => self.acquire(key, true),
            Action::EndCall(call) => {
                scene.observer.freed(self.keys.remove(&call)?.0, (scene.run, call));
                Some(Input::Keys(KeyCall::End(call)))
            }
            Action::Watch if !self.is_stopping => {
                self.watched = Some(Default::default());
                Some(Input::Keys(KeyCall::Watch { call: self.next_call(), prefix: "k".into() }))
            }
            Action::Broadcast if scene.has_tree => {
                self.said = Some(payload.clone());
                Some(Input::Broadcast(payload))
            }
            Action::Gather if scene.has_tree => {
                self.gathers += 1;
                Some(Input::Gather {
                    call: self.next_call(),
                    payload,
                    ends: scene.clock.read(scene.agenda.now) + LEASE,
                })
            }
            Action::Shutdown => {
                (self.is_stopping, self.is_campaigning) = (true, self.token.is_some());
                self.keys.retain(|_, (_, is_granted)| *is_granted);
                if self.lock != Lock::Decided {
                    self.lock = Lock::Unwanted;
                }
                Some(Input::Shutdown)
            }
            _ => None,
        }
    }

    fn acquire(&mut self, key: usize, wait: bool) -> Option<Input> {
        (!self.is_stopping).then(|| {
            let call = self.next_call();
            self.keys.insert(call, (key, false));
            Input::Keys(KeyCall::Acquire {
                call,
                key: format!("k{key}").into(),
                value: Bytes::new(),
                wait,
            })
        })
    }

    /// Asks for those of the node's resources that the bits of `choice` pick.
    fn lock(&mut self, choice: u64, wait: bool, scene: &Scene<'_>) -> Option<Input> {
        let mut resources = scene.shares();
        resources.retain(|resource| choice >> (resource.0 % 64) & 1 == 1);
        (!self.is_stopping).then(|| {
            self.lock = Lock::Wanted(resources.clone());
            Input::Lock { call: self.next_call(), resources, wait }
        })
    }

    fn unlock(&mut self, scene: &mut Scene<'_>) -> Option<Input> {
        self.lock = Lock::Unwanted;
        scene.observer.unlocked(scene.run.0);
        Some(Input::Unlock)
    }

    fn resign(&mut self, scene: &mut Scene<'_>) -> Option<Input> {
        self.is_campaigning = false;
        self.token.take().into_iter().for_each(|token| scene.observer.ended(token));
        Some(Input::Resign)
    }

    pub(super) fn notify(
        &mut self,
        notice: Notice,
        scene: &mut Scene<'_>,
    ) -> Result<(), Violation> {
        let node = scene.run.0;
        match notice {
            Notice::Term(_, term) => return self.follow_term(term, scene),
            Notice::Keys(event) => return self.follow_keys(event, scene),
            Notice::Lock(_, verdict) => {
                let lock = std::mem::replace(&mut self.lock, Lock::Decided);
                let Lock::Wanted(resources) = lock else { return Err(Violation::Unasked { node }) };
                match verdict {
                    Ok(()) => scene.observer.locked(node, &resources)?,
                    Err(_) => _ = scene.observer.counts.note(Count::TriesRefused),
                }
                let longest = scene.plan.dice.pick(&[LEASE / 100, LEASE / 10, LEASE / 2]);
                scene.within(longest, Action::Unlock);
            }
            Notice::VotersChanged(_, result) => {
                scene.observer.counts.note(if result.is_ok() {
                    Count::Changes
                } else {
                    Count::ChangesRefused
                });
                (self.orders, self.ordered) = (self.orders - 1, Some(result));
            }
            Notice::Broadcast { payload, .. } if payload.len() > 8 => self.flooded += payload.len(),
            Notice::Broadcast { payload, .. } => scene.observer.heard(node, payload)?,
            Notice::Question(id, payload) => {
                scene.observer.heard(node, payload.clone())?;
                scene.agenda.after(
                    Duration::ZERO,
                    scene.run,
                    Event::Input(Input::Reply(id, Some(payload))),
                );
            }
            Notice::Gathered(_, replies) => {
                scene.observer.counts.note(Count::Gathers);
                (self.gathers, self.replies) = (self.gathers - 1, replies.len());
            }
        }
        Ok(())
    }

    fn follow_keys(&mut self, event: KeyEvent, scene: &mut Scene<'_>) -> Result<(), Violation> {
        let (now, run, unasked) =
            (scene.agenda.now, scene.run, Violation::Unasked { node: scene.run.0 });
        match (event, &mut self.watched) {
            (KeyEvent::Extended(until), _) => {
                scene.observer.session_extended(now, run, scene.clock.when(until))?;
            }
            (KeyEvent::Ended(_), _) => {
                scene.observer.session_ended(run);
                for _ in self.keys.values().filter(|(_, is_granted)| *is_granted) {
                    scene.observer.counts.note(Count::KeysLost);
                }
                self.keys.retain(|_, (_, is_granted)| !*is_granted);
            }
            (KeyEvent::Granted(call, token), _) => {
                let Some((key, is_granted @ false)) = self.keys.get_mut(&call) else {
                    return Err(unasked);
                };
                *is_granted = true;
                scene.observer.granted(now, *key, (run, call), token)?;
                let longest = if scene.plan.aim == Aim::Keys { 6 * LEASE } else { 2 * LEASE };
                let spans =
                    [LEASE / 100, LEASE / 4, if scene.is_calm { LEASE / 4 } else { longest }];
                scene.end_within(&spans, Action::EndCall(call));
            }
            (KeyEvent::Busy(call, _), _) => {
                scene.observer.counts.note(Count::KeysBusy);
                self.keys.remove(&call).ok_or(unasked)?;
            }
            (KeyEvent::Watch(_, update), Some((keys, is_up_to_date))) => {
                *is_up_to_date = update == WatchUpdate::UpToDate;
                match update {
                    WatchUpdate::Reset => keys.clear(),
                    WatchUpdate::Key(key, Some(_)) => _ = keys.insert(key),
                    WatchUpdate::Key(key, None) => _ = keys.remove(&key),
                    WatchUpdate::UpToDate => {}
                }
            }
            (KeyEvent::Refused(call, KeyLimit::Undeclared), _) => {
                let (key, _) = self.keys.remove(&call).ok_or(unasked)?;
                assert!(!scene.plan.nodes[run.0].keys.allows(&format!("k{key}")));
            }
            (KeyEvent::Refused(..) | KeyEvent::Watch(..), _) => return Err(unasked),
        }
        Ok(())
    }

    fn follow_term(&mut self, term: Term, scene: &mut Scene<'_>) -> Result<(), Violation> {
        let (now, node) = (scene.agenda.now, scene.run.0);
        let (all, own) = (&scene.plan.nodes, &scene.plan.nodes[node]);
        match (term, self.token) {
            (Term::Began { token, until }, None) if self.is_campaigning => {
                self.token = Some(token);
                scene.observer.began(now, (node, &own.me.name), token, scene.clock.when(until))?;
            }
            (Term::Extended { until, .. }, Some(token)) => {
                scene.observer.extended(now, node, token, scene.clock.when(until))?;
            }
            (Term::Recalled(why), Some(token)) => {
                if why == Loss::Preempted {
                    if !own.preempt || all.iter().all(|other| other.priority <= own.priority) {
                        return Err(Violation::Usurped { token });
                    }
                    scene.observer.counts.note(Count::Preemptions);
                    scene.observer.preempted.insert(token);
                }
                // Now and then the work outstays its grace.
                let longest = scene.plan.dice.pick(&[LEASE / 50, LEASE / 50, 2 * LEASE]);
                scene.within(longest, Action::Resign(token));
            }
            (Term::Ended(_), Some(token)) => {
                scene.observer.counts.note(Count::Expiries);
                scene.observer.ended(token);
                scene.within(LEASE / 50, Action::Resign(token));
            }
            (Term::Ended(Loss::Resigned), None) => {}
            _ => return Err(Violation::Unasked { node }),
        }
        Ok(())
    }
}
