//! The workload: on each node, a user who calls and cancels at random.

use std::time::Duration;

use bytes::Bytes;

use super::observer::{Sight, Violation};
use super::plan::LEASE;
use super::world::{Event, Run, World};
use crate::Loss;
use crate::locks::Resource;
use crate::machine::{Input, Notice, Term};

#[derive(Clone, Copy, Debug)]
pub(super) enum Whim {
    /// Begin a campaign, or end it. This one comes back again and again.
    Waver,
    /// Drop the guard of this token.
    LetGo(u64),
    Campaign,
    /// Ask for some resources, or give up waiting for them. This one comes back too.
    Fidget,
    /// Ask for all that the node shares.
    LockAll,
    Unlock,
    Broadcast,
    Gather,
    Shutdown,
}

#[derive(Debug, Default)]
pub(super) struct User {
    campaigning: bool,
    /// The token of its guard.
    token: Option<u64>,
    /// The token of the leader that it has been told of.
    pub(super) token_seen: Option<u64>,
    lock: Lock,
    /// How many of its gathers are open, and how many replies the last one got.
    gathers: usize,
    replies: usize,
    said: Option<Bytes>,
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

impl World {
    pub(super) fn seat_user(&mut self, node: usize) {
        self.within(LEASE / 4, node, Whim::Waver);
        if !self.shares(node).is_empty() {
            self.within(LEASE / 4, node, Whim::Fidget);
        }
    }

    fn shares(&self, node: usize) -> Vec<Resource> {
        let config = &self.plan.configs[node];
        let all = config.resources.iter().zip(0..);
        all.filter(|((_, sharers), _)| sharers.contains(&config.name))
            .map(|(_, at)| Resource(at))
            .collect()
    }

    fn within(&mut self, span: Duration, node: usize, whim: Whim) {
        let span = self.plan.dice.up_to(span);
        self.after(span, node, Event::Whim(whim));
    }

    /// Acts on a whim, and returns the call that the user makes.
    pub(super) fn act(&mut self, node: usize, whim: Whim) -> Option<Input> {
        let (now, calm, number) = (self.now, self.calm, self.plan.dice.bits());
        let payload = Bytes::copy_from_slice(&number.to_le_bytes());
        if matches!(whim, Whim::Waver) && !calm {
            self.within(self.plan.whim, node, Whim::Waver);
        }
        if matches!(whim, Whim::Fidget) && !calm {
            self.within(self.plan.whim / 4, node, Whim::Fidget);
        }
        let run = self.run_mut(node);
        let user = &mut run.user;
        match whim {
            Whim::Fidget if user.lock == Lock::Unwanted => {
                self.lock(node, number, number >> 62 == 0)
            }
            Whim::LockAll if user.lock == Lock::Unwanted => self.lock(node, u64::MAX, false),
            Whim::Fidget if user.lock != Lock::Decided && !calm && number % 4 == 0 => {
                self.unlock(node)
            }
            Whim::Unlock => self.unlock(node),
            Whim::Waver if user.campaigning && !calm => self.resign(node),
            Whim::LetGo(token) if user.token == Some(token) => {
                self.within(self.plan.latency, node, Whim::Campaign);
                self.resign(node)
            }
            Whim::Waver | Whim::Campaign if !user.campaigning && !user.is_stopping => {
                user.campaigning = true;
                Some(Input::Campaign)
            }
            Whim::Broadcast if run.machine.tree().is_some() => {
                user.said = Some(payload.clone());
                Some(Input::Broadcast(payload))
            }
            Whim::Gather if run.machine.tree().is_some() => {
                user.gathers += 1;
                Some(Input::Gather { number, payload, ends: run.clock.read(now) + LEASE })
            }
            Whim::Shutdown => {
                (user.is_stopping, user.campaigning) = (true, user.token.is_some());
                if user.lock != Lock::Decided {
                    user.lock = Lock::Unwanted;
                }
                Some(Input::Shutdown)
            }
            _ => None,
        }
    }

    /// Asks for those of the node's resources that the bits of `choice` pick.
    fn lock(&mut self, node: usize, choice: u64, trying: bool) -> Option<Input> {
        let mut resources = self.shares(node);
        resources.retain(|resource| choice >> resource.0 & 1 == 1);
        let user = &mut self.run_mut(node).user;
        (!user.is_stopping).then(|| {
            user.lock = Lock::Wanted(resources.clone());
            Input::Lock { resources, trying }
        })
    }

    fn unlock(&mut self, node: usize) -> Option<Input> {
        self.run_mut(node).user.lock = Lock::Unwanted;
        self.observer.unlocked(node);
        Some(Input::Unlock)
    }

    fn resign(&mut self, node: usize) -> Option<Input> {
        let user = &mut self.run_mut(node).user;
        user.campaigning = false;
        if let Some(token) = user.token.take() {
            self.observer.ended(token);
        }
        Some(Input::Resign)
    }

    pub(super) fn notify(&mut self, node: usize, notice: Notice) -> Result<(), Violation> {
        self.tell(format_args!("n{node}     => {notice:?}"));
        match notice {
            Notice::Term(term) => return self.follow_term(node, term),
            Notice::Lock(verdict) => {
                let lock = std::mem::replace(&mut self.run_mut(node).user.lock, Lock::Decided);
                let Lock::Wanted(resources) = lock else { return Err(Violation::Unasked { node }) };
                match verdict {
                    Ok(()) => self.observer.locked(node, &resources)?,
                    Err(_) => _ = self.observer.sights.note(Sight::TriesRefused),
                }
                let longest = self.plan.dice.pick(&[LEASE / 100, LEASE / 10, LEASE / 2]);
                self.within(longest, node, Whim::Unlock);
            }
            Notice::Broadcast { payload, .. } => self.observer.heard(node, payload)?,
            Notice::Question(id, payload) => {
                self.observer.heard(node, payload.clone())?;
                self.after(Duration::ZERO, node, Event::Input(Input::Reply(id, Some(payload))));
            }
            Notice::Gathered { replies, .. } => {
                self.observer.sights.note(Sight::Gathers);
                let user = &mut self.run_mut(node).user;
                (user.gathers, user.replies) = (user.gathers - 1, replies.len());
            }
        }
        Ok(())
    }

    fn follow_term(&mut self, node: usize, term: Term) -> Result<(), Violation> {
        let run = self.run_mut(node);
        let (clock, user) = (run.clock, &mut run.user);
        match (term, user.token) {
            (Term::Began { token, until }, None) if user.campaigning => {
                user.token = Some(token);
                let winner = (node, &self.plan.configs[node].name);
                self.observer.began(self.now, winner, token, clock.when(until))?;
            }
            (Term::Extended { until, .. }, Some(token)) => {
                self.observer.extended(self.now, token, clock.when(until))?;
            }
            (Term::Recalled(why), Some(token)) => {
                if why == Loss::Preempted {
                    let (all, own) = (&self.plan.configs, &self.plan.configs[node]);
                    if !own.preempt || all.iter().all(|other| other.priority <= own.priority) {
                        return Err(Violation::Usurped { token });
                    }
                    self.observer.sights.note(Sight::Preemptions);
                    self.observer.preempted.insert(token);
                }
                // Now and then the work outstays its grace.
                let longest = self.plan.dice.pick(&[LEASE / 50, LEASE / 50, 2 * LEASE]);
                self.within(longest, node, Whim::LetGo(token));
            }
            (Term::Ended(_), Some(token)) => {
                self.observer.sights.note(Sight::Expiries);
                self.observer.ended(token);
                self.within(LEASE / 50, node, Whim::LetGo(token));
            }
            (Term::Ended(Loss::Resigned), None) => {}
            _ => return Err(Violation::Unasked { node }),
        }
        Ok(())
    }

    /// Waits until every node runs, has a tree, and has no call open but its campaign.
    pub(super) fn await_calls(&mut self, patience: Duration) -> Result<(), Violation> {
        let is_idle = |Run { user, machine, .. }: &Run| {
            (user.gathers, &user.lock) == (0, &Lock::Unwanted)
                && !user.is_stopping
                && machine.tree().is_some()
        };
        let all_idle =
            |world: &Self| world.hosts.iter().all(|host| host.run.as_ref().is_some_and(is_idle));
        self.run_until(patience, all_idle)?
            .then_some(())
            .ok_or(Violation::Stalled { awaiting: "open calls" })
    }

    /// In a cluster that is whole, a broadcast and a gather must miss nobody, and every node must
    /// get all its resources.
    pub(super) fn reach_every_node(&mut self, patience: Duration) -> Result<(), Violation> {
        let nodes = self.hosts.len();
        let node = self.plan.dice.below(nodes);
        self.await_calls(patience)?;
        self.turn(node, [Event::Whim(Whim::Broadcast), Event::Whim(Whim::Gather)])?;
        (0..nodes).try_for_each(|node| self.turn(node, [Event::Whim(Whim::LockAll)]))?;
        self.await_calls(patience)?;
        let User { said, replies, .. } = &self.hosts[node].run.as_ref().unwrap().user;
        let hearers = said.as_ref().map(|said| self.observer.hearers(said));
        let reached_all = hearers == Some(nodes) && *replies == nodes;
        reached_all.then_some(()).ok_or(Violation::Stalled { awaiting: "word from every node" })
    }
}
