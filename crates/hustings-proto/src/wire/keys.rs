//! What sessions and the arbiter tell each other.

use std::time::Duration;

use super::lease::{QuorumId, VoterId};
use super::values::{Declared, Result, binding, counter, each, enumerated, known, name, token};
use crate::limit;
use crate::message::{self as model, KeyLimit, KeyMessage, Segment};
use crate::peer::CallId;
use crate::time::{Time, nanos};

#[derive(prost::Message)]
pub(super) struct AboutKeys {
    #[prost(oneof = "Kind", tags = "1, 2, 3, 4, 5")]
    kind: Option<Kind>,
}

#[derive(prost::Oneof)]
enum Kind {
    #[prost(message, tag = 1)]
    ListSessions(ListSessions),
    #[prost(message, tag = 2)]
    Sessions(Sessions),
    #[prost(message, tag = 3)]
    Attach(Attach),
    #[prost(message, tag = 4)]
    ToArbiter(ToArbiter),
    #[prost(message, tag = 5)]
    ToSession(ToSession),
}

#[derive(prost::Message)]
struct ListSessions {
    #[prost(message, required, tag = 1)]
    quorum: QuorumId,
    #[prost(uint64, tag = 2)]
    asked_ns: u64,
}

#[derive(prost::Message)]
struct Sessions {
    #[prost(message, required, tag = 1)]
    quorum: QuorumId,
    #[prost(uint64, tag = 2)]
    asked_ns: u64,
    #[prost(message, required, tag = 3)]
    voter: VoterId,
    #[prost(uint64, tag = 4)]
    covers_ns: u64,
    #[prost(message, repeated, tag = 5)]
    slots: Vec<Listed>,
}

#[derive(prost::Message)]
struct Listed {
    #[prost(string, tag = 1)]
    node: String,
    #[prost(uint64, tag = 2)]
    binds_ns: u64,
    #[prost(message, optional, tag = 3)]
    keys: Option<Declared>,
}

#[derive(prost::Message)]
struct Attach {
    #[prost(uint64, tag = 1)]
    term: u64,
    #[prost(bool, tag = 2)]
    knows_limits: bool,
}

#[derive(prost::Message)]
struct ToArbiter {
    #[prost(uint64, tag = 1)]
    term: u64,
    #[prost(uint64, tag = 2)]
    session: u64,
    #[prost(uint64, tag = 3)]
    first: u64,
    #[prost(uint64, tag = 4)]
    received: u64,
    #[prost(message, repeated, tag = 5)]
    items: Vec<Call>,
    #[prost(bool, tag = 6)]
    is_urgent: bool,
}

#[derive(prost::Message)]
struct ToSession {
    #[prost(uint64, tag = 1)]
    term: u64,
    #[prost(uint64, tag = 2)]
    session: u64,
    #[prost(uint64, tag = 3)]
    first: u64,
    #[prost(uint64, tag = 4)]
    received: u64,
    #[prost(message, repeated, tag = 5)]
    items: Vec<Reply>,
}

#[derive(prost::Message)]
struct Call {
    #[prost(uint64, tag = 1)]
    call: u64,
    #[prost(oneof = "CallKind", tags = "2, 3, 4, 5, 6")]
    kind: Option<CallKind>,
}

#[derive(prost::Oneof)]
enum CallKind {
    #[prost(message, tag = 2)]
    Holds(Holds),
    #[prost(message, tag = 3)]
    Reported(()),
    #[prost(message, tag = 4)]
    Acquire(Acquire),
    #[prost(message, tag = 5)]
    Watch(Watch),
    #[prost(message, tag = 6)]
    End(()),
}

#[derive(prost::Message)]
struct Holds {
    #[prost(string, tag = 1)]
    key: String,
    #[prost(bytes = "vec", tag = 2)]
    value: Vec<u8>,
    #[prost(uint64, tag = 3)]
    token: u64,
    #[prost(uint32, tag = 4)]
    other_holders: u32,
}

#[derive(prost::Message)]
struct Acquire {
    #[prost(string, tag = 1)]
    key: String,
    #[prost(bytes = "vec", tag = 2)]
    value: Vec<u8>,
    #[prost(bool, tag = 3)]
    wait: bool,
    /// One less than the limit, so that the default is a plain key.
    #[prost(uint32, tag = 4)]
    other_holders: u32,
}

#[derive(prost::Message)]
struct Watch {
    #[prost(string, tag = 1)]
    prefix: String,
}

#[derive(prost::Message)]
struct Reply {
    #[prost(uint64, tag = 1)]
    call: u64,
    #[prost(oneof = "ReplyKind", tags = "2, 3, 4, 5, 6")]
    kind: Option<ReplyKind>,
}

#[derive(prost::Oneof)]
enum ReplyKind {
    #[prost(message, tag = 2)]
    Granted(Granted),
    #[prost(message, tag = 3)]
    Busy(Busy),
    #[prost(message, tag = 4)]
    Refused(Refused),
    #[prost(message, tag = 5)]
    Changed(Changed),
    #[prost(message, tag = 6)]
    UpToDate(()),
}

#[derive(prost::Message)]
struct Granted {
    #[prost(uint64, tag = 1)]
    token: u64,
}

#[derive(prost::Message)]
struct Busy {
    #[prost(string, tag = 1)]
    holder: String,
}

#[derive(prost::Message)]
struct Refused {
    #[prost(enumeration = "Limit", tag = 1)]
    limit: i32,
}

#[derive(Clone, Copy, Debug, prost::Enumeration)]
enum Limit {
    Node = 0,
    Cluster = 1,
    Waiters = 2,
    Watches = 3,
    Undeclared = 4,
}

#[derive(prost::Message)]
struct Changed {
    #[prost(string, tag = 1)]
    key: String,
    #[prost(message, optional, tag = 2)]
    info: Option<KeyInfo>,
    #[prost(bool, tag = 3)]
    has_more: bool,
}

#[derive(prost::Message)]
struct KeyInfo {
    #[prost(string, tag = 1)]
    holder: String,
    #[prost(uint64, tag = 2)]
    token: u64,
    #[prost(bytes = "vec", tag = 3)]
    value: Vec<u8>,
    #[prost(uint32, tag = 4)]
    waiters: u32,
}

impl AboutKeys {
    pub(super) fn new(message: &KeyMessage) -> Self {
        let kind = match *message {
            KeyMessage::ListSessions { quorum, asked } => Kind::ListSessions(ListSessions {
                quorum: QuorumId::new(quorum),
                asked_ns: asked.0,
            }),
            KeyMessage::Sessions { quorum, asked, ref voter, covers, ref slots } => {
                let slots = slots.iter().map(|model::Listed { node, bound_for, keys }| Listed {
                    node: node.to_string(),
                    binds_ns: nanos(*bound_for),
                    keys: Declared::new(keys),
                });
                Kind::Sessions(Sessions {
                    quorum: QuorumId::new(quorum),
                    asked_ns: asked.0,
                    voter: VoterId::new(voter),
                    covers_ns: nanos(covers),
                    slots: slots.collect(),
                })
            }
            KeyMessage::Attach { term, knows_limits } => {
                Kind::Attach(Attach { term, knows_limits })
            }
            KeyMessage::ToArbiter {
                term,
                session,
                segment: Segment { first, received, ref items, is_urgent },
            } => {
                let items = items.iter().map(Call::new).collect();
                Kind::ToArbiter(ToArbiter { term, session, first, received, items, is_urgent })
            }
            KeyMessage::ToSession {
                term,
                session,
                segment: Segment { first, received, ref items, .. },
            } => {
                let items = items.iter().map(Reply::new).collect();
                Kind::ToSession(ToSession { term, session, first, received, items })
            }
        };
        Self { kind: Some(kind) }
    }

    pub(super) fn read(self) -> Result<KeyMessage> {
        Ok(match known(self.kind)? {
            Kind::ListSessions(ListSessions { quorum, asked_ns }) => {
                KeyMessage::ListSessions { quorum: quorum.read()?, asked: Time(asked_ns) }
            }
            Kind::Sessions(list) => KeyMessage::Sessions {
                quorum: list.quorum.read()?,
                asked: Time(list.asked_ns),
                voter: list.voter.read()?,
                covers: Duration::from_nanos(list.covers_ns),
                slots: each(list.slots, |Listed { node, binds_ns, keys }| {
                    let (node, bound_for) = (name(node)?, binding(binds_ns)?);
                    Ok(model::Listed { node, bound_for, keys: Declared::read(keys) })
                })?,
            },
            Kind::Attach(Attach { term, knows_limits }) => {
                KeyMessage::Attach { term: token(term)?, knows_limits }
            }
            Kind::ToArbiter(ToArbiter { term, session, first, received, items, is_urgent }) => {
                let segment =
                    Segment { is_urgent, ..segment(first, received, each(items, Call::read)?)? };
                KeyMessage::ToArbiter { term: token(term)?, session: token(session)?, segment }
            }
            Kind::ToSession(ToSession { term, session, first, received, items }) => {
                let segment = segment(first, received, each(items, Reply::read)?)?;
                KeyMessage::ToSession { term: token(term)?, session: token(session)?, segment }
            }
        })
    }
}

fn segment<T>(first: u64, received: u64, items: Vec<T>) -> Result<Segment<T>> {
    Ok(Segment { first: counter(first)?, received: counter(received)?, items, is_urgent: false })
}

impl Call {
    fn new(item: &model::ToArbiter) -> Self {
        use model::ToArbiter as Item;
        let (CallId(call), kind) = match *item {
            Item::Holds { call, ref key, ref value, limit, token } => {
                let (key, value, other_holders) =
                    (key.to_string(), value.to_vec(), limit.get() - 1);
                (call, CallKind::Holds(Holds { key, value, token, other_holders }))
            }
            Item::Reported => (CallId(0), CallKind::Reported(())),
            Item::Acquire { call, ref key, ref value, limit, wait } => {
                let (key, value, other_holders) =
                    (key.to_string(), value.to_vec(), limit.get() - 1);
                (call, CallKind::Acquire(Acquire { key, value, wait, other_holders }))
            }
            Item::Watch { call, ref prefix } => {
                (call, CallKind::Watch(Watch { prefix: prefix.to_string() }))
            }
            Item::End { call } => (call, CallKind::End(())),
        };
        Self { call, kind: Some(kind) }
    }

    fn read(self) -> Result<model::ToArbiter> {
        use model::ToArbiter as Item;
        let (call, limit) =
            (CallId(self.call), |others: u32| limit::Limit::new(others.saturating_add(1)));
        Ok(match known(self.kind)? {
            CallKind::Holds(Holds { key, value, token: held, other_holders }) => {
                let (key, value, limit) = (key.into(), value.into(), limit(other_holders));
                Item::Holds { call, key, value, limit, token: token(held)? }
            }
            CallKind::Reported(()) => Item::Reported,
            CallKind::Acquire(Acquire { key, value, wait, other_holders }) => {
                let (key, value, limit) = (key.into(), value.into(), limit(other_holders));
                Item::Acquire { call, key, value, limit, wait }
            }
            CallKind::Watch(Watch { prefix }) => Item::Watch { call, prefix: prefix.into() },
            CallKind::End(()) => Item::End { call },
        })
    }
}

impl Reply {
    fn new(item: &model::ToSession) -> Self {
        use model::ToSession as Item;
        let (CallId(call), kind) = match *item {
            Item::Granted { call, token } => (call, ReplyKind::Granted(Granted { token })),
            Item::Busy { call, ref holder } => {
                (call, ReplyKind::Busy(Busy { holder: holder.to_string() }))
            }
            Item::Refused { call, limit } => {
                let limit = match limit {
                    KeyLimit::Node => Limit::Node,
                    KeyLimit::Cluster => Limit::Cluster,
                    KeyLimit::Waiters => Limit::Waiters,
                    KeyLimit::Watches => Limit::Watches,
                    KeyLimit::Undeclared => Limit::Undeclared,
                };
                (call, ReplyKind::Refused(Refused { limit: limit.into() }))
            }
            Item::Changed { call, ref key, ref info, has_more } => {
                let info = info.as_ref().map(KeyInfo::new);
                (call, ReplyKind::Changed(Changed { key: key.to_string(), info, has_more }))
            }
            Item::UpToDate { call } => (call, ReplyKind::UpToDate(())),
        };
        Self { call, kind: Some(kind) }
    }

    fn read(self) -> Result<model::ToSession> {
        use model::ToSession as Item;
        let call = CallId(self.call);
        Ok(match known(self.kind)? {
            ReplyKind::Granted(granted) => Item::Granted { call, token: token(granted.token)? },
            ReplyKind::Busy(Busy { holder }) => Item::Busy { call, holder: name(holder)? },
            ReplyKind::Refused(Refused { limit }) => {
                let limit = match enumerated(limit)? {
                    Limit::Node => KeyLimit::Node,
                    Limit::Cluster => KeyLimit::Cluster,
                    Limit::Waiters => KeyLimit::Waiters,
                    Limit::Watches => KeyLimit::Watches,
                    Limit::Undeclared => KeyLimit::Undeclared,
                };
                Item::Refused { call, limit }
            }
            ReplyKind::Changed(Changed { key, info, has_more }) => Item::Changed {
                call,
                key: key.into(),
                info: info.map(KeyInfo::read).transpose()?,
                has_more,
            },
            ReplyKind::UpToDate(()) => Item::UpToDate { call },
        })
    }
}

impl KeyInfo {
    fn new(info: &model::KeyInfo) -> Self {
        let &model::KeyInfo { ref holder, token, ref value, waiters } = info;
        Self { holder: holder.to_string(), token, value: value.to_vec(), waiters }
    }

    fn read(self) -> Result<model::KeyInfo> {
        Ok(model::KeyInfo {
            holder: name(self.holder)?,
            token: token(self.token)?,
            value: self.value.into(),
            waiters: self.waiters,
        })
    }
}
