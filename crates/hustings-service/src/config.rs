//! A node's settings, and the limits on them.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use crate::Error;
use crate::lease::Terms;
use crate::locks::Table;
use crate::peer::Name;

/// The longest payload of a broadcast, a question or an answer.
pub const MAX_PAYLOAD_BYTES: usize = 64 * 1024;
pub(crate) const MAX_NAME_BYTES: usize = 255;
pub(crate) const MIN_LEASE: Duration = Duration::from_millis(20);
pub(crate) const MAX_LEASE: Duration = Duration::from_secs(3600);

/// For how long a lease can bind a voter, whatever its margin.
pub(crate) fn longest_binding(lease: Duration) -> Duration {
    lease + lease / 4
}

/// What a builder has been told about one node, not yet checked.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub(crate) lease: Duration,
    pub(crate) margin: Option<Duration>,
    pub(crate) grace: Duration,
    pub(crate) priority: i32,
    pub(crate) preempt: bool,
}

impl Default for Settings {
    fn default() -> Self {
        let (lease, grace) = (Duration::from_secs(1), Duration::from_secs(10));
        Self { lease, margin: None, grace, priority: 0, preempt: false }
    }
}

/// The checked settings of one node.
#[derive(Clone, Debug)]
pub(crate) struct Config {
    pub(crate) name: Name,
    pub(crate) voters: Voters,
    /// The nodes that a gather reports as missing even when they cannot be reached.
    pub(crate) roster: Arc<[Name]>,
    /// The same on every node. Make it with [`checked_resources`].
    pub(crate) resources: Table,
    pub(crate) terms: Terms,
    /// For how long the lease is kept for a leader that was asked to stop and has not.
    pub(crate) grace: Duration,
    pub(crate) priority: i32,
    /// Whether this node, when it leads, gives way to a higher priority.
    pub(crate) preempt: bool,
    /// Set if this node may have voted before and lost its state: the longest that any grant
    /// binds. It has no effect on a node that has state.
    pub(crate) rejoin: Option<Duration>,
    /// Where this node listens, if it does.
    pub(crate) address: Option<SocketAddr>,
}

impl Config {
    pub(crate) fn new(name: &str, voters: Voters, settings: &Settings) -> Result<Self, Error> {
        let &Settings { lease, margin, grace, priority, preempt } = settings;
        let terms = checked_terms(lease, margin)?;
        let name = checked_name(name)?;
        let (roster, resources) = (voters.0.clone(), Table::default());
        Ok(Self {
            name,
            voters,
            roster,
            resources,
            terms,
            grace,
            priority,
            preempt,
            rejoin: None,
            address: None,
        })
    }

    /// The settings for a start without state, in a cluster whose longest lease is `longest`.
    pub(crate) fn rejoining(mut self, longest: Duration) -> Result<Self, Error> {
        if self.voters.names() == [self.name.clone()] {
            return Err(Error::RejoinAlone);
        }
        let longest = checked_terms(longest.max(self.terms.lease), None)?.lease;
        self.rejoin = Some(longest_binding(longest));
        Ok(self)
    }
}

fn checked_terms(lease: Duration, margin: Option<Duration>) -> Result<Terms, Error> {
    let margin = margin.unwrap_or(lease / 20);
    if (MIN_LEASE..=MAX_LEASE).contains(&lease) && margin <= lease / 4 {
        Ok(Terms { lease, margin })
    } else {
        Err(Error::BadLease { lease, margin })
    }
}

pub(crate) fn checked_name(name: &str) -> Result<Name, Error> {
    if (1..=MAX_NAME_BYTES).contains(&name.len()) && !name.contains(char::is_control) {
        Ok(name.into())
    } else {
        Err(Error::BadName { name: name.chars().take(MAX_NAME_BYTES).collect() })
    }
}

/// The names of the voters, in order. There are none where an outside authority grants leases.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Voters(Arc<[Name]>);

impl Voters {
    pub(crate) fn new(names: impl IntoIterator<Item: AsRef<str>>) -> Result<Self, Error> {
        let names = distinct_names(names)?;
        if names.is_empty() { Err(Error::NoVoters) } else { Ok(Self(names.into())) }
    }

    pub(crate) fn names(&self) -> &[Name] {
        &self.0
    }

    pub(crate) fn index(&self, name: &Name) -> Option<usize> {
        self.0.binary_search(name).ok()
    }
}

/// Checks a list of resources, each with its sharers.
pub(crate) fn checked_resources(resources: &[(String, Vec<String>)]) -> Result<Table, Error> {
    distinct_names(resources.iter().map(|(name, _)| name))?;
    let entry = |(name, sharers): &(String, Vec<String>)| match distinct_names(sharers)? {
        sharers if sharers.is_empty() => Err(Error::NoSharers { resource: name.clone() }),
        sharers => Ok((name.as_str().into(), sharers.into_iter().collect())),
    };
    Ok(Table::new(resources.iter().map(entry).collect::<Result<_, _>>()?))
}

/// Checks `names`, and sorts them.
pub(crate) fn distinct_names(
    names: impl IntoIterator<Item: AsRef<str>>,
) -> Result<Vec<Name>, Error> {
    let names = names.into_iter().map(|name| checked_name(name.as_ref()));
    let mut names = names.collect::<Result<Vec<_>, _>>()?;
    names.sort();
    match names.windows(2).find(|pair| pair[0] == pair[1]) {
        Some(pair) => Err(Error::DuplicateName { name: pair[0].to_string() }),
        None => Ok(names),
    }
}
