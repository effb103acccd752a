//! Hosts, and the queue of events that drives their machines.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use super::observer::{Observer, Reign, Sight, Violation};
use super::plan::{LEASE, Plan};
use super::users::{User, Whim};
use super::wires::{Connection, Edge};
use crate::machine::{Effect, Input, Machine, Record};
use crate::peer::Peer;
use crate::time::Time;

/// No run needs nearly so many.
const MAX_EVENTS: u64 = 2_000_000;

#[derive(Debug)]
pub(super) enum Event {
    Input(Input),
    Wake,
    Written(u64, Record),
    Whim(Whim),
}

#[derive(Debug, Default)]
pub(super) struct Host {
    pub(super) run: Option<Run>,
    pub(super) disk: Option<Record>,
    /// No write ends before this.
    pub(super) disk_busy_until: Time,
    pub(super) slow_disk: Duration,
    /// It has lost its disk at some time, so it is started with `rejoin`.
    pub(super) wiped: bool,
}

#[derive(Debug)]
pub(super) struct Run {
    peer: Peer,
    pub(super) machine: Machine,
    pub(super) clock: Clock,
    pub(super) user: User,
    /// While it is paused, what has happened to it since.
    pub(super) backlog: Option<Vec<Event>>,
    alarm: Time,
}

/// A clock with an origin of its own, and a rate in millionths of the true one.
#[derive(Clone, Copy, Debug)]
pub(super) struct Clock {
    origin: u64,
    rate: u128,
}

impl Clock {
    pub(super) fn read(self, now: Time) -> Time {
        Time(self.origin + (u128::from(now.0) * self.rate / 1_000_000) as u64)
    }

    /// The true time at which it first reads `moment`.
    pub(super) fn when(self, moment: Time) -> Time {
        let ticks = u128::from(moment.0.saturating_sub(self.origin));
        (ticks * 1_000_000).div_ceil(self.rate).try_into().map_or(Time::NEVER, Time)
    }
}

impl Host {
    pub(super) fn peer(&self) -> Option<Peer> {
        self.run.as_ref().map(|run| run.peer.clone())
    }
}

#[derive(Debug)]
pub(super) struct World {
    pub(super) plan: Plan,
    /// The true time.
    pub(super) now: Time,
    pub(super) hosts: Vec<Host>,
    pub(super) edges: Vec<Edge>,
    pub(super) connections: Vec<Connection>,
    pub(super) observer: Observer,
    /// Whether users have stopped resigning and making new calls.
    pub(super) calm: bool,
    /// When each event is due, and its place in `events`, which also breaks ties.
    queue: BinaryHeap<Reverse<(Time, usize)>>,
    /// Each is for one run of one node.
    events: Vec<Option<Box<(usize, u64, Event)>>>,
    effects: Vec<Effect>,
    verbose: bool,
}

impl World {
    pub(super) fn new(plan: Plan, verbose: bool) -> Self {
        let mut world = Self {
            now: Time::ZERO,
            hosts: plan.configs.iter().map(|_| Host::default()).collect(),
            edges: plan.links.iter().copied().map(Edge::new).collect(),
            connections: Vec::new(),
            observer: Observer::default(),
            calm: false,
            queue: BinaryHeap::new(),
            events: Vec::new(),
            effects: Vec::new(),
            verbose,
            plan,
        };
        let Plan { topology, links, configs, .. } = &world.plan;
        world.tell(format_args!("{topology} {links:?}, {:?}", configs[0].voters));
        (0..world.hosts.len()).for_each(|node| world.start(node));
        world
    }

    pub(super) fn tell(&self, step: std::fmt::Arguments<'_>) {
        if self.verbose {
            println!("{:>12.6} {step}", (self.now - Time::ZERO).as_secs_f64());
        }
    }

    /// Starts a node that is not running, and connects it.
    pub(super) fn start(&mut self, node: usize) {
        let mut config = self.plan.configs[node].clone();
        if self.hosts[node].wiped {
            config = config.rejoining(self.plan.longest_lease()).unwrap();
        }
        let dice = &mut self.plan.dice;
        // The default margin allows for 5% either way.
        let rate = dice.pick(&[950_001, 1_000_000, 1_049_999]);
        let clock = Clock { origin: dice.bits() >> 20, rate };
        let peer = Peer::new(config.name.clone(), dice.bits() >> 40);
        let (record, incarnation) = (self.hosts[node].disk.clone(), peer.incarnation);
        let machine = Machine::start(clock.read(self.now), config, incarnation, record).unwrap();
        let (user, alarm) = (User::default(), Time::NEVER);
        self.hosts[node].run = Some(Run { peer, machine, clock, user, backlog: None, alarm });
        self.after(Duration::ZERO, node, Event::Wake);
        self.seat_user(node);
        self.edges_of(node).into_iter().for_each(|edge| self.connect(edge));
    }

    pub(super) fn edges_of(&self, node: usize) -> Vec<usize> {
        (0..self.edges.len()).filter(|&edge| self.edges[edge].ends.contains(&node)).collect()
    }

    pub(super) fn run_mut(&mut self, node: usize) -> &mut Run {
        self.hosts[node].run.as_mut().expect("the node is running")
    }

    pub(super) fn schedule(&mut self, at: Time, node: usize, incarnation: u64, event: Event) {
        self.queue.push(Reverse((at.max(self.now), self.events.len())));
        self.events.push(Some(Box::new((node, incarnation, event))));
    }

    /// Schedules an event for the present run of `node`.
    pub(super) fn after(&mut self, span: Duration, node: usize, event: Event) {
        let incarnation = self.run_mut(node).peer.incarnation;
        self.schedule(self.now + span, node, incarnation, event);
    }

    pub(super) fn run_for(&mut self, span: Duration) -> Result<(), Violation> {
        self.run_until(span, |_| false).map(drop)
    }

    /// Runs until `done`, which is asked after each event, or for `span`. Returns whether it is done.
    pub(super) fn run_until(
        &mut self,
        span: Duration,
        done: impl Fn(&Self) -> bool,
    ) -> Result<bool, Violation> {
        let end = self.now + span;
        while !done(self) {
            let Some(&Reverse((at, place))) = self.queue.peek().filter(|next| next.0.0 <= end)
            else {
                self.now = end;
                return Ok(false);
            };
            self.queue.pop();
            self.now = at;
            if self.observer.sights.note(Sight::Events) > MAX_EVENTS {
                return Err(Violation::Livelock);
            }
            let (node, incarnation, event) = *self.events[place].take().unwrap();
            let Some(run) = &self.hosts[node].run else { continue };
            let is_lost =
                matches!(event, Event::Input(Input::Message(link, _)) if self.is_lost(node, link));
            if run.peer.incarnation != incarnation || is_lost {
                continue;
            }
            match &mut self.run_mut(node).backlog {
                Some(backlog) => backlog.push(event),
                None => self.turn(node, [event])?,
            }
        }
        Ok(true)
    }

    /// Does for one node what its driver would.
    pub(super) fn turn(
        &mut self,
        node: usize,
        events: impl IntoIterator<Item = Event>,
    ) -> Result<(), Violation> {
        let now = self.now;
        let local = self.run_mut(node).clock.read(now);
        for event in events {
            let input = match event {
                Event::Input(input) => Some(input),
                Event::Wake => None,
                Event::Written(version, record) => {
                    self.hosts[node].disk = Some(record);
                    Some(Input::Stored(version))
                }
                Event::Whim(whim) => self.act(node, whim),
            };
            if let Some(input) = input {
                self.tell(format_args!("n{node} {input:?}"));
                self.run_mut(node).machine.handle(local, input);
                // The user must know of a grant before the next whim can give it up.
                self.carry_out(node)?;
            }
        }
        self.run_mut(node).machine.advance(local);
        self.carry_out(node)?;

        let Some(run) = &mut self.hosts[node].run else { return Ok(()) };
        let wake_at = run.clock.when(run.machine.wake_at());
        if wake_at < run.alarm || run.alarm <= now {
            run.alarm = wake_at;
            self.after(wake_at - now, node, Event::Wake);
        }
        Ok(())
    }

    fn carry_out(&mut self, node: usize) -> Result<(), Violation> {
        let mut effects = std::mem::take(&mut self.effects);
        self.run_mut(node).machine.take_effects(&mut effects);
        let (mut changed, mut stopped) = (false, false);
        for effect in effects.drain(..) {
            match effect {
                Effect::Send(link, message) => self.send(node, link, message),
                // Only a link that has been replaced is closed, and both ends replace it.
                Effect::Close(_) => {}
                Effect::Store { version, record } => self.write(node, version, record),
                Effect::Consult(_) => unreachable!("every plan has voters"),
                Effect::Changed => changed = true,
                Effect::Tell(notice) => self.notify(node, notice)?,
                Effect::Stopped => stopped = true,
            }
        }
        self.effects = effects;
        if changed {
            let snapshot = self.run_mut(node).machine.snapshot();
            self.observer.saw(node, &snapshot)?;
            self.run_mut(node).user.token_seen = snapshot.token();
        }
        if stopped {
            self.observer.sights.note(Sight::Shutdowns);
            if self.observer.holds_lock(node) {
                return Err(Violation::StoppedHolding { node });
            }
            self.stop(node);
            // A node that was stopped after the healing began must not stay away.
            if self.calm {
                self.start(node);
            }
        }
        Ok(())
    }

    fn write(&mut self, node: usize, version: u64, record: Record) {
        let host = &mut self.hosts[node];
        let takes = self.plan.dice.up_to(self.plan.latency) + host.slow_disk;
        host.disk_busy_until = host.disk_busy_until.max(self.now + takes);
        let span = host.disk_busy_until - self.now;
        self.after(span, node, Event::Written(version, record));
    }

    /// Ends a node's run, and closes its connections.
    pub(super) fn stop(&mut self, node: usize) {
        self.tell(format_args!("n{node} stops"));
        self.hosts[node].run = None;
        self.observer.unlocked(node);
        self.hosts[node].disk_busy_until = Time::ZERO;
        self.edges_of(node).into_iter().for_each(|edge| self.close(edge));
    }

    /// The term that is running, if each of `nodes` knows of it.
    fn agreed_reign(&self, nodes: &[usize]) -> Option<Reign> {
        let seen = |&node: &usize| self.hosts[node].run.as_ref()?.user.token_seen;
        let reign = self.observer.reign(self.now)?;
        nodes.iter().all(|node| seen(node) == Some(reign.token)).then_some(reign)
    }

    /// Waits until `nodes` have agreed on one term for long enough that it must have been renewed.
    pub(super) fn await_steady_leader(
        &mut self,
        nodes: &[usize],
        patience: Duration,
    ) -> Result<Reign, Violation> {
        let end = self.now + patience;
        while self.now < end
            && self.run_until(end - self.now, |world| world.agreed_reign(nodes).is_some())?
        {
            let token = self.agreed_reign(nodes).map(|reign| reign.token);
            let changed =
                |world: &Self| world.agreed_reign(nodes).map(|reign| reign.token) != token;
            self.run_until(self.plan.longest_lease() + LEASE / 4, changed)?;
            if let Some(reign) = self.agreed_reign(nodes).filter(|_| !changed(self)) {
                return Ok(reign);
            }
        }
        Err(Violation::Stalled { awaiting: "a leader" })
    }
}
