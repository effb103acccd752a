//! The catalogue's echo with extinction, run afresh in numbered epochs.
//!
//! That algorithm assumes links that never change. So each epoch fixes its ports when it begins,
//! and a change that matters begins the next, which displaces the old one wherever it arrives. The
//! echoes also carry the nodes that they have met up the tree, and the announcement carries the
//! whole list back down.
//!
//! Each wave costs two messages a link, so two things keep the waves few.
//!
//! - **Only a node that outranks all its neighbours opens a wave.** Any other node asks its
//!   strongest neighbour to open one. In a complete network that makes one wave, however many nodes
//!   want an election.
//! - **The loss of a link outside the tree begins no epoch.** It changes neither the winner nor who
//!   is reached, so it counts as a link on which two explorers have crossed.

use std::collections::VecDeque;
use std::sync::Arc;

use hustings_algorithms::graph::echo_extinction::{self as echo, Message as Step};
use hustings_core::{Context, Driver, Outcome, Port, Ticks};

use super::neighbours::Neighbours;
use crate::message::{LinkMessage, Member, Wave};
use crate::outbox::Outbox;
use crate::peer::LinkId;
use crate::rank::Rank;

/// The trees of this many epochs are kept, for broadcasts that an election has overtaken.
const TREES_KEPT: usize = 4;

#[derive(Debug)]
pub(super) struct Election {
    me: Member,
    /// The highest epoch heard of, from suspects too.
    latest: u64,
    /// Whether something has changed that calls for an epoch after that.
    spoiled: bool,
    /// Whom this node last asked to begin one, and after which.
    called: Option<(LinkId, u64)>,
    epoch: Epoch,
    /// This node's links in the trees of recent epochs, newest first.
    trees: VecDeque<(u64, Vec<LinkId>)>,
    /// The nodes of a new tree, until they are taken note of.
    result: Option<Arc<[Member]>>,
}

/// This node's part in one epoch.
#[derive(Debug)]
struct Epoch {
    number: u64,
    /// The link behind each port, in order.
    ports: Vec<(LinkId, PortState)>,
    echo: echo::Node<Rank>,
    /// The strongest wave so far, and the nodes below this one that have echoed in it.
    wave: Option<Rank>,
    met: Vec<Member>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum PortState {
    /// The strongest wave has brought nothing by this port yet.
    Silent,
    Heard,
    /// Its link has closed or is suspected.
    Lost,
}

impl Epoch {
    fn new(number: u64, own: Option<Rank>, links: impl Iterator<Item = LinkId>) -> Self {
        let ports = links.map(|link| (link, PortState::Silent)).collect();
        Self { number, ports, echo: echo::Node::new(own.clone()), wave: own, met: Vec::new() }
    }

    fn port(&self, link: LinkId) -> Option<usize> {
        let port = self.ports.binary_search_by_key(&link, |&(link, _)| link).ok()?;
        (self.ports[port].1 != PortState::Lost).then_some(port)
    }
}

impl Election {
    pub(super) fn new(me: Member) -> Self {
        let (epoch, trees) = (Epoch::new(0, None, [].into_iter()), VecDeque::new());
        Self { me, latest: 0, spoiled: true, called: None, epoch, trees, result: None }
    }

    pub(super) fn epoch(&self) -> u64 {
        self.epoch.number
    }

    /// Calls for a new epoch.
    pub(super) fn spoil(&mut self) {
        (self.spoiled, self.called) = (true, None);
    }

    /// Who won the current epoch, and with which rank; `None` until that is known.
    pub(super) fn winner(&self) -> Option<&Rank> {
        self.epoch.echo.leader().filter(|_| !self.spoiled)
    }

    /// This node's links in the tree of the current epoch; `None` until they are known.
    pub(super) fn tree(&self) -> Option<&[LinkId]> {
        self.winner().and(self.trees.front()).map(|(_, links)| links.as_slice())
    }

    /// Where a message that came `by` a link goes next in the tree of `epoch`.
    pub(super) fn branches(&self, epoch: u64, by: Option<LinkId>) -> impl Iterator<Item = LinkId> {
        let tree = self.trees.iter().filter(move |(of, _)| *of == epoch);
        tree.flat_map(|(_, links)| links).copied().filter(move |&link| Some(link) != by)
    }

    /// Sees to a new epoch if one is called for, and returns the nodes of a tree that is new.
    pub(super) fn advance(
        &mut self,
        own: &Rank,
        neighbours: &Neighbours,
        out: &mut Outbox,
    ) -> Option<Arc<[Member]>> {
        if self.winner().is_some_and(|winner| own.overturns(winner)) {
            self.spoil();
        }
        // A neighbour that never tells its rank does not answer pings either, and is left out.
        if self.spoiled && neighbours.ranks().all(|(_, rank)| rank.is_some()) {
            match stronger_neighbour(own, neighbours) {
                None => {
                    self.latest = self.latest.saturating_add(1);
                    self.enter(self.latest, Some(own.clone()), neighbours, out);
                }
                Some(link) if self.called != Some((link, self.latest)) => {
                    self.called = Some((link, self.latest));
                    out.send(link, LinkMessage::CallElection { epoch: self.latest });
                }
                Some(_) => {}
            }
        }
        self.result.take()
    }

    /// A neighbour wants an epoch after `epoch`. If this node is in one, that is on its way there.
    /// A suspect gets its epoch when it is cleared.
    pub(super) fn handle_call(&mut self, link: LinkId, epoch: u64, is_trusted: bool) {
        self.latest = self.latest.max(epoch);
        self.spoiled |=
            is_trusted && (epoch >= self.epoch.number || self.epoch.port(link).is_none());
    }

    /// A link has closed, or has become suspect.
    pub(super) fn handle_lost(&mut self, link: LinkId, out: &mut Outbox) {
        let Some(port) = self.epoch.port(link) else { return };
        let state = std::mem::replace(&mut self.epoch.ports[port].1, PortState::Lost);
        let (echo, port) = (&self.epoch.echo, Port::new(port));
        if echo.parent() == Some(port) || echo.children().contains(&port) {
            self.spoiled = true;
        } else if state == PortState::Silent {
            self.cross(port, out);
        }
    }

    /// Takes a step of the wave of `rank`. This node's rank is `own`.
    pub(super) fn handle_wave(
        &mut self,
        link: LinkId,
        (epoch, rank, wave): (u64, Rank, Wave),
        own: &Rank,
        neighbours: &Neighbours,
        out: &mut Outbox,
    ) {
        // To join an epoch settles any call for a new one. But a suspect that has just been cleared
        // may have had its part in this one ignored, and would be waited for in vain.
        let is_tainted = self.spoiled && epoch <= self.latest;
        self.latest = self.latest.max(epoch);
        if epoch > self.epoch.number && neighbours.is_trusted(link) && !is_tainted {
            // A campaigner must start before the message reaches it, or it would be a mere relay.
            let stands = own.is_campaigning()
                && *own > rank
                && stronger_neighbour(own, neighbours).is_none();
            self.enter(epoch, stands.then(|| own.clone()), neighbours, out);
        }
        if epoch == self.epoch.number
            && self.epoch.echo.leader().is_none()
            && let Some(port) = self.epoch.port(link)
        {
            self.receive(Port::new(port), rank, wave, out);
        }
    }

    fn receive(&mut self, port: Port, rank: Rank, wave: Wave, out: &mut Outbox) {
        let epoch = &mut self.epoch;
        let joins = wave == Wave::Explore && epoch.wave.as_ref().is_none_or(|known| rank > *known);
        if joins {
            (epoch.wave, epoch.met) = (Some(rank.clone()), Vec::new());
            let heard = epoch.ports.iter_mut().filter(|(_, state)| *state == PortState::Heard);
            heard.for_each(|(_, state)| *state = PortState::Silent);
        }
        if epoch.wave.as_ref() != Some(&rank) {
            return;
        }
        epoch.ports[port.index()].1 = PortState::Heard;
        let (step, members) = match wave {
            Wave::Explore => (Step::Explore(rank), None),
            Wave::Announce { members } => (Step::Announce(rank), Some(members)),
            Wave::Echo { subtree } => {
                epoch.met.extend(subtree);
                (Step::Echo(rank), None)
            }
        };
        self.drive(members, out, |echo, cx| echo.receive(port, step, cx));
        for port in Port::all(if joins { self.epoch.ports.len() } else { 0 }) {
            if self.epoch.ports[port.index()].1 == PortState::Lost {
                self.cross(port, out);
            }
        }
    }

    /// Stops waiting for an answer on `port`.
    fn cross(&mut self, port: Port, out: &mut Outbox) {
        if let (Some(wave), None) = (self.epoch.wave.clone(), self.epoch.echo.leader()) {
            self.drive(None, out, |echo, cx| echo.receive(port, Step::Explore(wave), cx));
        }
    }

    fn enter(&mut self, number: u64, own: Option<Rank>, neighbours: &Neighbours, out: &mut Outbox) {
        let starts = own.is_some();
        (self.spoiled, self.called) = (false, None);
        self.epoch = Epoch::new(number, own, neighbours.trusted());
        if starts {
            self.drive(None, out, |echo, cx| echo.start(cx));
        }
    }

    /// Runs a handler of the algorithm, and wraps what it sends. An announcement brings `members`.
    fn drive(
        &mut self,
        members: Option<Arc<[Member]>>,
        out: &mut Outbox,
        handler: impl FnOnce(&mut echo::Node<Rank>, &mut Context<'_, Step<Rank>>),
    ) {
        let Epoch { number, ports, echo, met, .. } = &mut self.epoch;
        let mut sent = Sent { degree: ports.len(), steps: Vec::new() };
        handler(echo, &mut Context::new(&mut sent));

        let mut subtree = || {
            met.push(self.me.clone());
            met.sort();
            std::mem::take(met)
        };
        if echo.leader().is_some() {
            let tree = echo.children().iter().copied().chain(echo.parent());
            self.trees.truncate(TREES_KEPT - 1);
            self.trees.push_front((*number, tree.map(|port| ports[port.index()].0).collect()));
            self.result = Some(members.unwrap_or_else(|| subtree().into()));
        }
        for (port, step) in sent.steps {
            let (wave, rank) = match step {
                Step::Explore(rank) => (Wave::Explore, rank),
                Step::Echo(rank) => (Wave::Echo { subtree: subtree() }, rank),
                Step::Announce(rank) => {
                    (Wave::Announce { members: self.result.clone().unwrap_or_default() }, rank)
                }
            };
            if let (link, PortState::Silent | PortState::Heard) = ports[port.index()] {
                out.send(link, LinkMessage::Election { epoch: *number, rank, wave });
            }
        }
    }
}

/// The link to the strongest neighbour, if that outranks `own`.
fn stronger_neighbour(own: &Rank, neighbours: &Neighbours) -> Option<LinkId> {
    let (link, rank) = neighbours.ranks().max_by_key(|&(_, rank)| rank)?;
    (rank > Some(own)).then_some(link)
}

/// Collects what the algorithm sends.
struct Sent {
    degree: usize,
    steps: Vec<(Port, Step<Rank>)>,
}

impl Driver<Step<Rank>> for Sent {
    fn degree(&self) -> usize {
        self.degree
    }

    fn send(&mut self, port: Port, message: Step<Rank>) {
        self.steps.push((port, message));
    }

    fn set_timer(&mut self, _: Option<(Ticks, Ticks)>) {
        unreachable!("echo with extinction sets no timer");
    }

    fn draw(&mut self, _: u64) -> u64 {
        unreachable!("echo with extinction draws no number");
    }

    /// The tree is read from the node itself.
    fn report(&mut self, _: Outcome) {}
}
