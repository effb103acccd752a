//! What is added to a claim's revision to make its token.
//!
//! Revisions fall when etcd is wiped or restored. So a cluster keeps an offset in etcd, and each
//! new connection or session raises it until tokens have caught up with the clock. A claim names an
//! offset, and is written only if that is still the cluster's offset. The offset only rises, so
//! tokens rise in the order of the claims, and whoever sees a claim can work out its token.

use std::time::{Duration, SystemTime};

use etcd_client::{Compare, CompareOp, GetResponse, TxnOp};

use super::layout::Layout;
use crate::store::seam::{Failure, clock_token};

/// The version of all that a cluster keeps in etcd. The first had no offset, and no record of itself.
const VERSION: u32 = 2;

/// Tokens may lag the clock by this much, so that nodes that start together do not all write. No
/// restore is as quick.
const SLACK: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Offset(pub(super) u64);

impl Offset {
    /// Reads the record, if etcd has one.
    pub(super) fn decode(found: &GetResponse) -> Result<Option<Self>, Failure> {
        let Some(record) = found.kvs().first() else { return Ok(None) };
        let offset = record.value_str().ok().and_then(|text| text.rsplit(' ').next()?.parse().ok());
        match offset.map(Self) {
            Some(offset) if offset.encode().as_bytes() == record.value() => Ok(Some(offset)),
            _ => Err(Failure::refusal(format_args!(
                "{:?} is not of version {VERSION}; if a later release wrote it, upgrade this node",
                String::from_utf8_lossy(record.key())
            ))),
        }
    }

    fn encode(self) -> String {
        format!("version {VERSION} offset {}", self.0)
    }

    /// The offset to store in place of `stored`, if that will not do at `revision`.
    pub(super) fn raised(
        stored: Option<Self>,
        revision: u64,
        floor: u64,
        follows_clock: bool,
    ) -> Option<Self> {
        let now =
            SystemTime::UNIX_EPOCH.elapsed().ok().filter(|_| follows_clock).unwrap_or_default();
        let reaching = |time| Self(clock_token(time).max(floor).saturating_sub(revision));
        (stored < Some(reaching(now.saturating_sub(SLACK)))).then(|| reaching(now))
    }

    /// Holds while the record is as it was read.
    pub(super) fn is_stored(offset: Option<Self>, layout: &Layout) -> Compare {
        match offset {
            Some(offset) => Compare::value(layout.record(), CompareOp::Equal, offset.encode()),
            None => Compare::create_revision(layout.record(), CompareOp::Equal, 0),
        }
    }

    pub(super) fn store(self, layout: &Layout) -> TxnOp {
        TxnOp::put(layout.record(), self.encode(), None)
    }
}
