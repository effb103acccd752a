//! From a node's settings for the network to the tasks that serve it.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::sync::Arc;

use hustings_proto::{GrantedBy, Name, Settings};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tracing::Instrument;

use super::address_book::{AddressBook, Addresses};
use super::capacity::Capacity;
use super::dial::{self, Target};
use super::endpoint::Endpoint;
use super::hello::Hello;
use super::listen;
use super::registry::Registry;
use super::resolver::{Resolver, checked_address};
use super::transport::Transport;
use crate::config::distinct_names;
use crate::error::Error;
use crate::io::LinkEvents;
use crate::shared::Shared;

/// What a builder has been told about the network, not yet checked.
#[derive(Clone, Debug)]
pub(crate) struct NetworkOptions {
    pub(crate) cluster: String,
    /// The kind of store that grants the leases, if voters do not.
    pub(crate) store: Option<&'static str>,
    pub(crate) listen: Option<String>,
    pub(crate) peers: Vec<(String, String)>,
    pub(crate) join: Vec<String>,
    pub(crate) transport: Transport,
    pub(crate) insecure: bool,
    pub(crate) resolver: Resolver,
}

impl Default for NetworkOptions {
    fn default() -> Self {
        let (listen, peers, join, transport, insecure, resolver) = Default::default();
        Self {
            cluster: "hustings".into(),
            store: None,
            listen,
            peers,
            join,
            transport,
            insecure,
            resolver,
        }
    }
}

/// A node's network, which has its port but neither dials nor takes calls yet.
pub(crate) struct Network {
    hello: Hello,
    listener: Option<(TcpListener, SocketAddr)>,
    peers: BTreeMap<Name, String>,
    join: BTreeSet<String>,
    transport: Transport,
    resolver: Resolver,
}

impl Network {
    pub(crate) async fn bind(options: NetworkOptions, settings: &Settings) -> Result<Self, Error> {
        let NetworkOptions { cluster, store, listen, peers, join, transport, insecure, resolver } =
            options;
        let mut hello = Hello::new(settings, &cluster, store)?;
        #[cfg(feature = "tls")]
        if let (Transport::Tls(tls), false) = (&transport, settings.is_client) {
            tls.check_name(&settings.me.name)?;
            peers.iter().try_for_each(|(name, _)| super::tls::check_dns_name(name))?;
            if let GrantedBy::Voters(voters) = &settings.granted_by {
                voters.iter().try_for_each(|name| super::tls::check_dns_name(name))?;
            }
        }
        distinct_names(peers.iter().map(|(name, _)| name))?;
        let peers = peers.into_iter().map(|(name, address)| (Name::from(name), address));
        let peers: BTreeMap<_, _> = peers.filter(|(name, _)| *name != settings.me.name).collect();
        peers.values().chain(&join).try_for_each(|address| checked_address(address).map(drop))?;

        let mut listener = None;
        if let Some(address) = listen {
            let (bound, at) = listen::bind(&address, transport.is_plain() && !insecure).await?;
            // The host as it was given, since a name may outlast its IP address.
            let host = address.rsplit_once(':').map(|(host, _)| host);
            hello.listens_at = host.map(|host| format!("{host}:{}", at.port()));
            listener = Some((bound, at));
        }
        Ok(Self { hello, listener, peers, join: join.into_iter().collect(), transport, resolver })
    }

    pub(crate) fn address(&self) -> Option<SocketAddr> {
        self.listener.as_ref().map(|&(_, address)| address)
    }

    /// Dials and listens until `node` has stopped and its last messages are sent. `addresses` has
    /// those of the voters that an earlier run knew, and gets those that this one learns.
    pub(crate) async fn run(
        self,
        node: Arc<Shared>,
        events: LinkEvents,
        addresses: watch::Sender<Addresses>,
    ) {
        let Self { hello, listener, peers, join, transport, resolver } = self;
        let span = tracing::info_span!("node", name = %hello.from.name);
        let founders = match &node.config.settings.granted_by {
            GrantedBy::Voters(founders) => founders.clone(),
            GrantedBy::Store(_) => BTreeSet::new(),
        };
        let given = peers.keys().chain([&hello.from.name]).cloned().collect();
        let registry = Registry::new(Capacity::of_this_process());
        let (errors, neighbour_log, caller_log) = Default::default();
        let endpoint = Arc::new(Endpoint {
            hello,
            transport,
            resolver,
            node,
            events,
            registry,
            book: AddressBook::new(founders, given, addresses),
            peers: peers.clone(),
            join: join.clone(),
            errors,
            neighbour_log,
            caller_log,
        });
        let peers = peers.into_iter().map(|(name, address)| Target::Peer(name, address));
        let mut tasks = JoinSet::new();
        for target in peers.chain(join.into_iter().map(|address| Target::Join(address, None))) {
            tasks.spawn(dial::keep_linked(endpoint.clone(), target).instrument(span.clone()));
        }
        tasks.spawn(dial::follow_voters(endpoint.clone()).instrument(span.clone()));
        if let Some((listener, _)) = listener {
            listen::serve(endpoint, listener).instrument(span).await;
        }
        while tasks.join_next().await.is_some() {}
    }
}
