//! Where claims lie in etcd.
//!
//! A queue is the keys under one prefix, oldest first, as in etcd's own elections and locks.
//!
//! | What | Key in etcd |
//! |---|---|
//! | A claim to the leadership | `CLUSTER/LEASE-NUMBER+OFFSET` |
//! | A claim to a key | `CLUSTER:keys/KEY/LEASE-NUMBER+OFFSET`, with `%` and `/` in `KEY` escaped |
//! | One with a limit above 1 | The same, followed by `*LIMIT` |
//! | The version, and the present offset of tokens | `CLUSTER:keys/tokens` |
//!
//! The escapes keep `a` and `a/b` from sharing a queue, and keep prefixes prefixes. The value is
//! the node's name, which `etcdctl elect --listen` shows, and then any value on a line of its own.
//!
//! A node of an older release, which does not support limits, takes a key only when its claim is
//! the oldest, which is right for the plain claims that it makes.
//!
//! A cluster named `shop/eu` keeps everything under `shop/`, which is also the prefix of the
//! election of a cluster named `shop`. So an election ignores every key with a further `/` after
//! its prefix.

use bytes::Bytes;
use etcd_client::KeyValue;

use hustings_proto::{Claim, Key, LEADER, Limit, Name, SessionId};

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

    /// What the path of `claim` begins with, whichever offset it was made under.
    pub(super) fn stem(&self, session: SessionId, claim: &Claim) -> String {
        format!("{}{session:x}-{}+", self.queue(&claim.key), claim.number)
    }

    pub(super) fn path(&self, session: SessionId, claim: &Claim, offset: u64) -> String {
        match (self.stem(session, claim), claim.limit) {
            (stem, Limit::ONE) => format!("{stem}{offset}"),
            (stem, limit) => format!("{stem}{offset}*{}", limit.get()),
        }
    }

    pub(super) fn record(&self) -> String {
        format!("{}tokens", self.keys)
    }

    /// The key that the claim at `path` is to.
    pub(super) fn key(&self, path: &[u8]) -> Option<Key> {
        if let Some(rest) = path.strip_prefix(self.election.as_bytes()) {
            return (!rest.contains(&b'/')).then(|| LEADER.into());
        }
        let (escaped, _) = str::from_utf8(path).ok()?.strip_prefix(&self.keys)?.split_once('/')?;
        Some(escaped.replace("%2F", "/").replace("%25", "%").into())
    }
}

/// The number of the claim at `path`, and its offset unless it is of version 1. A candidate of
/// another make, such as `etcdctl`'s, has neither.
pub(super) fn number_and_offset(path: &[u8]) -> Option<(u64, Option<u64>)> {
    let (_, end) = str::from_utf8(path).ok()?.rsplit_once('/')?.1.split_once('-')?;
    Some(match end.split_once('+') {
        Some((number, offset)) => {
            (number.parse().ok()?, Some(offset.split('*').next()?.parse().ok()?))
        }
        None => (end.parse().ok()?, None),
    })
}

pub(super) fn limit(claim: &KeyValue) -> Limit {
    let limit = claim.key_str().ok().and_then(|path| path.rsplit_once('*')?.1.parse().ok());
    limit.map_or(Limit::ONE, Limit::new)
}

pub(super) fn token(claim: &KeyValue) -> u64 {
    let offset = number_and_offset(claim.key()).and_then(|(_, offset)| offset);
    claim.create_revision().unsigned_abs().saturating_add(offset.unwrap_or(0))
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
