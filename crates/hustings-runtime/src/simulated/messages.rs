//! The messages in flight, kept apart from the simulation so that it need not know their type.

use std::any::Any;

use hustings_core::{Detail, Message, Packet, Port};
use prefetch_index::prefetch_index;

/// Stands for a message in flight. It is given out again once that message has arrived.
#[derive(Clone, Copy)]
pub(super) struct Handle(u32);

/// What a simulation can do with the messages that it does not know.
pub(super) trait Messages: Any + Send {
    fn describe(&self, message: Handle, port: Port, detail: Detail) -> Packet;
    fn copy(&mut self, message: Handle) -> Handle;
    fn discard(&mut self, message: Handle);
    fn prefetch(&self, message: Handle);
}

impl dyn Messages {
    #[inline]
    pub(super) fn typed<M: Message>(&mut self) -> &mut Slab<M> {
        (self as &mut dyn Any).downcast_mut().expect("all nodes run one protocol")
    }
}

/// A list of messages, whose gaps are filled again. The `slab` crate's entries cannot be prefetched.
pub(super) struct Slab<M> {
    entries: Vec<Option<M>>,
    /// The last is the next to be filled, while it is still in the cache.
    vacant: Vec<Handle>,
}

impl<M> Slab<M> {
    pub(super) fn new() -> Self {
        Self { entries: Vec::new(), vacant: Vec::new() }
    }

    #[inline]
    pub(super) fn insert(&mut self, message: M) -> Handle {
        let handle = self.vacant.pop().unwrap_or_else(|| {
            self.entries.push(None);
            Handle(self.entries.len() as u32 - 1)
        });
        self.entries[handle.0 as usize] = Some(message);
        handle
    }

    #[inline]
    pub(super) fn remove(&mut self, handle: Handle) -> M {
        self.vacant.push(handle);
        self.entries[handle.0 as usize].take().expect("a message arrives once")
    }

    fn get(&self, handle: Handle) -> &M {
        self.entries[handle.0 as usize].as_ref().expect("the message is in flight")
    }
}

impl<M: Message> Messages for Slab<M> {
    fn describe(&self, message: Handle, port: Port, detail: Detail) -> Packet {
        Packet::new(port, self.get(message), detail)
    }

    fn copy(&mut self, message: Handle) -> Handle {
        self.insert(self.get(message).clone())
    }

    fn discard(&mut self, message: Handle) {
        self.remove(message);
    }

    fn prefetch(&self, message: Handle) {
        prefetch_index(&self.entries, message.0 as usize);
    }
}
