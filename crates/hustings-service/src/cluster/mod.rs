//! A whole cluster inside one process.

mod builder;
mod faults;
mod hardware;
mod host;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use hustings_core::Refusal;
use hustings_topology::Topology;
use tokio::runtime::Handle;

pub use builder::ClusterBuilder;
#[cfg(test)]
pub(crate) use builder::simple_links;
use hardware::Wire;
use host::Host;

use crate::config::Config;
use crate::peer::Name;
use crate::seams::Channel;
use crate::sync::lock;
use crate::{Error, Node, Traffic, runtime};

/// Nodes that run as tasks of one process, joined by channels, with no ports or files.
///
/// It runs on either kind of tokio runtime and under a paused clock, and can be given
/// [faults](#faults), so it also serves to test code that will run across machines. Clones are
/// cheap. The nodes run until every clone, every [`Node`] and every guard is dropped.
///
/// ```
/// # use hustings_service::{Cluster, Loss};
/// # #[tokio::main(flavor = "current_thread", start_paused = true)]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let cluster = Cluster::in_process(&"ring:5".parse()?)?;
/// let old = cluster.node("n0")?.campaign().await?;
///
/// cluster.partition(["n0", "n1"])?;
/// let new = cluster.node("n3")?.campaign().await?;
/// assert_eq!(old.lost().await, Loss::Expired);
/// assert!(new.token() > old.token());
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Cluster(Arc<Mutex<State>>);

#[derive(Debug)]
struct State {
    runtime: Handle,
    hosts: Vec<Host>,
    by_name: BTreeMap<Name, usize>,
    /// For each link and direction, from one host to another, whether it is cut.
    cuts: BTreeMap<(usize, usize), Arc<AtomicBool>>,
    me: Weak<Mutex<State>>,
}

impl Cluster {
    /// Starts a node at each place of `topology`, named `n0`, `n1` and so on. All are voters.
    ///
    /// # Errors
    /// As for [`ClusterBuilder::start`].
    pub fn in_process(topology: &Topology) -> Result<Self, Error> {
        Self::builder(topology).start()
    }

    /// Like [`in_process`](Self::in_process), with other settings.
    pub fn builder(topology: &Topology) -> ClusterBuilder {
        ClusterBuilder::new(topology)
    }

    fn start(configs: Vec<Config>, links: &[(usize, usize)]) -> Result<Self, Error> {
        let runtime = runtime::with_timers()?;
        let by_name = configs.iter().map(|config| config.name.clone()).zip(0..).collect();
        let hosts = configs.into_iter().map(|config| Host::start(config, &runtime));
        let hosts = hosts.collect::<Result<_, _>>()?;
        let cuts = links.iter().flat_map(|&(a, b)| [(a, b), (b, a)]);
        let cuts = cuts.map(|way| (way, Arc::default())).collect();
        let cluster = Self(Arc::new_cyclic(|me| {
            Mutex::new(State { runtime, hosts, by_name, cuts, me: me.clone() })
        }));
        let state = cluster.state();
        links.iter().for_each(|&(a, b)| state.connect(a, b));
        state.hosts.iter().for_each(|host| host.run.brake.set(false));
        drop(state);
        Ok(cluster)
    }

    /// The node of this name. After a restart that is a new one.
    ///
    /// # Errors
    /// [`Error::UnknownNode`].
    pub fn node(&self, name: &str) -> Result<Node, Error> {
        let state = self.state();
        Ok(self.handle(&state.hosts[state.find(name)?]))
    }

    /// Every node, in the topology's order.
    pub fn nodes(&self) -> Vec<Node> {
        self.state().hosts.iter().map(|host| self.handle(host)).collect()
    }

    /// The messages that the nodes have sent, each since it last started.
    pub fn traffic(&self) -> Traffic {
        self.nodes().iter().map(Node::traffic).sum()
    }

    /// Resumes any node that is paused, and [shuts down](Node::shutdown) all at once.
    /// Once this has been polled, cancelling it does not stop the shutdown.
    pub async fn shutdown(&self) {
        for host in &self.state().hosts {
            host.run.node.0.begin_shutdown();
            host.run.brake.set(false);
        }
        for node in self.nodes() {
            node.shutdown().await;
        }
    }

    fn handle(&self, host: &Host) -> Node {
        Node::new(host.run.node.0.clone(), self.0.clone())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.0)
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nodes = self.state().hosts.len();
        f.debug_struct("Cluster").field("nodes", &nodes).finish_non_exhaustive()
    }
}

impl State {
    fn find(&self, name: &str) -> Result<usize, Error> {
        self.by_name.get(name).copied().ok_or_else(|| unknown_node(name, self.by_name.keys()))
    }

    fn neighbours(&self, host: usize) -> impl Iterator<Item = usize> {
        self.cuts.range((host, 0)..(host + 1, 0)).map(|(&(_, neighbour), _)| neighbour)
    }

    /// Opens a link between two neighbours in place of any other, unless one has stopped or
    /// nothing gets through.
    fn connect(&self, a: usize, b: usize) {
        let is_cut = |way| self.cuts[&way].load(Relaxed);
        let is_down = |host: usize| self.hosts[host].run.links.is_closed();
        if is_down(a) || is_down(b) || (is_cut((a, b)) && is_cut((b, a))) {
            return;
        }
        let channels = Channel::pair();
        for (near, far, channel) in [(a, b, channels.0), (b, a, channels.1)] {
            let me = self.me.clone();
            let reconnect = Box::new(move || {
                if let Some(state) = me.upgrade() {
                    lock(&state).connect(a, b);
                }
            });
            let wire = Wire { channel, cut: self.cuts[&(near, far)].clone(), reconnect };
            // If the node has just stopped, the other end sees the link close.
            let _ =
                self.hosts[near].run.links.send((self.hosts[far].run.peer.clone(), Box::new(wire)));
        }
    }
}

fn unknown_node<'a>(name: &str, known: impl IntoIterator<Item = &'a Name>) -> Error {
    let refusal = Refusal::unknown("node", name, known.into_iter().map(|name| &**name));
    Error::UnknownNode { name: name.to_owned(), hint: refusal.fix().to_owned() }
}
