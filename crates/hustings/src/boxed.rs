//! One machine type that can stand for any other.
//!
//! The checker, the replay and tokio's tasks are large. Through this they are compiled once, and
//! not again for every algorithm.

use std::any::Any;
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

impl<M: Message> DynMessage for M {
    fn copy(&self) -> AnyMessage {
        AnyMessage::new(self.clone())
    }

    fn kind(&self) -> &'static str {
        Message::kind(self)
    }

    fn gist(&self) -> Option<Gist> {
        Message::gist(self)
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
        cx.nest(AnyMessage::new::<P::Message>, |cx| match call {
            Call::Start => self.start(cx),
            Call::Receive(port, AnyMessage(message)) => {
                let message = (message as Box<dyn Any>).downcast();
                self.receive(port, *message.expect("all nodes run one protocol"), cx);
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
    ($name:ident, $contents:ident, $bound:ident) => {
        pub(crate) struct $name(Box<dyn $contents>);

        impl $name {
            pub(crate) fn new<T: $bound>(contents: T) -> Self {
                Self(Box::new(contents))
            }
        }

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

transparent!(AnyMessage, DynMessage, Message);
transparent!(AnyMachine, DynMachine, Protocol);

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
