//! A real PostgreSQL on loopback, with PgBouncer before it if that is wanted.

use std::net::SocketAddr;
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::folder::{Folder, run};
use crate::{Process, Relay, SYNCS, Signal, free_address, until};

/// The password of the user `billing`, who owns the database of that name.
pub const PASSWORD: &str = "correct-horse";
/// Neither server runs as root.
const NOBODY: u32 = 65534;

/// Dropping it ends its processes.
#[derive(Debug)]
pub struct Server {
    process: Option<Process>,
    pooler: Option<Process>,
    port: u16,
    /// Before the server itself, and before the pooler.
    relays: [Relay; 2],
    folder: Folder,
}

impl Server {
    /// It offers TLS. Its [files](Self::file) are `ca.pem`, and `stranger.pem` of another authority.
    pub fn start() -> Self {
        let mut server = Self::without_data();
        server.initialise();
        server
    }

    fn without_data() -> Self {
        let (folder, relays) = (Folder::new(), [Relay::unaimed(), Relay::unaimed()]);
        folder.certify(&["server"]);
        if is_root() {
            for path in [folder.path(), &folder.file("server.key")] {
                chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
            }
        }
        Self { process: None, pooler: None, port: 0, relays, folder }
    }

    fn initialise(&mut self) {
        // SCRAM is slow on purpose, and the tests log in often.
        let options = "-D data -U postgres --auth-local=trust --auth-host=md5 -N -E UTF8";
        run(self.command(program("initdb")).args(options.split(' ')));
        self.restart();
        let user = format!("CREATE USER billing PASSWORD '{PASSWORD}'");
        run(self.psql("postgres").args([
            "-c",
            &user,
            "-c",
            "CREATE DATABASE billing OWNER billing",
        ]));
    }

    /// An asynchronous standby of this server, and the relay through which it follows.
    pub fn standby(&self) -> (Self, Relay) {
        self.sql(&format!("CREATE USER copier REPLICATION PASSWORD '{PASSWORD}'"));
        let (mut standby, relay) = (Self::without_data(), Relay::to(self.relays[0].address()));
        let source = format!("postgres://copier:{PASSWORD}@{}?sslmode=disable", relay.address());
        let mut copy = standby.command(program("pg_basebackup"));
        run(copy.args(["-RN", "-c", "fast", "-D", "data", "-d", &source]));
        standby.restart();
        (standby, relay)
    }

    /// Makes a standby the primary.
    pub fn promote(&self) {
        assert_eq!(self.sql("SELECT pg_promote()"), "t");
    }

    /// Copies its data, for [`restore`](Self::restore).
    pub fn back_up(&self) {
        let mut copy = self.command(program("pg_basebackup"));
        copy.args([
            "-N",
            "-c",
            "fast",
            "-D",
            "backup",
            "-U",
            "postgres",
            "-p",
            &self.port.to_string(),
        ]);
        run(copy.arg("-h").arg(self.folder.path()));
    }

    /// Starts a killed server again from the last copy, which is used up.
    pub fn restore(&mut self) {
        std::fs::remove_dir_all(self.file("data")).unwrap();
        std::fs::rename(self.file("backup"), self.file("data")).unwrap();
        self.restart();
    }

    /// Starts a killed server again as a new one.
    pub fn wipe(&mut self) {
        std::fs::remove_dir_all(self.file("data")).unwrap();
        self.initialise();
    }

    /// Changes a setting for all sessions.
    pub fn set(&self, name: &str, value: &str) {
        self.sql(&format!("ALTER SYSTEM SET {name} = '{value}'"));
        self.sql("SELECT pg_reload_conf()");
        until("the setting is in force", || self.sql(&format!("SHOW {name}")) == value);
    }

    /// How many backends the user `billing` has.
    pub fn backends(&self) -> usize {
        self.sql("SELECT count(*) FROM pg_stat_activity WHERE usename = 'billing'").parse().unwrap()
    }

    /// Runs `openssl` in its folder, as the user that the server runs as.
    pub fn openssl(&self, arguments: &str) {
        run(self.command("openssl".into()).args(arguments.split_whitespace()));
    }

    /// The folder and the port of its socket, where it asks for no password.
    pub fn socket(&self) -> (&Path, u16) {
        (self.folder.path(), self.port)
    }

    /// `psql` with no arguments, and none of the caller's variables.
    pub fn bare_psql(&self) -> Command {
        self.folder.command(program("psql"))
    }

    /// The same, behind PgBouncer in transaction mode.
    pub fn pooled() -> Self {
        let (mut server, at) = (Self::start(), free_address());
        server.folder.write("users.txt", &format!("\"billing\" \"{PASSWORD}\"\n"));
        let settings = format!(
            "[databases]\nbilling = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
             listen_port = {}\nunix_socket_dir =\npool_mode = transaction\ndefault_pool_size = 3\n\
             auth_type = md5\nauth_file = users.txt\nserver_login_retry = 1\n",
            server.relays[0].address().port(),
            at.port(),
        );
        server.folder.write("pgbouncer.ini", &settings);
        let pooler = Process::start(server.command(program("pgbouncer")).arg("pgbouncer.ini"));
        pooler.says("process up");
        server.relays[1].point_at(at);
        server.pooler = Some(pooler);
        server
    }

    /// A file in its folder.
    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.file(name)
    }

    /// Where clients connect.
    pub fn address(&self) -> SocketAddr {
        self.relays[usize::from(self.pooler.is_some())].address()
    }

    /// The URL of the user `billing`, by way of `address`.
    pub fn url_at(address: SocketAddr) -> String {
        format!("postgres://billing:{PASSWORD}@{address}/billing")
    }

    /// The same, with no detour.
    pub fn url(&self) -> String {
        Self::url_at(self.address())
    }

    /// Ends the server as a crash does.
    pub fn kill(&mut self) {
        self.relays[0].point_nowhere();
        if let Some(mut process) = self.process.take() {
            process.signal(Signal::QUIT);
            process.wait();
        }
    }

    /// Starts it again, with its data.
    pub fn restart(&mut self) {
        let at = free_address();
        self.port = at.port();
        let mut postgres = self.command(program("postgres"));
        postgres.args(["-D", "data", "-h", "127.0.0.1", "-p", &at.port().to_string(), "-l", "-k"]);
        postgres.arg(self.folder.path());
        postgres.args(["--ssl_cert_file=../server.pem", "--ssl_key_file=../server.key"]);
        postgres.arg(format!("--fsync={SYNCS}"));
        let process = Process::start(&mut postgres);
        process.says("database system is ready to accept");
        self.relays[0].point_at(at);
        self.process = Some(process);
    }

    /// What `psql` prints for `sql`, run by the superuser in the database `billing`.
    pub fn sql(&self, sql: &str) -> String {
        run(self.psql("billing").args(["-c", sql])).trim().into()
    }

    /// What the server has logged since it last started.
    pub fn log(&self) -> String {
        self.process.as_ref().unwrap().stderr().join("\n")
    }

    fn psql(&self, database: &str) -> Command {
        let mut psql = self.command(program("psql"));
        psql.args(["-XAtq", "-U", "postgres", "-d", database, "-p", &self.port.to_string(), "-h"]);
        psql.arg(self.folder.path());
        psql
    }

    fn command(&self, program: PathBuf) -> Command {
        let mut command = self.folder.command(program);
        if is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

/// Its children would outlive a `kill -9`.
impl Drop for Server {
    fn drop(&mut self) {
        if let Some(process) = &mut self.process {
            process.signal(Signal::QUIT);
            process.wait();
        }
    }
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// Debian keeps these out of the path.
fn program(name: &str) -> PathBuf {
    let versions = Path::new("/usr/lib/postgresql").read_dir().into_iter().flatten().flatten();
    let folders = versions.map(|version| version.path().join("bin")).chain(["/usr/sbin".into()]);
    folders
        .map(|folder| folder.join(name))
        .filter(|path| path.exists())
        .max()
        .unwrap_or(name.into())
}
