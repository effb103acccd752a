//! The hosts of a cluster, and the links between them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use hustings_core::Refusal;
use hustings_proto::{Dialled, Name, Peer, Record};
use tokio::runtime::Handle;
use tokio::time::Instant;

use super::host::Host;
use super::link::one_way;
use crate::config::Config;
use crate::error::Error;
use crate::io::{Link, LinkEvent};
use crate::runtime;
use crate::store::Fake;
use crate::sync::lock;

#[derive(Debug)]
pub(super) struct Network {
    runtime: Handle,
    /// What stands in for the start of 2020, so that a recovery has a floor as it does elsewhere.
    began: Instant,
    pub(super) hosts: Vec<Host>,
    pub(super) store: Option<Fake>,
    /// The settings of any node that is added, but for its name.
    newcomer: Config,
    by_name: BTreeMap<Name, usize>,
    /// How many runs there have been, of all nodes. Each has its number as its incarnation.
    runs: u64,
    /// For each link and direction, from one host to another, whether it is cut.
    pub(super) cuts: BTreeMap<(usize, usize), Arc<AtomicBool>>,
    /// How often each link has been opened, by its lower end and its higher.
    openings: BTreeMap<(usize, usize), u64>,
    me: Weak<Mutex<Self>>,
}

impl Network {
    /// Starts a node for each of `configs`, with `record` on its disk. Without one there are no
    /// voters, and a fake store takes their place.
    pub(super) fn start(
        configs: Vec<Config>,
        mut newcomer: Config,
        record: Option<&Record>,
        links: &[(usize, usize)],
    ) -> Result<Arc<Mutex<Self>>, Error> {
        let runtime = runtime::with_timers()?;
        let by_name = configs.iter().map(|config| config.name().clone()).zip(0..).collect();
        let longest_lease = configs.iter().map(Config::lease).max().unwrap_or_default();
        newcomer.settings.longest_lease = longest_lease;
        let store = record.is_none().then(Fake::default);
        let hosts = configs.into_iter().zip(1..).map(|(mut config, run)| {
            let settings = &mut config.settings;
            (settings.me.incarnation, settings.is_first_run) = (run, true);
            settings.longest_lease = longest_lease;
            Host::start(config, record.cloned(), store.clone(), &runtime)
        });
        let hosts: Vec<_> = hosts.collect();
        let cuts = links.iter().flat_map(|&(a, b)| [(a, b), (b, a)]);
        let shared = Arc::new_cyclic(|me| {
            Mutex::new(Self {
                runtime,
                began: Instant::now(),
                runs: hosts.len() as u64,
                hosts,
                store,
                newcomer,
                by_name,
                cuts: cuts.map(|way| (way, Arc::default())).collect(),
                openings: BTreeMap::new(),
                me: me.clone(),
            })
        });
        let mut network = lock(&shared);
        links.iter().for_each(|&(a, b)| network.connect(a, b));
        network.hosts.iter().for_each(|host| host.run.brake.set(false));
        drop(network);
        Ok(shared)
    }

    pub(super) fn find(&self, name: &str) -> Result<usize, Error> {
        self.by_name.get(name).copied().ok_or_else(|| unknown_node(name, self.by_name.keys()))
    }

    /// Starts a node with an empty disk on a new host, and links it to `neighbours`.
    pub(super) fn add(&mut self, name: Name, neighbours: &[usize]) -> Result<&Host, Error> {
        if self.by_name.contains_key(&name) {
            return Err(Error::DuplicateName { name: name.to_string() });
        }
        self.runs += 1;
        let (index, mut config) = (self.hosts.len(), self.newcomer.clone());
        config.settings.me = Peer::new(name.clone(), self.runs);
        config.settings.since_2020 = self.began.elapsed();
        self.by_name.insert(name, index);
        self.hosts.push(Host::start(config, None, self.store.clone(), &self.runtime));
        for &neighbour in neighbours {
            self.cuts
                .extend([(index, neighbour), (neighbour, index)].map(|way| (way, Arc::default())));
            self.connect(index, neighbour);
        }
        self.hosts[index].run.brake.set(false);
        Ok(&self.hosts[index])
    }

    /// Starts the next run on a host whose last has stopped.
    pub(super) fn restart(&mut self, index: usize, wiped: bool) {
        self.runs += 1;
        let host = &mut self.hosts[index];
        let mut config = host.config().clone();
        let settings = &mut config.settings;
        (settings.me.incarnation, settings.is_first_run) = (self.runs, false);
        settings.since_2020 = self.began.elapsed();
        if wiped {
            (*lock(&host.disk.record), settings.rejoin) = (None, true);
        }
        host.restart(config, &self.runtime);
        let ways = self.cuts.range((index, 0)..(index + 1, 0));
        for (_, neighbour) in ways.map(|(&way, _)| way).collect::<Vec<_>>() {
            self.connect(index, neighbour);
        }
        self.hosts[index].run.brake.set(false);
    }

    pub(super) fn heal(&mut self) {
        let mut mended = BTreeSet::new();
        for (&(from, to), cut) in self.cuts.iter_mut().filter(|(_, cut)| cut.load(Relaxed)) {
            *cut = Arc::default();
            mended.insert((from.min(to), from.max(to)));
        }
        mended.into_iter().for_each(|(a, b)| self.connect(a, b));
        if let Some(store) = &self.store {
            store.faults.send_modify(|faults| faults.cut_off.clear());
        }
    }

    /// Opens a link between two neighbours in place of any other, unless one has stopped or
    /// nothing gets through.
    fn connect(&mut self, a: usize, b: usize) {
        let (a, b) = (a.min(b), a.max(b));
        let is_cut = |way| self.cuts[&way].load(Relaxed);
        let is_down = |host: usize| self.hosts[host].run.links.is_closed();
        if is_down(a) || is_down(b) || (is_cut((a, b)) && is_cut((b, a))) {
            return;
        }
        let opening = *self.openings.entry((a, b)).and_modify(|count| *count += 1).or_default();
        let [(to_b, from_a), (to_a, from_b)] = [(a, b), (b, a)]
            .map(|way| one_way(self.cuts[&way].clone(), self.redial(a, b, opening)));
        for (near, far, sender, receiver) in [(a, b, to_b, from_b), (b, a, to_a, from_a)] {
            let dialled = Dialled { by_me: near == a, by_name: true };
            let link = Link { peer: self.hosts[far].peer().clone(), dialled, sender, receiver };
            // If the node has just stopped, the other end sees the link close.
            let _ = self.hosts[near].run.links.send(LinkEvent::Opened(link));
        }
    }

    /// What opens a link again after a pause, unless that has happened since `opening`.
    fn redial(&self, a: usize, b: usize, opening: u64) -> impl Fn() + Send + use<> {
        let (me, pause) = (self.me.clone(), self.hosts[a].config().lease() / 4);
        move || {
            let me = me.clone();
            tokio::spawn(async move {
                tokio::time::sleep(pause).await;
                let Some(shared) = me.upgrade() else { return };
                let mut network = lock(&shared);
                if network.openings[&(a, b)] == opening {
                    network.connect(a, b);
                }
            });
        }
    }
}

pub(super) fn unknown_node<'a>(name: &str, known: impl IntoIterator<Item = &'a Name>) -> Error {
    let refusal = Refusal::unknown("node", name, known.into_iter().map(|name| &**name));
    Error::UnknownNode { name: name.to_owned(), hint: refusal.fix().to_owned() }
}
