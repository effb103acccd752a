//! From settings to a running node.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use hustings_proto::{Grantor, Name, Record, Settings};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use super::builder::NodeBuilder;
use super::clock::{SystemClock, since_2020};
use super::data_dir::{DataDir, Nowhere};
use crate::api::{Node, Owner};
use crate::config::{Config, checked_name, checked_resources, checked_voters, distinct_names};
use crate::driver::{Parts, assemble};
use crate::error::Error;
use crate::io::{Clock, Storage, Store};
use crate::net::{self, Endpoint, Hello};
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
        let (cluster, peers) = (checked_name(&self.cluster)?, self.peers()?);
        let mut config = Config { settings: self.settings()?, roster: [].into(), address: None };
        let clock: Arc<dyn Clock> = Arc::new(SystemClock::new());
        let (events, links) = mpsc::unbounded_channel();
        let hello = Hello::new(cluster.clone(), &config.settings);
        let endpoint = Endpoint::new(hello, self.transport.clone(), events)?;
        let (store, mut tasks) = self.store(&config, &clock)?;

        let loopback_only = self.transport.is_plain() && !self.insecure;
        let listener;
        (listener, config.address) = match &self.listen {
            Some(address) => Some(net::bind(address, loopback_only).await?).unzip(),
            None => (None, None),
        };
        let (storage, record) = self.storage(cluster).await?;
        let is_alone = peers.is_empty() && self.voters == [self.name.clone()];
        if self.options.rejoin && is_alone && !record.as_ref().is_some_and(Record::has_cluster) {
            return Err(Error::RejoinAlone);
        }

        // The task gets the listener only once nothing can fail, so an error frees the port at once.
        let (assembled, go_ahead) = oneshot::channel();
        tasks.spawn(async move {
            if let Ok((listener, node)) = go_ahead.await {
                endpoint.run(listener, peers, self.resolver, node).await;
            }
        });
        let (shared, driver) =
            assemble(Parts { config, record, storage, clock, links, store, tasks });
        let _ = assembled.send((listener, Node::unowned(shared.clone())));
        runtime.spawn(driver);
        let node = Node::new(shared.clone(), Arc::new(Owner(shared)));
        node.enrol_if_advertising(&runtime);
        Ok(node)
    }

    fn settings(&self) -> Result<Settings, Error> {
        let mut settings = Settings {
            has_disk: self.data_dir.is_some(),
            is_client: self.is_client,
            resources: checked_resources(&self.resources)?,
            ..self.options.checked(&self.name, rand::random(), self.grantor()?)?
        };
        if settings.grantor == Grantor::Store {
            // etcd counts in whole seconds.
            let seconds = settings.timing.lease.as_secs_f64().ceil();
            settings.timing = settings.timing.with_lease(Duration::from_secs_f64(seconds));
        } else {
            settings.since_2020 = since_2020()?;
        }
        #[cfg(feature = "tls")]
        if let net::Transport::Tls(tls) = &self.transport {
            tls.check_name(&self.name)?;
        }
        Ok(settings)
    }

    fn grantor(&self) -> Result<Grantor, Error> {
        #[cfg(feature = "etcd")]
        if self.etcd.is_some() {
            if !self.voters.is_empty() {
                let reason = "it takes the place of the voters; give one or the other".into();
                return Err(Error::Etcd { reason });
            }
            return Ok(Grantor::Store);
        }
        checked_voters(&self.voters).map(Grantor::Voters)
    }

    /// The store that grants the leases, if there is one, and its task.
    #[cfg_attr(not(feature = "etcd"), expect(unused_variables))]
    fn store(
        &self,
        config: &Config,
        clock: &Arc<dyn Clock>,
    ) -> Result<(Option<Store>, JoinSet<()>), Error> {
        #[cfg(feature = "etcd")]
        if let Some(etcd) = &self.etcd {
            let (store, task) = etcd.store(&self.cluster, config, clock.clone(), self.insecure)?;
            return Ok((Some(store), JoinSet::from_iter([task])));
        }
        Ok((None, JoinSet::new()))
    }

    fn peers(&self) -> Result<BTreeMap<Name, String>, Error> {
        distinct_names(self.peers.iter().map(|(name, _)| name))?;
        let others = self.peers.iter().filter(|(name, _)| *name != self.name);
        others.map(|(name, at)| Ok((name[..].into(), net::checked_address(at)?.into()))).collect()
    }

    async fn storage(&self, cluster: Name) -> Result<(Box<dyn Storage>, Option<Record>), Error> {
        let Some(path) = self.data_dir.clone() else {
            let sharers = self.resources.iter().flat_map(|(_, sharers)| sharers);
            let has_state = self.voters.iter().chain(sharers).any(|name| *name == self.name);
            return if has_state { Err(Error::NoDataDir) } else { Ok((Box::new(Nowhere), None)) };
        };
        let (directory, record) = DataDir::open(path, cluster, self.name[..].into()).await?;
        Ok((Box::new(directory), record))
    }
}
