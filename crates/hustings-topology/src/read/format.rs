//! The file formats and their names.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use hustings_core::Refusal;

use super::error::{Fault, quoted};
use super::foreign::Foreign;

/// A format of network files. Any of them may be compressed, with `.gz` after its extension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// The Graph Modelling Language: `.gml`.
    Gml,
    /// GraphML: `.graphml` or `.xml`.
    GraphMl,
    /// The language of Graphviz: `.dot` or `.gv`.
    Dot,
    /// Node-link JSON, as NetworkX, D3 and Cytoscape have it: `.json` or `.cyjs`.
    Json,
    /// A table with a row for each edge: `.csv` or `.tsv`.
    Csv,
    /// A line for each edge, with blanks between the columns: `.txt`, `.edges`, `.edgelist`, `.el`
    /// or `.ncol`, and KONECT's `out.NAME`.
    EdgeList,
}

const NAMES: [(&str, Format); 6] = [
    ("gml", Format::Gml),
    ("graphml", Format::GraphMl),
    ("dot", Format::Dot),
    ("json", Format::Json),
    ("csv", Format::Csv),
    ("edgelist", Format::EdgeList),
];

impl Format {
    /// The format that the extension of `path` stands for.
    pub(super) fn of(path: &Path) -> Result<Self, Fault> {
        let unpacked = path.with_extension("");
        let path = if extension(path) == "gz" { &unpacked } else { path };
        let extension = extension(path);
        let cause = match extension.as_str() {
            "gml" => return Ok(Self::Gml),
            "graphml" | "graphmlz" | "xml" => return Ok(Self::GraphMl),
            "dot" | "gv" => return Ok(Self::Dot),
            "json" | "cyjs" => return Ok(Self::Json),
            "csv" | "tsv" => return Ok(Self::Csv),
            "txt" | "edges" | "edgelist" | "el" | "ncol" => return Ok(Self::EdgeList),
            "gz" | "bz2" | "xz" | "zst" | "zip" | "tar" | "tgz" => {
                return Err(Fault::new("the file is compressed", "unpack it first"));
            }
            "xls" | "xlsx" | "ods" => {
                return Err(Fault::new("the file is a spreadsheet", "save it as CSV"));
            }
            // KONECT names its files like `out.facebook`.
            _ if path.file_stem().is_some_and(|stem| stem == "out") && !extension.is_empty() => {
                return Ok(Self::EdgeList);
            }
            "" => "the file has no extension to tell its format".to_owned(),
            other => format!("the extension {} is not that of a known format", quoted(other)),
        };
        if let Some(foreign) = Foreign::of_extension(&extension) {
            let (extension, name) = (quoted(&extension), foreign.name());
            let cause = format!("the extension {extension} is that of {name}, which is not read");
            return Err(foreign.fault(cause));
        }
        let names = NAMES.map(|(name, _)| name).join(", ");
        Err(Fault::new(cause, format!("give `--format` with one of {names}")))
    }
}

pub(super) fn is_gzip(path: &Path) -> bool {
    ["gz", "graphmlz"].contains(&extension(path).as_str())
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, _) = NAMES.iter().find(|(_, format)| format == self).ok_or(fmt::Error)?;
        f.pad(name)
    }
}

impl FromStr for Format {
    type Err = Refusal;

    fn from_str(name: &str) -> Result<Self, Refusal> {
        Refusal::choose("format", &name.replace(['-', '_'], ""), &NAMES)
    }
}
