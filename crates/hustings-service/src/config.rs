//! Checking a node's settings.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use hustings_proto::{GrantedBy, MAX_TOKEN_FLOOR, Name, Peer, Settings, Table, Timing, wire};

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
    /// Whether it is on a store, and neither listens nor dials.
    pub(crate) is_unlinked: bool,
    /// As the builder was given it.
    pub(crate) settle_time: Option<Duration>,
}

impl Config {
    pub(crate) fn name(&self) -> &Name {
        &self.settings.me.name
    }

    pub(crate) fn lease(&self) -> Duration {
        self.settings.timing.lease
    }

    pub(crate) fn settle_time(&self) -> Duration {
        const YEAR: Duration = Duration::from_secs(365 * 24 * 60 * 60);
        let default = (5 * self.lease()).min(Duration::from_secs(30));
        // Some callers will say `Duration::MAX` for never, which no clock can add.
        self.settle_time.map_or(default, |time| time.min(YEAR))
    }

    pub(crate) fn require_links(&self, what: &'static str) -> Result<(), Error> {
        if self.is_unlinked { Err(Error::Unlinked { what }) } else { Ok(()) }
    }
}

/// What a builder begins with.
pub(crate) fn default_settings() -> Settings {
    Settings::new(Peer::new("", 0), GrantedBy::Voters(BTreeSet::new()))
}

/// Checks what a builder has put into `settings`, and adds the rest.
pub(crate) fn checked_settings(
    settings: Settings,
    name: &str,
    lease: Option<Duration>,
    margin: Option<Duration>,
) -> Result<Settings, Error> {
    let lease = lease.unwrap_or(settings.timing.lease);
    Ok(Settings {
        timing: checked_timing(lease, margin)?,
        advertised: checked_value(settings.advertised)?,
        longest_lease: checked_timing(settings.longest_lease.max(lease), None)?.lease,
        token_floor: checked_token_floor(settings.token_floor)?,
        me: Peer::new(checked_name(name)?, settings.me.incarnation),
        ..settings
    })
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
