//! A node that can be frozen, cut off or killed as a process can.

use std::any::Any;
use std::ops::Deref;
use std::sync::mpsc;

use futures::FutureExt;
use hustings_service::{Cluster, Node, NodeBuilder};
use testbed::{Flow, Relay};
use tokio::runtime::{Builder, Runtime};

/// Dropping it kills the node: its tasks take no further step, and its sockets close.
pub(crate) struct Host {
    node: Node,
    place: Option<Place>,
}

enum Place {
    /// A runtime with one thread, and its only ways to the store or the voters.
    Thread(Runtime, Vec<Relay>),
    Cluster(Cluster),
}

/// Resumes a node of a cluster when it is dropped.
struct Paused(Cluster, Node);

impl Host {
    pub(crate) async fn start((node, relays): (NodeBuilder, Vec<Relay>)) -> Self {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let node = runtime.spawn(node.start()).await.unwrap().unwrap();
        Self { node, place: Some(Place::Thread(runtime, relays)) }
    }

    pub(crate) fn in_cluster(cluster: &Cluster, node: Node) -> Self {
        Self { node, place: Some(Place::Cluster(cluster.clone())) }
    }

    /// Keeps it from running until the result is dropped.
    pub(crate) fn freeze(&self) -> Box<dyn Any> {
        match self.place.as_ref().unwrap() {
            Place::Thread(runtime, _) => {
                let ((thaw, thawed), (frozen, is_frozen)) =
                    (mpsc::channel::<()>(), mpsc::channel());
                runtime.spawn(async move {
                    frozen.send(()).unwrap();
                    let _ = thawed.recv();
                });
                is_frozen.recv().unwrap();
                Box::new(thaw)
            }
            Place::Cluster(cluster) => {
                cluster.pause(self.name()).unwrap();
                Box::new(Paused(cluster.clone(), self.node.clone()))
            }
        }
    }

    pub(crate) fn set(&self, flow: Flow) {
        match (self.place.as_ref().unwrap(), flow) {
            (Place::Thread(_, relays), _) => relays.iter().for_each(|relay| relay.set(flow)),
            (Place::Cluster(cluster), Flow::Both) => cluster.heal(),
            (Place::Cluster(cluster), _) => cluster.cut_from_store(self.name()).unwrap(),
        }
    }
}

impl Drop for Paused {
    fn drop(&mut self) {
        self.0.resume(self.1.name()).unwrap();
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
        match self.place.take() {
            Some(Place::Cluster(cluster)) => drop(cluster.crash(self.name()).now_or_never()),
            thread => std::thread::spawn(move || drop(thread)).join().unwrap(),
        }
    }
}
