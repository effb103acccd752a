//! What a `Lease` object says of a key, and what it is called.

use std::fmt::Write;
use std::time::Duration;

use hustings_proto::{Claim, Key, LEADER, Name, SessionId};
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use ring::digest::{SHA256, digest};

use crate::store::seam::{Failure, clock_token};

/// The label of a cluster's keys.
const CLUSTER: &str = "hustings/cluster";
/// Annotations: the key, the last token, and either the plain holder and its value, or a list of
/// holders.
const KEY: &str = "hustings/key";
pub(super) const TOKEN: &str = "hustings/token";
pub(super) const CLAIM: &str = "hustings/claim";
pub(super) const VALUE: &str = "hustings/value";
pub(super) const LIST: &str = "hustings/holders";

/// The identity of one claim that waits, if any does. `distribute` gives up a key only then.
pub(super) const WANTED: &str = "hustings/wanted";

/// The annotation with the version of all these. It is 2 with a list, and otherwise 1 or missing.
pub(super) const FORMAT: &str = "hustings/version";

/// The names of one cluster's Leases.
#[derive(Clone)]
pub(super) struct Names {
    cluster: String,
    label: String,
    leader: String,
}

impl Names {
    /// The leader's Lease bears the cluster's own name where it can, for other programs to share.
    pub(super) fn new(cluster: &str) -> Self {
        let label = name_for(cluster, cluster);
        let is_label = |part: &str| !part.is_empty() && part == slug(part);
        let is_name = cluster.len() <= 253 && cluster.split('.').all(is_label);
        let leader = if is_name { cluster.into() } else { label.clone() };
        Self { cluster: cluster.into(), label, leader }
    }

    pub(super) fn of(&self, key: &str) -> String {
        let Self { cluster, leader, .. } = self;
        match key {
            LEADER => leader.clone(),
            // No cluster's name has a line break.
            _ => name_for(&format!("{cluster}-{key}"), &format!("{cluster}\n{key}")),
        }
    }

    pub(super) fn key(&self, lease: &Lease) -> Option<Key> {
        let is_leader = lease.metadata.name.as_ref() == Some(&self.leader);
        if is_leader { Some(LEADER.into()) } else { annotation(lease, KEY).map(Key::from) }
    }

    /// The field selector of the leader's Lease, and the label selector of all others.
    pub(super) fn selectors(&self) -> (String, String) {
        (format!("metadata.name={}", self.leader), format!("{CLUSTER}={}", self.label))
    }

    /// A Lease for `key` that nobody holds.
    pub(super) fn vacant(&self, key: &str) -> Lease {
        let spec = LeaseSpec { renew_time: now(), ..LeaseSpec::default() };
        let mut lease = Lease { spec: Some(spec), ..Lease::default() };
        lease.metadata.name = Some(self.of(key));
        if key != LEADER {
            lease.labels_mut().insert(CLUSTER.into(), self.label.clone());
            lease.annotations_mut().insert(KEY.into(), key.into());
        }
        lease
    }
}

/// A DNS label: a little of `readable`, and 128 bits of the SHA-256 of `exact`.
fn name_for(readable: &str, exact: &str) -> String {
    let mut name = slug(&String::from_iter(readable.chars().take(30)));
    name.push(if name.is_empty() { 'x' } else { '-' });
    for byte in &digest(&SHA256, exact.as_bytes()).as_ref()[..16] {
        let _ = write!(name, "{byte:02x}");
    }
    name
}

fn slug(text: &str) -> String {
    let dashed = text.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    dashed.trim_matches('-').to_ascii_lowercase()
}

/// What stands for a claim as a Lease's holder. As with client-go, the name ends at the last `_`.
pub(super) fn identity(session: SessionId, claim: &Claim) -> String {
    format!("{}_{session:x}-{}", claim.holder, claim.number)
}

pub(super) fn holder(lease: &Lease) -> Option<&str> {
    lease.spec.as_ref()?.holder_identity.as_deref().filter(|holder| !holder.is_empty())
}

pub(super) fn holder_name(identity: &str) -> Name {
    identity.rsplit_once('_').map_or(identity, |(name, _)| name).into()
}

/// When it was last written, in microseconds.
pub(super) fn renewed(lease: &Lease) -> Option<i64> {
    Some(lease.spec.as_ref()?.renew_time.as_ref()?.0.as_microsecond())
}

/// How long ago it was last written, going by two wall clocks. This never decides who holds it.
pub(super) fn apparent_age(lease: &Lease) -> Duration {
    let written = lease.spec.as_ref().and_then(|spec| spec.renew_time.as_ref());
    let age = |written: &MicroTime| Timestamp::now().duration_since(written.0).try_into();
    written.map_or(Duration::MAX, |written| age(written).unwrap_or_default())
}

/// The token of its last grant to a node of ours, or 0.
pub(super) fn token(lease: &Lease) -> u64 {
    annotation(lease, TOKEN).and_then(|token| token.parse().ok()).unwrap_or(0)
}

/// Refuses a Lease whose annotations mean something that this release does not know.
pub(super) fn check_version(lease: &Lease) -> Result<(), Failure> {
    match annotation(lease, FORMAT) {
        None | Some("1" | "2") => Ok(()),
        Some(other) => Err(Failure::refusal(format_args!(
            "the Lease {} is of version {other:?}, from a later release; upgrade this node",
            lease.name_any()
        ))),
    }
}

/// The least token of a grant of `lease` in this second of the server's clock.
///
/// The last token in a Lease is lost when that is deleted or restored. The clock carries tokens over
/// those, and the resource version, which rises with every write, orders the grants of one second.
pub(super) fn least_token(lease: &Lease, unix_seconds: u64) -> u64 {
    let version = lease.resource_version().and_then(|version| version.parse().ok()).unwrap_or(0);
    clock_token(Duration::from_secs(unix_seconds)).saturating_add(version)
}

pub(super) fn waiter(lease: &Lease) -> Option<&str> {
    annotation(lease, WANTED)
}

/// Whether `claim` should show that it waits. The leader's Lease is left alone, since a write could
/// fail a renewal by client-go.
pub(super) fn lacks_waiter(lease: &Lease, claim: &Claim) -> bool {
    claim.wait && &*claim.key != LEADER && waiter(lease).is_none()
}

pub(super) fn annotation<'a>(lease: &'a Lease, name: &str) -> Option<&'a str> {
    lease.annotations().get(name).map(String::as_str)
}

pub(super) fn micro_time(micros: i64) -> Option<MicroTime> {
    Timestamp::from_microsecond(micros).ok().map(MicroTime)
}

pub(super) fn now() -> Option<MicroTime> {
    Some(MicroTime(Timestamp::now()))
}
