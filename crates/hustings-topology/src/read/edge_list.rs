//! Edge lists: two ends and perhaps a weight on each line, with blanks between them.

use super::draft::Draft;
use super::error::Fault;
use super::header::named_ends;
use super::python::dictionary;
use super::table::{self, Row, SAMPLE_ROWS};
use super::weight::number;
use super::{Format, csv, offset_in};

pub(super) fn read(text: &str, draft: &mut Draft) -> Result<(), Fault> {
    if is_tab_table(text) {
        return table::read(text, csv::rows(text, 0, b'\t'), Format::EdgeList, draft);
    }
    let only_tabs = lines(text).any(has_blanks_in_names);
    let sample: Vec<&str> = lines(text).take(SAMPLE_ROWS).collect();
    if !only_tabs && 2 * sample.iter().filter(|line| is_csv(line)).count() > sample.len() {
        return csv::read(text, draft);
    }
    if text.starts_with("% bip") {
        draft.remark("took equal ids on the two sides of a bipartite network for one node");
    }
    table::read(text, rows(text, only_tabs), Format::EdgeList, draft)
}

pub(super) fn rows(text: &str, only_tabs: bool) -> impl Iterator<Item = Result<Row, Fault>> {
    lines(text).map(move |line| row(line, offset_in(text, line), only_tabs))
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(['#', '%']))
}

/// Whether a spreadsheet saved `text`: it has a header, and as many tabs in each line. A cell may
/// then be empty or hold blanks.
fn is_tab_table(text: &str) -> bool {
    let tabs = |line: &str| line.matches('\t').count();
    let mut lines = text.lines().filter(|line| !line.is_empty());
    let width = lines.next().map_or(0, tabs);
    let sample = csv::rows(text, 0, b'\t').take(SAMPLE_ROWS);
    width > 1
        && lines.all(|line| tabs(line) == width)
        && sample.flatten().any(|row| named_ends(&row).is_some())
}

/// Whether `line` has tabs between its columns, and makes no sense if blanks separate them too.
fn has_blanks_in_names(line: &str) -> bool {
    line.split_once('\t').is_some_and(|(first, rest)| {
        let second = rest.split('\t').next().unwrap_or_default();
        (first.trim().contains(' ') || second.trim().contains(' '))
            && row(line, 0, false)
                .is_ok_and(|row| row.fields.len() > 2 && number(row.field(2)).is_none())
    })
}

/// Whether `line` is like `a,b` or `a, b`, and unlike `a b` or `0,0 0,1`.
fn is_csv(line: &str) -> bool {
    let separators = [',', ';'];
    let mut words = line.split_whitespace();
    let (first, second) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    let quoted = first.starts_with(['"', '('])
        && row(line, 0, false)
            .is_ok_and(|row| row.fields.len() > 1 && !row.field(1).starts_with(separators));
    !quoted
        && (first.ends_with(separators)
            || first.contains(separators) != second.contains(separators))
}

fn row(line: &str, at: usize, only_tabs: bool) -> Result<Row, Fault> {
    let separates = |c: char| if only_tabs { c == '\t' } else { c.is_whitespace() };
    let mut row = Row { fields: Vec::new(), attributes: Vec::new(), at };
    let mut rest = line;
    while !rest.is_empty() && !rest.starts_with(['#', '%']) {
        if row.fields.len() >= 2 && rest.starts_with('{') {
            row.attributes =
                dictionary(rest).ok_or_else(|| Fault::unclosed(at, "the `{` on this line"))?;
            break;
        }
        let (field, after) = if let Some(quoted) = rest.strip_prefix('"') {
            quoted
                .split_once('"')
                .ok_or_else(|| Fault::unclosed(at, "a double quote on this line"))?
        } else {
            // NetworkX names the nodes of a grid like `(0, 1)`.
            let tuple = if row.fields.len() < 2 && rest.starts_with('(') {
                rest.find(')').unwrap_or(0)
            } else {
                0
            };
            rest.split_at(rest[tuple..].find(separates).map_or(rest.len(), |end| tuple + end))
        };
        row.fields.push(field.trim().to_owned());
        rest = after.trim_start();
    }
    Ok(row)
}
