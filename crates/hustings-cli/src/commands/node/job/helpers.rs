//! The two hidden subcommands between a node and its job.

use std::process::ExitCode;

use clap::Parser;

use super::launcher::Launch;
use super::{open_files, watchdog};
use crate::tls::TlsFiles;

#[derive(clap::Parser)]
pub(crate) enum Helper {
    Watchdog {
        #[arg(long)]
        open_files: Option<u64>,
        #[command(flatten)]
        tls: TlsFiles,
        #[command(flatten)]
        launch: Launch,
    },
    Launch(Launch),
}

impl Helper {
    /// The one that this process was started as, if any. Building the parser of all the other
    /// commands would delay each job's start by milliseconds.
    pub(crate) fn of_this_process() -> Option<Self> {
        let name = std::env::args_os().nth(1)?;
        (name == "watchdog" || name == "launch").then(Self::parse)
    }

    pub(crate) fn execute(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Watchdog { open_files, tls, launch } => {
                open_files.into_iter().for_each(open_files::set_limit);
                watchdog::run(&launch, &tls)
            }
            Self::Launch(launch) => launch.run(),
        }
    }
}
