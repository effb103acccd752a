//! A few lock machines with their links and disks, and everything that can happen to them.

use std::collections::{BTreeMap, VecDeque};

use hustings_core::Port;

use super::super::io::Item;
use super::super::{
    Blocker, Departures, Lifecycle, LockEffect, LockMessage, Locks, Resource, SharerState, Table,
};
use crate::peer::{LinkId, Name, Peer};

/// A set of resources, as bits.
pub(super) type Set = u8;

pub(super) const A: usize = 0;
pub(super) const B: usize = 1;
pub(super) const C: usize = 2;
pub(super) const PRINTER: Set = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Action {
    Lock(usize, Set),
    TryLock(usize, Set),
    /// Releases or cancels.
    Release(usize),
    Leave(usize),
    /// A node that has left ends its process.
    Stop(usize),
    /// A write that is under way may or may not have `landed`.
    Crash {
        node: usize,
        landed: bool,
    },
    Start(usize),
    /// The node's write becomes durable.
    Sync(usize),
    Connect(usize, usize),
    /// What is on the link is lost.
    Break(usize, usize),
    /// A link from the previous run of `from` is reported only now, and displaces the present one.
    Haunt {
        from: usize,
        to: usize,
    },
    Deliver {
        from: usize,
        to: usize,
    },
}

/// Mistakes that the world can make on the machines' behalf, to show that the tests would notice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Flaw {
    /// Writes are reported durable at once.
    NoSync,
    /// At a meeting, heights are ignored and the run that started later yields.
    RestartedYields,
    /// A dead run's link is believed: its `Open` is answered for it, and its `Hello` delivered.
    BelievesGhosts,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Signal {
    Up(u64),
    Message(LockMessage),
    Down,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum User {
    Idle,
    Waiting(Set),
    Holding(Set),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Run {
    pub(super) locks: Locks,
    pub(super) user: User,
    writing: Option<Departures>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Node {
    run: Option<Run>,
    /// The present or latest run. Later runs, of whichever node, have greater ones.
    incarnation: u64,
    previous: Option<u64>,
    disk: Departures,
}

/// One direction of a link.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Wire {
    connected: bool,
    signals: VecDeque<Signal>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct World {
    table: Table,
    /// What each node shares.
    shares: Vec<Set>,
    nodes: Vec<Node>,
    wires: BTreeMap<(usize, usize), Wire>,
    flaw: Option<Flaw>,
}

pub(super) fn crash(node: usize) -> Action {
    Action::Crash { node, landed: false }
}

pub(super) fn name(node: usize) -> Name {
    char::from(b'a' + node as u8).to_string().into()
}

fn resources(set: Set) -> Vec<Resource> {
    (0..Set::BITS).filter(|bit| set >> bit & 1 == 1).map(Resource).collect()
}

impl World {
    /// Nodes that have just started, without links. `shares` has each one's resources.
    pub(super) fn new(shares: &[Set], flaw: Option<Flaw>) -> Self {
        let all = 0..shares.len();
        let sharers =
            |bit| all.clone().filter(|&node| shares[node] >> bit & 1 == 1).map(name).collect();
        let table =
            Table::new((0..Set::BITS).map(|bit| (bit.to_string().into(), sharers(bit))).collect());
        let pairs = all.clone().flat_map(|a| all.clone().map(move |b| (a, b)));
        let pairs = pairs.filter(|&(a, b)| a != b && shares[a] & shares[b] != 0);
        let wires = pairs.map(|pair| (pair, Wire::default())).collect();
        let node = Node { run: None, incarnation: 0, previous: None, disk: Departures::default() };
        let nodes = vec![node; shares.len()];
        let mut world = Self { table, shares: shares.to_vec(), nodes, wires, flaw };
        for node in all {
            world.apply(Action::Start(node));
        }
        world
    }

    pub(super) fn run(&self, node: usize) -> Option<&Run> {
        self.nodes[node].run.as_ref()
    }

    pub(super) fn user(&self, node: usize) -> User {
        self.run(node).map_or(User::Idle, |run| run.user)
    }

    /// Whether the node has a session, or has yet to finish leaving.
    pub(super) fn is_busy(&self, node: usize) -> bool {
        self.run(node)
            .is_some_and(|run| run.user != User::Idle || run.locks.lifecycle != Lifecycle::Running)
    }

    pub(super) fn blockers(&self, node: usize) -> Vec<Blocker> {
        self.run(node).into_iter().flat_map(|run| run.locks.blockers()).collect()
    }

    /// What links and disks do by themselves, sooner or later.
    pub(super) fn chores(&self) -> Vec<Action> {
        let mut actions = Vec::new();
        for (&(from, to), wire) in &self.wires {
            if !wire.signals.is_empty() {
                actions.push(Action::Deliver { from, to });
            }
            if from < to && !wire.connected && self.run(from).is_some() && self.run(to).is_some() {
                actions.push(Action::Connect(from, to));
            }
        }
        for (node, run) in self.runs() {
            if run.writing.is_some() {
                actions.push(Action::Sync(node));
            } else if run.locks.has_left() {
                actions.push(Action::Stop(node));
            }
        }
        actions
    }

    /// What users may do, and restarts.
    pub(super) fn wishes(&self) -> Vec<Action> {
        let mut actions = Vec::new();
        for (node, &shares) in self.shares.iter().enumerate() {
            match self.run(node) {
                None => actions.push(Action::Start(node)),
                Some(run) if run.user != User::Idle => actions.push(Action::Release(node)),
                Some(run) if run.locks.lifecycle == Lifecycle::Running => {
                    for set in (1..=shares).filter(|set| set & !shares == 0) {
                        actions.extend([Action::Lock(node, set), Action::TryLock(node, set)]);
                    }
                }
                Some(_) => {}
            }
        }
        actions
    }

    /// What may go wrong, and departures.
    pub(super) fn faults(&self) -> Vec<Action> {
        let mut actions = Vec::new();
        for (node, run) in self.runs() {
            actions.push(Action::Crash { node, landed: false });
            actions.extend(run.writing.as_ref().map(|_| Action::Crash { node, landed: true }));
            actions
                .extend((run.locks.lifecycle == Lifecycle::Running).then_some(Action::Leave(node)));
        }
        for (&(from, to), _) in self.wires.iter().filter(|(_, wire)| wire.connected) {
            actions.extend((from < to).then_some(Action::Break(from, to)));
            actions.extend(self.nodes[from].previous.map(|_| Action::Haunt { from, to }));
        }
        actions
    }

    /// Does `action`, and returns what the machine asked for.
    pub(super) fn apply(&mut self, action: Action) -> Vec<LockEffect> {
        match action {
            Action::Lock(node, set) | Action::TryLock(node, set) => {
                let begin =
                    if matches!(action, Action::Lock(..)) { Locks::lock } else { Locks::try_lock };
                return self.step(node, |run, out| {
                    run.user = User::Waiting(set);
                    begin(&mut run.locks, &resources(set), out);
                });
            }
            Action::Release(node) => {
                return self.step(node, |run, out| {
                    run.user = User::Idle;
                    run.locks.release(out);
                });
            }
            Action::Leave(node) => {
                return self.step(node, |run, out| {
                    if matches!(run.user, User::Waiting(_)) {
                        run.user = User::Idle;
                    }
                    run.locks.leave(out);
                });
            }
            Action::Sync(node) => {
                self.land(node);
                if self.flaw != Some(Flaw::NoSync) {
                    return self.step(node, |run, out| run.locks.handle_stored(out));
                }
            }
            Action::Deliver { from, to } => return self.deliver(from, to),
            Action::Stop(node) => self.end(node),
            Action::Crash { node, landed } => {
                if landed {
                    self.land(node);
                }
                self.end(node);
            }
            Action::Start(index) => {
                let latest = self.nodes.iter().map(|node| node.incarnation).max().unwrap_or(0);
                let node = &mut self.nodes[index];
                let locks = Locks::start(name(index), &self.table, node.disk.clone());
                node.run = Some(Run { locks, user: User::Idle, writing: None });
                node.previous = Some(node.incarnation).filter(|&incarnation| incarnation > 0);
                node.incarnation = latest + 1;
            }
            Action::Connect(a, b) => {
                for (from, to) in [(a, b), (b, a)] {
                    let up = Signal::Up(self.nodes[from].incarnation);
                    let wire = self.wire(from, to);
                    wire.connected = true;
                    wire.signals.push_back(up);
                }
            }
            Action::Break(a, b) => self.sever(a, b),
            Action::Haunt { from, to } => {
                self.sever(from, to);
                let ghost = self.nodes[from].previous.expect("an earlier run");
                let mut said = vec![LockMessage::Open];
                if self.flaw == Some(Flaw::BelievesGhosts) {
                    let item = Item::Hello { height: 0, bottles: Vec::new() };
                    said.push(LockMessage::Resume { received: 0 });
                    said.push(LockMessage::Data { received: 0, item });
                }
                let said = said.into_iter().map(Signal::Message);
                let signals = &mut self.wire(from, to).signals;
                signals.extend([Signal::Up(ghost)].into_iter().chain(said).chain([Signal::Down]));
            }
        }
        Vec::new()
    }

    pub(super) fn settle(&mut self) -> Vec<LockEffect> {
        self.settle_but(|_| false)
    }

    /// Does all chores except those that are `held` back.
    pub(super) fn settle_but(&mut self, held: impl Fn(Action) -> bool) -> Vec<LockEffect> {
        let mut effects = Vec::new();
        while let Some(chore) = self.chores().into_iter().find(|&chore| !held(chore)) {
            effects.extend(self.apply(chore));
        }
        effects
    }

    /// What is wrong with this state, if anything.
    pub(super) fn violation(&self) -> Option<String> {
        let mut turns = Vec::new();
        for &(a, b) in self.wires.keys() {
            let (Some(here), Some(there)) = (self.run(a), self.run(b)) else { continue };
            if let (User::Holding(x), User::Holding(y)) = (here.user, there.user)
                && x & y != 0
            {
                return Some(format!("{} and {} hold one resource", name(a), name(b)));
            }
            let port = self.port(a, b);
            let sharer = &here.locks.sharers[port.index()];
            if here.locks.lifecycle != Lifecycle::Left
                && sharer.state == SharerState::Active
                && sharer.channel.partner() == Some(self.nodes[b].incarnation)
                && here.locks.drinker.diner().has_turn(port)
            {
                turns.push((a, b));
            }
        }
        // Whatever survives the removal of every node that nobody precedes lies on or behind a cycle.
        while let Some(&(top, _)) = turns.iter().find(|(a, _)| turns.iter().all(|(_, b)| a != b)) {
            turns.retain(|&(a, _)| a != top);
        }
        (!turns.is_empty()).then(|| format!("the turns form a cycle: {turns:?}"))
    }

    fn runs(&self) -> impl Iterator<Item = (usize, &Run)> {
        (0..self.nodes.len()).filter_map(|node| Some((node, self.run(node)?)))
    }

    fn port(&self, at: usize, to: usize) -> Port {
        Port::new(self.wires.range((at, 0)..(at, to)).count())
    }

    fn wire(&mut self, from: usize, to: usize) -> &mut Wire {
        self.wires.get_mut(&(from, to)).expect("the two share a resource")
    }

    fn land(&mut self, node: usize) {
        let Node { run, disk, .. } = &mut self.nodes[node];
        *disk = run.as_mut().and_then(|run| run.writing.take()).expect("a write");
    }

    fn sever(&mut self, a: usize, b: usize) {
        for (from, to) in [(a, b), (b, a)] {
            let wire = self.wire(from, to);
            while let Some(Signal::Message(_)) = wire.signals.back() {
                wire.signals.pop_back();
            }
            wire.connected = false;
            wire.signals.push_back(Signal::Down);
        }
    }

    /// Ends a run. What it has sent still arrives.
    fn end(&mut self, node: usize) {
        self.nodes[node].run = None;
        for (&(from, to), wire) in &mut self.wires {
            if to == node {
                *wire = Wire::default();
            } else if from == node && std::mem::take(&mut wire.connected) {
                wire.signals.push_back(Signal::Down);
            }
        }
    }

    fn deliver(&mut self, from: usize, to: usize) -> Vec<LockEffect> {
        let mut signal = self.wire(from, to).signals.pop_front().expect("a signal");
        let yields = self.flaw == Some(Flaw::RestartedYields);
        let (mine, port) = (self.nodes[to].incarnation, self.port(to, from));
        // No two links to one neighbour are ever open together, so one number serves for them all.
        let link = LinkId(from as u64);
        self.step(to, |Run { locks, .. }, out| {
            if let Signal::Message(LockMessage::Data { item, .. }) = &mut signal
                && let Item::Hello { height, .. } = item
                && yields
            {
                locks.height = mine;
                *height = locks.sharers[port.index()].channel.partner().unwrap_or(0);
            }
            match signal {
                Signal::Up(run) => locks.handle_link_up(link, &Peer::new(name(from), run), out),
                Signal::Message(message) => locks.handle_message(link, message, out),
                Signal::Down => locks.handle_link_down(link, out),
            }
        })
    }

    fn step(
        &mut self,
        node: usize,
        step: impl FnOnce(&mut Run, &mut Vec<LockEffect>),
    ) -> Vec<LockEffect> {
        let run = self.nodes[node].run.as_mut().expect("a running node");
        let mut out = Vec::new();
        step(run, &mut out);
        if self.flaw == Some(Flaw::NoSync) {
            run.locks.handle_stored(&mut out);
        }
        for effect in &out {
            match (effect, run.user) {
                (&LockEffect::Send(LinkId(to), ref message), _) => {
                    let to = to as usize;
                    // A node that has yet to hear of a break writes to a link that is gone.
                    let mut unheard = self.wires[&(to, node)].signals.iter();
                    let current = unheard.all(|signal| matches!(signal, Signal::Message(_)));
                    if let Some(wire) = self.wires.get_mut(&(node, to))
                        && wire.connected
                        && current
                    {
                        wire.signals.push_back(Signal::Message(message.clone()));
                    }
                }
                (LockEffect::Store(record), _) => run.writing = Some(record.clone()),
                (LockEffect::Granted, User::Waiting(set)) => run.user = User::Holding(set),
                (LockEffect::Refused(_), User::Waiting(_)) => run.user = User::Idle,
                (effect, user) => panic!("{effect:?} for a user who is {user:?}"),
            }
        }
        out
    }
}
