//! One machine type that can stand for any other.
//!
//! The checker, the replay and the real clock's tasks are large. Through this they are compiled once, and
//! not again for every algorithm.

use std::any::Any;
use std::cell::Cell;
use std::fmt::{self, Debug};
use std::hash::{Hash, Hasher};

use hustings_core::{Context, Gist, Mark, Message, Port, Protocol};

/// What machines and messages have in common.
trait Value: Any + Debug + Send {
    fn equals(&self, other: &dyn Any) -> bool;
    fn feed(&self, hasher: &mut dyn Hasher);
}

impl<T: Any + Debug + Send + Eq + Hash> Value for T {
    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }

    fn feed(&self, mut hasher: &mut dyn Hasher) {
        self.hash(&mut hasher);
    }
}

trait DynMessage: Value {
    fn copy(&self) -> AnyMessage;
    fn kind(&self) -> &'static str;
    fn gist(&self) -> Option<Gist>;
}

/// What is in a message's box. It is empty only during a step, between the message that arrived in
/// it and the first that is sent, so that passing a message on allocates nothing.
#[derive(PartialEq, Eq)]
struct Contents<M>(Option<M>);

impl<M> Contents<M> {
    fn message(&self) -> &M {
        self.0.as_ref().expect("no empty box is sent")
    }
}

impl<M: Debug> Debug for Contents<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.message().fmt(f)
    }
}

impl<M: Hash> Hash for Contents<M> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.message().hash(hasher);
    }
}

impl<M: Message> DynMessage for Contents<M> {
    fn copy(&self) -> AnyMessage {
        AnyMessage(Box::new(Self(self.0.clone())))
    }

    fn kind(&self) -> &'static str {
        self.message().kind()
    }

    fn gist(&self) -> Option<Gist> {
        self.message().gist()
    }
}

enum Call {
    Start,
    Receive(Port, AnyMessage),
    Timeout,
    NamedTimeout(&'static str),
    Recover,
}

trait DynMachine: Value {
    fn copy(&self) -> AnyMachine;
    fn handle(&mut self, call: Call, cx: &mut Context<'_, AnyMessage>);
    fn show(&self, mark: &mut dyn FnMut(Mark));
}

impl<P: Protocol> DynMachine for P {
    fn copy(&self) -> AnyMachine {
        AnyMachine::new(self.clone())
    }

    fn handle(&mut self, call: Call, cx: &mut Context<'_, AnyMessage>) {
        let emptied = Cell::new(None::<Box<Contents<P::Message>>>);
        let pack = |message| {
            let mut contents = emptied.take().unwrap_or_else(|| Box::new(Contents(None)));
            contents.0 = Some(message);
            AnyMessage(contents)
        };
        cx.nest(pack, |cx| match call {
            Call::Start => self.start(cx),
            Call::Receive(port, AnyMessage(contents)) => {
                let contents = (contents as Box<dyn Any>).downcast::<Contents<P::Message>>();
                let mut contents = contents.expect("all nodes run one protocol");
                let message = contents.0.take().expect("no empty box is sent");
                emptied.set(Some(contents));
                self.receive(port, message, cx);
            }
            Call::Timeout => self.timeout(cx),
            Call::NamedTimeout(name) => self.named_timeout(name, cx),
            Call::Recover => self.recover(cx),
        });
    }

    fn show(&self, mark: &mut dyn FnMut(Mark)) {
        Protocol::show(self, mark);
    }
}

/// Declares a box that clones, compares, hashes and prints as its contents do.
macro_rules! transparent {
    ($name:ident, $contents:ident) => {
        pub(crate) struct $name(Box<dyn $contents>);

        impl Clone for $name {
            fn clone(&self) -> Self {
                (*self.0).copy()
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                (*self.0).equals(&*other.0)
            }
        }

        impl Eq for $name {}

        impl Hash for $name {
            fn hash<H: Hasher>(&self, hasher: &mut H) {
                (*self.0).feed(hasher);
            }
        }

        impl Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

transparent!(AnyMessage, DynMessage);
transparent!(AnyMachine, DynMachine);

impl AnyMachine {
    pub(crate) fn new(machine: impl Protocol) -> Self {
        Self(Box::new(machine))
    }
}

impl Message for AnyMessage {
    fn kind(&self) -> &'static str {
        (*self.0).kind()
    }

    fn gist(&self) -> Option<Gist> {
        (*self.0).gist()
    }
}

impl Protocol for AnyMachine {
    type Message = AnyMessage;

    fn start(&mut self, cx: &mut Context<'_, AnyMessage>) {
        (*self.0).handle(Call::Start, cx);
    }

    fn receive(&mut self, port: Port, message: AnyMessage, cx: &mut Context<'_, AnyMessage>) {
        (*self.0).handle(Call::Receive(port, message), cx);
    }

    fn timeout(&mut self, cx: &mut Context<'_, AnyMessage>) {
        (*self.0).handle(Call::Timeout, cx);
    }

    fn named_timeout(&mut self, name: &'static str, cx: &mut Context<'_, AnyMessage>) {
        (*self.0).handle(Call::NamedTimeout(name), cx);
    }

    fn recover(&mut self, cx: &mut Context<'_, AnyMessage>) {
        (*self.0).handle(Call::Recover, cx);
    }

    fn show(&self, mark: &mut dyn FnMut(Mark)) {
        (*self.0).show(mark);
    }
}
