//! Settings for a node whose peers are in other processes.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::FutureExt;
use hustings_proto::{Declaration, Settings};

use crate::api::Node;
use crate::config::default_settings;
use crate::key_space::USERS;
use crate::net::{NetworkOptions, Resolver};
use crate::store::Choice;

/// Settings for a [`Node`] that reaches its peers over TCP. They are checked by
/// [`start`](Self::start).
///
/// All nodes of a cluster must be given the same [`cluster`](Self::cluster) name and
/// [resources](Self::resource), and its founders the same [`voters`](Self::voters). The rest may
/// differ.
///
/// # Links
///
/// A node dials a peer whenever it has no link to it. The pause between attempts doubles from 20 ms
/// to 1 s, less up to half at random. An idle link carries heartbeats, and a silent one is closed
/// and dialled again. No takeover waits for that. Each cluster draws a random identity when it is
/// founded, and nodes with different identities never link, even if their clusters have one name.
///
/// A node also dials each voter that its own list does not name, at the address that its neighbours
/// know. That is the voter's [`listen`](Self::listen) address, with `0.0.0.0` replaced by the
/// address that it calls from. If others cannot reach it there, as behind NAT, list it as a
/// [`peer`](Self::peer).
///
/// An open link is never replaced. So a node that calls under the name of a linked one must wait.
/// If the old link falls silent, the caller was a restart of that node, and if not, it is refused.
/// If two nodes with one name reach different neighbours, that shows in
/// [`Snapshot::name_clashes`](crate::Snapshot::name_clashes).
///
/// # Limits
///
/// | What | Limit | Beyond it |
/// |---|---|---|
/// | A frame of the handshake, with the resources | 512 KiB | The node does not start, or closes the connection |
/// | Resources | 65,536 | The node does not start |
/// | Any later frame | 8 MiB | The connection is closed |
/// | Payloads and keys in flight on a link | 128 KiB | The rest wait for an acknowledgement, so that votes are not held up |
/// | Messages waiting on a link, other than payloads | 32 MiB | The link is opened afresh |
/// | Resolving, connecting, greeting | 5 s each | The attempt fails |
/// | Silence on a link | Two leases, within 1 to 10 s | The link is closed |
/// | Unfinished incoming handshakes | 128 | The next caller waits, and one that has taken half a second is closed |
/// | Neighbours other than clients | 1,024 | The next is refused |
/// | Clients linked to one node | 8,192 | The next is told so at once. It uses any other node that it knows of, and keeps trying |
/// | Log lines | 30 a minute on neighbours, and 30 on other callers | One line says that more are left out |
///
/// A node keeps 48 file descriptors for its disk, its peers and its probes, and gives clients at
/// most three quarters of the rest. So with a limit of 1,024 open files it takes 732 clients.
/// `hustings node` raises its soft limit as far as it may. In your own program, raise it before the
/// node starts.
///
/// # Formats
///
/// Numbers in these headers are big-endian.
///
/// | Format | Version | Layout |
/// |---|---|---|
/// | Wire | 2 | Each way: `hustings`, the version in 2 bytes, then frames of Protocol Buffers, each with its length in 4 bytes |
/// | `state` | 3 | `hustings`, the version in 2 bytes, then the cluster, the node and its record in postcard, and a CRC-32 of all that |
///
/// Nodes with different wire versions do not link. Within a version a node skips the fields and
/// messages that it does not know, so a later release can add them. A `state` of version 1 or 2 is
/// read whole, and is in version 3 after its next write.
#[derive(Clone, Debug)]
#[must_use]
pub struct NodeBuilder {
    pub(super) name: String,
    pub(super) network: NetworkOptions,
    pub(super) voters: Vec<String>,
    pub(super) store: Option<Choice>,
    /// Its default depends on the store.
    pub(super) lease: Option<Duration>,
    pub(super) resources: Vec<(String, Vec<String>)>,
    pub(super) data_dir: Option<PathBuf>,
    pub(super) margin: Option<Duration>,
    pub(super) settle_time: Option<Duration>,
    pub(super) settings: Settings,
}

impl Node {
    /// Begins the settings of a node that reaches its peers over TCP. No other node of the cluster
    /// may have this `name`.
    ///
    /// ```no_run
    /// # use hustings_service::{Error, Node};
    /// # async fn serve() -> Result<(), Error> {
    /// let node = Node::builder("api-1")
    ///     .listen("127.0.0.1:7401")
    ///     .peer("api-2", "localhost:7402")
    ///     .peer("api-3", "localhost:7403")
    ///     .voters(["api-1", "api-2", "api-3"])
    ///     .data_dir("state/api-1")
    ///     .start()
    ///     .await?;
    /// let leadership = node.campaign().await?;
    /// # Ok(()) }
    /// ```
    pub fn builder(name: impl Into<String>) -> NodeBuilder {
        NodeBuilder {
            name: name.into(),
            network: NetworkOptions::default(),
            voters: Vec::new(),
            store: None,
            lease: None,
            resources: Vec::new(),
            data_dir: None,
            margin: None,
            settle_time: None,
            settings: default_settings(),
        }
    }
}

impl NodeBuilder {
    /// Names the cluster, so that its nodes refuse those of another. The default is `hustings`.
    pub fn cluster(mut self, name: impl Into<String>) -> Self {
        self.network.cluster = name.into();
        self
    }

    /// Takes connections at `host:port`. With port 0 the system picks one, and
    /// [`Node::local_addr`] tells which. By default a node only dials.
    pub fn listen(mut self, address: impl ToString) -> Self {
        self.network.listen = Some(address.to_string());
        self
    }

    /// Keeps a link to the node `name` at `host:port`. It is enough that either lists the other.
    ///
    /// The host is resolved anew at each attempt, and need not exist yet. An entry for this node
    /// itself is passed over, so all nodes can be given one list.
    pub fn peer(mut self, name: impl Into<String>, address: impl ToString) -> Self {
        self.network.peers.push((name.into(), address.to_string()));
        self
    }

    /// Joins the cluster of the nodes at `addresses`, each a `host:port`, in place of naming its
    /// [`voters`](Self::voters). One address is enough; more help if that node is down.
    ///
    /// The node learns who votes and where, and keeps a link to each voter. With a
    /// [`data_dir`](Self::data_dir) it remembers that, and can be [made a voter](Node::add_voters).
    /// It never founds a cluster.
    ///
    /// It dials these addresses again only while it has no majority in reach.
    pub fn join(mut self, addresses: impl IntoIterator<Item: ToString>) -> Self {
        self.network.join = addresses.into_iter().map(|address| address.to_string()).collect();
        self
    }

    /// The nodes that found the cluster, and of which a majority must then back a leader or a holder
    /// of keys. All of them must be up for the founding. They need not be neighbours, nor include
    /// this node. Once the voters have been
    /// [changed](Node::set_voters), what the node has stored or learns wins over this list.
    pub fn voters(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.voters = names.into_iter().map(Into::into).collect();
        self
    }

    /// Has etcd grant the leadership and keys, in place of [`voters`](Self::voters). The election
    /// there bears the [`cluster`](Self::cluster)'s name. Nodes then need no peers, and no data
    /// directory unless they share a resource.
    ///
    /// The [`lease`](Self::lease) is rounded up to whole seconds, and etcd may lengthen it to its own
    /// minimum. The node starts whether or not etcd answers: see [`Snapshot::store_error`].
    ///
    /// [`Snapshot::store_error`]: crate::Snapshot::store_error
    #[cfg(feature = "etcd")]
    pub fn etcd(mut self, etcd: crate::store::Etcd) -> Self {
        self.store = Some(Choice::etcd(etcd));
        self
    }

    /// Has PostgreSQL grant the leadership and keys, in place of [`voters`](Self::voters). Nodes
    /// then need no peers, and no data directory unless they share a resource.
    ///
    /// The node starts whether or not the database answers: see [`Snapshot::store_error`].
    ///
    /// [`Snapshot::store_error`]: crate::Snapshot::store_error
    #[cfg(feature = "postgres")]
    pub fn postgres(mut self, postgres: crate::store::Postgres) -> Self {
        self.store = Some(Choice::postgres(postgres));
        self
    }

    /// Has Kubernetes grant the leadership and keys, in place of [`voters`](Self::voters). The
    /// leader's Lease bears the [`cluster`](Self::cluster)'s name. Nodes then need no peers, and no
    /// data directory unless they share a resource.
    ///
    /// The [`lease`](Self::lease) is rounded up to whole seconds. The node starts whether or not the
    /// API server answers: see [`Snapshot::store_error`].
    ///
    /// [`Snapshot::store_error`]: crate::Snapshot::store_error
    #[cfg(feature = "kubernetes-any-version")]
    pub fn kubernetes(mut self, kubernetes: crate::store::Kubernetes) -> Self {
        self.store = Some(Choice::kubernetes(kubernetes));
        self
    }

    /// Declares a resource that its `sharers` can lock. Each two of them need a link.
    pub fn resource(
        mut self,
        name: impl Into<String>,
        sharers: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        self.resources.push((name.into(), sharers.into_iter().map(Into::into).collect()));
        self
    }

    /// Where this node keeps its state. A voter or a sharer must have a directory of its own,
    /// which is created if it is absent.
    ///
    /// The directory is locked while the node runs. The file `state` holds the directory's random
    /// identity and the cluster's, the voters, the highest tokens, the latest grants, checksums of
    /// the keys that clients have declared, and the sharers that have left. `state.peers` holds the
    /// voters' addresses that the node has learnt, and can be deleted.
    ///
    /// Each change is written to `state.new`, synced, and renamed to `state`. On Unix the directory
    /// is then synced too. A renewal that changes nothing writes nothing.
    pub fn data_dir(mut self, path: impl Into<PathBuf>) -> Self {
        self.data_dir = Some(path.into());
        self
    }

    /// Vouches that this node replaces a voter of its name whose data directory is lost, in a
    /// cluster whose [`longest_lease`](Self::longest_lease) is given. The others then take it in
    /// even if none lists it as a peer, and it never founds a cluster. With state in the directory,
    /// this has no effect.
    pub fn rejoin(mut self, longest_lease: Duration) -> Self {
        self.settings.rejoin = true;
        self.longest_lease(longest_lease)
    }

    /// The longest lease that this node grants as a voter. By default that is its own
    /// [`lease`](Self::lease). A node that asks for more gets the longest that a majority allows.
    ///
    /// Founders wait that long before they found a cluster, since they may have granted such a lease
    /// before their data directories were emptied.
    pub fn longest_lease(mut self, lease: Duration) -> Self {
        self.settings.longest_lease = self.settings.longest_lease.max(lease);
        self
    }

    /// If this node founds the cluster, its tokens start above `floor`. That is for stores that have
    /// seen higher tokens than the wall clock gives: the seconds since 2020, times 2^21.
    ///
    /// The date that counts is the latest that a majority of the voters has reached. A node refuses
    /// to start if its own clock is before 2020.
    pub fn token_floor(mut self, floor: u64) -> Self {
        self.settings.token_floor = floor;
        self
    }

    /// What this node tells the others about itself, such as the address of its API, in at most
    /// [`MAX_VALUE_BYTES`](crate::MAX_VALUE_BYTES). They see it with its name when it
    /// [leads](crate::Snapshot::leader_value), and among the [`members`](Node::members).
    pub fn advertise(mut self, value: impl Into<Bytes>) -> Self {
        self.settings.advertised = value.into();
        self
    }

    /// Makes this a client, which only takes and watches keys. It relays nothing, never leads and
    /// is no member, so it can come and go without disturbing anyone. It needs no port and no data
    /// directory, but it does need a name that no other running node has.
    pub fn client(mut self, is_client: bool) -> Self {
        self.settings.is_client = is_client;
        self
    }

    /// Promises the voters that this node takes no keys but these, of which it names at most 64. With
    /// more, this has no effect. Any other key is refused with
    /// [`KeyLimit::Undeclared`](crate::KeyLimit::Undeclared).
    ///
    /// Suppose that a node dies, and the voter that keeps the table of keys then restarts. No key is
    /// granted until the dead node's lease has run out, since it could hold any. With this promise
    /// only its own keys wait, so give it to a node that has a long lease.
    pub fn only_keys(mut self, keys: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let keys = Vec::from_iter(keys.into_iter().map(|key| [USERS, key.as_ref()].concat()));
        self.settings.keys = Declaration::of(keys.iter().map(String::as_str));
        self
    }

    /// For how long this node leads without a renewal, and so about how long the cluster is without
    /// a leader if it crashes: from 20 ms to an hour. The default is one second with voters, 10 s
    /// with etcd, 15 s with Kubernetes and 30 s with PostgreSQL. Voters grant no more than their
    /// [`longest_lease`](Self::longest_lease).
    pub fn lease(mut self, lease: Duration) -> Self {
        self.lease = Some(lease);
        self
    }

    /// How much any node's clock may gain or lose in one lease: at most a quarter of it. The
    /// default is a twentieth.
    pub fn margin(mut self, margin: Duration) -> Self {
        self.margin = Some(margin);
        self
    }

    /// For how long this node keeps the leadership or a key for work that was told to stop and has
    /// not. The default is ten seconds.
    pub fn grace(mut self, grace: Duration) -> Self {
        self.settings.grace = grace;
        self
    }

    /// For how long a node takes part in [`distribute`](crate::Node::distribute) before it is
    /// handed keys that run elsewhere. Running keys also stay where they are for this long after a
    /// node has left, so that a rolling deploy moves few. The default is five leases, and at most
    /// 30 seconds.
    pub fn settle_time(mut self, time: Duration) -> Self {
        self.settle_time = Some(time);
        self
    }

    /// This node's rank among those that campaign: the highest wins, and of equals the last name.
    /// The default is 0. Nodes compare their ranks over their links, so on a store they need
    /// [peers](Self::peer).
    pub fn priority(mut self, priority: i32) -> Self {
        self.settings.priority = priority;
        self
    }

    /// Whether this node, when it leads, hands over to a higher priority. By default it stays.
    ///
    /// It hands over once its guard is dropped. If the new leader fails within a minute, the old
    /// one refuses to hand over again for 5 s. That wait doubles each time, up to 5 min.
    pub fn preempt(mut self, preempt: bool) -> Self {
        self.settings.preempt = preempt;
        self
    }

    /// Uses mutual TLS on every connection. The certificate must bear this node's name, unless it is
    /// a [`client`](Self::client).
    #[cfg(feature = "tls")]
    pub fn tls(mut self, tls: crate::net::Tls) -> Self {
        self.network.transport = crate::net::Transport::Tls(tls);
        self
    }

    /// Whether to listen beyond loopback without TLS. Whoever can reach the port can then pose as
    /// any node. By default that is refused.
    pub fn insecure(mut self, insecure: bool) -> Self {
        self.network.insecure = insecure;
        self
    }

    /// Finds peers through `resolve`, and not through the system's resolver. At each attempt it is
    /// given the `host:port` to dial, and has five seconds to say what to try.
    pub fn resolver<F>(mut self, resolve: impl Fn(String) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = io::Result<Vec<SocketAddr>>> + Send + 'static,
    {
        self.network.resolver = Resolver(Arc::new(move |address| resolve(address).boxed()));
        self
    }
}
