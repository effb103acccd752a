//! From settings to a running node.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use super::NodeBuilder;
use super::clock::SystemClock;
use super::data_dir::{DataDir, Nowhere};
use crate::config::{Config, Voters, checked_name, checked_resources, distinct_names};
use crate::driver::assemble;
use crate::machine::Record;
use crate::net::{self, Endpoint, Grantor, Hello};
use crate::node::Owner;
use crate::peer::{Name, Peer};
use crate::seams::{Authority, Parts, Storage};
use crate::{Error, Node, runtime};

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
        let (mut config, peers) = (self.config()?, self.peers()?);
        let incarnation = rand::random();
        let hello = Hello {
            from: Peer::new(config.name.clone(), incarnation),
            cluster: checked_name(&self.cluster)?,
            grantor: match config.voters.names() {
                [] => Grantor::Outside("etcd".into()),
                _ => Grantor::Voters(config.voters.clone()),
            },
            resources: config.resources.clone(),
            silence: net::silence_limit(config.terms.lease),
        };
        let (links, opening) = mpsc::unbounded_channel();
        let endpoint = Endpoint::new(hello.clone(), self.transport.clone(), links)?;
        let (authority, mut tasks) = self.authority(&config)?;

        let loopback_only = self.transport.is_plain() && !self.insecure;
        let listener;
        (listener, config.address) = match &self.listen {
            Some(address) => Some(net::bind(address, loopback_only).await?).unzip(),
            None => (None, None),
        };
        let (storage, record) = self.storage(&hello).await?;

        let link_errors = endpoint.errors();
        // The task gets the listener only once nothing can fail, so an error frees the port at once.
        let (assembled, go_ahead) = oneshot::channel();
        tasks.spawn(async move {
            if let Ok((listener, snapshots)) = go_ahead.await {
                endpoint.run(listener, peers, self.resolver, snapshots).await;
            }
        });
        let (shared, driver) = assemble(Parts {
            config,
            incarnation,
            record,
            storage,
            clock: Arc::new(SystemClock::new()),
            links: opening,
            link_errors,
            authority,
            tasks,
        })?;
        let _ = assembled.send((listener, shared.snapshots.clone()));
        runtime.spawn(driver);
        Ok(Node::new(shared.clone(), Arc::new(Owner(shared))))
    }

    fn config(&self) -> Result<Config, Error> {
        let mut config = self.leasing()?;
        config.resources = checked_resources(&self.resources)?;
        #[cfg(feature = "tls")]
        if let net::Transport::Tls(tls) = &self.transport {
            tls.check_name(&self.name)?;
        }
        match self.rejoin {
            Some(longest) => config.rejoining(longest),
            None => Ok(config),
        }
    }

    /// The settings that depend on who grants the lease.
    fn leasing(&self) -> Result<Config, Error> {
        #[cfg(feature = "etcd")]
        if self.etcd.is_some() {
            if !self.voters.is_empty() {
                let reason = "it takes the place of the voters; give one or the other".into();
                return Err(Error::Etcd { reason });
            }
            let config = Config::new(&self.name, Voters::default(), &self.settings)?;
            return Ok(Config { terms: config.terms.in_whole_seconds(), ..config });
        }
        Config::new(&self.name, Voters::new(&self.voters)?, &self.settings)
    }

    /// The outside authority, if there is one, and its task.
    #[cfg_attr(not(feature = "etcd"), expect(unused_variables))]
    fn authority(&self, config: &Config) -> Result<(Option<Authority>, JoinSet<()>), Error> {
        #[cfg(feature = "etcd")]
        if let Some(etcd) = &self.etcd {
            let (authority, task) = etcd.authority(&self.cluster, config, self.insecure)?;
            return Ok((Some(authority), JoinSet::from_iter([task])));
        }
        Ok((None, JoinSet::new()))
    }

    fn peers(&self) -> Result<BTreeMap<Name, String>, Error> {
        distinct_names(self.peers.iter().map(|(name, _)| name))?;
        let others = self.peers.iter().filter(|(name, _)| *name != self.name);
        others.map(|(name, at)| Ok((name[..].into(), net::checked_address(at)?.into()))).collect()
    }

    async fn storage(&self, hello: &Hello) -> Result<(Box<dyn Storage>, Option<Record>), Error> {
        let Some(path) = self.data_dir.clone() else {
            let sharers = self.resources.iter().flat_map(|(_, sharers)| sharers);
            let has_state = self.voters.iter().chain(sharers).any(|name| *name == self.name);
            return if has_state { Err(Error::NoDataDir) } else { Ok((Box::new(Nowhere), None)) };
        };
        let (cluster, node) = (hello.cluster.clone(), hello.from.name.clone());
        let (directory, record) = DataDir::open(path, cluster, node).await?;
        Ok((Box::new(directory), record))
    }
}
