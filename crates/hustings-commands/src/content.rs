//! What a file that a command writes may hold, and what it may then be called.

use std::path::Path;

use anyhow::ensure;

/// Extensions by which people and programs would expect something in particular.
const EXTENSIONS: &str =
    "csv gif gz htm html jpeg jpg json jsonl ods pdf png svg svgz tsv webp xls xlsx zip";

/// What is written.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Content {
    Trace,
    Page,
    Table,
    Runs,
    Chart,
}

impl Content {
    /// Its option, and the extensions that suit it.
    fn names(self) -> (&'static str, &'static [&'static str]) {
        match self {
            Self::Trace => ("--trace", &["jsonl", "json"]),
            Self::Page => ("--html", &["html", "htm"]),
            Self::Table => ("--csv", &["csv"]),
            Self::Runs => ("--runs-csv", &["csv"]),
            Self::Chart => ("--svg", &["svg"]),
        }
    }

    pub(crate) fn check_extension(self, path: &Path) -> anyhow::Result<()> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let (option, suitable) = self.names();
        ensure!(
            suitable.contains(&extension.as_str())
                || !EXTENSIONS.split(' ').any(|known| known == extension),
            "`{option}` does not write a .{extension} file; name it {}",
            path.with_extension(suitable[0]).display()
        );
        Ok(())
    }
}
