//! `hustings worst`

use std::io::{self, Write};
use std::process::ExitCode;

use hustings::Verdict;
use hustings::report::Worst;

use crate::failure::explained;
use crate::options::RunOptions;
use crate::output::{self, Out, counted};
use crate::subject::Subject;

/// Options that a search shares with a run, but for which it has no use.
const ENGINES: [&str; 3] = ["clock", "engine", "threads"];

#[derive(clap::Args)]
#[command(mut_args(|arg| match arg.get_id().as_str() {
    id if ENGINES.contains(&id) => arg.hide(true),
    _ => arg,
}))]
#[command(
    after_help = "The search varies the ids, the starts and the delays. Any of those that you \
                  give stays fixed."
)]
pub(crate) struct Args {
    #[command(flatten)]
    subject: Subject,

    /// The most runs to make
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    runs: u64,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    options: RunOptions,
}

impl Args {
    pub(crate) fn execute(self) -> anyhow::Result<ExitCode> {
        self.options.refuse(&ENGINES, "a search makes one run after another, in one loop")?;
        let (run, flags) = (self.options.run(self.subject.start()?)?, self.options.file.flags());
        let mut worst = run.worst(self.runs).map_err(|error| explained(error, &flags, None))?;
        worst.replay += &flags;
        output::present(&worst, self.json, describe)?;
        Ok(output::exit_code(worst.violations.is_empty()))
    }
}

fn describe(worst: &Worst, out: &mut Out) -> io::Result<()> {
    let Worst { algorithm, topology, messages, verdict, .. } = worst;
    writeln!(out, "{algorithm} on {topology}: {}\n", counted(worst.runs as usize, "run"))?;
    match (verdict, worst.bound) {
        (Verdict::Ok, _) if worst.is_worst => {
            writeln!(out, "worst: {messages} messages, which is the bound, so no run costs more")?;
        }
        (Verdict::Ok, Some(bound)) => {
            writeln!(out, "worst found: {messages} messages, where the bound is {bound}")?;
        }
        (Verdict::Ok, None) => {
            writeln!(out, "worst found: {messages} messages; there is no bound")?;
        }
        _ => writeln!(out, "{verdict}: {}", output::plain(&worst.violations.join("; ")))?,
    }
    writeln!(out, "replay: {}", worst.replay)
}
