//! The two hidden subcommands between a node and its job.

use std::ffi::OsString;
use std::process::ExitCode;

use super::{launcher, watchdog};
use crate::tls::TlsFiles;

#[derive(clap::Subcommand)]
pub(crate) enum Helper {
    #[command(hide = true)]
    Watchdog {
        #[command(flatten)]
        tls: TlsFiles,
        #[arg(last = true, required = true)]
        command: Vec<OsString>,
    },
    #[command(hide = true)]
    Launch {
        #[arg(long)]
        parent: i32,
        #[arg(last = true, required = true)]
        command: Vec<OsString>,
    },
}

impl Helper {
    pub(crate) fn execute(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Watchdog { tls, command } => watchdog::run(command, &tls),
            Self::Launch { parent, command } => launcher::run(parent, &command),
        }
    }
}
