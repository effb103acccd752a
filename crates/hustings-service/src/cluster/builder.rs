//! Settings for an in-process cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use hustings_proto::{GrantedBy, Name, Record, Settings, Table};
use hustings_topology::Topology;

use super::handle::Cluster;
use super::network::{Network, unknown_node};
use crate::config::{
    Config, checked_resources, checked_settings, checked_voters, default_settings, distinct_names,
};
use crate::error::Error;
use crate::store::Fake;

const MAX_NODES: usize = 4096;
const MAX_LINKS: usize = 65_536;

/// Settings for a [`Cluster`]. They are checked by [`start`](Self::start).
#[derive(Clone, Debug)]
#[must_use]
pub struct ClusterBuilder {
    topology: Topology,
    seed: u64,
    names: Option<Vec<String>>,
    voters: Option<Vec<String>>,
    has_store: bool,
    resources: Vec<(String, Vec<String>)>,
    lease: Option<Duration>,
    margin: Option<Duration>,
    settle_time: Option<Duration>,
    settings: Settings,
    priorities: BTreeMap<String, i32>,
    leases: BTreeMap<String, Duration>,
    advertised: BTreeMap<String, Bytes>,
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
        ClusterBuilder {
            topology: topology.clone(),
            seed: 0,
            names: None,
            voters: None,
            has_store: false,
            resources: Vec::new(),
            lease: None,
            margin: None,
            settle_time: None,
            settings: default_settings(),
            priorities: BTreeMap::new(),
            leases: BTreeMap::new(),
            advertised: BTreeMap::new(),
        }
    }
}

impl ClusterBuilder {
    /// Names the nodes, in the topology's order. The default is `n0`, `n1` and so on.
    pub fn names(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.names = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// The nodes of which a majority must back a leader or a holder of keys, until they are
    /// [changed](crate::Node::set_voters). The default is all of them.
    pub fn voters(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.voters = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// Has a store in memory grant the leadership and keys in place of voters, as etcd, PostgreSQL
    /// or Kubernetes would. It can be [stopped](Cluster::stop_store) or
    /// [slowed](Cluster::slow_store), and a node can be [cut off](Cluster::cut_from_store) from it.
    /// A cut between nodes leaves it in reach.
    pub fn fake_store(mut self) -> Self {
        self.has_store = true;
        self
    }

    /// Adds a resource that its `sharers` can [`lock`](crate::Node::lock). Each two of them must be
    /// neighbours.
    pub fn resource(
        mut self,
        name: impl Into<String>,
        sharers: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        self.resources.push((name.into(), sharers.into_iter().map(Into::into).collect()));
        self
    }

    /// For how long a leader leads without a renewal, and so about how long the cluster is without
    /// one after a crash: from 20 ms to an hour. The default is one second.
    pub fn lease(mut self, lease: Duration) -> Self {
        self.lease = Some(lease);
        self
    }

    /// Gives one node a [`lease`](Self::lease) of another length.
    pub fn lease_of(mut self, node: impl Into<String>, lease: Duration) -> Self {
        self.leases.insert(node.into(), lease);
        self
    }

    /// How much any clock may gain or lose in one lease: at most a quarter of it. The default is a
    /// twentieth.
    pub fn margin(mut self, margin: Duration) -> Self {
        self.margin = Some(margin);
        self
    }

    /// For how long work that is told to stop may keep its guard, and with it the leadership or a
    /// key. The default is ten seconds.
    pub fn grace(mut self, grace: Duration) -> Self {
        self.settings.grace = grace;
        self
    }

    /// As [`NodeBuilder::settle_time`](crate::NodeBuilder::settle_time), for every node.
    pub fn settle_time(mut self, time: Duration) -> Self {
        self.settle_time = Some(time);
        self
    }

    /// Of the nodes that campaign, the highest priority wins, and of equals the last name. The
    /// default is 0.
    pub fn priority(mut self, node: impl Into<String>, priority: i32) -> Self {
        self.priorities.insert(node.into(), priority);
        self
    }

    /// Whether a leader hands over to a campaigner of higher priority. By default it stays.
    pub fn preempt(mut self, preempt: bool) -> Self {
        self.settings.preempt = preempt;
        self
    }

    /// What a node tells the others about itself: see
    /// [`NodeBuilder::advertise`](crate::NodeBuilder::advertise).
    pub fn advertise(mut self, node: impl Into<String>, value: impl Into<Bytes>) -> Self {
        self.advertised.insert(node.into(), value.into());
        self
    }

    /// Picks the links of a random topology. The default is 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// Starts every node as a task of the current tokio runtime, which must have timers enabled.
    ///
    /// # Errors
    /// [`Error::NoRuntime`], or the error that names the setting at fault. The topology must be
    /// connected, with at most 4,096 nodes and 65,536 links.
    pub fn start(self) -> Result<Cluster, Error> {
        let links = self.links()?;
        let nodes = self.topology.nodes();
        let numbered = || (0..nodes).map(|node| format!("n{node}")).collect();
        let names: Vec<String> = self.names.clone().unwrap_or_else(numbered);
        if names.len() != nodes {
            return Err(Error::NameCount { names: names.len(), nodes });
        }
        let roster: Arc<[Name]> = distinct_names(&names)?.into_iter().collect();
        let voters = self.voters.as_ref().unwrap_or(&names);
        let sharers = self.resources.iter().flat_map(|(_, sharers)| sharers);
        let others = self.priorities.keys().chain(self.leases.keys()).chain(self.advertised.keys());
        for name in voters.iter().chain(sharers).chain(others) {
            if roster.binary_search_by(|known| (**known).cmp(name)).is_err() {
                return Err(unknown_node(name, &*roster));
            }
        }
        // No node founds a cluster: each has it in its record, or else rejoins.
        let (granted_by, record) = match (self.has_store, &self.voters) {
            (true, Some(_)) => return Err(Error::StoreWithVoters { store: Fake::KIND.name }),
            (true, None) => (GrantedBy::Store(Fake::KIND), None),
            (false, _) => (
                GrantedBy::Voters([].into()),
                Some(Record::of_new_cluster(checked_voters(voters)?)),
            ),
        };
        let resources = checked_resources(&self.resources)?;
        require_linked_sharers(&resources, &names, &links)?;
        let common = Settings { granted_by, resources, ..self.settings.clone() };
        let config = |name: &str, settings, lease: Option<&Duration>| {
            let settings =
                checked_settings(settings, name, lease.copied().or(self.lease), self.margin)?;
            Ok(Config {
                settings,
                roster: roster.clone(),
                address: None,
                has_tls: false,
                is_unlinked: false,
                settle_time: self.settle_time,
            })
        };
        let configs = names.iter().map(|name| {
            let priority = self.priorities.get(name).copied().unwrap_or_default();
            let advertised = self.advertised.get(name).cloned().unwrap_or_default();
            config(name, Settings { priority, advertised, ..common.clone() }, self.leases.get(name))
        });
        let configs = configs.collect::<Result<_, Error>>()?;
        Network::start(configs, config("newcomer", common, None)?, record.as_ref(), &links)
            .map(Cluster)
    }

    fn links(&self) -> Result<Vec<(usize, usize)>, Error> {
        let topology = &self.topology;
        if topology.nodes() > MAX_NODES || topology.edges() > MAX_LINKS {
            let reason = format!(
                "`{topology}` is too large for one process; give at most {MAX_NODES} nodes and \
                 {MAX_LINKS} links"
            );
            return Err(Error::Topology { reason });
        }
        let network = hustings_topology::Network::builder(topology).build(self.seed);
        let network = network.map_err(|refusal| Error::Topology { reason: refusal.to_string() })?;
        Ok(simple_links(&network))
    }
}

fn require_linked_sharers(
    resources: &Table,
    names: &[String],
    links: &[(usize, usize)],
) -> Result<(), Error> {
    let ways = links.iter().flat_map(|&(a, b)| [(&*names[a], &*names[b]), (&names[b], &names[a])]);
    let linked: BTreeSet<(&str, &str)> = ways.collect();
    for (resource, sharers) in resources.iter() {
        let mut pairs = sharers.iter().flat_map(|a| sharers.iter().map(move |b| (&**a, &**b)));
        if let Some((a, b)) = pairs.find(|&(a, b)| a < b && !linked.contains(&(a, b))) {
            let resource = resource.to_string();
            return Err(Error::UnlinkedSharers { resource, a: a.into(), b: b.into() });
        }
    }
    Ok(())
}

/// Each pair of neighbours once. The smallest rings have a loop, or two links side by side.
fn simple_links(network: &hustings_topology::Network) -> Vec<(usize, usize)> {
    let links = network.links().map(|link| (link.ends[0].node(), link.ends[1].node()));
    let mut links: Vec<_> = links.filter(|(a, b)| a != b).collect();
    links.sort_unstable();
    links.dedup();
    links
}
