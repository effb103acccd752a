//! The ring with an actix actor for each node.

use std::cell::Cell;

use actix::{Actor, Addr, AsyncContext, Context, Handler, System};

use crate::Message;

thread_local! {
    static RECEIVED: Cell<u64> = const { Cell::new(0) };
}

struct Node {
    id: u64,
    next: Addr<Node>,
}

impl actix::Message for Message {
    type Result = ();
}

impl Actor for Node {
    type Context = Context<Self>;

    fn started(&mut self, _: &mut Context<Self>) {
        self.next.do_send(Message::Token(self.id));
    }
}

impl Handler<Message> for Node {
    type Result = ();

    fn handle(&mut self, message: Message, _: &mut Context<Self>) {
        RECEIVED.set(RECEIVED.get() + 1);
        match message {
            Message::Token(id) if id < self.id => {}
            Message::Token(id) if id == self.id => self.next.do_send(Message::Elected(id)),
            Message::Elected(leader) if leader == self.id => System::current().stop(),
            _ => self.next.do_send(message),
        }
    }
}

pub(crate) fn elect(ids: Vec<u64>) -> u64 {
    let system = System::new();
    system.block_on(async {
        let contexts: Vec<Context<Node>> = ids.iter().map(|_| Context::new()).collect();
        let mut addresses: Vec<_> = contexts.iter().map(Context::address).collect();
        addresses.rotate_left(1);
        for ((id, next), context) in ids.into_iter().zip(addresses).zip(contexts) {
            context.run(Node { id, next });
        }
    });
    system.run().expect("the system stops cleanly");
    RECEIVED.get()
}
