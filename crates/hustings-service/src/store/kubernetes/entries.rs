//! The claims that one `Lease` lists.
//!
//! The holder of an exclusive key is the Lease's own `holderIdentity`, as in client-go. The holders
//! of a key with a limit are a list in an annotation, and each expires by itself. The list may also
//! have one waiter, whose limit is lower than theirs, so that later readers wait behind a writer.
//!
//! While there is a list, the Lease names a stand-in as its holder, and is renewed with every
//! change for the longest duration in the list. So a node of an older release, which does not read
//! the list, finds the key held for as long as any entry could be valid. When such a node takes the
//! key, it replaces the stand-in, which voids the list.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hustings_proto::{Claim, KeyInfo, Limit};
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use serde::{Deserialize, Serialize};

use super::lease::{self, CLAIM, FORMAT, LIST, TOKEN, VALUE, WANTED, annotation};

/// With the longest names and values, this many fit in the 256 KiB that an object's annotations may
/// take.
pub(super) const MAX_HOLDERS: usize = 32;
const STAND_IN: &str = "several_holders";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Entry {
    pub(super) identity: String,
    limit: u32,
    /// `None` for the waiter.
    pub(super) token: Option<u64>,
    /// In base64.
    value: String,
    /// It has expired once it has not changed for this long.
    seconds: i32,
    /// When it was last written, in microseconds by its writer's wall clock.
    renewed: i64,
}

impl Entry {
    /// It is yet to be [renewed](Self::renew).
    pub(super) fn new(identity: &str, claim: &Claim, token: Option<u64>) -> Self {
        let value = token.map_or_else(String::new, |_| BASE64_STANDARD.encode(&claim.value));
        Self {
            identity: identity.into(),
            limit: claim.limit.get(),
            token,
            value,
            seconds: 0,
            renewed: 0,
        }
    }

    pub(super) fn limit(&self) -> Limit {
        Limit::new(self.limit)
    }

    pub(super) fn duration(&self) -> Duration {
        Duration::from_secs(self.seconds.max(0) as u64)
    }

    /// Whether it has been written within its duration, going by two wall clocks. This never decides
    /// who holds the key.
    pub(super) fn seems_alive(&self) -> bool {
        let age = Timestamp::now().as_microsecond().saturating_sub(self.renewed);
        age < i64::from(self.seconds) * 1_000_000
    }

    pub(super) fn renew(&mut self, length: Duration) {
        self.renewed = stamp_after(self.renewed);
        // client-go compares times in whole seconds, so it may count from a renewal one second earlier.
        self.seconds = length.as_secs() as i32 + 1;
    }

    pub(super) fn info(&self, waiters: u32) -> Option<KeyInfo> {
        let value = BASE64_STANDARD.decode(&self.value).unwrap_or_default().into();
        Some(KeyInfo {
            holder: lease::holder_name(&self.identity),
            token: self.token?,
            value,
            waiters,
        })
    }
}

/// The time, unless that is `last`. An update that changes nothing would not be seen.
fn stamp_after(last: i64) -> i64 {
    let now = Timestamp::now().as_microsecond();
    now + i64::from(now == last)
}

/// The holders in the order of their tokens, and any waiter among them.
pub(super) fn read(lease: &Lease) -> Vec<Entry> {
    let Some(identity) = lease::holder(lease) else { return Vec::new() };
    let list = annotation(lease, LIST).filter(|_| identity == STAND_IN);
    list.and_then(|list| serde_json::from_str(list).ok()).unwrap_or_else(|| {
        // A rival of another make leaves the last claim's annotations in place when it takes the Lease.
        let is_ours = annotation(lease, CLAIM) == Some(identity);
        vec![Entry {
            identity: identity.into(),
            limit: 1,
            token: Some(if is_ours { lease::token(lease) } else { 0 }),
            value: annotation(lease, VALUE).filter(|_| is_ours).unwrap_or_default().into(),
            seconds: lease.spec.as_ref().and_then(|it| it.lease_duration_seconds).unwrap_or(0),
            renewed: lease::renewed(lease).unwrap_or(0),
        }]
    })
}

/// Makes `lease` list just these entries.
pub(super) fn write(lease: &mut Lease, entries: &[Entry]) {
    let now = stamp_after(lease::renewed(lease).unwrap_or(0));
    let notes = lease.annotations_mut();
    notes.retain(|name, _| name != LIST && name != VALUE);
    let (holder, renewed) = match entries {
        [] => (None, now),
        [plain @ Entry { limit: 1, token: Some(_), .. }] => {
            let Entry { identity, value, .. } = plain.clone();
            notes.extend([
                (FORMAT.into(), "1".into()),
                (CLAIM.into(), identity),
                (VALUE.into(), value),
            ]);
            (Some(&*plain.identity), plain.renewed)
        }
        several => {
            let list = serde_json::to_string(several).expect("strings and numbers are valid JSON");
            notes.extend([(FORMAT.into(), "2".into()), (LIST.into(), list)]);
            (Some(STAND_IN), now)
        }
    };
    let spec = lease.spec.get_or_insert_default();
    (spec.holder_identity, spec.renew_time) =
        (holder.map(String::from), lease::micro_time(renewed));
    spec.lease_duration_seconds =
        entries.iter().map(|it| it.seconds).max().or(spec.lease_duration_seconds);
}

/// Notes a new grant in `lease`, and returns its token, which is above `floor` and the last one there.
pub(super) fn next_token(lease: &mut Lease, floor: u64) -> u64 {
    let token = lease::token(lease).max(floor).saturating_add(1);
    lease.annotations_mut().remove(WANTED);
    lease.annotations_mut().insert(TOKEN.into(), token.to_string());
    let spec = lease.spec.get_or_insert_default();
    spec.acquire_time = lease::now();
    spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |n| n.saturating_add(1)));
    token
}

/// Whether `claim` is granted beside `others`.
pub(super) fn admit<'a>(others: impl IntoIterator<Item = &'a Entry>, claim: &Claim) -> bool {
    claim.limit.is_granted_behind(others.into_iter().map(Entry::limit))
}

/// Whether `claim`, which must wait, should be the waiter in a list of `others`.
pub(super) fn is_strictest<'a>(others: impl IntoIterator<Item = &'a Entry>, claim: &Claim) -> bool {
    claim.wait && others.into_iter().all(|other| claim.limit < other.limit())
}
