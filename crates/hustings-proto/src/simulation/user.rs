//! The workload: on each node, a user who calls and cancels at random.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bytes::Bytes;

use super::agenda::{Action, Agenda, Clock, Event, RunId};
use super::observer::{Count, KeyCall, Observer, Violation};
use super::plan::{Aim, LEASE, Plan, name};
use crate::io::{Call, CallEvent, ChangeError, Extension, Input, Loss, Notice, Refusal, Scope};
use crate::limit::Limit;
use crate::locks::Resource;
use crate::message::{Key, KeyLimit};
use crate::peer::CallId;
use crate::store_io::WatchUpdate;
use crate::time::Time;

#[derive(Debug, Default)]
pub(super) struct User {
    calls: u64,
    campaign: Option<CallId>,
    /// The token of its guard, and the latest deadline of a term, which is `None` once that is lost.
    pub(super) token: Option<u64>,
    term_ends: Option<Time>,
    /// The calls that it has ended, and of which it waits to hear that they have.
    ending: BTreeSet<CallId>,
    /// Its drain, until it undrains.
    drain: Option<CallId>,
    lock: Lock,
    /// Each open call for a key, and whether it has been granted.
    pub(super) keys: BTreeMap<CallId, (KeyCall, bool)>,
    /// For `acquire_all` of two keys: which key follows each first call, and then the two calls, each
    /// by the other. The first is held for as long as the second waits, and they end together.
    next_keys: BTreeMap<CallId, usize>,
    partners: BTreeMap<CallId, CallId>,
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

    /// Ends work that has been told to stop. Now and then it outstays its grace.
    fn wind_down(&mut self, action: Action) {
        let longest = self.plan.dice.pick(&[LEASE / 50, LEASE / 50, 2 * LEASE]);
        self.within(longest, action);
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
            && self.ending.is_empty()
            && self.drain.is_none()
            && !self.is_stopping
    }

    pub(super) fn holds_any(&self) -> bool {
        self.token.is_some() && self.term_ends.is_some()
            || self.keys.values().any(|&(_, is_granted)| is_granted)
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
            Action::ToggleCampaign if self.campaign.is_some() && !calm => self.resign(scene),
            Action::Resign(token) if self.token == Some(token) => {
                scene.within(scene.plan.latency.1, Action::Campaign);
                self.resign(scene)
            }
            Action::ToggleCampaign | Action::Campaign
                if self.campaign.is_none() && !self.is_stopping =>
            {
                self.campaign = Some(self.next_call());
                Some(Input::Begin(self.campaign?, Call::Campaign))
            }
            Action::ToggleKey if calm => None,
            Action::ToggleKey
                if self.keys.len() < scene.plan.keys.min(2) + scene.plan.limits.len() / 2 =>
            {
                let Plan { dice, keys, limits, .. } = &mut *scene.plan;
                let (key, other, limit) = (dice.below(*keys), dice.below(*keys), dice.pick(limits));
                if key < other {
                    self.next_keys.insert(CallId(self.calls + 1), other);
                }
                self.acquire(key, limit, number % 4 != 0, scene)
            }
            Action::ToggleKey if number % 16 == 1 => {
                self.act(Action::Recall(*self.keys.keys().next()?), scene)
            }
            Action::ToggleKey if number % 8 == 0 => {
                let (&waiting, _) = self.keys.iter().find(|(_, (_, is_granted))| !is_granted)?;
                self.act(Action::EndCall(waiting), scene)
            }
            Action::Acquire(key) => self.acquire(key, Limit::ONE, true, scene),
            Action::Share(key) => self.acquire(key, Limit::SHARED, true, scene),
            Action::AcquireNext(first, key, limit) if self.keys.contains_key(&first) => {
                let input = self.acquire(key, limit, true, scene)?;
                self.partners.extend([(first, CallId(self.calls)), (CallId(self.calls), first)]);
                Some(input)
            }
            Action::Recall(call) => Some(Input::Recall(call)),
            Action::EndCall(call) => self.forget(call, scene).map(|()| self.end(call, scene)),
            Action::Watch if !self.is_stopping => {
                self.watched = Some(Default::default());
                Some(Input::Begin(self.next_call(), Call::Watch { prefix: "k".into() }))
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
            Action::Drain if self.drain.is_none() => {
                self.drain = Some(self.next_call());
                let successor = name(scene.plan.dice.below(scene.plan.nodes.len()));
                Some(Input::Drain(self.drain?, Some(successor).filter(|_| number % 2 == 0)))
            }
            Action::Undrain => {
                let call = self.drain.take()?;
                self.ending.insert(call);
                Some(Input::Undrain(call))
            }
            Action::Shutdown => {
                self.is_stopping = true;
                if self.lock != Lock::Decided {
                    self.lock = Lock::Unwanted;
                }
                Some(Input::Shutdown)
            }
            _ => None,
        }
    }

    fn acquire(
        &mut self,
        key: usize,
        limit: Limit,
        wait: bool,
        scene: &Scene<'_>,
    ) -> Option<Input> {
        let call = self.next_call();
        (!self.is_stopping).then(|| {
            self.keys.insert(call, (scene.observer.asked(key, limit), false));
            let (key, value) = (format!("k{key}").into(), Bytes::new());
            Input::Begin(call, Call::Acquire { key, value, limit, wait, outlasts_drain: false })
        })
    }

    /// A call for a key is over, if it was open.
    fn forget(&mut self, call: CallId, scene: &mut Scene<'_>) -> Option<()> {
        scene.observer.freed(self.keys.remove(&call)?.0.key, (scene.run, call));
        self.next_keys.remove(&call);
        if let Some(partner) = self.partners.remove(&call) {
            scene.within(Duration::ZERO, Action::EndCall(partner));
        }
        Some(())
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
        self.token.take().into_iter().for_each(|token| scene.observer.ended(token));
        self.campaign.take().map(|call| self.end(call, scene))
    }

    fn end(&mut self, call: CallId, scene: &mut Scene<'_>) -> Input {
        let confirm = scene.plan.dice.one_in(2);
        self.ending.extend(confirm.then_some(call));
        Input::End { call, confirm }
    }

    pub(super) fn notify(
        &mut self,
        notice: Notice,
        scene: &mut Scene<'_>,
    ) -> Result<(), Violation> {
        let node = scene.run.0;
        match notice {
            Notice::Call(call, CallEvent::Done) if self.ending.remove(&call) => {}
            Notice::Call(call, event) if self.campaign == Some(call) => {
                return self.follow_term(event, scene);
            }
            Notice::Call(call, event) if self.drain == Some(call) => {
                if event == CallEvent::Done && self.holds_any() {
                    return Err(Violation::StoppedHolding { node });
                }
                scene.observer.counts.note(Count::Drains);
                scene.within(LEASE, Action::Undrain);
            }
            Notice::Call(call, event) => return self.follow_key(call, event, scene),
            Notice::Extended(Extension { scope, until, .. }) => {
                let (now, until) = (scene.agenda.now, scene.clock.when(until));
                if scope == Scope::Keys {
                    return scene.observer.session_extended(now, scene.run, until);
                } else if let Some(token) = self.token {
                    scene.observer.extended(now, node, token, until)?;
                }
                self.term_ends = Some(until);
            }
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

    fn follow_key(
        &mut self,
        call: CallId,
        event: CallEvent,
        scene: &mut Scene<'_>,
    ) -> Result<(), Violation> {
        let (now, run) = (scene.agenda.now, scene.run);
        match (event, self.keys.get(&call).copied(), &mut self.watched) {
            (CallEvent::Granted(token), Some((asked, false)), _) => {
                self.keys.insert(call, (asked, true));
                scene.observer.granted(now, asked, (run, call), token)?;
                // A store may get a node's calls in another order, when some fail.
                let mut earlier = self.keys.range(..call).map(|(_, it)| it);
                if !scene.plan.has_store()
                    && earlier.any(|(it, is_granted)| it.key == asked.key && !is_granted)
                {
                    return Err(Violation::OutOfTurn { node: run.0 });
                } else if let Some(key) = self.next_keys.remove(&call) {
                    scene.within(Duration::ZERO, Action::AcquireNext(call, key, asked.limit));
                    return Ok(());
                } else if self.partners.contains_key(&call) {
                    scene.observer.counts.note(Count::SeveralKeys);
                }
                let longest = if matches!(scene.plan.aim, Aim::Keys | Aim::Store) {
                    6 * LEASE
                } else {
                    2 * LEASE
                };
                let spans =
                    [LEASE / 100, LEASE / 4, if scene.is_calm { LEASE / 4 } else { longest }];
                scene.end_within(&spans, Action::EndCall(call));
            }
            (CallEvent::Recalled(..), Some((_, true)), _) => {
                scene.observer.counts.note(Count::KeysRecalled);
                scene.wind_down(Action::EndCall(call));
            }
            (CallEvent::Ended(_), Some((_, true)), _) => {
                scene.observer.counts.note(Count::KeysLost);
                self.forget(call, scene);
            }
            (CallEvent::Refused(refusal), Some((KeyCall { key, .. }, false)), _) => {
                match refusal {
                    Refusal::Busy(_) => _ = scene.observer.counts.note(Count::KeysBusy),
                    Refusal::Limit(KeyLimit::Undeclared) => {
                        assert!(!scene.plan.nodes[run.0].keys.allows(&format!("k{key}")));
                    }
                    Refusal::OldArbiter => assert!(scene.plan.has_old_arbiter),
                    Refusal::Drained => assert!(self.drain.is_some()),
                    refusal => assert!(refusal == Refusal::Stopped && self.is_stopping),
                }
                self.forget(call, scene);
            }
            (CallEvent::Refused(Refusal::Stopped), None, Some(_)) if self.is_stopping => {}
            (CallEvent::Watch(update), None, Some((keys, is_up_to_date))) => {
                *is_up_to_date = update == WatchUpdate::UpToDate;
                match update {
                    WatchUpdate::Reset => keys.clear(),
                    WatchUpdate::Key(key, holders) if holders.is_empty() => _ = keys.remove(&key),
                    WatchUpdate::Key(key, _) => _ = keys.insert(key),
                    WatchUpdate::UpToDate => {}
                }
            }
            _ => return Err(Violation::Unasked { node: run.0 }),
        }
        Ok(())
    }

    fn follow_term(&mut self, event: CallEvent, scene: &mut Scene<'_>) -> Result<(), Violation> {
        let (now, node) = (scene.agenda.now, scene.run.0);
        let (all, own) = (&scene.plan.nodes, &scene.plan.nodes[node]);
        match (event, self.token, self.term_ends) {
            (CallEvent::Granted(token), None, Some(until)) => {
                self.token = Some(token);
                scene.observer.began(now, (node, &own.me.name), token, until)?;
            }
            (CallEvent::Recalled(why, _), Some(token), _) => {
                if why == Loss::Preempted {
                    if !own.preempt || all.iter().all(|other| other.priority <= own.priority) {
                        return Err(Violation::Usurped { token });
                    }
                    scene.observer.counts.note(Count::Preemptions);
                    scene.observer.preempted.insert(token);
                }
                scene.wind_down(Action::Resign(token));
            }
            (CallEvent::Ended(_), Some(token), _) => {
                self.term_ends = None;
                scene.observer.counts.note(Count::Expiries);
                scene.observer.ended(token);
                scene.within(LEASE / 50, Action::Resign(token));
            }
            (CallEvent::Refused(Refusal::Stopped), None, _) if self.is_stopping => {}
            _ => return Err(Violation::Unasked { node }),
        }
        Ok(())
    }
}
