//! What a node is told before it starts.

use std::collections::BTreeSet;
use std::time::Duration;

use bytes::Bytes;

use crate::declaration::Declaration;
use crate::lease::Timing;
use crate::locks::Table;
use crate::peer::{Name, Peer};
use crate::store_io::StoreKind;

/// The settings of one run of one node. Checking names and sizes is the driver's job.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The incarnation must differ from that of every other run under this name. Identities of
    /// disks and clusters are made from it, so between processes it must be random.
    pub me: Peer,
    /// Who grants the leases.
    pub granted_by: GrantedBy,
    /// Whether the node can store a [`Record`](crate::Record). A voter or a sharer must.
    pub has_disk: bool,
    /// A client only takes and watches keys. It relays nothing, never leads and is in no tree, so
    /// its coming and going disturbs nobody.
    pub is_client: bool,
    /// The keys that it may take.
    pub keys: Declaration,
    /// The same on all nodes but clients.
    pub resources: Table,
    /// How long its leases are.
    pub timing: Timing,
    /// For how long a lease is kept for work that was asked to stop and has not.
    pub grace: Duration,
    /// Of the nodes that campaign, the highest wins.
    pub priority: i32,
    /// Whether this node, when it leads, gives way to a higher priority.
    pub preempt: bool,
    /// What the others learn together with its name when it leads, such as its address.
    pub advertised: Bytes,
    /// The operator vouches that this is the successor of a voter that lost its disk. It then
    /// never founds a cluster.
    pub rejoin: bool,
    /// The longest lease that it grants as a voter, unless its own is longer. With an empty disk it
    /// waits that out, since it may have granted one in an earlier life.
    pub longest_lease: Duration,
    /// The wall clock at the start. It gives tokens a floor, and decides nothing else.
    pub since_2020: Duration,
    /// Whether each of its terms takes a token from the voters' clocks. Otherwise tokens count up by
    /// one, which is enough where no disk can be restored from a backup.
    pub follows_clock: bool,
    /// A founding takes this as its floor, if the clock gives less.
    pub token_floor: u64,
    /// Whether this run began together with its whole cluster, and so is not one of a series of
    /// restarts. Otherwise a node without a vote lets others go first for half a lease.
    pub is_first_run: bool,
}

/// Who grants the leases.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GrantedBy {
    /// The cluster's own voters. These are the founders: whatever the node has stored or learns is
    /// newer, and wins. A node that only joins names none.
    Voters(BTreeSet<Name>),
    /// An outside store, such as etcd.
    Store(StoreKind),
}

impl Settings {
    /// The defaults for `me`: a member with a disk and a lease of one second.
    pub fn new(me: Peer, granted_by: GrantedBy) -> Self {
        Self {
            me,
            granted_by,
            has_disk: true,
            is_client: false,
            keys: Declaration::default(),
            resources: Table::default(),
            timing: Timing { lease: Duration::from_secs(1), margin: Duration::from_millis(50) },
            grace: Duration::from_secs(10),
            priority: 0,
            preempt: false,
            advertised: Bytes::new(),
            rejoin: false,
            longest_lease: Duration::ZERO,
            since_2020: Duration::ZERO,
            follows_clock: false,
            token_floor: 0,
            is_first_run: false,
        }
    }
}
