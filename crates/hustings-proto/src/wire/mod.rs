//! Wire format 2: how a [`Message`] travels between processes.
//!
//! The format is Protocol Buffers. Its schema is the private types of this module. They are
//! separate from the machine's own types, so that those can change while the bytes do not.
//!
//! # Changing the format
//!
//! A release links with every other of the same [`VERSION`], as long as each keeps to these rules.
//!
//! - A tag or an enum's number is never given another meaning.
//! - A new field is ignored by older nodes, which also drop it from what they relay. Its default
//!   value must stand for the behaviour of those older nodes.
//! - A new variant, at any depth, makes older nodes skip the whole message. They do not relay it.
//!   So it must not be put into an ordered stream (of locks or of keys) until the other end has
//!   said, in a new field, that it knows it.
//!
//! # What is refused
//!
//! The machine trusts its neighbours to follow the protocol, but no single message may do lasting
//! harm. So decoding refuses a grant that would bind a voter for longer than any lease, a token or
//! a counter with no room left to rise, a bad name, and an empty set of voters.

mod envelope;
mod keys;
mod lease;
mod link;
mod locks;
mod membership;
#[cfg(test)]
mod tests;
mod values;

use bytes::{Bytes, BytesMut};
use prost::Message as _;

pub use values::{Garbled, MAX_NAME_BYTES, is_valid_name};

use crate::message::Message;
use values::Unreadable;

/// Nodes link only if they have the same.
pub const VERSION: u16 = 2;

/// Appends `message` to `buffer`. The bytes do not tell their own length.
pub fn encode(message: &Message, buffer: &mut BytesMut) {
    // The only error is a lack of room, and this buffer grows.
    let _ = link::Message::new(&message.0).encode(buffer);
}

/// Reads one message. `None` is a kind from a later release, which is to be skipped.
///
/// The message keeps no part of `bytes`, so a value that is held for long pins no read buffer.
///
/// # Errors
/// If the bytes are no message, or one that would harm a node. The link should be closed.
pub fn decode(bytes: Bytes) -> Result<Option<Message>, Garbled> {
    match link::Message::decode(bytes).map_err(|_| Garbled("a malformed message"))?.read() {
        Ok(message) => Ok(Some(Message(message))),
        Err(Unreadable::Later) => Ok(None),
        Err(Unreadable::Garbled(garbled)) => Err(garbled),
    }
}
