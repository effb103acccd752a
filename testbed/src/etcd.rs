//! A real etcd on loopback, and `etcdctl` to look into it.
//!
//! Each member listens on ports that the system picks, behind relays. So its addresses outlive a
//! restart, and no other test can take them.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Command;

use crate::folder::{Folder, run};
use crate::{Process, Relay, SYNCS};

/// The user of a [`Server::secured`], who may use the election of that name.
pub const USER: &str = "billing";
/// That user's password.
pub const PASSWORD: &str = "correct horse";

/// Dropping it ends all its members.
#[derive(Debug)]
pub struct Server {
    members: Vec<Member>,
    is_secured: bool,
    folder: Folder,
}

#[derive(Debug)]
struct Member {
    process: Option<Process>,
    clients: Relay,
    peers: Relay,
}

impl Server {
    /// A cluster of `members`, without TLS or users.
    pub fn start(members: usize) -> Self {
        Self::new(members, false).launch()
    }

    /// One member that demands TLS, a client certificate and a password. Its [files](Self::file)
    /// are `ca.pem`, `client.pem` and `client.key`, and `stranger.pem` from another authority.
    pub fn secured() -> Self {
        let server = Self::new(1, true);
        // etcd takes the name `root` for a user's, where no password is given.
        server.folder.certify(&["server", "root", "client"]);
        let server = server.launch();
        server.ctl(&["user", "add", "root", "--no-password"]);
        server.ctl(&["user", "grant-role", "root", "root"]);
        server.ctl(&["user", "add", &format!("{USER}:{PASSWORD}")]);
        server.ctl(&["role", "add", USER]);
        for prefix in ["billing/", "billing:keys/"] {
            server.ctl(&["role", "grant-permission", USER, "readwrite", "--prefix", prefix]);
        }
        server.ctl(&["user", "grant-role", USER, USER]);
        server.ctl(&["auth", "enable"]);
        server
    }

    fn new(members: usize, is_secured: bool) -> Self {
        let member =
            |_| Member { process: None, clients: Relay::unaimed(), peers: Relay::unaimed() };
        let members = (0..members).map(member).collect();
        Self { members, is_secured, folder: Folder::new() }
    }

    fn launch(mut self) -> Self {
        (0..self.members.len()).for_each(|member| self.spawn(member));
        (0..self.members.len()).for_each(|member| self.await_clients(member));
        self
    }

    /// A file in its folder.
    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.file(name)
    }

    /// Where its members serve clients.
    pub fn urls(&self) -> Vec<String> {
        self.members.iter().map(|member| self.url(member.clients.address())).collect()
    }

    fn url(&self, address: SocketAddr) -> String {
        format!("{}://{address}", if self.is_secured { "https" } else { "http" })
    }

    /// Ends a member as `kill -9` does.
    pub fn kill(&mut self, member: usize) {
        let member = &mut self.members[member];
        member.clients.point_nowhere();
        member.peers.point_nowhere();
        member.process = None;
    }

    /// Starts a killed member again, with its data.
    pub fn restart(&mut self, member: usize) {
        self.spawn(member);
        self.await_clients(member);
    }

    /// Starts a killed member again with no data, as a cluster of its own.
    pub fn wipe(&mut self, member: usize) {
        std::fs::remove_dir_all(self.file(&format!("m{member}.etcd"))).unwrap();
        self.restart(member);
    }

    /// Saves a snapshot, for [`restore`](Self::restore).
    pub fn back_up(&self) {
        self.ctl(&["snapshot", "save", "backup.db"]);
    }

    /// Starts the only member, which was killed, from the last snapshot.
    pub fn restore(&mut self) {
        std::fs::remove_dir_all(self.file("m0.etcd")).unwrap();
        let peer = format!("http://{}", self.members[0].peers.address());
        let members = format!("--initial-cluster=m0={peer}");
        let own = format!("--initial-advertise-peer-urls={peer}");
        self.ctl(&["snapshot", "restore", "backup.db", "--name=m0", &members, &own]);
        self.restart(0);
    }

    /// The member that leads etcd itself.
    pub fn leader(&self) -> usize {
        crate::find("etcd has a leader", || {
            let status = self.ctl(&["endpoint", "status"]);
            status.lines().position(|line| line.split(", ").nth(4) == Some("true"))
        })
    }

    /// A second way to the first member, for a test to cut.
    pub fn detour(&self) -> (Relay, String) {
        let relay = Relay::to(self.members[0].clients.address());
        let url = self.url(relay.address());
        (relay, url)
    }

    /// What `etcdctl` prints.
    pub fn ctl(&self, arguments: &[&str]) -> String {
        run(self.etcdctl().args(arguments))
    }

    /// Runs `etcdctl` until the result is dropped.
    pub fn ctl_in_background(&self, arguments: &[&str]) -> Process {
        Process::start(self.etcdctl().args(arguments))
    }

    /// A field of the election's oldest key, such as `CreateRevision`, as `etcdctl` shows it.
    pub fn field(&self, election: &str, name: &str) -> String {
        let prefix = format!("{election}/");
        let fields = self.ctl(&["get", "--prefix", &prefix, "--sort-by=create", "-w", "fields"]);
        let label = format!("\"{name}\" : ");
        let value = fields.lines().find_map(|line| line.strip_prefix(&label));
        value.unwrap_or_else(|| panic!("no {name} in {fields}")).trim_matches('"').into()
    }

    /// The token of the election's oldest key, worked out as the manual says.
    pub fn token(&self, election: &str) -> u64 {
        let offset: u64 = self.field(election, "Key").rsplit('+').next().unwrap().parse().unwrap();
        offset + self.field(election, "CreateRevision").parse::<u64>().unwrap()
    }

    /// Revokes the lease of the election's oldest key.
    pub fn revoke_oldest(&self, election: &str) -> String {
        let lease: u64 = self.field(election, "Lease").parse().unwrap();
        self.ctl(&["lease", "revoke", &format!("{lease:x}")])
    }

    /// The ids of all leases, in hexadecimal.
    pub fn leases(&self) -> Vec<String> {
        self.ctl(&["lease", "list"]).lines().skip(1).map(String::from).collect()
    }

    fn spawn(&mut self, index: usize) {
        let peer_url = |index: usize| format!("http://{}", self.members[index].peers.address());
        let all = (0..self.members.len()).map(|index| format!("m{index}={}", peer_url(index)));
        let mut etcd = self.folder.command("etcd");
        etcd.args(["--name", &format!("m{index}"), "--logger=zap", "--enable-grpc-gateway=false"])
            .args(["--listen-client-urls", &self.url(([127, 0, 0, 1], 0).into())])
            .args(["--advertise-client-urls", &self.urls()[index]])
            .args(["--listen-peer-urls", "http://127.0.0.1:0"])
            .args(["--initial-advertise-peer-urls", &peer_url(index)])
            .args(["--initial-cluster", &all.collect::<Vec<_>>().join(",")]);
        if !SYNCS {
            etcd.arg("--unsafe-no-fsync");
        }
        if self.is_secured {
            etcd.args(["--cert-file=server.pem", "--key-file=server.key", "--bcrypt-cost=4"]);
            etcd.args(["--trusted-ca-file=ca.pem", "--client-cert-auth"]);
        }
        let process = Process::start(&mut etcd);
        self.members[index].peers.point_at(address(&process, "serving peer traffic"));
        self.members[index].process = Some(process);
    }

    fn await_clients(&self, index: usize) {
        let Member { process, clients, .. } = &self.members[index];
        clients.point_at(address(process.as_ref().unwrap(), "serving client traffic"));
    }

    fn etcdctl(&self) -> Command {
        let mut etcdctl = self.folder.command("etcdctl");
        etcdctl.args(["--endpoints", &self.urls().join(",")]);
        etcdctl.args(["--dial-timeout=60s", "--command-timeout=60s"]);
        if self.is_secured {
            etcdctl.args(["--cacert=ca.pem", "--cert=root.pem", "--key=root.key"]);
        }
        etcdctl
    }
}

/// The address on the line of etcd's log that has `message`.
fn address(etcd: &Process, message: &str) -> SocketAddr {
    let fields = etcd.says(message);
    let address = fields.split_once(r#""address":""#).and_then(|(_, rest)| rest.split('"').next());
    address.and_then(|address| address.parse().ok()).unwrap_or_else(|| panic!("{fields}"))
}
