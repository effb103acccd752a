//! Two hidden subcommands that see to it that the command dies with its node, even by `kill -9`.
//!
//! ```text
//! node ─────────────────────────┐
//!   └─ launch, then the command ┴─ pipe ─ watchdog
//! ```
//!
//! The watchdog reads a pipe, which ends when the node does, and then kills the session named
//! in the last line. Were the node to write that line, it could die between starting the command
//! and naming it. So the launcher names itself, and only then becomes the command.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode, Stdio};

use anyhow::Context;
use rustix::process::{self, Signal};
use tokio::signal::unix::{SignalKind, signal};

use super::session::{Session, parse_id};

#[derive(clap::Subcommand)]
pub(crate) enum Helper {
    #[command(hide = true)]
    Watchdog,
    #[command(hide = true)]
    Launch {
        #[arg(last = true, required = true)]
        command: Vec<OsString>,
    },
}

/// This program, to be run as the helper `name`.
pub(super) fn command(name: &str) -> io::Result<Command> {
    // This path still leads to the running program after an upgrade has replaced its file.
    let program =
        if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let mut command = Command::new(program);
    command.arg0("hustings").arg(name);
    Ok(command)
}

impl Helper {
    pub(crate) fn execute(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Watchdog => watch(),
            Self::Launch { command } => launch(&command),
        }
    }
}

fn watch() -> anyhow::Result<ExitCode> {
    // A service manager may signal every process, and the watch must last through the grace period.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let _inside = runtime.enter();
    let stops = [SignalKind::terminate(), SignalKind::interrupt(), SignalKind::hangup()];
    let _ignored = stops.map(signal);

    let last = io::stdin().lines().map_while(Result::ok).last();
    if let Some(leader) = last.as_deref().and_then(parse_id) {
        Session(leader).signal(Signal::KILL);
    }
    Ok(ExitCode::SUCCESS)
}

fn launch(command: &[OsString]) -> anyhow::Result<ExitCode> {
    process::setsid()?;
    // In case the watchdog is killed together with the node.
    #[cfg(target_os = "linux")]
    process::set_parent_process_death_signal(Some(Signal::KILL))?;
    // Its stdin is the writing end of the pipe, which the command does not inherit.
    let line = format!("{}\n", std::process::id());
    rustix::io::write(io::stdin(), line.as_bytes()).context("the watchdog is gone")?;
    let error = Command::new(&command[0]).args(&command[1..]).stdin(Stdio::null()).exec();
    Err(error).with_context(|| format!("cannot start `{}`", command[0].display()))
}
