//! Locks: the catalogue's drinking philosophers, made to outlive broken links and restarts.
//!
//! The nodes that may lock a resource are its *sharers*. Each pair of them has one *bottle* for the
//! resource, and a node holds a lock when it has all its bottles for the lock's resources. Each
//! pair also has a *fork* and a *turn*, which decide who goes first. Exclusion needs only that no
//! bottle is ever at both ends. Progress needs that the turns form no cycle.
//!
//! A *run* of a node lasts from its start until it stops or crashes. While neither node of a pair
//! restarts, the textbook's argument holds as it stands, since a [`Channel`] delivers in order and
//! once however often its link breaks. The rest of this page is about restarts.
//!
//! # Why no bottle is at both ends after a restart
//!
//! Bottles are never stored, so a node starts with none (but see *Leaving*). It gets its first when
//! it meets a sharer:
//!
//! ```text
//! a, restarted   Open ─╲ ╱─ Resume ─╲ ╱─ Hello(none) ──────╲ ╱─ takes the rest, if it is lower
//!                       ╳            ╳                      ╳
//! b              Open ─╱ ╲─ Resume ─╱ ╲─ Hello(its own) ───╱ ╲─ takes the rest, if it is lower
//! ```
//!
//! 1. When `b` gets `Resume` from a run that it has not met, that run was alive after the link came
//!    up at `b`. A name has one run at a time, so every run of `a` that `b` met before is over, and
//!    so is the work under its locks. The bottles that such an old run had, or that were on their
//!    way to or from it, are at neither end, and `b` drops whatever else comes from an old run.
//! 2. Each end says in `Hello` which of the pair's bottles it holds. Until the other's `Hello` comes
//!    it sends and receives none, so both lists are still true when they are read.
//! 3. The lists share no bottle, because one of them is empty. The run that started later can have
//!    met no other run of its sharer, so nobody has given it any of this pair's bottles.
//! 4. Each end keeps its list, so a lock that is held stays whole. Both work out from the same two
//!    messages which end is *lower*, and that end takes the bottles that are in neither list.
//!
//! Nothing here depends on time. That is why a sharer that has crashed blocks the others until it is
//! back: they cannot tell it from one that is slow and still holds its lock.
//!
//! # Why the turns form no cycle
//!
//! Each node has a *height*, and the lower of two ends is the one with the lesser height, or else
//! the lesser name. The invariant is that each turn is with the lower end of its link, or on its way
//! there. Heights and names order all nodes, so the turns then form no cycle.
//!
//! A meeting gives the turn to the lower end. (It would be wrong to make the restarted end always
//! yield: two restarts can close a cycle that way.) The heights that the meeting compares are still
//! current. A node rises only at the end of a *meal*, a meal needs every fork, and a node lacks
//! this link's fork from when it sends its `Hello` until it gets the other's.
//!
//! After a meal a node gives all its turns away, so it must become higher than all its sharers. It
//! rises above every height that it has heard of, and that is enough: it holds every fork, each fork
//! came with its sender's height, and the sender cannot have risen since, for lack of that fork.
//!
//! # Leaving
//!
//! A node that stops cleanly should block nobody. It says `Leave`, which gives up all its bottles.
//! Its sharers store its name in their [`Departures`], and from then on start with those bottles.
//! Step 3 above still holds as long as that record is true, and is at one end only. Two rules see to
//! that.
//!
//! - Nothing goes to a sharer until the disk is up to date about it. When a sharer that left
//!   returns, this rule holds back this node's `Hello`, and so every bottle, until the departure is
//!   erased from the disk. Without the rule, this node could hand over a bottle, crash, and start
//!   with the same bottle again.
//! - A node that has said `Leave` does not store another node's departure. Two nodes that left
//!   together would otherwise both come back with the bottles.

mod channel;
mod departures;
mod io;
mod table;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

pub use hustings_algorithms::resource::Resource;
use hustings_algorithms::resource::{Cutlery, Drinker, Glassware, Phase};
use hustings_core::Port;

use channel::{Channel, Received};
use departures::DepartureStore;
pub(crate) use io::{Blocker, Departures, Item, LockEffect, LockMessage};
pub use table::Table;

use crate::peer::{LinkId, Name, Peer};

/// The locks of one run of one node. It has no clock, and every method appends its effects to `out`.
///
/// There is one *session* at a time, from [`lock`](Self::lock) or [`try_lock`](Self::try_lock) to
/// [`release`](Self::release) or [`LockEffect::Refused`]. The driver queues its users' calls, and
/// owes the machine:
///
/// - every link that opens or closes, whether or not the neighbour is suspected;
/// - each link's messages in order, with none missing, and none before the link is reported;
/// - a time limit on `try_lock` and on [`leave`](Self::leave), since a linked sharer may be frozen;
/// - that nothing is done under a lock of this run once the node's next run has begun.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Locks {
    me: Name,
    drinker: Drinker,
    /// In order of name. A sharer's index is its port.
    sharers: Vec<Sharer>,
    ports: BTreeMap<LinkId, Port>,
    departures: DepartureStore,
    height: u64,
    /// The greatest height that any sharer has told of.
    highest_heard: u64,
    stage: Stage,
    lifecycle: Lifecycle,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Sharer {
    name: Name,
    channel: Channel,
    state: SharerState,
    flush: FlushState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum SharerState {
    Unmet,
    /// Its `Hello` is awaited.
    AwaitingHello,
    /// Forks and bottles pass.
    Active,
    /// It has left, or knows that this node has.
    Departed,
}

/// How far `try_lock` has got in asking a sharer whether it has sent all that it can spare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum FlushState {
    Unasked,
    Asked,
    Answered,
    /// The answer to an earlier session is still to come.
    Stale,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Stage {
    None,
    Waiting,
    Trying,
    Granted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Lifecycle {
    Running,
    /// It leaves when its session is released.
    Draining,
    Left,
}

impl Locks {
    /// Starts a run of the node `me`, with what it last stored.
    pub(crate) fn start(me: Name, table: &Table, stored: Departures) -> Self {
        let departures = DepartureStore::new(stored);
        let (mut sharers, mut links) = (Vec::new(), Vec::new());
        for (name, resources) in table.shared_with(&me) {
            let departed = departures.has_departed(&name);
            let state = if departed { SharerState::Departed } else { SharerState::Unmet };
            let channel = Channel::new(resources.len());
            sharers.push(Sharer { name, channel, state, flush: FlushState::Unasked });
            links.push((departed, resources));
        }
        Self {
            me,
            drinker: Drinker::new(links),
            sharers,
            ports: BTreeMap::new(),
            departures,
            height: 0,
            highest_heard: 0,
            stage: Stage::None,
            lifecycle: Lifecycle::Running,
        }
    }

    /// Begins a session that waits for `resources`, all of which this node must be a sharer of.
    /// It does nothing during another session, or after [`leave`](Self::leave).
    pub(crate) fn lock(&mut self, resources: &[Resource], out: &mut Vec<LockEffect>) {
        self.begin(Stage::Waiting, resources, out);
    }

    /// Like [`lock`](Self::lock), but waits only for the sharers' answers. It is refused if one
    /// that it depends on has no link, or holds one of the resources, or is asking for one.
    pub(crate) fn try_lock(&mut self, resources: &[Resource], out: &mut Vec<LockEffect>) {
        self.begin(Stage::Trying, resources, out);
    }

    /// Ends the session, whether or not it has been granted.
    pub(crate) fn release(&mut self, out: &mut Vec<LockEffect>) {
        if self.stage == Stage::None {
            return;
        }
        self.end_wait(Stage::None);
        self.drink(out, |drinker, send| drinker.release(send));
        if self.lifecycle == Lifecycle::Draining {
            self.leave(out);
        }
    }

    /// The sharers that the session is waiting for, in order of name.
    pub(crate) fn blockers(&self) -> impl Iterator<Item = Blocker> {
        let ports = Port::all(self.sharers.len());
        ports.filter(|&port| self.drinker.waits_on(port)).map(|port| self.blocker(port))
    }

    /// The sharers that a session may have to wait for, which is all that have not left.
    pub(crate) fn sharers(&self) -> impl Iterator<Item = &Name> {
        let present = self.sharers.iter().filter(|sharer| sharer.state != SharerState::Departed);
        present.map(|sharer| &sharer.name)
    }

    /// Gives up everything for good. A session that is waiting ends at once, with no effect to say
    /// so; one that has been granted must first be released.
    pub(crate) fn leave(&mut self, out: &mut Vec<LockEffect>) {
        match (self.lifecycle, self.stage) {
            (Lifecycle::Left, _) => {}
            (_, Stage::None) => {
                self.lifecycle = Lifecycle::Left;
                for port in Port::all(self.sharers.len()) {
                    if matches!(self.state(port), SharerState::AwaitingHello | SharerState::Active)
                    {
                        self.send(port, Item::Leave, out);
                    }
                }
            }
            (_, Stage::Granted) => self.lifecycle = Lifecycle::Draining,
            (_, Stage::Waiting | Stage::Trying) => {
                self.lifecycle = Lifecycle::Draining;
                self.release(out);
            }
        }
    }

    /// Whether the node has left, and every sharer that it has met or is linked to knows. Those
    /// that do not know when it stops will be blocked by it, as by a crash.
    pub(crate) fn has_left(&self) -> bool {
        let knows = |sharer: &Sharer| match sharer.state {
            SharerState::Unmet | SharerState::Departed => {
                sharer.channel.link().is_none() || sharer.channel.is_open()
            }
            SharerState::AwaitingHello | SharerState::Active => false,
        };
        self.lifecycle == Lifecycle::Left
            && self.departures.is_idle()
            && self.sharers.iter().all(knows)
    }

    /// A link has opened, in place of any other to a node of that name. Links to nodes that share
    /// nothing with this one are ignored.
    pub(crate) fn handle_link_up(&mut self, link: LinkId, peer: &Peer, out: &mut Vec<LockEffect>) {
        let Ok(at) = self.sharers.binary_search_by(|sharer| sharer.name.cmp(&peer.name)) else {
            return;
        };
        let channel = &mut self.sharers[at].channel;
        if let Some(old) = channel.link() {
            self.ports.remove(&old);
        }
        channel.connect(link, peer.incarnation, out);
        self.ports.insert(link, Port::new(at));
    }

    pub(crate) fn handle_link_down(&mut self, link: LinkId, out: &mut Vec<LockEffect>) {
        if let Some(port) = self.ports.remove(&link) {
            self.sharers[port.index()].channel.disconnect();
            self.advance([port], out);
        }
    }

    pub(crate) fn handle_message(
        &mut self,
        link: LinkId,
        message: LockMessage,
        out: &mut Vec<LockEffect>,
    ) {
        let Some(&port) = self.ports.get(&link) else { return };
        let sharer = &mut self.sharers[port.index()];
        match sharer.channel.receive(message, out) {
            Received::Nothing => self.transmit(port, out),
            Received::NewRun => self.meet(port, out),
            Received::Item(item) => self.handle_item(port, item, out),
            Received::OutOfStep => {
                tracing::warn!(peer = %sharer.name, "a sharer is out of step; is its name in use twice?");
                return self.handle_link_down(link, out);
            }
        }
        self.advance([port], out);
    }

    /// What the last [`LockEffect::Store`] asked for is durable.
    pub(crate) fn handle_stored(&mut self, out: &mut Vec<LockEffect>) {
        self.departures.handle_stored(out);
        for port in Port::all(self.sharers.len()) {
            self.transmit(port, out);
        }
    }

    fn begin(&mut self, stage: Stage, resources: &[Resource], out: &mut Vec<LockEffect>) {
        if (self.lifecycle, self.stage) == (Lifecycle::Running, Stage::None) {
            self.stage = stage;
            let needed: BTreeSet<Resource> = resources.iter().copied().collect();
            self.drink(out, |drinker, send| drinker.request(|_, r| needed.contains(&r), send));
            self.advance(Port::all(self.sharers.len()), out);
        }
    }

    /// Grants the session if it can. Otherwise carries a `try_lock` forward on these ports.
    fn advance(&mut self, ports: impl IntoIterator<Item = Port>, out: &mut Vec<LockEffect>) {
        if self.drinker.phase() == Phase::Served && self.stage != Stage::Granted {
            self.end_wait(Stage::Granted);
            out.push(LockEffect::Granted);
        }
        for port in ports {
            if self.stage != Stage::Trying || !self.drinker.waits_on(port) {
                continue;
            }
            let sharer = &mut self.sharers[port.index()];
            if sharer.channel.link().is_none() || sharer.flush == FlushState::Answered {
                out.push(LockEffect::Refused(self.blocker(port)));
                self.release(out);
            } else if (sharer.state, sharer.flush) == (SharerState::Active, FlushState::Unasked) {
                sharer.flush = FlushState::Asked;
                self.send(port, Item::Flush, out);
            }
        }
    }

    /// Ends the waiting of a session.
    fn end_wait(&mut self, next: Stage) {
        if std::mem::replace(&mut self.stage, next) == Stage::Trying {
            for sharer in &mut self.sharers {
                sharer.flush = match sharer.flush {
                    FlushState::Unasked | FlushState::Answered => FlushState::Unasked,
                    FlushState::Asked | FlushState::Stale => FlushState::Stale,
                };
            }
        }
    }

    /// Meets a new run of the sharer on `port`.
    fn meet(&mut self, port: Port, out: &mut Vec<LockEffect>) {
        let sharer = &mut self.sharers[port.index()];
        (sharer.state, sharer.flush) = (SharerState::AwaitingHello, FlushState::Unasked);
        self.departures.set_departed(&sharer.name, false, out);
        let bottles: Vec<Resource> = self.drinker.held(port).collect();
        self.set_up(port, false, |resource| bottles.binary_search(&resource).is_ok(), out);
        self.send(port, Item::Hello { height: self.height, bottles }, out);
        if self.lifecycle == Lifecycle::Left {
            self.send(port, Item::Leave, out);
        }
    }

    fn handle_item(&mut self, port: Port, item: Item, out: &mut Vec<LockEffect>) {
        let sharer = &mut self.sharers[port.index()];
        match (item, self.lifecycle, sharer.state) {
            (Item::Leave | Item::LeaveAck, Lifecycle::Left, _) => {
                sharer.state = SharerState::Departed;
            }
            (_, Lifecycle::Left, _) => {}
            (Item::Hello { height, bottles: theirs }, _, SharerState::AwaitingHello) => {
                sharer.state = SharerState::Active;
                self.highest_heard = self.highest_heard.max(height);
                let first = (self.height, &self.me) < (height, &sharer.name);
                let mine: Vec<Resource> = self.drinker.held(port).collect();
                let has = |bottles: &[Resource], resource| bottles.binary_search(&resource).is_ok();
                self.set_up(port, first, |r| has(&mine, r) || first && !has(&theirs, r), out);
            }
            (Item::Drinking { height, message }, _, SharerState::Active) => {
                self.highest_heard = self.highest_heard.max(height);
                self.drink(out, |drinker, send| drinker.receive(port, message, send));
            }
            (Item::Flush, _, SharerState::Active) => self.send(port, Item::Flushed, out),
            (Item::Flushed, _, SharerState::Active) => {
                let current = sharer.flush == FlushState::Asked;
                sharer.flush = if current { FlushState::Answered } else { FlushState::Unasked };
            }
            (Item::Leave, _, SharerState::Active) => {
                (sharer.state, sharer.flush) = (SharerState::Departed, FlushState::Unasked);
                self.departures.set_departed(&sharer.name, true, out);
                self.set_up(port, true, |_| true, out);
                self.send(port, Item::LeaveAck, out);
            }
            (item, ..) => {
                tracing::warn!(peer = %sharer.name, ?item, "an item is out of place");
            }
        }
    }

    fn set_up(
        &mut self,
        port: Port,
        first: bool,
        holds: impl FnMut(Resource) -> bool,
        out: &mut Vec<LockEffect>,
    ) {
        if self.lifecycle != Lifecycle::Left {
            self.drink(out, |drinker, send| drinker.reset(port, first, holds, send));
            // A meal that this cut short may have cost bottles on any port.
            self.advance(Port::all(self.sharers.len()), out);
        }
    }

    /// Has the drinker take a step, and passes on what it sends. What it sends to a sharer with which
    /// nothing is agreed is dropped: setting that port up makes it ask again.
    fn drink(
        &mut self,
        out: &mut Vec<LockEffect>,
        step: impl FnOnce(&mut Drinker, &mut dyn FnMut(Port, Glassware)),
    ) {
        let mut sent = Vec::new();
        step(&mut self.drinker, &mut |port, message| sent.push((port, message)));
        sent.retain(|&(port, _)| self.state(port) == SharerState::Active);
        let yields =
            |message| matches!(message, Glassware::Dining(Cutlery::Turn | Cutlery::ForkWithTurn));
        if sent.iter().any(|&(_, message)| yields(message)) {
            // This is above every sharer: see "Why the turns form no cycle".
            self.height = self.highest_heard.saturating_add(1);
        }
        for (port, message) in sent {
            self.send(port, Item::Drinking { height: self.height, message }, out);
        }
    }

    fn send(&mut self, port: Port, item: Item, out: &mut Vec<LockEffect>) {
        self.sharers[port.index()].channel.push(item);
        self.transmit(port, out);
    }

    fn transmit(&mut self, port: Port, out: &mut Vec<LockEffect>) {
        let sharer = &mut self.sharers[port.index()];
        if self.departures.is_durable(&sharer.name) {
            sharer.channel.transmit(out);
        }
    }

    fn state(&self, port: Port) -> SharerState {
        self.sharers[port.index()].state
    }

    fn blocker(&self, port: Port) -> Blocker {
        let Sharer { name, channel, .. } = &self.sharers[port.index()];
        Blocker { name: name.clone(), linked: channel.link().is_some() }
    }
}
