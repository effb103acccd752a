//! Writing results, notes and progress.

use std::io::{self, BufWriter, ErrorKind, Write};
use std::process::ExitCode;

use anyhow::Context;
use comfy_table::{CellAlignment, Row, Table, presets};
use serde::Serialize;

use crate::system;
pub use crate::system::note;
pub(crate) use crate::system::progress;

/// What the letters in a formula stand for.
pub(crate) const SYMBOLS: &str =
    "n nodes, e links, k initiators; lg is the logarithm to base 2, rounded down.";

/// Where results go.
pub type Out = BufWriter<Box<dyn Write>>;

/// Writes a result to stdout.
pub fn print(write: impl FnOnce(&mut Out) -> io::Result<()>) -> anyhow::Result<()> {
    let mut out = BufWriter::new(system::stdout());
    unless_closed(write(&mut out).and_then(|()| out.flush())).context("cannot write the result")
}

/// The outcome of a write, but that a reader which has gone away is no error.
pub(crate) fn unless_closed(written: io::Result<()>) -> io::Result<()> {
    written.or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

/// Prints `value` as JSON or else for people.
pub fn present<T: Serialize>(
    value: &T,
    json: bool,
    for_people: impl FnOnce(&T, &mut Out) -> io::Result<()>,
) -> anyhow::Result<()> {
    system::offer(value);
    print(|out| {
        if !json {
            return for_people(value, out);
        }
        serde_json::to_writer(&mut *out, value)?;
        writeln!(out)
    })
}

pub(crate) fn exit_code(verified: bool) -> ExitCode {
    if verified { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// A table without rules, in which the columns that hold `figures` are set to the right.
pub fn table<'a>(
    header: impl IntoIterator<Item = &'a str>,
    figures: &[usize],
    rows: impl IntoIterator<Item: Into<Row>>,
) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(Vec::from_iter(header)).add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((2, 0));
        if figures.contains(&index) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

/// `1 node`, `2 nodes`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Text from a file, without the characters that a terminal would act on.
pub fn plain(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Text for a cell of a CSV file. A spreadsheet would run one that begins like a formula.
pub(crate) fn cell(text: &str) -> String {
    let text = plain(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}

/// A word as a shell would need it.
pub fn quoted(word: &str) -> String {
    shell_escape::unix::escape(word.into()).into_owned()
}
