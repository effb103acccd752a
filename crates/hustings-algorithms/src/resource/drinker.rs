//! One drinking philosopher: the rules for bottles, on top of a [`Diner`].

use std::ops::Range;

use hustings_core::{Message, Port};
use serde::{Deserialize, Serialize};

use super::{Cutlery, Diner, Phase};

/// The number under which both ends of a link know a resource that they share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[doc(hidden)]
pub struct Resource(pub u32);

/// What drinking philosophers send to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[doc(hidden)]
pub enum Glassware {
    /// A message of the dining philosophers underneath.
    Dining(Cutlery),
    /// Asks for the link's bottle of this resource, and hands over the right to ask for it.
    Want(Resource),
    /// That bottle.
    Bottle(Resource),
}

impl Message for Glassware {
    fn kind(&self) -> &'static str {
        match self {
            Self::Dining(cutlery) => cutlery.kind(),
            Self::Want(_) => "want",
            Self::Bottle(_) => "bottle",
        }
    }
}

/// One end's view of one resource on one link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Bottle {
    resource: Resource,
    held: bool,
    /// The right to ask. Whoever holds it together with the bottle has been asked.
    token: bool,
    needed: bool,
}

impl Bottle {
    fn is_lacking(&self) -> bool {
        self.needed && !self.held
    }
}

/// Chandy and Misra's drinking philosopher, as a part for other machines.
///
/// A link has a bottle for each resource that its ends share, and a session needs some of the
/// node's bottles. Neighbours whose needs differ drink together. When both need a bottle, it goes
/// to the holder of the link's fork. A thirsty node is therefore also a hungry [`Diner`]: if
/// nothing else gets it the bottles, its meal does.
///
/// Each method hands its messages to `send`, and they must arrive in order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub struct Drinker {
    phase: Phase,
    diner: Diner,
    /// For each port, in order of resource.
    bottles: Vec<Vec<Bottle>>,
    /// How many needed bottles are elsewhere: in all, and behind each port.
    lacking: usize,
    lacking_at: Vec<usize>,
}

impl Drinker {
    /// A tranquil philosopher, told for each port whether it goes first there, as in
    /// [`Diner::new`], and which resources the link has. The bottles begin with the fork.
    pub fn new(links: impl IntoIterator<Item = (bool, Vec<Resource>)>) -> Self {
        let stock = |(first, mut resources): (bool, Vec<Resource>)| {
            resources.sort();
            resources.dedup();
            let bottle = |resource| Bottle { resource, held: first, token: !first, needed: false };
            (first, resources.into_iter().map(bottle).collect())
        };
        let (first, bottles): (Vec<bool>, _) = links.into_iter().map(stock).unzip();
        let lacking_at = vec![0; first.len()];
        Self { phase: Phase::Idle, diner: Diner::new(first), bottles, lacking: 0, lacking_at }
    }

    /// Whether it is tranquil, thirsty or drinking.
    pub fn phase(&self) -> Phase {
        self.phase
    }

    /// The dining philosopher that settles its conflicts.
    pub fn diner(&self) -> &Diner {
        &self.diner
    }

    /// The bottles of `port` that it holds, in order.
    pub fn held(&self, port: Port) -> impl Iterator<Item = Resource> {
        self.bottles[port.index()].iter().filter(|bottle| bottle.held).map(|bottle| bottle.resource)
    }

    /// Whether it needs a bottle that the neighbour on `port` has yet to send.
    pub fn waits_on(&self, port: Port) -> bool {
        self.lacking_at[port.index()] > 0
    }

    /// Becomes thirsty, if it is tranquil, for the bottles that `needs` picks. If they are all at
    /// hand, it drinks at once and sends nothing.
    pub fn request(
        &mut self,
        mut needs: impl FnMut(Port, Resource) -> bool,
        send: impl FnMut(Port, Glassware),
    ) {
        if self.phase != Phase::Idle {
            return;
        }
        self.phase = Phase::Waiting;
        for port in self.ports() {
            for at in self.places(port) {
                self.change(port, at, |bottle| bottle.needed = needs(port, bottle.resource));
            }
        }
        self.settle(self.ports(), send);
    }

    /// Becomes tranquil: ends its session, or gives up waiting for it.
    pub fn release(&mut self, send: impl FnMut(Port, Glassware)) {
        (self.phase, self.lacking) = (Phase::Idle, 0);
        self.lacking_at.fill(0);
        for bottle in self.bottles.iter_mut().flatten() {
            bottle.needed = false;
        }
        self.settle(self.ports(), send);
    }

    /// Takes a message from the neighbour on `port`. One about a resource that the link does not
    /// have is ignored.
    pub fn receive(
        &mut self,
        port: Port,
        message: Glassware,
        mut send: impl FnMut(Port, Glassware),
    ) {
        // No other link's bottles can move: a meal that ends now is not that of a thirsty node.
        match message {
            Glassware::Dining(cutlery) => {
                self.diner.receive(port, cutlery, dining(&mut send));
                self.settle([port], send);
            }
            Glassware::Want(resource) | Glassware::Bottle(resource) => {
                let bottles = &self.bottles[port.index()];
                let found = bottles.binary_search_by_key(&resource, |bottle| bottle.resource);
                let Ok(at) = found else { return };
                self.change(port, at, |bottle| match message {
                    Glassware::Want(_) => bottle.token = true,
                    _ => bottle.held = true,
                });
                // Nor can this link's other bottles, which keeps a session's work linear in them.
                self.settle_phase(&mut send);
                self.settle_bottle(port, at, &mut send);
            }
        }
    }

    /// Sets `port` up afresh, for a neighbour that has restarted or left. `first` is as in
    /// [`Diner::new`], and `holds` picks this end's bottles, which must include any in use.
    pub fn reset(
        &mut self,
        port: Port,
        first: bool,
        mut holds: impl FnMut(Resource) -> bool,
        mut send: impl FnMut(Port, Glassware),
    ) {
        if !first {
            // A meal only ranks the node, so it can be cut short.
            self.diner.release(dining(&mut send));
        }
        self.diner.reset(port, first, dining(&mut send));
        for at in self.places(port) {
            self.change(port, at, |bottle| {
                bottle.held = holds(bottle.resource);
                bottle.token = !bottle.held;
            });
        }
        self.settle(self.ports(), send);
    }

    fn ports(&self) -> impl Iterator<Item = Port> + use<> {
        Port::all(self.bottles.len())
    }

    fn places(&self, port: Port) -> Range<usize> {
        0..self.bottles[port.index()].len()
    }

    /// Changes one bottle, and keeps count of those that are lacking.
    fn change(&mut self, port: Port, at: usize, change: impl FnOnce(&mut Bottle)) {
        let bottle = &mut self.bottles[port.index()][at];
        let before = usize::from(bottle.is_lacking());
        change(bottle);
        for count in [&mut self.lacking, &mut self.lacking_at[port.index()]] {
            *count = *count + usize::from(bottle.is_lacking()) - before;
        }
    }

    /// What follows every change, with the bottles of these `ports`.
    fn settle(
        &mut self,
        ports: impl IntoIterator<Item = Port>,
        mut send: impl FnMut(Port, Glassware),
    ) {
        self.settle_phase(&mut send);
        for port in ports {
            for at in self.places(port) {
                self.settle_bottle(port, at, &mut send);
            }
        }
    }

    fn settle_phase(&mut self, send: &mut impl FnMut(Port, Glassware)) {
        if self.phase == Phase::Waiting && self.lacking == 0 {
            self.phase = Phase::Served;
        }
        if self.phase == Phase::Waiting {
            self.diner.request(dining(send));
        } else {
            self.diner.release(dining(send));
        }
    }

    fn settle_bottle(&mut self, port: Port, at: usize, send: &mut impl FnMut(Port, Glassware)) {
        let prevails = self.phase == Phase::Served || self.diner.has_fork(port);
        self.change(port, at, |bottle| {
            if bottle.held && bottle.token && !(bottle.needed && prevails) {
                bottle.held = false;
                send(port, Glassware::Bottle(bottle.resource));
            }
            // Second, so that the wish to have a bottle back travels behind it.
            if bottle.is_lacking() && bottle.token {
                bottle.token = false;
                send(port, Glassware::Want(bottle.resource));
            }
        });
    }
}

fn dining(send: &mut impl FnMut(Port, Glassware)) -> impl FnMut(Port, Cutlery) {
    |port, cutlery| send(port, Glassware::Dining(cutlery))
}
