//! Things that go wrong, on request.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::handle::Cluster;
use super::host::Host;
use crate::api::Node;
use crate::error::Error;
use crate::store::Faults;

/// # Faults
///
/// Each method that takes a node's name fails with [`Error::UnknownNode`] if there is no such node.
impl Cluster {
    /// Cuts every link between the nodes of `side` and the rest. As on a real network, nobody is
    /// told: the messages just stop arriving.
    pub fn partition(&self, side: impl IntoIterator<Item: AsRef<str>>) -> Result<(), Error> {
        let side: Vec<_> = side.into_iter().map(|name| name.as_ref().to_owned()).collect();
        let network = self.network();
        let side: BTreeSet<_> =
            side.iter().map(|name| network.find(name)).collect::<Result<_, _>>()?;
        for ((from, to), cut) in &network.cuts {
            cut.fetch_or(side.contains(from) != side.contains(to), Relaxed);
        }
        Ok(())
    }

    /// Cuts the link between two neighbours. Any other pair is an [`Error::NoLink`].
    pub fn cut(&self, a: &str, b: &str) -> Result<(), Error> {
        self.cut_one_way(a, b).and_then(|()| self.cut_one_way(b, a))
    }

    /// Loses what one node sends to a neighbour, but not what comes back. Any other pair is an
    /// [`Error::NoLink`].
    pub fn cut_one_way(&self, from: &str, to: &str) -> Result<(), Error> {
        let network = self.network();
        let cut = network.cuts.get(&(network.find(from)?, network.find(to)?));
        cut.ok_or_else(|| Error::NoLink { a: from.into(), b: to.into() })?.store(true, Relaxed);
        Ok(())
    }

    /// Mends every cut, between nodes or from the store. The ends reconnect.
    pub fn heal(&self) {
        self.network().heal();
    }

    /// Freezes a node, with its links open and its clock running. Your own tasks are not frozen,
    /// and see its leadership and its keys end at the deadline.
    pub fn pause(&self, node: &str) -> Result<(), Error> {
        self.with_host(node, |host| host.run.brake.set(true))
    }

    /// Lets a paused node run on.
    pub fn resume(&self, node: &str) -> Result<(), Error> {
        self.with_host(node, |host| host.run.brake.set(false))
    }

    /// Kills a node without warning. Its links close, and only what it had stored remains.
    ///
    /// A real crash would also end your own work there. So drop its lock guards before you restart
    /// it, when their resources may go to others. Once this has been polled, cancelling it does not
    /// save the node.
    pub async fn crash(&self, node: &str) -> Result<(), Error> {
        self.with_host(node, |host| host.run.task.abort())?;
        let _stopped = self.node(node)?.wait_for(|_| false).await;
        Ok(())
    }

    /// Starts a node again from what it had stored, after a [`crash`](Self::crash) if it was still
    /// running. Old handles stay stopped; this returns the new one. Cancelling this may leave the
    /// node crashed.
    pub async fn restart(&self, node: &str) -> Result<Node, Error> {
        self.start_again(node, false).await
    }

    /// Like [`restart`](Self::restart), with an empty disk. A voter then casts no vote until the
    /// others have taken it in. For the only voter that is an [`Error::RejoinAlone`].
    pub async fn wipe(&self, node: &str) -> Result<Node, Error> {
        self.start_again(node, true).await
    }

    /// Makes a node's clock run at `rate` times the true rate, from 0.01 to 100; anything else is
    /// an [`Error::BadRate`]. Beyond the [margin](super::ClusterBuilder::margin), leases can overlap.
    pub fn drift(&self, node: &str, rate: f64) -> Result<(), Error> {
        if !(0.01..=100.0).contains(&rate) {
            return Err(Error::BadRate { rate: rate.to_string() });
        }
        self.with_host(node, |host| host.clock.set_rate(rate))
    }

    /// Makes each write of a node's state take `delay`, the present one too. Zero ends the fault.
    pub fn slow_disk(&self, node: &str, delay: Duration) -> Result<(), Error> {
        self.with_host(node, |host| host.disk.delay.send_modify(|old| *old = delay))
    }

    /// Takes the [fake store](super::ClusterBuilder::fake_store) down. It keeps its data, but renews
    /// nothing, so each lease ends at its deadline. Without one this is an [`Error::NoStore`].
    pub fn stop_store(&self) -> Result<(), Error> {
        self.with_store(|faults| faults.is_down = true)
    }

    /// Ends that outage.
    pub fn start_store(&self) -> Result<(), Error> {
        self.with_store(|faults| faults.is_down = false)
    }

    /// Keeps one node from the fake store, until [`heal`](Self::heal). Its links stay as they are.
    pub fn cut_from_store(&self, node: &str) -> Result<(), Error> {
        let name = self.with_host(node, |host| host.config().name().clone())?;
        self.with_store(|faults| _ = faults.cut_off.insert(name))
    }

    /// Has the fake store answer each call `delay` after it has taken effect. Zero ends the fault.
    pub fn slow_store(&self, delay: Duration) -> Result<(), Error> {
        self.with_store(|faults| faults.delay = delay)
    }

    fn with_store(&self, change: impl FnOnce(&mut Faults)) -> Result<(), Error> {
        self.network()
            .store
            .as_ref()
            .map(|store| store.faults.send_modify(change))
            .ok_or(Error::NoStore)
    }

    fn with_host<T>(&self, node: &str, act: impl FnOnce(&Host) -> T) -> Result<T, Error> {
        let network = self.network();
        Ok(act(&network.hosts[network.find(node)?]))
    }

    async fn start_again(&self, node: &str, wiped: bool) -> Result<Node, Error> {
        if wiped && self.node(node)?.snapshot().voters().eq([node]) {
            return Err(Error::RejoinAlone);
        }
        // Another call may have restarted it meanwhile, and two runs must never share a disk.
        loop {
            self.crash(node).await?;
            let network = &mut *self.network();
            let index = network.find(node)?;
            if self.handle(&network.hosts[index]).snapshot().is_stopped() {
                network.restart(index, wiped);
                return Ok(self.handle(&network.hosts[index]));
            }
        }
    }
}
