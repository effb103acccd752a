//! From settings to a running node.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use hustings_proto::{Grantor, Record, Settings};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinSet;

use super::builder::NodeBuilder;
use super::clock::{SystemClock, since_2020};
use super::data_dir::{DataDir, Nowhere};
use crate::api::{Node, Owner};
use crate::config::{Config, Options, checked_resources, checked_voters};
use crate::driver::{Parts, assemble};
use crate::error::Error;
use crate::io::{Clock, Storage, Store};
use crate::net::{Addresses, LONGEST_PAUSE, Network, NetworkOptions};
use crate::runtime;
use crate::store::Choice;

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
        let options =
            NetworkOptions { store: self.store.as_ref().map(Choice::name), ..self.network.clone() };
        let network = Network::bind(options, &settings).await?;
        let has_tls = !self.network.transport.is_plain();
        let config = Config { settings, roster: [].into(), address: network.address(), has_tls };
        let clock: Arc<dyn Clock> = Arc::new(SystemClock::new());
        let (store, mut tasks) = self.store(&config.settings, &clock)?;
        let (directory, record, addresses) = self.directory().await?;
        let is_alone = self.network.peers.iter().all(|(peer, _)| *peer == self.name)
            && self.voters == [self.name.clone()];
        if self.options.rejoin && is_alone && !record.as_ref().is_some_and(Record::has_cluster) {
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
        let default_lease = self.store.as_ref().map_or(self.options.lease, Choice::default_lease);
        let options =
            Options { lease: self.lease.unwrap_or(default_lease), ..self.options.clone() };
        let mut settings = Settings {
            has_disk: self.data_dir.is_some(),
            is_client: self.is_client,
            keys: self.keys.clone(),
            follows_clock: true,
            resources: checked_resources(&self.resources)?,
            ..options.checked(&self.name, rand::random(), self.grantor()?)?
        };
        if self.voters == [self.name.clone()] && self.network.listen.is_some() {
            // Its cluster may have grown while that was still allowed with these settings. If so it
            // must be dialled before it founds another.
            settings.longest_lease = settings.longest_lease.max(LONGEST_PAUSE);
        }
        match &self.store {
            Some(store) if store.counts_whole_seconds() => {
                let seconds = settings.timing.lease.as_secs_f64().ceil();
                settings.timing = settings.timing.with_lease(Duration::from_secs_f64(seconds));
            }
            Some(_) => {}
            None => settings.since_2020 = since_2020()?,
        }
        Ok(settings)
    }

    fn grantor(&self) -> Result<Grantor, Error> {
        if let Some(store) = &self.store {
            return match self.voters.is_empty() && self.network.join.is_empty() {
                true => Ok(Grantor::Store),
                false => Err(Error::StoreWithVoters { store: store.name() }),
            };
        }
        match (self.voters.is_empty(), self.network.join.is_empty()) {
            (true, false) => Ok(Grantor::Voters(BTreeSet::new())),
            (false, false) => Err(Error::JoinWithVoters),
            (_, true) => checked_voters(&self.voters).map(Grantor::Voters),
        }
    }

    /// The store that grants the leases, if there is one, and its task.
    fn store(
        &self,
        settings: &Settings,
        clock: &Arc<dyn Clock>,
    ) -> Result<(Option<Store>, JoinSet<()>), Error> {
        let Some(choice) = &self.store else { return Ok((None, JoinSet::new())) };
        let NetworkOptions { cluster, insecure, .. } = &self.network;
        let (store, task) = choice.start(cluster, *insecure, settings, clock.clone())?;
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
