//! The wire format of envelopes, which are relayed over several links.

use super::keys::AboutKeys;
use super::lease::{Answer, Request};
use super::membership::Membership;
use super::values::{Peer, Result, binding, counter, known, name, token};
use crate::message as model;
use crate::time::nanos;

#[derive(prost::Message)]
pub(super) struct Envelope {
    #[prost(message, required, tag = 1)]
    from: Peer,
    #[prost(uint64, tag = 2)]
    number: u64,
    #[prost(oneof = "Delivery", tags = "3, 4, 5")]
    delivery: Option<Delivery>,
    #[prost(oneof = "Body", tags = "8, 9, 10, 11, 12, 13, 14")]
    body: Option<Body>,
}

#[derive(prost::Oneof)]
enum Delivery {
    #[prost(message, tag = 3)]
    Tree(()),
    #[prost(message, tag = 4)]
    Flood(Flood),
    #[prost(message, tag = 5)]
    Route(Route),
}

#[derive(prost::Message)]
struct Flood {
    #[prost(string, optional, tag = 1)]
    only: Option<String>,
    #[prost(bool, tag = 2)]
    retry: bool,
}

#[derive(prost::Message)]
struct Route {
    #[prost(message, required, tag = 1)]
    to: Peer,
    #[prost(uint32, tag = 2)]
    hops: u32,
}

#[derive(prost::Oneof)]
enum Body {
    #[prost(message, tag = 8)]
    Request(Request),
    #[prost(message, tag = 9)]
    Answer(Answer),
    #[prost(message, tag = 10)]
    Leading(Leading),
    #[prost(message, tag = 11)]
    Resigned(Resigned),
    #[prost(message, tag = 12)]
    Membership(Membership),
    #[prost(message, tag = 13)]
    Keys(AboutKeys),
    #[prost(string, tag = 14)]
    Nominate(String),
}

#[derive(prost::Message)]
struct Leading {
    #[prost(uint64, tag = 1)]
    token: u64,
    #[prost(uint64, tag = 2)]
    lasts_ns: u64,
    #[prost(bytes = "vec", tag = 3)]
    value: Vec<u8>,
}

#[derive(prost::Message)]
struct Resigned {
    #[prost(uint64, tag = 1)]
    token: u64,
}

impl Envelope {
    pub(super) fn new(envelope: &model::Envelope) -> Self {
        let model::Envelope { from, number, delivery, body } = envelope;
        let (delivery, body) = (Some(Delivery::new(delivery)), Some(Body::new(body)));
        Self { from: Peer::new(from), number: *number, delivery, body }
    }

    pub(super) fn read(self) -> Result<model::Envelope> {
        Ok(model::Envelope {
            from: self.from.read()?,
            number: counter(self.number)?,
            delivery: known(self.delivery)?.read()?,
            body: known(self.body)?.read()?,
        })
    }
}

impl Delivery {
    fn new(delivery: &model::Delivery) -> Self {
        match delivery {
            model::Delivery::Tree => Self::Tree(()),
            model::Delivery::Flood { only, retry } => {
                Self::Flood(Flood { only: only.as_deref().map(String::from), retry: *retry })
            }
            model::Delivery::Route { to, hops } => {
                Self::Route(Route { to: Peer::new(to), hops: (*hops).into() })
            }
        }
    }

    fn read(self) -> Result<model::Delivery> {
        Ok(match self {
            Self::Tree(()) => model::Delivery::Tree,
            Self::Flood(Flood { only, retry }) => {
                model::Delivery::Flood { only: only.map(name).transpose()?, retry }
            }
            Self::Route(Route { to, hops }) => {
                model::Delivery::Route { to: to.read()?, hops: hops.try_into().unwrap_or(u16::MAX) }
            }
        })
    }
}

impl Body {
    fn new(body: &model::Body) -> Self {
        match body {
            model::Body::Request(request, value) => Self::Request(Request::new(request, value)),
            model::Body::Answer(answer) => Self::Answer(Answer::new(answer)),
            &model::Body::Leading { token, lasts, ref value } => {
                Self::Leading(Leading { token, lasts_ns: nanos(lasts), value: value.to_vec() })
            }
            &model::Body::Resigned { token } => Self::Resigned(Resigned { token }),
            model::Body::Nominate(successor) => Self::Nominate(successor.to_string()),
            model::Body::Membership(message) => Self::Membership(Membership::new(message)),
            model::Body::Keys(message) => Self::Keys(AboutKeys::new(message)),
        }
    }

    fn read(self) -> Result<model::Body> {
        Ok(match self {
            Self::Request(request) => {
                let (request, value) = request.read()?;
                model::Body::Request(request, value)
            }
            Self::Answer(answer) => model::Body::Answer(answer.read()?),
            Self::Leading(leading) => model::Body::Leading {
                token: token(leading.token)?,
                lasts: binding(leading.lasts_ns)?,
                value: leading.value.into(),
            },
            Self::Resigned(resigned) => model::Body::Resigned { token: token(resigned.token)? },
            Self::Nominate(successor) => model::Body::Nominate(name(successor)?),
            Self::Membership(message) => model::Body::Membership(message.read()?),
            Self::Keys(message) => model::Body::Keys(message.read()?),
        })
    }
}
