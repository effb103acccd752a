//! Format 3: format 2, followed by the keys that sessions have declared.

use serde::{Deserialize, Serialize};

use super::v2;
use crate::declaration::Declaration;
use crate::lease::Slot;
use crate::peer::Name;
use crate::record as model;

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    rest: v2::Record,
    /// Each session's node, with the checksums of its keys.
    declared: Vec<(Name, Vec<u32>)>,
}

impl From<&model::Record> for Record {
    fn from(record: &model::Record) -> Self {
        let declared = record.votes.declared.iter().filter_map(|(slot, keys)| match slot {
            Slot::Session(node) => {
                Some((node.clone(), keys.checksums()?.iter().copied().collect()))
            }
            Slot::Leader | Slot::Arbiter => None,
        });
        Self { rest: record.into(), declared: declared.collect() }
    }
}

impl From<Record> for model::Record {
    fn from(Record { rest, declared }: Record) -> Self {
        let mut record = Self::from(rest);
        let read = |(node, keys)| (Slot::Session(node), Declaration::of_checksums(keys));
        record.votes.declared = declared.into_iter().map(read).collect();
        record
    }
}
