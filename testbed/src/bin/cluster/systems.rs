//! The two systems, each of three members with direct links and data on the same disk.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use hustings_service::{Node, NodeBuilder};
use testbed::{Process, Site, free_address};

pub(crate) const NAMES: [&str; 3] = ["a", "b", "c"];
pub(crate) const LEASE_MS: u64 = 4000;

pub(crate) struct System {
    /// None for hustings, whose contenders are its members.
    pub(crate) servers: Vec<Process>,
    /// Where each member serves.
    pub(crate) addresses: [String; 3],
    site: Site,
}

fn addresses(scheme: &str) -> [String; 3] {
    NAMES.map(|_| format!("{scheme}{}", free_address()))
}

fn this_program() -> PathBuf {
    std::env::current_exe().expect("this program has a path")
}

fn roster(addresses: &[String; 3]) -> String {
    [0, 1, 2].map(|member| format!("{}={}", NAMES[member], addresses[member])).join(",")
}

impl System {
    pub(crate) fn hustings() -> Self {
        Self { servers: Vec::new(), addresses: addresses(""), site: Site::new("") }
    }

    /// With etcd's default settings.
    pub(crate) fn etcd() -> Self {
        let peers = addresses("http://");
        let mut system = Self { addresses: addresses("http://"), ..Self::hustings() };
        for ((name, peer), client) in NAMES.iter().zip(&peers).zip(&system.addresses) {
            let mut etcd = Command::new("etcd");
            etcd.args(["--name", name, "--initial-cluster", &roster(&peers)]);
            etcd.args(["--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer]);
            etcd.args(["--listen-client-urls", client, "--advertise-client-urls", client]);
            system.servers.push(Process::start(etcd.current_dir(system.site.folder())));
        }
        system.servers.iter().for_each(|server| _ = server.says("ready to serve client requests"));
        system
    }

    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.site.folder().join(name)
    }

    /// A process that campaigns at `member`, and writes while it leads.
    pub(crate) fn candidate(&self, member: usize) -> Process {
        let (name, address) = (NAMES[member], &self.addresses[member]);
        if !self.servers.is_empty() {
            return self.start(Command::new(this_program()).args(["etcd-lead", name, address]));
        }
        self.node(member, Duration::from_millis(LEASE_MS))
    }

    /// The same as `hustings node`, with this `lease`.
    pub(crate) fn node(&self, member: usize, lease: Duration) -> Process {
        let (name, address) = (NAMES[member], &self.addresses[member]);
        let mut node = Command::new(this_program().with_file_name("hustings"));
        node.args(["node", "--id", name, "--listen", address, "--data-dir", name]);
        node.args(["--voters", &NAMES.join(","), "--peer", &roster(&self.addresses)]);
        node.args(["--lease", &format!("{lease:?}"), "--"]);
        self.start(node.arg(this_program()).args(["write", name]))
    }

    /// A process that locks at `member` when it is told to.
    pub(crate) fn locker(&self, member: usize) -> Process {
        let mut locker = Command::new(this_program());
        self.start(match self.servers.is_empty() {
            true => locker.args(["lock", NAMES[member]]).args(&self.addresses),
            false => locker.args(["etcd-lock", NAMES[member], &self.addresses[member]]),
        })
    }

    /// A process that only votes.
    pub(crate) fn voter(&self, member: usize) -> Process {
        self.start(Command::new(this_program()).args(["vote", NAMES[member]]).args(&self.addresses))
    }

    pub(crate) fn voters(&self) -> [Process; 3] {
        let voters = [0, 1, 2].map(|member| self.voter(member));
        voters.iter().for_each(|voter| _ = voter.says("is ready"));
        voters
    }

    /// A node with a new name that will join the voters.
    pub(crate) fn joiner(&self) -> NodeBuilder {
        Node::builder(format!("{:016x}", rand::random::<u64>())).join(&self.addresses)
    }

    fn start(&self, command: &mut Command) -> Process {
        Process::start(command.current_dir(self.site.folder()))
    }
}
