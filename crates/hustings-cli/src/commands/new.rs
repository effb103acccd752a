//! `hustings new`

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};

use crate::output::{self, quoted};

struct Starter {
    extension: &'static str,
    interpreter: &'static str,
    source: &'static str,
}

/// The files are links to the samples, which a packaged crate could not reach.
const STARTERS: [Starter; 2] = [
    Starter {
        extension: "py",
        interpreter: "python3",
        source: include_str!("../../starters/ring.py"),
    },
    Starter {
        extension: "mjs",
        interpreter: "node",
        source: include_str!("../../starters/ring.mjs"),
    },
];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The file to make: NAME.py for Python, or NAME.mjs for JavaScript. It must not exist
    file: PathBuf,
}

impl Args {
    pub(crate) fn execute(self) -> anyhow::Result<ExitCode> {
        let (path, shown) = (&self.file, self.file.display());
        let extension = path.extension().unwrap_or_default();
        let Some(starter) = STARTERS.iter().find(|starter| extension == starter.extension) else {
            bail!(
                "the name {shown} tells no language; end it in .py for Python, or .mjs for JavaScript"
            );
        };
        create(path, &starter.source_for(path))?;
        let command = quoted(&format!("{} {}", starter.interpreter, quoted(&shown.to_string())));
        output::print(|out| {
            writeln!(out, "{shown} now holds an election on a ring. Make its `step` your own.\n")?;
            writeln!(out, "Watch it: hustings run --exec {command} --html replay.html")?;
            writeln!(out, "Grade it: hustings grade chang-roberts --exec {command}")
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Starter {
    /// The source, with the file's own name in its comments and its spec.
    fn source_for(&self, path: &Path) -> String {
        let sample = format!("ring.{}", self.extension);
        // Any other name could end the quotes that it stands in, or be too long for a spec.
        let is_plain = |name: &&str| {
            name.len() <= 64 && name.chars().all(|c| c.is_alphanumeric() || "._-".contains(c))
        };
        let name = path.file_name().and_then(|name| name.to_str()).filter(is_plain);
        let name = name.map_or_else(|| format!("FILE.{}", self.extension), str::to_owned);
        let source =
            self.source.replace("Copy this file, and make", "Make").replace("samples/", "");
        source.replace(&sample, &name)
    }
}

/// Makes a file where there is none, not even a link to one that is missing.
fn create(path: &Path, text: &str) -> anyhow::Result<()> {
    let cannot = || format!("cannot write {}", path.display());
    let mut file = match File::create_new(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!("{} exists, and is left as it is; give another name", path.display());
        }
        file => file.with_context(cannot)?,
    };
    // Half a starter would stand in the way of the next attempt.
    file.write_all(text.as_bytes())
        .inspect_err(|_| drop(fs::remove_file(path)))
        .with_context(cannot)
}
