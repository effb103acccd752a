//! What a node sees of its cluster, and why it has no leader.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use bytes::Bytes;

use crate::peer::Name;
use crate::time::Time;

const RECOVER: &str = "hustings voters HOST:PORT --recover";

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
    /// Whether the node has been drained.
    pub is_drained: bool,
    /// Why the store cannot be used, while it cannot.
    pub store_error: Option<String>,
    /// How the nodes' settings could lead to a second cluster.
    pub hazards: Vec<Hazard>,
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

/// A list of founders that could found a second cluster while this one goes on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hazard {
    pub(crate) founders: Vec<Name>,
    /// The running nodes that need other settings.
    pub(crate) nodes: Vec<Name>,
    pub(crate) voters: Vec<Name>,
    /// Whether there are several founders, and none is a voter any more.
    pub(crate) is_retired: bool,
}

impl fmt::Display for Hazard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (founders, voters) = (self.founders.join(","), self.voters.join(","));
        let stop = if self.is_retired { "stop for good, or " } else { "" };
        write!(
            f,
            "`--voters {founders}` would found a second cluster if those nodes lost their data \
             directories. To prevent that, {stop}restart `{}` with `--voters {voters}` or with `--join`",
            self.nodes.join("`, `")
        )
    }
}

/// One reason why there is no leader.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// This node founds no cluster, and has met none.
    NoCluster,
    /// A cluster that it has met knows its name with another disk.
    Stranger,
    /// Its disk is empty, so until then it founds no cluster.
    EmptyDisk(Time),
    /// The founders are in reach, and have yet to agree.
    Founding,
    /// The cluster is not founded without these founders.
    AbsentFounders {
        /// They are out of reach, or were started with other settings.
        absent: Vec<Name>,
        /// The other founders.
        present: Vec<Name>,
    },
    /// There is no majority without these voters, which are out of reach.
    Missing(Vec<Name>),
    /// Nor without these, which have lost their disks and are not taken in yet.
    Wiped(Vec<Name>),
    /// Nodes with these voters' names were turned away, since their disks are not the voters'.
    Strangers(Vec<Name>),
    /// A voter is bound to this node until then.
    Bound(Name, Time),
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
                "this node has met no cluster, and is not set up to found one; it needs a link to \
                 a member. If there is no cluster, start all founders with `--voters`"
                    .into()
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
                "the cluster is not founded yet; each new voter first waits for the length of a \
                 lease"
                    .into()
            }
            Self::AbsentFounders { absent, present } => {
                let waiting = format!(
                    "the cluster is founded once all its founders are up, with the same `--voters` \
                     and no `--rejoin`; missing: {}",
                    absent.join(", ")
                );
                if present.len() > absent.len() {
                    let command = format!("{RECOVER} {}", present.join(","));
                    format!(
                        "{waiting}. If they will never come, `{command}` founds it without them"
                    )
                } else {
                    waiting
                }
            }
            Self::Missing(names) => format!(
                "a majority of the voters is out of reach; missing: {}. Start or link them, \
                 or run `{RECOVER} NAMES` if they are gone for good",
                names.join(", ")
            ),
            Self::Wiped(names) => format!(
                "new data directories do not vote until half of the voters, with their data \
                 intact, have admitted them; new: {}. If too few are left, run \
                 `{RECOVER} NAMES`",
                names.join(", ")
            ),
            Self::Strangers(names) => format!(
                "strangers with the names of voters were turned away: {}. \
                 If they replace those voters, start them with `rejoin`",
                names.join(", ")
            ),
            Self::Bound(holder, until) => {
                format!("waiting out the grant to {holder}, which lasts {} more", left(*until)?)
            }
            Self::Silent(names) => format!(
                "in reach, but not voting: {}. A voter must write to its disk before it votes, so \
                 see their status",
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
