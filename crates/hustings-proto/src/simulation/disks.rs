//! Faults of the disks: a disk is lost or restored from a backup, or a second node of the same name
//! runs with another.

use super::network::Edge;
use super::observer::{Count, Violation};
use super::world::{Backup, Host, World};
use crate::configuration::Configuration;
use crate::record::Record;

impl Host {
    pub(super) fn configuration(&self) -> Option<&Configuration> {
        self.disk.as_ref()?.membership.configuration.as_deref()
    }
}

impl World {
    /// The newest configuration on any disk.
    pub(super) fn newest(&self) -> Option<&Configuration> {
        let stored = self.hosts.iter().filter_map(Host::configuration);
        stored.max_by_key(|each| (each.founded, each.quorum.id.number))
    }

    /// Whether some set of `configuration` records the disk that `node` has.
    pub(super) fn is_recorded(&self, node: usize, configuration: &Configuration) -> bool {
        let disk = self.hosts[node].disk.as_ref().and_then(|record| record.membership.disk);
        let name = &self.plan.nodes[node].me.name;
        disk.is_some() && configuration.quorum.sets().any(|set| set.get(name) == Some(disk))
    }

    /// Completes a write. The first of a new cluster must find no founder in an older one.
    pub(super) fn write(&mut self, node: usize, record: Record) -> Result<(), Violation> {
        let known = record.membership.configuration.clone();
        self.hosts[node].disk = Some(record);
        let Some(new) =
            known.filter(|it| it.succeeds.is_empty() && self.clusters.insert(it.cluster()))
        else {
            return Ok(());
        };
        let votes_elsewhere = |&node: &usize| {
            let old = self.hosts[node].configuration().filter(|old| old.cluster() != new.cluster());
            new.quorum.voters.get(&self.plan.nodes[node].me.name).is_some()
                && old.is_some_and(|old| self.is_recorded(node, old))
        };
        let founder =
            (0..self.hosts.len()).find(votes_elsewhere).filter(|_| !self.has_two_clusters);
        founder.map_or(Ok(()), |node| Err(Violation::SecondCluster { node }))
    }

    pub(super) fn wipe(&mut self, node: usize, rejoin: bool) {
        self.observer.counts.note(Count::Wipes);
        self.crash(node);
        (self.hosts[node].disk, self.hosts[node].was_wiped) = (None, true);
        self.plan.nodes[node].rejoin = rejoin;
        self.start(node);
    }

    /// Nodes without a disk run on, with whatever leases they hold.
    pub(super) fn wipe_all(&mut self) {
        self.observer.counts.note(Count::Foundings);
        self.stop_namesake();
        for node in
            (0..self.hosts.len()).filter(|&node| self.plan.nodes[node].has_disk).collect::<Vec<_>>()
        {
            self.wipe(node, false);
            self.hosts[node].was_wiped = false;
        }
    }

    /// A restore keeps to the manual. The voters stay down for the longest lease that they grant.
    /// Nodes without a disk run on, unless the voters have changed since the backup.
    pub(super) fn back_up_or_restore(&mut self) -> Result<(), Violation> {
        self.stop_namesake();
        let Some(Backup { nodes, orders }) =
            self.backup.clone().filter(|_| !self.plan.dice.one_in(4))
        else {
            self.agenda.tell(format_args!("BACKUP"));
            let nodes = self.hosts.iter().zip(&self.plan.nodes);
            let nodes = nodes.map(|(host, it)| (host.disk.clone(), it.clone(), host.was_wiped));
            self.backup = Some(Backup { nodes: nodes.collect(), orders: self.voter_sets.len() });
            return Ok(());
        };
        self.agenda.tell(format_args!("FAULT Restore"));
        self.observer.counts.note(Count::Restores);
        let membership = |disk: &Option<Record>| Some(disk.as_ref()?.membership.clone());
        let has_changed = orders != self.voter_sets.len()
            || nodes
                .iter()
                .zip(&self.hosts)
                .any(|(then, now)| membership(&then.0) != membership(&now.disk));
        let mut stopped = Vec::new();
        for (node, (disk, settings, was_wiped)) in nodes.into_iter().enumerate() {
            if settings.has_disk || has_changed {
                self.crash(node);
                (self.hosts[node].disk, self.hosts[node].was_wiped) = (disk, was_wiped);
                self.plan.nodes[node] = settings;
                stopped.push(node);
            }
        }
        let voters = self.plan.nodes.iter().filter(|settings| settings.has_disk);
        self.run_for(voters.map(|settings| settings.longest_lease).max().unwrap_or_default())?;
        stopped.into_iter().for_each(|node| self.start(node));
        Ok(())
    }

    /// Starts a second `node` with an empty disk, which some of its neighbours reach in its place.
    /// Two sharers of one name could both take a lock, as the manual says, so it is never a sharer.
    pub(super) fn start_namesake(&mut self, node: usize) {
        let (settings, namesake) = (self.plan.nodes[node].clone(), self.hosts.len());
        let shares =
            settings.resources.iter().any(|(_, sharers)| sharers.contains(&settings.me.name));
        if shares || !settings.has_disk || self.doubled.is_some() {
            return;
        }
        self.observer.counts.note(Count::Namesakes);
        let edges = self.network.edges_of(node);
        let count = 1 + self.plan.dice.below(edges.len());
        for edge in self.plan.dice.some(edges, count) {
            self.network.close(edge, &mut self.agenda);
            let Edge { ends, dialler, .. } = self.network.edges[edge];
            let ends = ends.map(|end| if end == node { namesake } else { end });
            self.network.edges.push(Edge::new(ends, dialler));
        }
        (self.doubled, self.hosts[node].was_wiped) = (Some(node), true);
        self.plan.nodes.push(settings);
        self.hosts.push(Host::default());
        self.start(namesake);
    }

    /// The edge that leads from the same neighbour to the other of two namesakes.
    pub(super) fn twin_edge(&self, edge: usize) -> Option<usize> {
        let pair = [self.doubled?, self.hosts.len() - 1];
        let swap = |end| if pair.contains(&end) { pair[0] + pair[1] - end } else { end };
        let ends = self.network.edges[edge].ends.map(swap);
        let twin = self.network.edges.iter().position(|it| it.ends == ends && !it.is_removed);
        twin.filter(|&twin| twin != edge)
    }

    /// Stops one of two namesakes for good. The one that the cluster has taken in stays.
    pub(super) fn stop_namesake(&mut self) {
        let (Some(node), namesake) = (self.doubled, self.hosts.len() - 1) else { return };
        let is_taken_in = self.newest().is_some_and(|newest| self.is_recorded(namesake, newest));
        self.stop(namesake);
        for edge in self.network.edges_of(namesake) {
            let twin = self.twin_edge(edge).expect("each of its edges is a copy");
            if self.network.edges[twin].link.is_none() {
                self.network.make_way(edge, twin, &mut self.agenda);
            }
            self.network.edges[edge].is_removed = true;
        }
        self.doubled = None;
        self.plan.nodes.pop();
        let disk = self.hosts.pop().and_then(|host| host.disk);
        if is_taken_in {
            self.crash(node);
            self.hosts[node].disk = disk;
            self.start(node);
        }
    }

    /// Whether a majority of some set of voters has been started a second time on empty disks, and
    /// one of them beside its namesake. No design can keep those from making a second cluster.
    pub(super) fn is_past_the_limit(&self) -> bool {
        let Some(doubled) = self.doubled else { return false };
        let is_new = |node: usize| {
            let host = &self.hosts[node];
            node == doubled || host.was_wiped && host.configuration().is_none()
        };
        let name = |node: usize| &self.plan.nodes[node].me.name;
        self.voter_sets.iter().filter(|set| set.contains(name(doubled))).any(|set| {
            let voters = (0..self.hosts.len() - 1).filter(|&node| set.contains(name(node)));
            voters.filter(|&node| is_new(node)).count() > set.len() / 2
        })
    }
}
