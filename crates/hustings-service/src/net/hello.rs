//! What each end says of itself, and what the two must agree on.

use std::fmt::Debug;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::fault::Fault;
use super::wire::MAX_GREETING_BYTES;
use crate::Error;
use crate::config::{Voters, checked_name};
use crate::locks::Table;
use crate::peer::{Name, Peer};

/// So many characters of a setting are shown.
const SHOWN: usize = 500;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Hello {
    pub(crate) from: Peer,
    pub(crate) cluster: Name,
    pub(crate) grantor: Grantor,
    pub(crate) resources: Table,
    /// This end closes a link on which it hears nothing for so long.
    pub(crate) silence: Duration,
}

/// Who grants the lease.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Grantor {
    Voters(Voters),
    /// An outside authority, in words that are the same on all nodes that contend for one lease.
    Outside(String),
}

impl Grantor {
    fn kind(&self) -> &str {
        match self {
            Self::Voters(_) => "voters",
            Self::Outside(authority) => authority,
        }
    }
}

impl Hello {
    pub(super) fn check_size(&self) -> Result<(), Error> {
        // The frame that carries it is one byte longer.
        match postcard::to_stdvec(self) {
            Ok(bytes) if bytes.len() < MAX_GREETING_BYTES => Ok(()),
            _ => Err(Error::SettingsTooLong { limit: MAX_GREETING_BYTES }),
        }
    }

    /// Finds the first setting in which `theirs` differs. The other end will find it too.
    pub(super) fn check(&self, theirs: &Self) -> Result<(), Fault> {
        checked_name(&theirs.from.name).map_err(|_| Fault::Garbled)?;
        agree("the cluster's name", &theirs.cluster, &self.cluster)?;
        match (&theirs.grantor, &self.grantor) {
            (Grantor::Voters(theirs), Grantor::Voters(ours)) => {
                agree("the voters", theirs.names(), ours.names())?;
            }
            (theirs, ours) if theirs != ours => {
                return Err(differs("the authority", theirs.kind(), ours.kind()));
            }
            _ => {}
        }
        if theirs.resources != self.resources {
            for (name, _) in self.resources.iter().chain(theirs.resources.iter()) {
                let setting = format!("the sharers of the resource {}", shown(name));
                agree(&setting, &theirs.sharers(name), &self.sharers(name))?;
            }
            // No builder makes a table that differs only in its order.
            return Err(Fault::Garbled);
        }
        Ok(())
    }

    fn sharers(&self, resource: &str) -> Vec<&Name> {
        self.resources.find(resource).into_iter().flat_map(|(_, sharers)| sharers).collect()
    }
}

fn agree<T: Debug + PartialEq + ?Sized>(setting: &str, theirs: &T, ours: &T) -> Result<(), Fault> {
    if theirs == ours { Ok(()) } else { Err(differs(setting, theirs, ours)) }
}

fn differs<T: Debug + ?Sized>(setting: &str, theirs: &T, ours: &T) -> Fault {
    Fault::Differs { setting: setting.into(), theirs: shown(theirs), ours: shown(ours) }
}

/// A stranger's text is escaped and cut short before it reaches a log.
fn shown<T: Debug + ?Sized>(value: &T) -> String {
    let text = format!("{value:?}");
    match text.char_indices().nth(SHOWN) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}
