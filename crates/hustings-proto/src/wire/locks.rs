//! What the sharers of resources tell each other.

use hustings_algorithms::resource::{Cutlery, Glassware, Resource};

use super::values::{Result, counter, enumerated, known, require};
use crate::locks::{Item, LockMessage};

#[derive(prost::Message)]
pub(super) struct Lock {
    #[prost(uint32, tag = 1)]
    received: u32,
    #[prost(uint64, tag = 2)]
    height: u64,
    #[prost(oneof = "Kind", tags = "3, 4, 5, 6, 7, 8, 9, 10, 11, 12")]
    kind: Option<Kind>,
}

#[derive(prost::Oneof)]
enum Kind {
    #[prost(message, tag = 3)]
    Open(()),
    #[prost(message, tag = 4)]
    Resume(()),
    #[prost(message, tag = 5)]
    Hello(Hello),
    #[prost(enumeration = "Dining", tag = 6)]
    Dining(i32),
    #[prost(uint32, tag = 7)]
    Want(u32),
    #[prost(uint32, tag = 8)]
    Bottle(u32),
    #[prost(message, tag = 9)]
    Flush(()),
    #[prost(message, tag = 10)]
    Flushed(()),
    #[prost(message, tag = 11)]
    Leave(()),
    #[prost(message, tag = 12)]
    LeaveAck(()),
}

#[derive(prost::Message)]
struct Hello {
    #[prost(uint32, repeated, tag = 1)]
    bottles: Vec<u32>,
}

#[derive(Clone, Copy, Debug, prost::Enumeration)]
enum Dining {
    Request = 0,
    Fork = 1,
    ForkWithRequest = 2,
    ForkWithTurn = 3,
    Turn = 4,
}

impl Lock {
    pub(super) fn new(message: &LockMessage) -> Self {
        let (received, (height, kind)) = match *message {
            LockMessage::Open => (0, (0, Kind::Open(()))),
            LockMessage::Resume { received } => (received, (0, Kind::Resume(()))),
            LockMessage::Data { received, ref item } => (received, height_and_kind(item)),
        };
        Self { received, height, kind: Some(kind) }
    }

    pub(super) fn read(self) -> Result<LockMessage> {
        let (received, height) = (self.received, counter(self.height)?);
        let drinking = |message| Item::Drinking { height, message };
        let item = match known(self.kind)? {
            Kind::Open(()) => return Ok(LockMessage::Open),
            Kind::Resume(()) => return Ok(LockMessage::Resume { received }),
            Kind::Hello(Hello { bottles }) => {
                // They are searched by halving, and one that was missed would be at both ends.
                require(bottles.is_sorted(), "resources that are out of order")?;
                Item::Hello { height, bottles: bottles.into_iter().map(Resource).collect() }
            }
            Kind::Dining(dining) => drinking(Glassware::Dining(match enumerated(dining)? {
                Dining::Request => Cutlery::Request,
                Dining::Fork => Cutlery::Fork,
                Dining::ForkWithRequest => Cutlery::ForkWithRequest,
                Dining::ForkWithTurn => Cutlery::ForkWithTurn,
                Dining::Turn => Cutlery::Turn,
            })),
            Kind::Want(resource) => drinking(Glassware::Want(Resource(resource))),
            Kind::Bottle(resource) => drinking(Glassware::Bottle(Resource(resource))),
            Kind::Flush(()) => Item::Flush,
            Kind::Flushed(()) => Item::Flushed,
            Kind::Leave(()) => Item::Leave,
            Kind::LeaveAck(()) => Item::LeaveAck,
        };
        Ok(LockMessage::Data { received, item })
    }
}

fn height_and_kind(item: &Item) -> (u64, Kind) {
    match *item {
        Item::Hello { height, ref bottles } => {
            let bottles = bottles.iter().map(|resource| resource.0).collect();
            (height, Kind::Hello(Hello { bottles }))
        }
        Item::Drinking { height, message: Glassware::Dining(cutlery) } => {
            let dining = match cutlery {
                Cutlery::Request => Dining::Request,
                Cutlery::Fork => Dining::Fork,
                Cutlery::ForkWithRequest => Dining::ForkWithRequest,
                Cutlery::ForkWithTurn => Dining::ForkWithTurn,
                Cutlery::Turn => Dining::Turn,
            };
            (height, Kind::Dining(dining.into()))
        }
        Item::Drinking { height, message: Glassware::Want(of) } => (height, Kind::Want(of.0)),
        Item::Drinking { height, message: Glassware::Bottle(of) } => (height, Kind::Bottle(of.0)),
        Item::Flush => (0, Kind::Flush(())),
        Item::Flushed => (0, Kind::Flushed(())),
        Item::Leave => (0, Kind::Leave(())),
        Item::LeaveAck => (0, Kind::LeaveAck(())),
    }
}
