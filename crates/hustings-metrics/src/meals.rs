//! Checking the philosophers' meals as they happen, for violations that would no longer show at the
//! end of the run.
//!
//! Nothing here compares the times of two nodes. Events come in an order that respects cause and
//! effect, and that order alone decides, so the verdict holds on any number of threads.

use hustings_core::{Event, Happening, Outcome, Port, Promise, Ticks};
use hustings_topology::{End, Network};

use crate::promises::sharing::{both_eat, clash};
use crate::{Cause, Flaw, Standing, Waits};

/// The kind of message that [`Promise::OvertakenOnce`] counts from.
const REQUEST: &str = "request";

#[derive(Debug)]
pub(crate) struct Meals {
    /// The first breach of exclusion, where that is promised.
    clash: Option<Option<String>>,
    /// Where only one node may eat at a time, the last that began to.
    last_eater: Option<Option<usize>>,
    /// The first breach of that.
    crowd: Option<String>,
    overtaking: Option<Overtaking>,
    /// When each node that is waiting became hungry.
    hungry_since: Vec<Option<Ticks>>,
    served: u64,
    total_wait: u128,
    longest_wait: u128,
}

impl Meals {
    /// A watcher, if any of `promises` is about meals.
    pub(crate) fn new(promises: &[Promise], network: &Network) -> Option<Self> {
        let [exclusion, mutex, service, overtaking] = [
            Promise::Exclusion,
            Promise::Mutex,
            Promise::EveryRequestServed,
            Promise::OvertakenOnce,
        ]
        .map(|promise| promises.contains(&promise));
        (exclusion || mutex || service || overtaking).then(|| Self {
            clash: exclusion.then_some(None),
            last_eater: mutex.then_some(None),
            crowd: None,
            overtaking: overtaking.then(|| Overtaking::new(network)),
            hungry_since: vec![None; network.nodes()],
            served: 0,
            total_wait: 0,
            longest_wait: 0,
        })
    }

    pub(crate) fn needs_traffic(&self) -> bool {
        self.overtaking.is_some()
    }

    /// Takes an event that the `standings` have already noted.
    pub(crate) fn observe(&mut self, event: &Event, network: &Network, standings: &[Standing]) {
        let &Event { time, node, ref what, .. } = event;
        match what {
            Happening::Crash => self.hungry_since[node] = None,
            Happening::Report(Outcome::Hungry) => {
                // A node that asks again has been waiting since it first asked.
                self.hungry_since[node].get_or_insert(time);
            }
            Happening::Report(Outcome::Eating | Outcome::Drinking(_)) => {
                let since = self.hungry_since[node].take().unwrap_or(time);
                let wait = time.0.saturating_sub(since.0);
                self.served += 1;
                self.total_wait = self.total_wait.saturating_add(wait);
                self.longest_wait = self.longest_wait.max(wait);
                if let Some(first @ None) = &mut self.clash {
                    *first = clash(network, standings, node);
                }
                // Up to the first breach, no node but the last can still be eating.
                if let Some(other) = self.last_eater.as_mut().and_then(|last| last.replace(node))
                    && other != node
                    && standings[other].is_eating()
                {
                    self.crowd.get_or_insert_with(|| both_eat(network, [other, node]));
                }
            }
            _ => {}
        }
        if let Some(overtaking) = &mut self.overtaking {
            overtaking.observe(node, what, network, standings);
        }
    }

    pub(crate) fn violations(&self, network: &Network) -> impl Iterator<Item = Flaw> {
        let overtaken = self.worst_overtaking(network).filter(|&(meals, _)| meals > 1);
        let overtaken = overtaken.map(|(meals, end)| {
            let far = network.far_end(end.node(), end.port());
            let [waiter, eater] = [end, far].map(|end| network.name(end.node()));
            Cause::Overtaken.told(format!(
                "node {eater} began {meals} meals while it knew that node {waiter} was waiting"
            ))
        });
        self.clash
            .iter()
            .flatten()
            .chain(&self.crowd)
            .map(|clash| Cause::Clash.told(clash))
            .chain(overtaken)
    }

    pub(crate) fn waits_since(&self, node: usize, time: Ticks) -> bool {
        self.hungry_since[node].is_some_and(|since| since <= time)
    }

    pub(crate) fn served(&self) -> u64 {
        self.served
    }

    pub(crate) fn waits(&self, network: &Network) -> Waits {
        let overtaken = |_| self.worst_overtaking(network).map_or(0, |(meals, _)| meals);
        Waits {
            mean_ms: (self.total_wait / u128::from(self.served.max(1))) as f64 / 1e6,
            max_ms: self.longest_wait as f64 / 1e6,
            overtaken: self.overtaking.as_ref().map(overtaken),
        }
    }

    /// The most meals that one neighbour began during one wait, even if that wait never ended.
    fn worst_overtaking(&self, network: &Network) -> Option<(u32, End)> {
        let overtaking = self.overtaking.as_ref()?;
        let unserved = (0..network.nodes()).filter_map(|node| overtaking.worst_at(node, network));
        unserved.chain(overtaking.worst).max_by_key(|&(meals, _)| meals)
    }
}

/// Counts the meals that neighbours begin ahead of a hungry node.
#[derive(Debug)]
struct Overtaking {
    /// For each port of each node, the meals at its far end, while those count.
    meals: Vec<Option<u32>>,
    /// Whether each node is still in the step in which it became hungry.
    asking: Vec<bool>,
    /// The highest count of a wait that has ended, and the port of the node that waited.
    worst: Option<(u32, End)>,
}

impl Overtaking {
    fn new(network: &Network) -> Self {
        Self {
            meals: vec![None; 2 * network.edges()],
            asking: vec![false; network.nodes()],
            worst: None,
        }
    }

    fn observe(
        &mut self,
        node: usize,
        what: &Happening,
        network: &Network,
        standings: &[Standing],
    ) {
        let slot = |end: End| network.slots(end.node()).start + end.port().index();
        match what {
            // Where the node sends no request it has the fork, and the count begins at once.
            Happening::Report(Outcome::Hungry) => {
                self.asking[node] = true;
                self.meals[network.slots(node)].fill(Some(0));
            }
            Happening::Send(packet) if packet.kind == REQUEST && self.asking[node] => {
                self.meals[slot(End::new(node, packet.port))] = None;
            }
            Happening::Deliver(packet) => {
                self.asking[node] = false;
                let sender = network.far_end(node, packet.port);
                if packet.kind == REQUEST && standings[sender.node()].is_hungry() {
                    self.meals[slot(sender)].get_or_insert(0);
                }
            }
            Happening::Timeout | Happening::NamedTimeout(_) => self.asking[node] = false,
            Happening::Crash => self.meals[network.slots(node)].fill(None),
            // A count is judged only now: with several threads, a neighbour may eat between the
            // report of hunger and the request, and such a count is thrown away above.
            Happening::Report(Outcome::Eating | Outcome::Drinking(_)) => {
                let both = self.worst_at(node, network).into_iter().chain(self.worst);
                self.worst = both.max_by_key(|&(meals, _)| meals);
                self.meals[network.slots(node)].fill(None);
                for &far in network.far_ends(node) {
                    self.meals[slot(far)] = self.meals[slot(far)].map(|meals| meals + 1);
                }
            }
            _ => {}
        }
    }

    fn worst_at(&self, node: usize, network: &Network) -> Option<(u32, End)> {
        let ports = Port::all(network.degree(node));
        let counts = ports.zip(&self.meals[network.slots(node)]);
        let counts = counts.filter_map(|(port, &meals)| Some((meals?, End::new(node, port))));
        counts.max_by_key(|&(meals, _)| meals)
    }
}
