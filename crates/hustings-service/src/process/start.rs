//! From settings to a running node.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use hustings_proto::{GrantedBy, Peer, Record, Settings};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinSet;

use super::builder::NodeBuilder;
use super::clock::{SystemClock, since_2020};
use super::data_dir::{DataDir, Nowhere};
use crate::api::{Node, Owner};
use crate::config::{Config, checked_resources, checked_settings, checked_voters};
use crate::driver::{Parts, assemble};
use crate::error::Error;
use crate::io::{Clock, Storage, Store};
use crate::net::{Addresses, LONGEST_PAUSE, Network, NetworkOptions};
use crate::runtime;

impl NodeBuilder {
    /// Opens the data directory, listens, and starts the node on the current tokio runtime, which
    /// must have I/O and timers enabled. It does not wait for peers: [`Node::wait_for`] can.
    ///
    /// If this is cancelled, no node starts.
    ///
    /// # Errors
    /// The error that names the setting, the address or the file at fault.
    pub async fn start(self) -> Result<Node, Error> {
        let runtime = runtime::with_sockets()?;
        let settings = self.settings()?;
        let store = self.store.as_ref().map(|store| store.kind.name);
        let options = NetworkOptions { store, ..self.network.clone() };
        let network = Network::bind(options, &settings).await?;
        let has_tls = !self.network.transport.is_plain();
        let is_alone = self.network.peers.iter().all(|(peer, _)| *peer == self.name);
        let is_unlinked = store.is_some() && is_alone && network.address().is_none();
        let config = Config {
            settings,
            roster: [].into(),
            address: network.address(),
            has_tls,
            is_unlinked,
            settle_time: self.settle_time,
        };
        if self.settings.priority != 0 {
            config.require_links("a priority")?;
        }
        let clock: Arc<dyn Clock> = Arc::new(SystemClock::new());
        let (store, mut tasks) = self.store(&config.settings)?;
        let (directory, record, addresses) = self.directory().await?;
        let votes_alone = is_alone && self.voters == [self.name.clone()];
        if self.settings.rejoin && votes_alone && !record.as_ref().is_some_and(Record::has_cluster)
        {
            return Err(Error::RejoinAlone);
        }

        let addresses = watch::Sender::new(addresses);
        let storage: Box<dyn Storage> = match directory {
            Some(directory) => {
                tasks.spawn(directory.clone().keep_addresses(addresses.subscribe()));
                Box::new(directory)
            }
            None => Box::new(Nowhere),
        };
        // The task gets the listener only once nothing can fail, so an error frees the port at once.
        let ((events, links), (assembled, go_ahead)) =
            (mpsc::unbounded_channel(), oneshot::channel());
        tasks.spawn(async move {
            if let Ok((network, node)) = go_ahead.await {
                Network::run(network, node, events, addresses).await;
            }
        });
        let (shared, driver) =
            assemble(Parts { config, record, storage, clock, links, store, tasks });
        let _ = assembled.send((network, shared.clone()));
        runtime.spawn(driver);
        let node = Node::new(shared.clone(), Arc::new(Owner(shared)));
        node.enrol_if_advertising(&runtime);
        Ok(node)
    }

    fn settings(&self) -> Result<Settings, Error> {
        let lease = self.lease.or(self.store.as_ref().map(|store| store.default_lease));
        let settings = Settings {
            me: Peer::new("", rand::random()),
            granted_by: self.granted_by()?,
            has_disk: self.data_dir.is_some(),
            follows_clock: true,
            resources: checked_resources(&self.resources)?,
            ..self.settings.clone()
        };
        let mut settings = checked_settings(settings, &self.name, lease, self.margin)?;
        if self.voters == [self.name.clone()] && self.network.listen.is_some() {
            // Its cluster may have grown while that was still allowed with these settings. If so it
            // must be dialled before it founds another.
            settings.longest_lease = settings.longest_lease.max(LONGEST_PAUSE);
        }
        match &self.store {
            Some(store) if store.counts_whole_seconds => {
                let seconds = settings.timing.lease.as_secs_f64().ceil();
                settings.timing = settings.timing.with_lease(Duration::from_secs_f64(seconds));
            }
            Some(_) => {}
            None => settings.since_2020 = since_2020()?,
        }
        Ok(settings)
    }

    fn granted_by(&self) -> Result<GrantedBy, Error> {
        if let Some(store) = &self.store {
            return match self.voters.is_empty() && self.network.join.is_empty() {
                true => Ok(GrantedBy::Store(store.kind)),
                false => Err(Error::StoreWithVoters { store: store.kind.name }),
            };
        }
        match (self.voters.is_empty(), self.network.join.is_empty()) {
            (true, false) => Ok(GrantedBy::Voters(BTreeSet::new())),
            (false, false) => Err(Error::JoinWithVoters),
            (_, true) => checked_voters(&self.voters).map(GrantedBy::Voters),
        }
    }

    /// The store that grants the leases, if there is one, and its task.
    fn store(&self, settings: &Settings) -> Result<(Option<Store>, JoinSet<()>), Error> {
        let Some(choice) = &self.store else { return Ok((None, JoinSet::new())) };
        let NetworkOptions { cluster, insecure, .. } = &self.network;
        let (store, task) = (choice.start)(cluster, *insecure, settings)?;
        Ok((Some(store), JoinSet::from_iter([task])))
    }

    /// The node's data directory, if it has one, and what that holds.
    async fn directory(&self) -> Result<(Option<Arc<DataDir>>, Option<Record>, Addresses), Error> {
        let Some(path) = self.data_dir.clone() else {
            let sharers = self.resources.iter().flat_map(|(_, sharers)| sharers);
            let has_state = self.voters.iter().chain(sharers).any(|name| *name == self.name);
            return if has_state { Err(Error::NoDataDir) } else { Ok(Default::default()) };
        };
        let (cluster, node) = (self.network.cluster[..].into(), self.name[..].into());
        let (directory, record, addresses) = DataDir::open(path, cluster, node).await?;
        Ok((Some(directory), record, addresses))
    }
}
