//! Reading networks from files.
//!
//! Each format has a module that walks the text and tells a [`Draft`] of the nodes and edges it
//! finds. What all formats have in common, such as weights, limits and merging, is decided there.

mod dot;
mod dot_tokens;
mod draft;
mod error;
mod foreign;
mod format;
mod gml;
mod graphml;
mod json;
mod node;
mod options;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod weight;
mod xml;

use std::path::Path;

use self::draft::Draft;
pub use self::error::ReadError;
use self::error::{Fault, refusal_for_gap};
use self::foreign::Foreign;
pub use self::format::Format;
pub use self::options::ReadOptions;
use self::weight::Wanted;
use crate::Topology;
use crate::graph::{Gaps, Graph};

impl Topology {
    /// Reads a file in one of the [`Format`]s as a simple undirected graph.
    ///
    /// Direction and self-loops are dropped, and of parallel edges the lightest is kept.
    /// [`changes`](Self::changes) tells of whatever was.
    pub fn read(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self, ReadError> {
        let path = path.as_ref();
        let Reading { graph, changes, gaps } = read_file(path, options)?;
        let gaps = gaps.map(|error| refusal_for_gap(&error));
        Ok(Self::of_file(path.display().to_string(), graph, changes, gaps))
    }
}

/// The graph in a file.
#[derive(Debug)]
struct Reading {
    graph: Graph,
    /// How the graph differs from what the file says, in short phrases.
    changes: Vec<String>,
    gaps: Gaps<ReadError>,
}

/// Reads the file at `path` as a simple undirected graph.
fn read_file(path: &Path, options: &ReadOptions) -> Result<Reading, ReadError> {
    let locate = |fault: Fault| fault.locate(path, "");
    let file = text::open(path).map_err(locate)?;
    let format = options.format.map_or_else(|| Format::of(path), Ok).map_err(locate)?;
    if (options.ends.is_some() || options.headerless)
        && !matches!(format, Format::Csv | Format::EdgeList)
    {
        let cause = format!("a {format} file is no table, and has no columns or header");
        return Err(locate(Fault::new(cause, "leave out `--ends` and `--no-header`")));
    }
    let (mut text, garbled) = text::read(file, format::is_gzip(path)).map_err(locate)?;
    if let Some(foreign) = Foreign::of_text(&text) {
        let cause = format!("this is a {} file, which is not read", foreign.name());
        return Err(locate(foreign.fault(cause)));
    }
    if format == Format::Json {
        text = json::quote_constants(text);
    }

    let locate = |fault: Fault| fault.locate(path, &text);
    let parse = |weight| parse(&text, format, options, Draft::new(weight, garbled)).map_err(locate);
    let mut draft = parse(options.weight.clone())?;
    // Gephi's GML and D3's JSON call the weight so.
    if options.weight == Wanted::Usual && !draft.has_weights().0 && draft.scales.has_name("value") {
        let mut second = parse(Wanted::Named("value".to_owned()))?;
        if second.has_weights().1 {
            second.remark("took `value` for the weight");
            draft = second;
        }
    }
    let (graph, changes, gaps) = draft.finish().map_err(locate)?;
    Ok(Reading { graph, changes, gaps: gaps.map(locate) })
}

fn parse(
    text: &str,
    format: Format,
    options: &ReadOptions,
    mut draft: Draft,
) -> Result<Draft, Fault> {
    match format {
        Format::Gml => gml::read(text, &mut draft),
        Format::GraphMl => graphml::read(text, &mut draft),
        Format::Dot => dot::read(text, &mut draft),
        Format::Json => json::read(text, &mut draft),
        Format::Csv | Format::EdgeList => table::read(text, format, options, &mut draft),
    }?;
    Ok(draft)
}
