//! Tests of the readers, and what they share.

mod corpus;
mod files;
mod languages;
mod properties;
mod tables;
mod weights;

use super::text::MAX_BYTES;
use super::{Format, ReadError, ReadOptions, Reading, read_file};

const FORMATS: [Format; 6] =
    [Format::Gml, Format::GraphMl, Format::Dot, Format::Json, Format::Csv, Format::EdgeList];

fn read_with(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Reading, ReadError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    read_file(file.path(), options)
}

fn read(format: Format, bytes: impl AsRef<[u8]>) -> Result<Reading, ReadError> {
    read_with(bytes, &ReadOptions::default().format(format))
}

/// The edges by label, with their weights: `a-b:1 b-c:2.5`.
fn edges(reading: &Reading) -> String {
    let graph = &reading.graph;
    let label = |node: u32| &graph.nodes[node as usize].label;
    let edges = graph.edges.iter().enumerate().map(|(edge, &(a, b))| match &graph.weights {
        Some(weights) => format!("{}-{}:{}", label(a), label(b), weights[edge]),
        None => format!("{}-{}", label(a), label(b)),
    });
    edges.collect::<Vec<_>>().join(" ")
}

/// Each text must give the [`edges`] beside it.
#[track_caller]
fn assert_reads(format: Format, cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        let found =
            read(format, text).map_or_else(|error| error.to_string(), |reading| edges(&reading));
        assert_eq!(found, *expected, "in {text:?}");
    }
}

/// Each text must be refused at the line beside it (0 for none), for a cause with those words.
#[track_caller]
fn assert_refuses(format: Format, cases: &[(&str, usize, &str)]) {
    for &(text, line, words) in cases {
        let start: String = text.chars().take(200).collect();
        let error = read(format, text).expect_err(&start);
        assert!(error.cause().contains(words), "{error}, in {start:?}");
        assert_eq!(error.line().unwrap_or(0), line, "{error}, in {start:?}");
    }
}

#[track_caller]
fn assert_changes(format: Format, text: &str, changes: &[&str]) {
    assert_eq!(read(format, text).unwrap().changes, changes, "in {text:?}");
}

/// Each text must be read, but with a gap in its weights at that line, for a cause with those words.
#[track_caller]
fn assert_gaps(format: Format, cases: &[(&str, usize, &str)]) {
    for &(text, line, words) in cases {
        let gap = read(format, text).unwrap().gaps.first.expect(text);
        assert!(gap.cause().contains(words), "{gap}, in {text:?}");
        assert_eq!(gap.line().unwrap_or(0), line, "{gap}, in {text:?}");
        let waived = read_with(text, &ReadOptions::default().format(format).unweighted()).unwrap();
        assert!(waived.graph.weights.is_none() && waived.gaps.first.is_none(), "in {text:?}");
    }
}
