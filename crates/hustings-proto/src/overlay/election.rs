//! The catalogue's echo with extinction, run afresh in numbered epochs.
//!
//! That algorithm assumes links that never change. So each epoch fixes its ports when it begins,
//! and whoever sees a change begins the next, which displaces the old one wherever it arrives.
//! The echoes also carry up who was met, and the announcement carries the whole list down.

use std::collections::VecDeque;
use std::sync::Arc;

use hustings_algorithms::graph::echo_extinction::{self as echo, Message as Step};
use hustings_core::{Context, Driver, Outcome, Port, Ticks};

use super::neighbours::Neighbours;
use super::{Effect, Rank};
use crate::message::{Message, Wave};
use crate::peer::{LinkId, Peer};

/// The trees of so many epochs are kept, for broadcasts that an election has overtaken.
const TREES_KEPT: usize = 4;

#[derive(Debug)]
pub(super) struct Election {
    me: Peer,
    epoch: u64,
    /// The highest epoch heard of, from suspects too.
    latest: u64,
    /// Whether something has changed since the epoch began here.
    spoiled: bool,
    /// The link behind each port, in order.
    ports: Vec<LinkId>,
    echo: echo::Node<Rank>,
    /// The nodes below this one in the strongest wave that has sent an echo back.
    met: Option<(Rank, Vec<Peer>)>,
    /// This node's links in the trees of recent epochs, newest first.
    trees: VecDeque<(u64, Vec<LinkId>)>,
    /// The nodes of a new tree, until the machine takes note of them.
    result: Option<Arc<[Peer]>>,
}

impl Election {
    pub(super) fn new(me: Peer) -> Self {
        Self {
            me,
            epoch: 0,
            latest: 0,
            spoiled: true,
            ports: Vec::new(),
            echo: echo::Node::new(None),
            met: None,
            trees: VecDeque::new(),
            result: None,
        }
    }

    pub(super) fn epoch(&self) -> u64 {
        self.epoch
    }

    /// Calls for a new epoch.
    pub(super) fn spoil(&mut self) {
        self.spoiled = true;
    }

    /// Who won the current epoch, and with which rank; `None` until that is known.
    pub(super) fn winner(&self) -> Option<&Rank> {
        self.echo.leader().filter(|_| !self.spoiled)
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

    /// Begins an epoch if one is called for, and returns the nodes of a tree that is new.
    pub(super) fn advance(
        &mut self,
        own: Rank,
        neighbours: &Neighbours,
        out: &mut Vec<Effect>,
    ) -> Option<Arc<[Peer]>> {
        if self.spoiled || self.winner().is_some_and(|winner| own.overturns(winner)) {
            self.latest = self.latest.saturating_add(1);
            self.enter(self.latest, Some(own), neighbours, out);
        }
        self.result.take()
    }

    /// Takes a step of the wave of `rank`. This node's rank is `own`.
    pub(super) fn handle_wave(
        &mut self,
        link: LinkId,
        (epoch, rank, wave): (u64, Rank, Wave),
        own: Rank,
        neighbours: &Neighbours,
        out: &mut Vec<Effect>,
    ) {
        // To join an epoch settles any call for a new one. But a suspect that has just been cleared
        // may have had its part in this one ignored, and would be waited for in vain.
        let is_tainted = self.spoiled && epoch <= self.latest;
        self.latest = self.latest.max(epoch);
        if epoch > self.epoch && neighbours.is_trusted(link) && !is_tainted {
            // A campaigner must start before the message reaches it, or it would be a mere relay.
            // One that is outranked already is spared a wave that could only die out.
            let own = Some(own).filter(|own| own.is_campaigning() && *own > rank);
            self.enter(epoch, own, neighbours, out);
        }
        let Ok(port) = self.ports.binary_search(&link) else { return };
        if epoch != self.epoch || self.echo.leader().is_some() {
            return;
        }
        let (step, members) = match wave {
            Wave::Explore => (Step::Explore(rank), None),
            Wave::Announce { members } => (Step::Announce(rank), Some(members)),
            Wave::Echo { subtree } => {
                match &mut self.met {
                    Some((of, met)) if *of == rank => met.extend(subtree),
                    Some((of, _)) if *of > rank => {}
                    met => *met = Some((rank.clone(), subtree)),
                }
                (Step::Echo(rank), None)
            }
        };
        self.drive(members, out, |echo, cx| echo.receive(Port::new(port), step, cx));
    }

    fn enter(
        &mut self,
        epoch: u64,
        own: Option<Rank>,
        neighbours: &Neighbours,
        out: &mut Vec<Effect>,
    ) {
        let starts = own.is_some();
        (self.epoch, self.spoiled) = (epoch, false);
        self.ports = neighbours.trusted().collect();
        (self.echo, self.met) = (echo::Node::new(own), None);
        if starts {
            self.drive(None, out, |echo, cx| echo.start(cx));
        }
    }

    /// Runs a handler of the algorithm, and wraps what it sends. An announcement brings `members`.
    fn drive(
        &mut self,
        members: Option<Arc<[Peer]>>,
        out: &mut Vec<Effect>,
        handler: impl FnOnce(&mut echo::Node<Rank>, &mut Context<'_, Step<Rank>>),
    ) {
        let mut outbox = Outbox { degree: self.ports.len(), sent: Vec::new() };
        handler(&mut self.echo, &mut Context::new(&mut outbox));

        if let Some(winner) = self.echo.leader().cloned() {
            let ports = self.echo.children().iter().copied().chain(self.echo.parent());
            let links = ports.map(|port| self.ports[port.index()]).collect();
            self.trees.truncate(TREES_KEPT - 1);
            self.trees.push_front((self.epoch, links));
            self.result = members.or_else(|| {
                let mut members = self.subtree(&winner);
                members.sort();
                Some(members.into())
            });
        }
        for (port, step) in outbox.sent {
            let (wave, rank) = match step {
                Step::Explore(rank) => (Wave::Explore, rank),
                Step::Echo(rank) => (Wave::Echo { subtree: self.subtree(&rank) }, rank),
                Step::Announce(rank) => {
                    (Wave::Announce { members: self.result.clone().unwrap_or_default() }, rank)
                }
            };
            let message = Message::Election { epoch: self.epoch, rank, wave };
            out.push(Effect::Send(self.ports[port.index()], message));
        }
    }

    /// This node and those below it in the wave of `rank`.
    fn subtree(&mut self, rank: &Rank) -> Vec<Peer> {
        let mut met = self.met.take_if(|(of, _)| of == rank).map_or(Vec::new(), |(_, met)| met);
        met.push(self.me.clone());
        met
    }
}

/// Collects what the algorithm sends. It has no use for timers or chance.
struct Outbox {
    degree: usize,
    sent: Vec<(Port, Step<Rank>)>,
}

impl Driver<Step<Rank>> for Outbox {
    fn degree(&self) -> usize {
        self.degree
    }

    fn send(&mut self, port: Port, message: Step<Rank>) {
        self.sent.push((port, message));
    }

    fn set_timer(&mut self, _: Option<(Ticks, Ticks)>) {}

    fn draw(&mut self, _: u64) -> u64 {
        0
    }

    fn report(&mut self, _: Outcome) {}
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::config::{Config, Settings, Voters};
    use crate::machine::Candidacy;
    use crate::time::Time;

    #[test]
    fn an_epoch_in_which_a_suspect_was_ignored_is_replaced_when_the_suspect_is_cleared() {
        let config = Config::new("a", Voters::default(), &Settings::default()).unwrap();
        let rank = |name| Candidacy::default().rank(&Peer::new(name, 1), &config);
        let (slow, quick, out) = (LinkId(1), LinkId(2), &mut Vec::new());
        let mut neighbours = Neighbours::new(Duration::ZERO);
        neighbours.add(slow, Peer::new("b", 1));
        neighbours.add(quick, Peer::new("c", 1));
        neighbours.probe(Time::ZERO, slow, out);
        assert!(neighbours.handle_timeout(Time::ZERO));
        let mut election = Election::new(Peer::new("a", 1));
        election.advance(rank("a"), &neighbours, out);

        election.handle_wave(slow, (7, rank("b"), Wave::Explore), rank("a"), &neighbours, out);
        assert!(neighbours.handle_pong(Time::ZERO, slow));
        election.spoil();
        election.handle_wave(quick, (7, rank("b"), Wave::Explore), rank("a"), &neighbours, out);
        election.advance(rank("a"), &neighbours, out);
        assert_eq!(election.epoch(), 8);
    }
}
