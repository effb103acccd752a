//! What each end says of itself, and what the two must agree on.
//!
//! The voters and the cluster's identity are not compared here. They can change while two nodes are
//! linked, so the machine checks them.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::time::Duration;

use hustings_proto::{Name, Peer, Settings, Table};
use prost::Message as _;

use super::fault::{Fault, shown};
use super::framing::MAX_GREETING_BYTES;
use super::schema::{self, names, texts};
use crate::config::checked_name;
use crate::error::Error;

const MIN_SILENCE: Duration = Duration::from_secs(1);
const MAX_SILENCE: Duration = Duration::from_secs(10);
/// For the address, and for the greeting around the hello.
const SPARE_BYTES: usize = 512;

#[derive(Clone, Debug)]
pub(super) struct Hello {
    pub(super) from: Peer,
    pub(super) cluster: Name,
    /// The kind of store that grants the leases, if voters do not.
    pub(super) store: Option<String>,
    pub(super) resources: Table,
    /// This end closes a link on which it hears nothing for this long.
    pub(super) silence: Duration,
    pub(super) is_client: bool,
    /// As `host:port`, where the host may be one that only this end can use, such as `0.0.0.0`.
    pub(super) listens_at: Option<String>,
    /// This end dialled, and had the other's name with the address.
    pub(super) by_name: bool,
}

impl Hello {
    pub(super) fn new(
        settings: &Settings,
        cluster: &str,
        store: Option<&str>,
    ) -> Result<Self, Error> {
        let hello = Self {
            from: settings.me.clone(),
            cluster: checked_name(cluster)?,
            store: store.map(String::from),
            resources: settings.resources.clone(),
            // No takeover waits for this: the node routes around a neighbour that does not answer
            // much sooner. It decides when to try a new connection.
            silence: (2 * settings.timing.lease).clamp(MIN_SILENCE, MAX_SILENCE),
            is_client: settings.is_client,
            listens_at: None,
            by_name: false,
        };
        if hello.write().encoded_len() + SPARE_BYTES > MAX_GREETING_BYTES {
            return Err(Error::SettingsTooLong { limit: MAX_GREETING_BYTES });
        }
        Ok(hello)
    }

    pub(super) fn write(&self) -> schema::Hello {
        let resource = |(name, sharers): &(Name, BTreeSet<Name>)| schema::Resource {
            name: name.to_string(),
            sharers: texts(sharers),
        };
        schema::Hello {
            name: self.from.name.to_string(),
            incarnation: self.from.incarnation,
            cluster: self.cluster.to_string(),
            store: self.store.clone(),
            resources: self.resources.iter().map(resource).collect(),
            silence_ms: self.silence.as_millis() as u64,
            is_client: self.is_client,
            listens_at: self.listens_at.clone(),
            by_name: self.by_name,
        }
    }

    pub(super) fn read(hello: schema::Hello) -> Result<Self, Fault> {
        let name = checked_name(&hello.name).map_err(|_| Fault::Malformed)?;
        let resource = |schema::Resource { name, sharers }| (name.into(), names(sharers));
        Ok(Self {
            from: Peer::new(name, hello.incarnation),
            cluster: hello.cluster.into(),
            store: hello.store,
            resources: Table::new(hello.resources.into_iter().map(resource).collect()),
            silence: Duration::from_millis(hello.silence_ms).clamp(MIN_SILENCE, MAX_SILENCE),
            is_client: hello.is_client,
            listens_at: hello.listens_at,
            by_name: hello.by_name,
        })
    }

    /// Finds the first setting in which `theirs` differs. The other end will find it too.
    pub(super) fn check(&self, theirs: &Self) -> Result<(), Fault> {
        if theirs.from == self.from {
            return Err(Fault::Myself);
        }
        agree("the cluster's name", &theirs.cluster, &self.cluster)?;
        agree("the authority", theirs.grantor(), self.grantor())?;
        if theirs.resources != self.resources && !theirs.is_client && !self.is_client {
            for (name, _) in self.resources.iter().chain(theirs.resources.iter()) {
                let setting = shown(&format!("the sharers of the resource {name:?}"));
                agree(&setting, &theirs.sharers(name), &self.sharers(name))?;
            }
            // No builder makes a resource that has no sharers.
            return Err(Fault::Malformed);
        }
        Ok(())
    }

    fn grantor(&self) -> &str {
        self.store.as_deref().unwrap_or("voters")
    }

    fn sharers(&self, resource: &str) -> Vec<&Name> {
        self.resources.find(resource).into_iter().flat_map(|(_, sharers)| sharers).collect()
    }
}

fn agree<T: Debug + PartialEq + ?Sized>(setting: &str, theirs: &T, ours: &T) -> Result<(), Fault> {
    if theirs == ours {
        return Ok(());
    }
    let [theirs, ours] = [theirs, ours].map(|value| shown(&format!("{value:?}")));
    Err(Fault::Differs { setting: setting.into(), theirs, ours })
}
