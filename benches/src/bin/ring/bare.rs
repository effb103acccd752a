//! The ring as one would write it by hand: a task and an unbounded inbox for each node.

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::Message;

pub(crate) fn elect(ids: Vec<u64>) -> u64 {
    let runtime = tokio::runtime::Builder::new_current_thread().build();
    runtime.expect("a runtime starts").block_on(ring(ids))
}

async fn ring(ids: Vec<u64>) -> u64 {
    let (mut senders, inboxes): (Vec<_>, Vec<_>) = ids.iter().map(|_| unbounded_channel()).unzip();
    senders.rotate_left(1);
    let nodes = ids.into_iter().zip(inboxes).zip(senders);
    let tasks: Vec<_> =
        nodes.map(|((id, inbox), next)| tokio::spawn(node(id, inbox, next))).collect();
    let mut messages = 0;
    for task in tasks {
        messages += task.await.expect("no node panics");
    }
    messages
}

/// Gives the number of messages received.
async fn node(
    id: u64,
    mut inbox: UnboundedReceiver<Message>,
    next: UnboundedSender<Message>,
) -> u64 {
    let send = |message| next.send(message).ok();
    let mut received = 0;
    send(Message::Token(id));
    while let Some(message) = inbox.recv().await {
        received += 1;
        match message {
            Message::Token(theirs) if theirs < id => None,
            Message::Token(theirs) if theirs == id => send(Message::Elected(id)),
            Message::Token(_) => send(message),
            Message::Elected(leader) => {
                if leader != id {
                    send(message);
                }
                break;
            }
        };
    }
    received
}
