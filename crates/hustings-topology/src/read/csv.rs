//! CSV, with commas, semicolons, tabs or bars between the fields.

use std::io::Read;

use super::draft::Draft;
use super::error::Fault;
use super::header::named_ends;
use super::python::dictionary;
use super::table::{self, Row, SAMPLE_ROWS};
use super::weight::number;
use super::{Format, edge_list, offset_in};

/// Where two fit equally well, the earlier wins: commas also occur in names and numbers.
const SEPARATORS: [u8; 4] = *b"\t;,|";

pub(super) fn read(text: &str, draft: &mut Draft) -> Result<(), Fault> {
    let (separator, body) = match stated_separator(text) {
        Some(stated) => stated,
        None => match separator(text) {
            Err(_) if is_numbers_and_blanks(text) => {
                return table::read(text, edge_list::rows(text, false), Format::EdgeList, draft);
            }
            found => (found?, text),
        },
    };
    table::read(text, rows(body, offset_in(text, body), separator), Format::Csv, draft)
}

/// Blanks may be part of a name, but between numbers they can only separate columns.
fn is_numbers_and_blanks(text: &str) -> bool {
    let is_numbers =
        |row: Row| row.fields.len() > 1 && row.fields.iter().all(|field| number(field).is_some());
    edge_list::rows(text, false).take(SAMPLE_ROWS).all(|row| row.is_ok_and(is_numbers))
}

/// The separator in Excel's `sep=;` line, and the text after that line.
fn stated_separator(text: &str) -> Option<(u8, &str)> {
    let (line, body) = text.split_once('\n')?;
    let (start, rest) = line.trim_start_matches('"').split_at_checked(4)?;
    let separator = rest.bytes().next().filter(u8::is_ascii)?;
    start.eq_ignore_ascii_case("sep=").then_some((separator, body))
}

/// The separator that reveals a header or, failing that, splits the most rows.
fn separator(text: &str) -> Result<u8, Fault> {
    let fit = |separator| {
        let sample: Vec<Row> = rows(text, 0, separator).take(SAMPLE_ROWS).flatten().collect();
        let split = sample.iter().filter(|row| row.fields.len() > 1).count();
        (sample.iter().any(|row| named_ends(row).is_some()), split)
    };
    let best = SEPARATORS
        .into_iter()
        .rev()
        .map(|separator| (fit(separator), separator))
        .max_by_key(|&(fit, _)| fit);
    match best {
        Some(((_, 1..), separator)) => Ok(separator),
        // An unclosed quote hides every separator, and is the better thing to report.
        _ => {
            Err(rows(text, 0, b',').take(SAMPLE_ROWS).find_map(Result::err).unwrap_or_else(|| {
                let fix = "if blanks separate the columns, give `--format edgelist`";
                Fault::new("no comma, semicolon or tab separates the columns", fix)
            }))
        }
    }
}

/// The rows of `text`, which begins at `start` in the file.
pub(super) fn rows(
    text: &str,
    start: usize,
    separator: u8,
) -> impl Iterator<Item = Result<Row, Fault>> {
    // The csv crate lets an unclosed quote swallow the rest of the file. It then swallows this
    // last line too, which no text can contain.
    let marked = text.as_bytes().chain(&b"\n\0"[..]);
    let reader = csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(marked);
    reader.into_records().filter_map(move |record| {
        let record = match record {
            Ok(record) => record,
            Err(error) => {
                return Some(Err(Fault::new(
                    format!("the CSV is not valid: {error}"),
                    "correct it",
                )));
            }
        };
        // A record's position is that of the empty lines before it.
        let rest = text.get(record.position()?.byte() as usize..)?.trim_start_matches('\n');
        let at = start + offset_in(text, rest);
        match record.iter().next_back()? {
            "\0" => return None,
            last if last.ends_with('\0') => {
                return Some(Err(Fault::unclosed(at, "a double quote in this row")));
            }
            _ => {}
        }
        let mut row =
            Row { fields: record.iter().map(unpadded).collect(), attributes: Vec::new(), at };
        if (row.field(2) == "{}" || row.field(2).starts_with("{'"))
            && let Some(entries) = dictionary(&row.fields[2..].join(","))
        {
            row.attributes = entries;
            row.fields.truncate(2);
        }
        let is_comment =
            (rest.starts_with("# ") || rest.starts_with("% ")) && named_ends(&row).is_none();
        (row.filled() > 0 && !is_comment).then_some(Ok(row))
    })
}

/// A field without the blanks around it. After a blank, the csv crate leaves quotes in.
fn unpadded(field: &str) -> String {
    let unquoted = || field.strip_prefix(' ')?.trim().strip_prefix('"')?.strip_suffix('"');
    unquoted().unwrap_or(field).trim().to_owned()
}
