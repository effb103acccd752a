//! Without Unix's process groups a node votes, leads and reports, but runs no command.
#![allow(dead_code, reason = "it mirrors the module for Unix")]

use std::ffi::OsString;
use std::io;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use hustings::service::Release;

use super::streams::Streams;
use crate::tls::TlsFiles;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Signal;

impl Signal {
    pub(crate) const TERM: Self = Self;
    pub(crate) const HUP: Self = Self;
}

#[derive(Clone, Copy)]
pub(crate) enum Request {
    Stop(Signal),
    Interrupt,
    Forward(Signal),
}

pub(crate) struct Signals;

impl Signals {
    pub(crate) fn listen() -> io::Result<Self> {
        Ok(Self)
    }

    pub(crate) async fn next(&mut self) -> Request {
        match tokio::signal::ctrl_c().await {
            Ok(()) => Request::Stop(Signal),
            Err(_) => std::future::pending().await,
        }
    }

    pub(crate) fn die_if_interrupted(self, _: bool) {}
}

pub(crate) enum Report {
    Expiring,
    Ended(u8),
    Healthy,
    Gone,
}

#[derive(Clone, Copy)]
pub(crate) struct Deadlines {
    pub(crate) terminate: Duration,
    pub(crate) kill: Duration,
}

pub(crate) fn now() -> Duration {
    static FIRST: LazyLock<Instant> = LazyLock::new(Instant::now);
    FIRST.elapsed()
}

pub(crate) enum Job {}

impl Job {
    pub(crate) fn new(_: &[OsString], _: Streams, _: &TlsFiles) -> anyhow::Result<Self> {
        anyhow::bail!("only on Unix can a node run a command; follow the `--json` events instead")
    }

    pub(crate) fn is_at_terminal(&self) -> bool {
        match *self {}
    }

    pub(crate) async fn stand_by(&mut self) -> anyhow::Error {
        match *self {}
    }

    pub(crate) fn start(
        &mut self,
        _: Vec<(String, String)>,
        _: Deadlines,
        _: Release,
    ) -> anyhow::Result<()> {
        match *self {}
    }

    pub(crate) fn extend(&self, _: Deadlines) -> anyhow::Result<()> {
        match *self {}
    }

    pub(crate) fn on_death(&self, _: Release) -> anyhow::Result<()> {
        match *self {}
    }

    pub(crate) fn forward(&self, _: Signal) -> anyhow::Result<()> {
        match *self {}
    }

    pub(crate) fn stop(&self, _: Signal) -> anyhow::Result<()> {
        match *self {}
    }

    pub(crate) fn interrupt(&self) -> anyhow::Result<()> {
        match *self {}
    }

    pub(crate) fn check(&self, _: &str) -> anyhow::Result<()> {
        match *self {}
    }

    pub(crate) async fn report(&mut self) -> anyhow::Result<Report> {
        match *self {}
    }

    pub(crate) async fn kill(&mut self) {
        match *self {}
    }

    pub(crate) fn survivors(&self) -> Vec<String> {
        match *self {}
    }
}

/// There is no limit on open files to raise.
pub(crate) fn raise_limit() {}
