//! The values that many messages contain, and how they are validated.

use std::time::Duration;

use crate::declaration::Declaration;
use crate::lease::Timing;
use crate::peer::{self as model, Name};

/// The longest name of a node, a cluster or a resource.
pub const MAX_NAME_BYTES: usize = 255;

/// What a neighbour sent in place of a sound message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Garbled(pub(super) &'static str);

pub(super) enum Unreadable {
    /// It has a variant that this release does not know.
    Later,
    Garbled(Garbled),
}

pub(super) type Result<T> = std::result::Result<T, Unreadable>;

/// Whether `text` may name a node, a cluster or a resource.
pub fn is_valid_name(text: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&text.len()) && !text.contains(char::is_control)
}

pub(super) fn require(holds: bool, otherwise: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(Unreadable::Garbled(Garbled(otherwise))) }
}

/// Prost leaves a `oneof` empty if it does not know the tag.
pub(super) fn known<T>(variant: Option<T>) -> Result<T> {
    variant.ok_or(Unreadable::Later)
}

pub(super) fn enumerated<T: TryFrom<i32>>(number: i32) -> Result<T> {
    known(number.try_into().ok())
}

pub(super) fn name(text: String) -> Result<Name> {
    require(is_valid_name(&text), "a name that is empty, too long or has control characters")?;
    Ok(text.into())
}

pub(super) fn token(token: u64) -> Result<u64> {
    require(token < 1 << 53, "a token beyond 2^53").map(|()| token)
}

/// A number that others will have to exceed or add to.
pub(super) fn counter(count: u64) -> Result<u64> {
    require(count < 1 << 62, "a counter with no room to rise").map(|()| count)
}

/// A span for which a grant binds. A voter stores that, so no restart would free it of a long one.
pub(super) fn binding(nanos: u64) -> Result<Duration> {
    let (span, longest) = (Duration::from_nanos(nanos), Timing::longest_binding(Timing::MAX_LEASE));
    require(span <= longest, "a grant longer than any lease").map(|()| span)
}

/// The longest lease that a voter grants.
pub(super) fn lease(nanos: u64) -> Result<Duration> {
    let span = Duration::from_nanos(nanos);
    require(span <= Timing::MAX_LEASE, "a limit longer than any lease").map(|()| span)
}

pub(super) fn each<T, U, C: FromIterator<U>>(list: Vec<T>, read: fn(T) -> Result<U>) -> Result<C> {
    list.into_iter().map(read).collect()
}

pub(super) fn texts<'a>(names: impl IntoIterator<Item = &'a Name>) -> Vec<String> {
    names.into_iter().map(|name| name.to_string()).collect()
}

/// Where this is absent, any key may be held.
#[derive(prost::Message)]
pub(super) struct Declared {
    #[prost(fixed32, repeated, tag = 1)]
    checksums: Vec<u32>,
}

impl Declared {
    pub(super) fn new(keys: &Declaration) -> Option<Self> {
        Some(Self { checksums: keys.checksums()?.iter().copied().collect() })
    }

    pub(super) fn read(declared: Option<Self>) -> Declaration {
        declared.map(|it| Declaration::of_checksums(it.checksums)).unwrap_or_default()
    }
}

#[derive(prost::Message)]
pub(super) struct Peer {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(fixed64, tag = 2)]
    incarnation: u64,
}

impl Peer {
    pub(super) fn new(peer: &model::Peer) -> Self {
        Self { name: peer.name.to_string(), incarnation: peer.incarnation }
    }

    pub(super) fn read(self) -> Result<model::Peer> {
        Ok(model::Peer { name: name(self.name)?, incarnation: self.incarnation })
    }
}
