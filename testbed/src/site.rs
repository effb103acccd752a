//! The processes of one cluster, with a relay in each link.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::ops::Index;
use std::path::Path;
use std::process::{Command, ExitStatus};

use tempfile::TempDir;

use crate::{Flow, Process, Relay, Signal, Witness, data_folder, free_address};

/// Nodes are named by single letters. Indexing gives the process of a running one.
pub struct Site {
    /// Under the node that dials and the node that it dials.
    relays: BTreeMap<(char, char), Relay>,
    /// Where nodes listen that keep their address through restarts.
    pinned: BTreeMap<char, SocketAddr>,
    running: BTreeMap<char, (Process, String)>,
    witness: Witness,
    folder: TempDir,
}

impl Site {
    /// A site whose `links` are given as in `"ab bc"`. No node runs yet.
    pub fn new(links: &str) -> Self {
        let folder = data_folder();
        let ends = |link: &str| (link.chars().next().unwrap(), link.chars().last().unwrap());
        let relays = links.split_whitespace().map(|link| (ends(link), Relay::unaimed())).collect();
        let witness = Witness::open(&folder.path().join("witness"));
        Self { relays, pinned: BTreeMap::new(), running: BTreeMap::new(), witness, folder }
    }

    /// The working directory of all nodes. Each keeps its state in a folder of its name.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The file `witness` in that directory.
    pub fn witness(&self) -> &Witness {
        &self.witness
    }

    /// The address at which `node` will listen in all its later runs, for those that dial it
    /// without a relay.
    pub fn pin(&mut self, node: char) -> SocketAddr {
        *self.pinned.entry(node).or_insert_with(free_address)
    }

    /// Starts `program` as `node`, with the flags that place it and then `more`.
    pub fn start(&mut self, node: char, mut program: Command, more: &[&str]) {
        let listen = self.pinned.get(&node).map_or("127.0.0.1:0".into(), SocketAddr::to_string);
        program.current_dir(self.folder()).args(["--listen", &listen]);
        program.arg(format!("--data-dir={node}"));
        for ((_, to), relay) in self.relays.iter().filter(|((from, _), _)| *from == node) {
            program.arg(format!("--peer={to}={}", relay.address()));
        }
        let process = Process::start(program.args(more));
        let address = process.says("listening at ");
        self.relays_to(node).for_each(|relay| relay.point_at(address.parse().unwrap()));
        assert!(self.running.insert(node, (process, address)).is_none(), "{node} was running");
    }

    /// Whether `node` has been started and not stopped.
    pub fn is_running(&self, node: char) -> bool {
        self.running.contains_key(&node)
    }

    /// Where `node` listens.
    pub fn address(&self, node: char) -> &str {
        &self.running[&node].1
    }

    /// Sends `node` a signal that it outlives, such as `STOP` or `CONT`.
    pub fn signal(&mut self, node: char, signal: Signal) {
        if signal == Signal::STOP {
            self.witness.append(format_args!("pause {node}"));
        }
        self.running.get_mut(&node).unwrap().0.signal(signal);
    }

    /// Takes the process of `node` out of the site. No new connection reaches it.
    pub fn remove(&mut self, node: char) -> Process {
        self.relays_to(node).for_each(Relay::point_nowhere);
        self.running.remove(&node).unwrap().0
    }

    /// Signals `node`, and waits until it and its children have ended.
    #[track_caller]
    pub fn stop(&mut self, node: char, signal: Signal) -> ExitStatus {
        let mut process = self.remove(node);
        process.signal(signal);
        let status = process.wait();
        self.witness.append(format_args!("gone {node}"));
        status
    }

    /// Holds up the bytes of each way `(from, to)` that `is_cut`, and lets all others through.
    pub fn cut(&self, is_cut: impl Fn(char, char) -> bool) {
        for (&(dialler, target), relay) in &self.relays {
            relay.set(match (is_cut(dialler, target), is_cut(target, dialler)) {
                (false, false) => Flow::Both,
                (false, true) => Flow::ToTarget,
                (true, false) => Flow::FromTarget,
                (true, true) => Flow::Silent,
            });
        }
    }

    /// Lets everything through.
    pub fn heal(&self) {
        self.cut(|_, _| false);
    }

    /// Closes the present connections of `node`, and loses what was held up in them.
    pub fn sever(&self, node: char) {
        let its_own = self.relays.iter().filter(|((from, to), _)| [*from, *to].contains(&node));
        its_own.for_each(|(_, relay)| relay.sever());
    }

    fn relays_to(&self, node: char) -> impl Iterator<Item = &Relay> {
        self.relays.iter().filter(move |((_, to), _)| *to == node).map(|(_, relay)| relay)
    }
}

impl Index<char> for Site {
    type Output = Process;

    fn index(&self, node: char) -> &Process {
        &self.running[&node].0
    }
}

impl std::fmt::Debug for Site {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Site").field("running", &self.running.keys()).finish_non_exhaustive()
    }
}
