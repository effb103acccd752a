//! `hustings launch`, which does what must be done between `fork` and `exec` and becomes the job.
//!
//! It is started in advance, and waits until it is told to go. So a hand-over does not wait for it
//! to load, and the sentinel knows its process id before any of the job runs.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, ensure};
use rustix::process::{self, Pid};
use serde::{Deserialize, Serialize};

use super::channel;

/// This program, to be run as the hidden subcommand `name`.
pub(super) fn this_program(name: &str) -> io::Result<Command> {
    // This path still leads to the running program after an upgrade has replaced its file.
    let program =
        if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let mut command = Command::new(program);
    command.arg0("hustings").arg(name);
    Ok(command)
}

/// What a launcher is to become, and where.
#[derive(clap::Args)]
pub(crate) struct Launch {
    /// Stay in the process group of `hustings lock`, and so at its terminal, in place of founding a
    /// session.
    #[arg(long)]
    pub(super) at_terminal: bool,
    #[arg(last = true, required = true)]
    pub(super) command: Vec<OsString>,
}

/// A launcher that waits. Dropping this makes it exit.
pub(super) struct Launcher {
    pub(super) id: Pid,
    socket: UnixStream,
}

#[derive(Serialize, Deserialize)]
struct Go {
    parent: u32,
    variables: Vec<(String, String)>,
    has_sentinel: bool,
}

impl Launch {
    pub(super) fn arguments(&self) -> Vec<OsString> {
        let flags: &[&str] = if self.at_terminal { &["--at-terminal", "--"] } else { &["--"] };
        flags.iter().map(Into::into).chain(self.command.iter().cloned()).collect()
    }

    /// Starts a launcher, which the caller must reap.
    pub(super) fn prepare(&self, stdin: BorrowedFd<'_>, stdout: Stdio) -> io::Result<Launcher> {
        let (socket, theirs) = UnixStream::pair()?;
        channel::send_file(&socket, stdin)?;
        let mut launcher = this_program("launch")?;
        launcher.args(self.arguments()).stdin(OwnedFd::from(theirs)).stdout(stdout);
        Ok(Launcher { id: Pid::from_child(&launcher.spawn()?), socket })
    }

    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        if !self.at_terminal {
            process::setsid()?;
        }
        let mut word = Vec::new();
        channel::accept()?.read_to_end(&mut word)?;
        let Ok(go) = serde_json::from_slice::<Go>(&word) else { return Ok(ExitCode::FAILURE) };
        // The sentinel finds a process's children through it, so that is stopped and not killed.
        #[cfg(target_os = "linux")]
        process::set_parent_process_death_signal(Some(match go.has_sentinel {
            true => process::Signal::STOP,
            false => process::Signal::KILL,
        }))?;
        ensure!(std::os::unix::process::parent_id() == go.parent, "the watchdog is gone");
        let program = &self.command[0];
        let error = Command::new(program).args(&self.command[1..]).envs(go.variables).exec();
        Err(error).with_context(|| format!("cannot start `{}`", program.display()))
    }
}

impl Launcher {
    pub(super) fn go(mut self, variables: Vec<(String, String)>, has_sentinel: bool) {
        let go = Go { parent: std::process::id(), variables, has_sentinel };
        // If it has died, its status tells of that.
        let _ = serde_json::to_vec(&go).map(|word| self.socket.write_all(&word));
    }
}
