//! Without Unix's process groups a node votes, leads and reports, but runs no command.

use std::ffi::OsString;
use std::io;
use std::process::ExitCode;

#[derive(Clone, Copy)]
pub(super) struct Signal;

impl Signal {
    pub(super) const TERM: Self = Self;
}

pub(super) struct Signals;

impl Signals {
    pub(super) fn listen() -> io::Result<Self> {
        Ok(Self)
    }

    pub(super) async fn next(&mut self) -> Signal {
        if tokio::signal::ctrl_c().await.is_ok() { Signal } else { std::future::pending().await }
    }
}

pub(super) enum Job {}

impl Job {
    pub(super) fn new(_: &[OsString], _: bool) -> anyhow::Result<Self> {
        anyhow::bail!("only on Unix can a node run a command; follow the `--json` events instead")
    }

    pub(super) fn start(&mut self, _: &str, _: u64) -> anyhow::Result<()> {
        match *self {}
    }

    pub(super) async fn ended(&mut self) -> anyhow::Result<u8> {
        match *self {}
    }

    pub(super) fn signal(&self, _: Signal) {}

    pub(super) async fn gone(&mut self) {}

    pub(super) async fn kill(&mut self) {}
}

#[derive(clap::Subcommand)]
pub(crate) enum Helper {}

impl Helper {
    pub(crate) fn execute(self) -> anyhow::Result<ExitCode> {
        match self {}
    }
}
