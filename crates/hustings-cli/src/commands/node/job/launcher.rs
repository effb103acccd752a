//! `hustings launch`, which does what must be done between `fork` and `exec` and becomes the job.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::{Context, ensure};
use rustix::process::{self, Pid};

/// This program, to be run as the hidden subcommand `name`.
pub(super) fn this_program(name: &str) -> io::Result<Command> {
    // This path still leads to the running program after an upgrade has replaced its file.
    let program =
        if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let mut command = Command::new(program);
    command.arg0("hustings").arg(name);
    Ok(command)
}

/// Starts `command` in a session of its own, to die with this process. The caller must reap it.
pub(super) fn spawn<S: Into<OsString>>(
    command: impl IntoIterator<Item = S>,
    adjust: impl FnOnce(&mut Command) -> &mut Command,
) -> io::Result<Pid> {
    let mut launcher = this_program("launch")?;
    launcher.arg(format!("--parent={}", std::process::id())).arg("--");
    launcher.args(command.into_iter().map(Into::into));
    Ok(Pid::from_child(&adjust(&mut launcher).spawn()?))
}

pub(super) fn run(parent: i32, command: &[OsString]) -> anyhow::Result<ExitCode> {
    process::setsid()?;
    // In case the watchdog is killed together with the node.
    #[cfg(target_os = "linux")]
    process::set_parent_process_death_signal(Some(process::Signal::KILL))?;
    ensure!(Pid::as_raw(process::getppid()) == parent, "the watchdog is gone");
    let error = Command::new(&command[0]).args(&command[1..]).exec();
    Err(error).with_context(|| format!("cannot start `{}`", command[0].display()))
}
