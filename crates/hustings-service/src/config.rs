//! Checking a node's settings.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use hustings_proto::{Grantor, MAX_TOKEN_FLOOR, Name, Peer, Settings, Table, Timing, wire};

use crate::error::Error;
use crate::limits::{MAX_NAME_BYTES, MAX_VALUE_BYTES};

/// The checked settings of one run of one node.
#[derive(Clone, Debug)]
pub(crate) struct Config {
    pub(crate) settings: Settings,
    /// Besides the voters, the nodes that a gather reports as missing when they are out of reach.
    pub(crate) roster: Arc<[Name]>,
    /// Where this node listens, if it does.
    pub(crate) address: Option<SocketAddr>,
    /// Whether it goes by a certificate, which says what it may do.
    pub(crate) has_tls: bool,
}

impl Config {
    pub(crate) fn name(&self) -> &Name {
        &self.settings.me.name
    }

    pub(crate) fn lease(&self) -> Duration {
        self.settings.timing.lease
    }
}

/// What a builder has been told about one node, not yet checked.
#[derive(Clone, Debug)]
pub(crate) struct Options {
    pub(crate) lease: Duration,
    pub(crate) margin: Option<Duration>,
    pub(crate) grace: Duration,
    pub(crate) priority: i32,
    pub(crate) preempt: bool,
    pub(crate) advertised: Bytes,
    pub(crate) rejoin: bool,
    pub(crate) longest_lease: Duration,
    pub(crate) token_floor: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            lease: Duration::from_secs(1),
            margin: None,
            grace: Duration::from_secs(10),
            priority: 0,
            preempt: false,
            advertised: Bytes::new(),
            rejoin: false,
            longest_lease: Duration::ZERO,
            token_floor: 0,
        }
    }
}

impl Options {
    /// The settings of the run `incarnation` of the node `name`, with defaults for all else.
    pub(crate) fn checked(
        &self,
        name: &str,
        incarnation: u64,
        grantor: Grantor,
    ) -> Result<Settings, Error> {
        Ok(Settings {
            timing: checked_timing(self.lease, self.margin)?,
            grace: self.grace,
            priority: self.priority,
            preempt: self.preempt,
            advertised: checked_value(self.advertised.clone())?,
            rejoin: self.rejoin,
            longest_lease: checked_timing(self.longest_lease.max(self.lease), None)?.lease,
            token_floor: checked_token_floor(self.token_floor)?,
            ..Settings::new(Peer::new(checked_name(name)?, incarnation), grantor)
        })
    }
}

fn checked_timing(lease: Duration, margin: Option<Duration>) -> Result<Timing, Error> {
    let margin = margin.unwrap_or(lease / 20);
    Timing::new(lease, margin).ok_or(Error::BadLease { lease, margin })
}

pub(crate) fn checked_token_floor(floor: u64) -> Result<u64, Error> {
    if floor <= MAX_TOKEN_FLOOR { Ok(floor) } else { Err(Error::BadTokenFloor { floor }) }
}

pub(crate) fn checked_value(value: Bytes) -> Result<Bytes, Error> {
    match value.len() {
        ..=MAX_VALUE_BYTES => Ok(value),
        bytes => Err(Error::ValueTooLong { bytes }),
    }
}

pub(crate) fn checked_name(name: &str) -> Result<Name, Error> {
    if wire::is_valid_name(name) {
        Ok(name.into())
    } else {
        Err(Error::BadName { name: name.chars().take(MAX_NAME_BYTES).collect() })
    }
}

/// Checks that `names` are fit for nodes or resources, and that none is given twice.
pub(crate) fn distinct_names(
    names: impl IntoIterator<Item: AsRef<str>>,
) -> Result<BTreeSet<Name>, Error> {
    let mut distinct = BTreeSet::new();
    for name in names {
        if !distinct.insert(checked_name(name.as_ref())?) {
            return Err(Error::DuplicateName { name: name.as_ref().into() });
        }
    }
    Ok(distinct)
}

pub(crate) fn checked_voters(names: &[String]) -> Result<BTreeSet<Name>, Error> {
    if names.is_empty() { Err(Error::NoVoters) } else { distinct_names(names) }
}

/// Checks a list of resources, each with its sharers.
pub(crate) fn checked_resources(resources: &[(String, Vec<String>)]) -> Result<Table, Error> {
    if resources.len() > Table::MAX_RESOURCES {
        return Err(Error::TooManyResources { resources: resources.len() });
    }
    distinct_names(resources.iter().map(|(name, _)| name))?;
    let entry = |(name, sharers): &(String, Vec<String>)| match distinct_names(sharers)? {
        sharers if sharers.is_empty() => Err(Error::NoSharers { resource: name.clone() }),
        sharers => Ok((name.as_str().into(), sharers)),
    };
    Ok(Table::new(resources.iter().map(entry).collect::<Result<_, _>>()?))
}
