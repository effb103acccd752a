//! The arguments of `hustings grade`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use hustings::grading::Favoured;

use crate::assignment::{Source, SourceParser};
use crate::options::threads;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// An assignment's FILE.toml, or the algorithm whose problem the program must solve
    #[arg(value_parser = SourceParser, hide_possible_values = true)]
    pub(super) assignment: Source,

    /// The program: a command that answers a line of JSON with a line of JSON. With --each, {}
    /// stands for the file
    #[arg(long, value_name = "COMMAND")]
    pub(super) exec: String,

    /// Who must win: highest, lowest or any [default: as `explain` or the assignment says]
    #[arg(long, value_name = "WHO", alias = "winner")]
    pub(super) elect: Option<Favoured>,

    /// A second program, which is told the nodes' outputs and says what is wrong with them
    #[arg(long, value_name = "COMMAND")]
    pub(super) judge: Option<String>,

    /// The first seed of each trial [default: the assignment's, or 1]
    #[arg(long)]
    pub(super) seed: Option<u64>,

    /// Print JSON
    #[arg(long)]
    pub(super) json: bool,

    /// Grade each of these files
    #[arg(long, value_name = "FILE", num_args = 1.., help_heading = "A class")]
    pub(super) each: Vec<PathBuf>,

    /// Write the marks to this file as CSV, with a row for each graded file
    #[arg(long, value_name = "FILE", requires = "each", help_heading = "A class")]
    pub(super) csv: Option<PathBuf>,

    /// Grade this many files at once [default: one for each core]
    #[arg(long, value_name = "N", value_parser = threads, requires = "each", help_heading = "A class")]
    pub(super) threads: Option<NonZeroUsize>,
}
