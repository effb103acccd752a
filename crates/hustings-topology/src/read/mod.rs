//! Reading networks from files.
//!
//! Each format has a module that walks the text and tells a [`Draft`] of the nodes and edges it
//! finds. What all formats have in common, such as weights, limits and merging, is decided there.

mod csv;
mod dot;
mod dot_tokens;
mod draft;
mod edge_list;
mod error;
mod format;
mod gml;
mod graphml;
mod header;
mod json;
mod node;
mod python;
mod table;
#[cfg(test)]
mod tests;
mod weight;
mod xml;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use self::draft::Draft;
use self::error::Fault;
pub use self::error::ReadError;
pub use self::format::Format;
use crate::Topology;
use crate::graph::Graph;

/// The largest file that is read. Offsets into its text, three times as long at most, fit a `u32`.
const MAX_BYTES: u64 = 1 << 30;
/// How deep lists, elements and subgraphs may nest.
const MAX_DEPTH: usize = 100;

/// How to read a file.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    format: Option<Format>,
    weight: Option<String>,
}

impl ReadOptions {
    /// Reads the file in this format, whatever its extension.
    #[must_use]
    pub fn format(mut self, format: Format) -> Self {
        self.format = Some(format);
        self
    }

    /// Takes weights from this attribute or column, in any letter case. Every edge must have it.
    ///
    /// By default `weight` is used if every edge has it, and otherwise all edges weigh the same.
    #[must_use]
    pub fn weight(mut self, name: impl Into<String>) -> Self {
        self.weight = Some(name.into());
        self
    }
}

impl Topology {
    /// Reads a file in one of the [`Format`]s as a simple undirected graph.
    ///
    /// Direction and self-loops are dropped, and of parallel edges the lightest is kept.
    /// [`changes`](Self::changes) tells of whatever was.
    pub fn read(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self, ReadError> {
        let path = path.as_ref();
        let Reading { graph, changes } = read_file(path, options)?;
        Ok(Self::of_file(path.display().to_string(), graph, changes))
    }
}

/// The graph in a file.
#[derive(Debug)]
pub(crate) struct Reading {
    pub(crate) graph: Graph,
    /// How the graph differs from what the file says, in short phrases.
    pub(crate) changes: Vec<String>,
}

/// Reads the file at `path` as a simple undirected graph.
pub(crate) fn read_file(path: &Path, options: &ReadOptions) -> Result<Reading, ReadError> {
    let locate = |fault: Fault| fault.locate(path, "");
    let file = open(path).map_err(locate)?;
    let format = options.format.map_or_else(|| Format::of(path), Ok).map_err(locate)?;
    let mut bytes = Vec::new();
    // A pipe has no size to check beforehand.
    file.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable).map_err(locate)?;
    check_size(bytes.len() as u64).map_err(locate)?;

    let (text, _, garbled) = encoding_rs::UTF_8.decode(&bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    drop(bytes);
    let draft = Draft::new(options.weight.as_deref(), garbled);
    parse(&text, format, draft).map_err(|fault| fault.locate(path, &text))
}

fn open(path: &Path) -> Result<File, Fault> {
    let metadata = path.metadata().map_err(unreadable)?;
    if metadata.is_dir() {
        return Err(Fault::new("this is a directory", "name a file in it"));
    }
    check_size(metadata.len())?;
    File::open(path).map_err(unreadable)
}

fn check_size(bytes: u64) -> Result<(), Fault> {
    if bytes > MAX_BYTES {
        let cause = format!("the file is larger than {} GiB", MAX_BYTES >> 30);
        return Err(Fault::new(cause, "use a smaller network"));
    }
    Ok(())
}

fn unreadable(error: io::Error) -> Fault {
    match error.kind() {
        io::ErrorKind::NotFound => Fault::new("there is no such file", "check the path"),
        _ => Fault::new(
            format!("cannot read the file: {error}"),
            "check the path and its permissions",
        ),
    }
}

/// Every line of `text` ends in a bare line feed, but perhaps the last.
fn parse(text: &str, format: Format, mut draft: Draft) -> Result<Reading, Fault> {
    if text.trim().is_empty() {
        return Err(Fault::new("the file is empty", "give a file that holds a network"));
    }
    if text.contains('\0') {
        let fix = "unpack it if it is compressed, or save it as UTF-8";
        return Err(Fault::new("the file is not text", fix));
    }
    match format {
        Format::Gml => gml::read(text, &mut draft),
        Format::GraphMl => graphml::read(text, &mut draft),
        Format::Dot => dot::read(text, &mut draft),
        Format::Json => json::read(text, &mut draft),
        Format::Csv => csv::read(text, &mut draft),
        Format::EdgeList => edge_list::read(text, &mut draft),
    }?;
    draft.finish()
}

/// Where `part`, which is a slice of `text`, begins in it.
fn offset_in(text: &str, part: &str) -> usize {
    part.as_ptr().addr() - text.as_ptr().addr()
}
