//! Reading networks from files.
//!
//! Each format has a module that walks the text and tells a [`Draft`] of the nodes and edges it
//! finds. What all formats have in common, such as weights, limits and merging, is decided there.

mod decode;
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

pub use self::decode::decode_text;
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
    ///
    /// # Nodes
    ///
    /// Nodes are told apart by their id in the file, never by label. Ids that differ only in letter
    /// case, Unicode form, blanks, quotes or a final period stay apart, with a note. Labels come
    /// from `label` or `name`, and positions from `longitude` and `latitude`, `x` and `y`, `pos` or
    /// `position`.
    ///
    /// In JSON, the ends of an edge are ids or, if those do not fit, positions in `nodes` or names.
    /// In a `strict` DOT graph, a repeated edge updates the first. GraphML's defaults are applied,
    /// and yEd's labels and geometry are read. The two sides of a KONECT network that is marked
    /// `% bip` are numbered apart, so the nodes of the second get a prime, as in `7′`.
    ///
    /// # Weights
    ///
    /// The name of the attribute or column may be in any letter case. A weight may have a decimal
    /// point or a decimal comma, but no thousands separator.
    ///
    /// A weight that is missing, or is no finite number, is a *gap*. So is one that is ambiguous,
    /// unless another weight settles it: `1,200`, or `1.200` in a table with semicolons. An
    /// algorithm that uses weights is refused on a graph with a gap, and the others run. In DOT
    /// alone a missing `weight` is 1, as it is for Graphviz.
    ///
    /// # Tables
    ///
    /// A header may name the ends in any two columns. Titles above the table and empty rows are
    /// skipped. In a CSV file a row may begin with `#` like any other, but in an edge list a name
    /// that begins with `#` or `%` needs double quotes. These tables are ambiguous, and are
    /// refused. The options are those of the `hustings` command.
    ///
    /// | Refused | Since it may be | Settled by |
    /// |---|---|---|
    /// | A header that names no ends, or two pairs | Any two of its columns | `--ends A,B`, by name or by number from 1 |
    /// | No header, and text in the third column or a fourth column | `a feeds b`, or ends that come last | `--ends 1,3`, and `--weight 4` for a weight |
    /// | No header, and rows of unequal length | An adjacency list | `--ends 1,2`, if each row is one edge |
    /// | A first row of words that are in no other row | A header, or an edge | `--ends` with those words, or `--no-header` |
    /// | A first row such as `4 3`, above three edges | The counts, or an edge | Removing it, or `--no-header` |
    /// | A comment such as `#blue ann`, where `ann` is a node | An edge | Quotes around the name |
    /// | An end such as `NA`, `NULL` or `-` | An empty cell | Removing the row, or quotes around the name |
    /// | One row with text, where all other ends are numbers | A total or a remark | Removing it, or `--ends` |
    /// | An end such as `b;c`, where `b` and `c` are nodes | A list of neighbours | Writing a row for each edge, or `--ends` |
    /// | A row such as `(1, 2)`, or the header again in another spelling | No two names | Correcting it, or `--ends` |
    /// | An adjacency matrix | | Writing a row for each edge |
    pub fn read(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self, ReadError> {
        let path = path.as_ref();
        Ok(Self::of_reading(path, read_file(path, options)?))
    }

    /// Like [`read`](Self::read), where there is no file system: the file at `path` holds these `bytes`.
    #[doc(hidden)]
    pub fn from_bytes(
        path: &str,
        bytes: Vec<u8>,
        options: &ReadOptions,
    ) -> Result<Self, ReadError> {
        let path = Path::new(path);
        Ok(Self::of_reading(path, read_contents(path, || Ok(bytes), options)?))
    }

    fn of_reading(path: &Path, Reading { graph, changes, gaps }: Reading) -> Self {
        let gaps = gaps.map(|error| refusal_for_gap(&error));
        Self::of_file(path.display().to_string(), graph, changes, gaps)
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
    let file = text::open(path).map_err(|fault| fault.locate(path, ""))?;
    read_contents(path, || text::read(file), options)
}

/// The `contents` are not asked for if the path or the options are refused.
fn read_contents(
    path: &Path,
    contents: impl FnOnce() -> Result<Vec<u8>, Fault>,
    options: &ReadOptions,
) -> Result<Reading, ReadError> {
    let locate = |fault: Fault| fault.locate(path, "");
    let format = options.format.map_or_else(|| Format::of(path), Ok).map_err(locate)?;
    if (options.ends.is_some() || options.headerless)
        && !matches!(format, Format::Csv | Format::EdgeList)
    {
        let cause = format!("a {format} file is no table, and has no columns or header");
        return Err(locate(Fault::new(cause, "leave out `--ends` and `--no-header`")));
    }
    let bytes = contents().map_err(locate)?;
    let (mut text, garbled) = text::decode(bytes, format::is_gzip(path)).map_err(locate)?;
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
