//! Locks: the catalogue's drinking philosophers, made to outlive broken links and restarts.
//!
//! Two nodes that share a resource have one bottle for it, and a lock is all the bottles of its
//! resources. Exclusion needs only that no bottle is ever at both ends. Forks and turns decide who
//! goes first, and progress needs that the turns form no cycle.
//!
//! **Meeting.** Bottles are never stored, so a node starts with none. When two runs first meet, each
//! says `Hello` with the bottles that it holds, and keeps those. The rest go, with the fork and the
//! turn, to the end with the lower *height*, or else the lower name.
//!
//! **Heights.** A node that gives its turns away rises above every height that it has heard of. So
//! each turn is with the lower end of its link, and a link that is set up by the same order closes no
//! cycle. (To let the restarted side yield would not do: two restarts can close one.) From its
//! `Hello` until the other's, a node lacks that fork, so its height stays what it announced.
//!
//! **Leaving.** A node that says `Goodbye` gives up all its bottles. Its sharers store that, and
//! from then on start with those bottles. Two rules keep such a record true. No letter goes to a
//! sharer until the disk is up to date about it, which holds back the `Farewell`, and the `Hello`
//! when it returns. And a node that has said `Goodbye` stores no other's, or two that left together
//! would both come back with the bottles.

mod channel;
mod io;
mod ledger;
mod table;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use hustings_algorithms::resource::Resource;
use hustings_algorithms::resource::{Cutlery, Drinker, Glassware, Phase};
use hustings_core::Port;

use channel::{Arrival, Channel};
use io::Letter;
pub(crate) use io::{Blocker, LockEffect, LockMessage};
pub(crate) use ledger::Departures;
use ledger::Ledger;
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
    ledger: Ledger,
    height: u64,
    /// The greatest height that any sharer has told of.
    highest_heard: u64,
    session: Session,
    life: Life,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Sharer {
    name: Name,
    channel: Channel,
    standing: Standing,
    sounding: Sounding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Standing {
    Unmet,
    /// Its `Hello` is awaited.
    Greeted,
    /// Forks and bottles pass.
    Agreed,
    /// It has left, or knows that this node has.
    Parted,
}

/// How far `try_lock` has got in asking a sharer whether it has sent all that it can spare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Sounding {
    Unasked,
    Asked,
    Answered,
    /// The answer to an earlier session is still to come.
    Stale,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Session {
    None,
    Waiting,
    Trying,
    Granted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Life {
    Running,
    /// It leaves when its session is released.
    Draining,
    Left,
}

impl Locks {
    /// Starts a run of the node `me`, with what it last stored.
    pub(crate) fn start(me: Name, table: &Table, stored: Departures) -> Self {
        let ledger = Ledger::new(stored);
        let (mut sharers, mut links) = (Vec::new(), Vec::new());
        for (name, resources) in table.shared_with(&me) {
            let departed = ledger.has_departed(&name);
            let standing = if departed { Standing::Parted } else { Standing::Unmet };
            let channel = Channel::new(resources.len());
            sharers.push(Sharer { name, channel, standing, sounding: Sounding::Unasked });
            links.push((departed, resources));
        }
        Self {
            me,
            drinker: Drinker::new(links),
            sharers,
            ports: BTreeMap::new(),
            ledger,
            height: 0,
            highest_heard: 0,
            session: Session::None,
            life: Life::Running,
        }
    }

    /// Begins a session that waits for `resources`, all of which this node must be a sharer of.
    /// It does nothing during another session, or after [`leave`](Self::leave).
    pub(crate) fn lock(&mut self, resources: &[Resource], out: &mut Vec<LockEffect>) {
        self.begin(Session::Waiting, resources, out);
    }

    /// Like [`lock`](Self::lock), but waits only for the sharers' answers. It is refused if one
    /// that it depends on has no link, or holds one of the resources, or is asking for one.
    pub(crate) fn try_lock(&mut self, resources: &[Resource], out: &mut Vec<LockEffect>) {
        self.begin(Session::Trying, resources, out);
    }

    /// Ends the session, whether or not it has been granted.
    pub(crate) fn release(&mut self, out: &mut Vec<LockEffect>) {
        if self.session == Session::None {
            return;
        }
        self.conclude(Session::None);
        self.drink(out, |drinker, send| drinker.release(send));
        if self.life == Life::Draining {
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
        let present = self.sharers.iter().filter(|sharer| sharer.standing != Standing::Parted);
        present.map(|sharer| &sharer.name)
    }

    /// Gives up everything for good. A session that is waiting ends at once, with no effect to say
    /// so; one that has been granted must first be released.
    pub(crate) fn leave(&mut self, out: &mut Vec<LockEffect>) {
        match (self.life, self.session) {
            (Life::Left, _) => {}
            (_, Session::None) => {
                self.life = Life::Left;
                for port in Port::all(self.sharers.len()) {
                    if matches!(self.standing(port), Standing::Greeted | Standing::Agreed) {
                        self.post(port, Letter::Goodbye, out);
                    }
                }
            }
            (_, Session::Granted) => self.life = Life::Draining,
            (_, Session::Waiting | Session::Trying) => {
                self.life = Life::Draining;
                self.release(out);
            }
        }
    }

    /// Whether the node has left, and every sharer that it has met or is linked to knows. Those
    /// that do not know when it stops will be blocked by it, as by a crash.
    pub(crate) fn has_left(&self) -> bool {
        let knows = |sharer: &Sharer| match sharer.standing {
            Standing::Unmet | Standing::Parted => {
                sharer.channel.link().is_none() || sharer.channel.is_open()
            }
            Standing::Greeted | Standing::Agreed => false,
        };
        self.life == Life::Left && self.ledger.is_idle() && self.sharers.iter().all(knows)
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
            Arrival::Nothing => self.flush(port, out),
            Arrival::Stranger => self.greet(port, out),
            Arrival::Letter(letter) => self.read(port, letter, out),
            Arrival::Nonsense => {
                tracing::warn!(peer = %sharer.name, "a sharer is out of step; is its name in use twice?");
                return self.handle_link_down(link, out);
            }
        }
        self.advance([port], out);
    }

    /// What the last [`LockEffect::Store`] asked for is durable.
    pub(crate) fn handle_stored(&mut self, out: &mut Vec<LockEffect>) {
        self.ledger.handle_stored(out);
        for port in Port::all(self.sharers.len()) {
            self.flush(port, out);
        }
    }

    fn begin(&mut self, session: Session, resources: &[Resource], out: &mut Vec<LockEffect>) {
        if (self.life, self.session) == (Life::Running, Session::None) {
            self.session = session;
            self.drink(out, |drinker, send| drinker.request(|_, r| resources.contains(&r), send));
            self.advance(Port::all(self.sharers.len()), out);
        }
    }

    /// Grants the session if it can. Otherwise carries a `try_lock` forward on these ports.
    fn advance(&mut self, ports: impl IntoIterator<Item = Port>, out: &mut Vec<LockEffect>) {
        if self.drinker.phase() == Phase::Served && self.session != Session::Granted {
            self.conclude(Session::Granted);
            out.push(LockEffect::Granted);
        }
        for port in ports {
            if self.session != Session::Trying || !self.drinker.waits_on(port) {
                continue;
            }
            let sharer = &mut self.sharers[port.index()];
            if sharer.channel.link().is_none() || sharer.sounding == Sounding::Answered {
                out.push(LockEffect::Refused(self.blocker(port)));
                self.release(out);
            } else if (sharer.standing, sharer.sounding) == (Standing::Agreed, Sounding::Unasked) {
                sharer.sounding = Sounding::Asked;
                self.post(port, Letter::Sound, out);
            }
        }
    }

    /// Ends the waiting of a session.
    fn conclude(&mut self, next: Session) {
        if std::mem::replace(&mut self.session, next) == Session::Trying {
            for sharer in &mut self.sharers {
                sharer.sounding = match sharer.sounding {
                    Sounding::Unasked | Sounding::Answered => Sounding::Unasked,
                    Sounding::Asked | Sounding::Stale => Sounding::Stale,
                };
            }
        }
    }

    /// Meets a new run of the sharer on `port`.
    fn greet(&mut self, port: Port, out: &mut Vec<LockEffect>) {
        let sharer = &mut self.sharers[port.index()];
        (sharer.standing, sharer.sounding) = (Standing::Greeted, Sounding::Unasked);
        self.ledger.set_departed(&sharer.name, false, out);
        let bottles: Vec<Resource> = self.drinker.held(port).collect();
        self.set_up(port, false, |resource| bottles.binary_search(&resource).is_ok(), out);
        self.post(port, Letter::Hello { height: self.height, bottles }, out);
        if self.life == Life::Left {
            self.post(port, Letter::Goodbye, out);
        }
    }

    fn read(&mut self, port: Port, letter: Letter, out: &mut Vec<LockEffect>) {
        let sharer = &mut self.sharers[port.index()];
        match (letter, self.life, sharer.standing) {
            (Letter::Goodbye | Letter::Farewell, Life::Left, _) => {
                sharer.standing = Standing::Parted;
            }
            (_, Life::Left, _) => {}
            (Letter::Hello { height, bottles: theirs }, _, Standing::Greeted) => {
                sharer.standing = Standing::Agreed;
                self.highest_heard = self.highest_heard.max(height);
                let first = (self.height, &self.me) < (height, &sharer.name);
                let mine: Vec<Resource> = self.drinker.held(port).collect();
                let has = |bottles: &[Resource], resource| bottles.binary_search(&resource).is_ok();
                self.set_up(port, first, |r| has(&mine, r) || first && !has(&theirs, r), out);
            }
            (Letter::Drinking { height, message }, _, Standing::Agreed) => {
                self.highest_heard = self.highest_heard.max(height);
                self.drink(out, |drinker, send| drinker.receive(port, message, send));
            }
            (Letter::Sound, _, Standing::Agreed) => self.post(port, Letter::Sounded, out),
            (Letter::Sounded, _, Standing::Agreed) => {
                let current = sharer.sounding == Sounding::Asked;
                sharer.sounding = if current { Sounding::Answered } else { Sounding::Unasked };
            }
            (Letter::Goodbye, _, Standing::Agreed) => {
                (sharer.standing, sharer.sounding) = (Standing::Parted, Sounding::Unasked);
                self.ledger.set_departed(&sharer.name, true, out);
                self.set_up(port, true, |_| true, out);
                self.post(port, Letter::Farewell, out);
            }
            (letter, ..) => {
                tracing::warn!(peer = %sharer.name, ?letter, "a letter is out of place");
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
        if self.life != Life::Left {
            self.drink(out, |drinker, send| drinker.reset(port, first, holds, send));
            // A meal that this cut short may have cost bottles on any port.
            self.advance(Port::all(self.sharers.len()), out);
        }
    }

    /// Has the drinker take a step, and posts what it sends. What it sends to a sharer with which
    /// nothing is agreed is dropped: setting that port up makes it ask again.
    fn drink(
        &mut self,
        out: &mut Vec<LockEffect>,
        step: impl FnOnce(&mut Drinker, &mut dyn FnMut(Port, Glassware)),
    ) {
        let mut sent = Vec::new();
        step(&mut self.drinker, &mut |port, message| sent.push((port, message)));
        sent.retain(|&(port, _)| self.standing(port) == Standing::Agreed);
        let yields =
            |message| matches!(message, Glassware::Dining(Cutlery::Turn | Cutlery::ForkWithTurn));
        if sent.iter().any(|&(_, message)| yields(message)) {
            // Every fork was here, and each came with its sender's height, which cannot have risen.
            self.height = self.highest_heard.saturating_add(1);
        }
        for (port, message) in sent {
            self.post(port, Letter::Drinking { height: self.height, message }, out);
        }
    }

    fn post(&mut self, port: Port, letter: Letter, out: &mut Vec<LockEffect>) {
        self.sharers[port.index()].channel.push(letter);
        self.flush(port, out);
    }

    fn flush(&mut self, port: Port, out: &mut Vec<LockEffect>) {
        let sharer = &mut self.sharers[port.index()];
        if self.ledger.is_durable(&sharer.name) {
            sharer.channel.flush(out);
        }
    }

    fn standing(&self, port: Port) -> Standing {
        self.sharers[port.index()].standing
    }

    fn blocker(&self, port: Port) -> Blocker {
        let Sharer { name, channel, .. } = &self.sharers[port.index()];
        Blocker { name: name.clone(), linked: channel.link().is_some() }
    }
}
