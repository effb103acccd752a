//! What a node sees of its cluster, and why it has no leader.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;

use crate::peer::Name;
use crate::time::Time;

/// What one node knows at one moment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Status {
    /// Who was last heard to lead, unless that has since ended.
    pub leader: Option<Leader>,
    /// Whether that is this node.
    pub is_leader: bool,
    /// The nodes that the latest election reached, in order. A name is here once for each running
    /// node that bears it.
    pub reachable: Vec<Name>,
    /// The members to which a link is open, and whether each answers. Clients are left out.
    pub links: BTreeMap<Name, bool>,
    /// The sharers that have no working link to this node, though they did not stop cleanly.
    pub absent_sharers: Vec<Name>,
    /// The voters, in order; the founders, until there is a cluster.
    pub voters: Vec<Name>,
    /// The voters that a change under way leads to.
    pub next_voters: Option<Vec<Name>>,
    /// The cluster's identity, once it has been founded.
    pub cluster: Option<u64>,
    /// Whether the reachable nodes include a majority of the voters, or no voters are needed.
    pub has_quorum: bool,
    /// Whether this node bears the name of a voter whose disk it lacks, and so does not vote yet.
    pub is_rejoining: bool,
    /// Whether this node is a voter whose disk the cluster has yet to record. Until then each of its
    /// starts begins with a wait.
    pub is_unrecorded: bool,
    /// Why there is no leader. It is empty while there is one.
    pub obstacles: Vec<Obstacle>,
}

/// The node that leads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Leader {
    /// Its name.
    pub name: Name,
    /// Its fencing token.
    pub token: u64,
    /// What it advertises.
    pub value: Bytes,
}

/// One reason why there is no leader.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// This node founds no cluster, and has met none.
    NoCluster,
    /// A cluster that it has met knows its name with another disk.
    Stranger,
    /// Its disk is empty, so until then it neither founds a cluster nor helps to elect.
    EmptyDisk(Time),
    /// The founders are in reach, and have yet to agree.
    Founding,
    /// There is no majority without these voters, which are out of reach.
    Missing(Vec<Name>),
    /// Nor without these, which have lost their disks and are not taken in yet.
    Wiped(Vec<Name>),
    /// Nodes with these voters' names were turned away, since their disks are not the voters'.
    Strangers(Vec<Name>),
    /// A voter is bound to this node until then, or else is new and waits until then.
    Bound(Option<Name>, Time),
    /// These voters are in reach, but did not vote.
    Silent(Vec<Name>),
    /// No node in reach campaigns.
    NoCampaign,
}

impl Obstacle {
    /// The reason and what would end it, for an operator. `None` if it has ended by `now`.
    pub fn describe(&self, now: Time) -> Option<String> {
        let left = |until: Time| (now < until).then(|| rounded(until - now));
        Some(match self {
            Self::NoCluster => {
                "this node has met no cluster, and founds none; it needs a link to a member".into()
            }
            Self::Stranger => "the cluster knows this node's name with another data directory; \
                 a member must list it as a peer, or it must be started with `rejoin`"
                .into(),
            Self::EmptyDisk(until) => format!(
                "this voter's data directory is new, so it waits {} more, \
                 in case it voted before it was emptied",
                left(*until)?
            ),
            Self::Founding => {
                "the cluster is not founded yet; each new voter first waits for a lease".into()
            }
            Self::Missing(names) => format!(
                "a majority of the voters is out of reach; missing: {}. Start or link them, \
                 or recover if they are gone for good",
                names.join(", ")
            ),
            Self::Wiped(names) => format!(
                "new data directories do not vote until half of the voters, with their data \
                 intact, have taken them in; new: {}. If too few are left, recover",
                names.join(", ")
            ),
            Self::Strangers(names) => format!(
                "strangers with the names of voters were turned away: {}. \
                 If they replace those, start them with `rejoin`",
                names.join(", ")
            ),
            Self::Bound(Some(holder), until) => {
                format!("waiting out the grant to {holder}, which lasts {} more", left(*until)?)
            }
            Self::Bound(None, until) => {
                format!("a voter whose data directory is new waits {} more", left(*until)?)
            }
            Self::Silent(names) => format!(
                "in reach, but not voting: {}. A vote waits for its disk, so see their status",
                names.join(", ")
            ),
            Self::NoCampaign => "no node in reach campaigns".into(),
        })
    }
}

/// `1.5s`, `12m 30s` or `1h 2m`.
fn rounded(span: Duration) -> String {
    match span.as_secs() {
        ..60 => format!("{span:.1?}"),
        seconds @ ..3600 => format!("{}m {}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {}m", seconds / 3600, seconds / 60 % 60),
    }
}
