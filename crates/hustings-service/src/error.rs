//! What can go wrong.

use std::path::PathBuf;
use std::time::Duration;

use hustings_proto::{ChangeError, KeyLimit, MAX_TOKEN_FLOOR, Refusal, Table, Timing};

use crate::limits::{MAX_KEY_BYTES, MAX_NAME_BYTES, MAX_PAYLOAD_BYTES, MAX_VALUE_BYTES};

/// Why a node could not start, or a call on one failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The node has shut down or crashed, or is shutting down.
    #[error("the node has stopped; start it again and use the new handle")]
    Stopped,

    /// Nodes are tokio tasks, so they need a runtime with timers and, between processes, sockets.
    #[error("this needs a tokio runtime with timers and I/O; build one with `enable_all`")]
    NoRuntime,

    /// A [client](crate::NodeBuilder::client) was asked to lead.
    #[error("a client never leads; take a key, or build the node without `client`")]
    Client,

    /// A node on a store has no links to the others, and was asked for something that needs them.
    #[error(
        "{what} needs links between the nodes, since the store does not carry it; give each node an address to listen on, and its peers"
    )]
    #[non_exhaustive]
    Unlinked {
        /// What that was.
        what: &'static str,
    },

    /// No node has this name.
    #[error("there is no node `{name}`; {hint}")]
    UnknownNode {
        /// The name that was given.
        name: String,
        /// The nearest name that exists, or a list of them.
        hint: String,
    },

    /// No resource has this name.
    #[error("there is no resource `{name}`; {hint}")]
    UnknownResource {
        /// The name that was given.
        name: String,
        /// The nearest name that exists, or a list of them.
        hint: String,
    },

    /// A node asked for a resource that it does not share.
    #[error("`{node}` does not share `{resource}`; list it among that resource's sharers")]
    NotASharer {
        /// The node that asked.
        node: String,
        /// What it asked for.
        resource: String,
    },

    /// A resource was given an empty list of sharers.
    #[error("nobody shares `{resource}`; name the nodes that may lock it")]
    NoSharers {
        /// That resource.
        resource: String,
    },

    /// There are more resources than one lock could take.
    #[error(
        "{resources} resources are too many; declare at most {}, or use keys",
        Table::MAX_RESOURCES
    )]
    TooManyResources {
        /// How many were declared.
        resources: usize,
    },

    /// Two sharers of a resource are not neighbours, so neither could ever lock it.
    #[error("`{a}` and `{b}` share `{resource}` but have no link; link all its sharers directly")]
    UnlinkedSharers {
        /// The resource.
        resource: String,
        /// One sharer.
        a: String,
        /// The other.
        b: String,
    },

    /// [`try_acquire`](crate::Node::try_acquire) or [`try_lock`](crate::Node::try_lock) would have
    /// had to wait.
    #[error("the call would have to wait for `{by}`; try again later")]
    Busy {
        /// The node in the way: this one, if another of its calls is.
        by: String,
    },

    /// [`lock_timeout`](crate::Node::lock_timeout) ran out of time.
    #[error("no lock within {timeout:?}: {reason}")]
    #[non_exhaustive]
    LockTimeout {
        /// The time that was allowed.
        timeout: Duration,
        /// The nodes in the way: this one, if another of its calls is.
        waiting_for: Vec<String>,
        /// How each is in the way, and what to do.
        reason: String,
    },

    /// A key was not granted in time.
    #[error("no key {key:?} within {timeout:?}: {reason}")]
    #[non_exhaustive]
    KeyTimeout {
        /// The key.
        key: String,
        /// The time that was allowed.
        timeout: Duration,
        /// The node that held it, or `None` if the cluster did not answer.
        holder: Option<String>,
        /// What stood in the way.
        reason: String,
    },

    /// The name of a key, or a prefix, is longer than [`MAX_KEY_BYTES`].
    #[error("a key of {bytes} bytes is too long; give at most {MAX_KEY_BYTES}")]
    KeyTooLong {
        /// Its length.
        bytes: usize,
    },

    /// A key's value, or what a node advertises, is longer than [`MAX_VALUE_BYTES`].
    #[error("a value of {bytes} bytes is too long; give at most {MAX_VALUE_BYTES}")]
    ValueTooLong {
        /// Its length.
        bytes: usize,
    },

    /// There would be too many keys, waiters or watches.
    #[error(transparent)]
    KeyLimit(KeyLimit),

    /// The node holds or awaits as many keys as its store allows.
    #[error("on {store} a node can hold or await at most {limit} keys; free some, or add nodes")]
    #[non_exhaustive]
    StoreLimit {
        /// Which store that is.
        store: &'static str,
        /// What `members` and `distribute` hold counts too.
        limit: usize,
    },

    /// A key was given a [limit](crate::KeyRequest::limit) of 0.
    #[error("a limit of 0 would let nobody hold the key; give at least 1")]
    ZeroLimit,

    /// A key's limit is too high, or a shared key has as many holders as its store can list.
    #[error("on {store} a key can have at most {limit} holders; allow fewer, or use several keys")]
    #[non_exhaustive]
    TooManyHolders {
        /// Which store that is, or `the voters`.
        store: &'static str,
        /// The most that it allows.
        limit: usize,
    },

    /// A key was to be shared or given a limit, and a voter is of a release that knows neither.
    #[error(
        "a voter of an older release does not support limits or shared keys; upgrade every voter \
         and every node that relays to them, and then restart this node"
    )]
    OldVoter,

    /// A call for several keys named none.
    #[error("no key was named; name at least one")]
    NoKeys,

    /// The name of a group for [`distribute`](crate::Node::distribute) has a `/`.
    #[error(
        "the group {group:?} has a `/` in its name, so its keys could be those of another group; \
         use another separator"
    )]
    #[non_exhaustive]
    BadGroup {
        /// That name.
        group: String,
    },

    /// The node is drained, so a key could only be had by waiting until that is undone.
    #[error("this node is drained, and takes no key until the drain is undone")]
    Drained,

    /// The node that was to lead next cannot.
    #[error("`{name}` cannot lead next; name another node that is in reach and is campaigning")]
    NoSuccessor {
        /// The name that was given.
        name: String,
    },

    /// A name of a node or resource is empty, too long or holds a control character.
    #[error("{name:?} cannot be a name; give 1 to {MAX_NAME_BYTES} bytes of printable text")]
    BadName {
        /// The start of the name that was given.
        name: String,
    },

    /// Two nodes or two resources were given one name.
    #[error("the name `{name}` is given twice; give each its own")]
    DuplicateName {
        /// That name.
        name: String,
    },

    /// There are more or fewer names than nodes.
    #[error("{names} names were given for {nodes} nodes; give one for each")]
    NameCount {
        /// How many names there are.
        names: usize,
        /// How many nodes there are.
        nodes: usize,
    },

    /// The topology cannot carry a cluster.
    #[error("{reason}")]
    #[non_exhaustive]
    Topology {
        /// What is wrong with it, and what to do.
        reason: String,
    },

    /// Two nodes have no link, but the call needs one.
    #[error("`{a}` and `{b}` have no link; name two neighbours")]
    NoLink {
        /// One node.
        a: String,
        /// The other.
        b: String,
    },

    /// The list of voters is empty.
    #[error(
        "there are no voters; name at least one, and three to survive a failure, or join a cluster"
    )]
    NoVoters,

    /// The voters were not changed.
    #[error("cannot change the voters: {0}")]
    ChangeVoters(ChangeError),

    /// A node with TLS asked for other voters, and is not one itself.
    #[error("with TLS only a voter may change the voters, and this node is not one; ask a voter")]
    NotAVoter,

    /// A node in another process did not say that it has changed the voters.
    #[error("cannot change the voters at {address}: {reason}")]
    #[non_exhaustive]
    RemoteChange {
        /// The address that was asked.
        address: String,
        /// What the node said, or what happened instead.
        reason: String,
    },

    /// A node in another process did not say that it has done as it was told.
    #[error("cannot {what} the node at {address}: {reason}")]
    #[non_exhaustive]
    RemoteOrder {
        /// The verb for what it was told.
        what: &'static str,
        /// The address that was asked.
        address: String,
        /// What the node said, or what happened instead.
        reason: String,
    },

    /// A node was given both addresses to join by and founders.
    #[error(
        "a node that joins learns the voters from the cluster; give `join` or `voters`, not both"
    )]
    JoinWithVoters,

    /// The only voter cannot rejoin, since there is nobody to take it in.
    #[error(
        "the only voter has nobody to rejoin; start it without `rejoin`, to found a new cluster"
    )]
    RejoinAlone,

    /// The floor would leave tokens no room below 2^53.
    #[error("a token floor of {floor} is too near 2^53; give at most {MAX_TOKEN_FLOOR}")]
    BadTokenFloor {
        /// The floor that was given.
        floor: u64,
    },

    /// The wall clock, from which a new cluster takes its first token, is clearly wrong.
    #[error("the wall clock is before 2020, so tokens could repeat; set the clock")]
    BadWallClock,

    /// The lease is too short for its margin, or outside the limits.
    #[error(
        "a lease of {lease:?} with a margin of {margin:?} cannot work; \
         give a lease of {:?} to {:?} that is at least four times the margin",
        Timing::MIN_LEASE,
        Timing::MAX_LEASE
    )]
    BadLease {
        /// The lease that was given.
        lease: Duration,
        /// The margin that was given, or the default.
        margin: Duration,
    },

    /// An address is not of the form `host:port`.
    #[error("{address:?} is not an address; give a host and a port, as in `127.0.0.1:7401`")]
    BadAddress {
        /// The address that was given.
        address: String,
    },

    /// Something else listens at the address.
    #[error("the address {address} is in use; stop what listens there, or give another port")]
    AddressInUse {
        /// The address that was given.
        address: String,
    },

    /// The node cannot listen at the address, for some other reason.
    #[error("cannot listen at {address}: {reason}")]
    #[non_exhaustive]
    Listen {
        /// The address that was given.
        address: String,
        /// What the system said.
        reason: String,
    },

    /// The address is beyond loopback, and neither TLS nor `insecure` is set.
    #[error(
        "whoever can reach {address} could pose as any node; \
         use TLS, or set `insecure` if the network is trusted"
    )]
    Insecure {
        /// The address that was given.
        address: String,
    },

    /// A certificate or key cannot be used.
    #[error("cannot use {what} for TLS: {reason}")]
    #[non_exhaustive]
    Tls {
        /// The file, or the part that it plays.
        what: String,
        /// What is wrong with it.
        reason: String,
    },

    /// The settings for etcd cannot work.
    #[error("cannot use etcd: {reason}")]
    #[non_exhaustive]
    Etcd {
        /// What is wrong with them, and what to do.
        reason: String,
    },

    /// The settings for PostgreSQL cannot work.
    #[error("cannot use PostgreSQL: {reason}")]
    #[non_exhaustive]
    Postgres {
        /// What is wrong with them, and what to do.
        reason: String,
    },

    /// The settings for Kubernetes cannot work.
    #[error("cannot use Kubernetes: {reason}")]
    #[non_exhaustive]
    Kubernetes {
        /// What is wrong with them, and what to do.
        reason: String,
    },

    /// A node was given a store, and also voters or a cluster to join.
    #[error("{store} takes the place of the voters; give one or the other")]
    #[non_exhaustive]
    StoreWithVoters {
        /// Which store that is.
        store: &'static str,
    },

    /// A cluster with voters was asked for a fault of its store.
    #[error("this cluster has voters and no store; build it with `fake_store`")]
    NoStore,

    /// The resources do not fit in a handshake.
    #[error(
        "the resources and their sharers take over {limit} bytes; give fewer, or shorter names"
    )]
    SettingsTooLong {
        /// The most that fits.
        limit: usize,
    },

    /// No node told its status.
    #[error("no status from {address}: {reason}")]
    #[non_exhaustive]
    NoStatus {
        /// The address that was asked.
        address: String,
        /// What happened instead.
        reason: String,
    },

    /// A voter or a sharer was given no data directory.
    #[error("a node that votes or shares a resource keeps state; give it a data directory")]
    NoDataDir,

    /// The data directory cannot be created, locked or read.
    #[error("cannot keep state in {}: {reason}", path.display())]
    #[non_exhaustive]
    DataDir {
        /// The directory, or a file in it.
        path: PathBuf,
        /// What the system said.
        reason: String,
    },

    /// Another node is running on the data directory.
    #[error("a running node holds {}; stop it, or give each its own directory", path.display())]
    DataDirInUse {
        /// The directory.
        path: PathBuf,
    },

    /// The stored state is not as it was written. The file is left as it is.
    #[error("{} is damaged; move it away and start with `rejoin`", path.display())]
    DamagedState {
        /// The file.
        path: PathBuf,
    },

    /// A later release stored the state. The file is left as it is.
    #[error("{} has format {version}, from a later release; run that release", path.display())]
    NewerState {
        /// The file.
        path: PathBuf,
        /// The version of its format.
        version: u16,
    },

    /// The stored state is that of another node or cluster. The file is left as it is.
    #[error(
        "{} belongs to the node `{node}` of the cluster `{cluster}`; \
         give each node its own directory",
        path.display()
    )]
    ForeignState {
        /// The file.
        path: PathBuf,
        /// The cluster in which it was stored.
        cluster: String,
        /// The node that stored it.
        node: String,
    },

    /// A clock cannot run at this rate.
    #[error("a clock cannot run at {rate} times the true rate; give a rate from 0.01 to 100")]
    BadRate {
        /// The rate that was given.
        rate: String,
    },

    /// A gather could not begin in time, because elections followed one another or links were full.
    #[error("the cluster did not settle within {timeout:?}; try again, or allow longer")]
    Unsettled {
        /// The time that was allowed.
        timeout: Duration,
    },

    /// A payload is longer than [`MAX_PAYLOAD_BYTES`].
    #[error("a payload of {bytes} bytes is too long; send at most {MAX_PAYLOAD_BYTES}")]
    PayloadTooLong {
        /// Its length.
        bytes: usize,
    },
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Busy(by) => Self::Busy { by: by.to_string() },
            Refusal::Limit(limit) => Self::KeyLimit(limit),
            Refusal::StoreLimit(store) => {
                Self::StoreLimit { store: store.name, limit: store.max_claims }
            }
            Refusal::Holders(store) => {
                Self::TooManyHolders { store: store.name, limit: store.max_holders }
            }
            Refusal::OldArbiter => Self::OldVoter,
            Refusal::Client => Self::Client,
            Refusal::Drained => Self::Drained,
            Refusal::NoSuccessor(name) => Self::NoSuccessor { name: name.to_string() },
            Refusal::Stopped => Self::Stopped,
        }
    }
}
