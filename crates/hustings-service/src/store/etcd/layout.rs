//! Where claims lie in etcd.
//!
//! A queue is the keys under one prefix, oldest first, as in etcd's own elections and locks.
//!
//! | Claim | Key in etcd |
//! |---|---|
//! | to the leadership | `CLUSTER/LEASE-NUMBER` |
//! | to a key | `CLUSTER:keys/KEY/LEASE-NUMBER`, with `%` and `/` in `KEY` escaped |
//!
//! The escapes keep `a` and `a/b` from sharing a queue, and keep prefixes prefixes. The value is
//! the node's name, which `etcdctl elect --listen` shows, and then any value on a line of its own.

use bytes::Bytes;
use hustings_proto::{Key, Name};

use crate::store::seam::{Claim, LEADER, SessionId};

#[derive(Clone)]
pub(super) struct Layout {
    election: String,
    keys: String,
}

impl Layout {
    pub(super) fn new(cluster: &str) -> Self {
        Self { election: format!("{cluster}/"), keys: format!("{cluster}:keys/") }
    }

    /// What the claims to all keys that begin with `prefix` begin with.
    pub(super) fn prefix(&self, prefix: &str) -> String {
        match prefix {
            LEADER => self.election.clone(),
            _ => format!("{}{}", self.keys, prefix.replace('%', "%25").replace('/', "%2F")),
        }
    }

    /// What the claims to just `key` begin with.
    pub(super) fn queue(&self, key: &str) -> String {
        self.prefix(key) + if key == LEADER { "" } else { "/" }
    }

    pub(super) fn path(&self, session: SessionId, claim: &Claim) -> String {
        format!("{}{session:x}-{}", self.queue(&claim.key), claim.number)
    }

    /// The key that the claim at `path` is to.
    pub(super) fn key(&self, path: &[u8]) -> Option<Key> {
        if path.starts_with(self.election.as_bytes()) {
            return Some(LEADER.into());
        }
        let (escaped, _) = str::from_utf8(path).ok()?.strip_prefix(&self.keys)?.split_once('/')?;
        Some(escaped.replace("%2F", "/").replace("%25", "%").into())
    }
}

pub(super) fn encode(claim: &Claim) -> Vec<u8> {
    let separator: &[u8] = if claim.value.is_empty() { b"" } else { b"\n" };
    [claim.holder.as_bytes(), separator, &claim.value].concat()
}

/// The holder and its value. No name has a line break.
pub(super) fn decode(stored: &[u8]) -> (Name, Bytes) {
    let mut parts = stored.splitn(2, |&byte| byte == b'\n');
    let holder = String::from_utf8_lossy(parts.next().unwrap_or_default());
    (holder.into(), Bytes::copy_from_slice(parts.next().unwrap_or_default()))
}
