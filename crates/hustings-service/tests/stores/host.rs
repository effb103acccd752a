//! A node with a runtime and a thread of its own, which can be frozen or killed as a process can.

use std::ops::Deref;
use std::sync::mpsc;

use hustings_service::{Node, NodeBuilder};
use testbed::{Flow, Relay};
use tokio::runtime::{Builder, Runtime};

/// Dropping it kills the node: its tasks take no further step, and its sockets close.
pub(crate) struct Host {
    node: Node,
    runtime: Option<Runtime>,
    /// Its only ways to the store or the voters.
    relays: Vec<Relay>,
}

impl Host {
    pub(crate) async fn start((node, relays): (NodeBuilder, Vec<Relay>)) -> Self {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let node = runtime.spawn(node.start()).await.unwrap().unwrap();
        Self { node, runtime: Some(runtime), relays }
    }

    /// Blocks its one thread until the result is dropped.
    pub(crate) fn freeze(&self) -> mpsc::Sender<()> {
        let ((thaw, thawed), (frozen, is_frozen)) = (mpsc::channel(), mpsc::channel());
        self.runtime.as_ref().unwrap().spawn(async move {
            frozen.send(()).unwrap();
            let _ = thawed.recv();
        });
        is_frozen.recv().unwrap();
        thaw
    }

    pub(crate) fn set(&self, flow: Flow) {
        self.relays.iter().for_each(|relay| relay.set(flow));
    }
}

impl Deref for Host {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.node
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let runtime = self.runtime.take();
        std::thread::spawn(move || drop(runtime)).join().unwrap();
    }
}
