//! Edge lists: two ends and perhaps a weight on each line, with blanks between them.

use super::draft::Draft;
use super::error::Fault;
use super::table::{self, Row, SAMPLE_ROWS};
use super::weight::number;
use super::{Format, csv, offset_in};

pub(super) fn read(text: &str, draft: &mut Draft) -> Result<(), Fault> {
    let lines = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with(['#', '%']));
    let only_tabs = lines.clone().any(has_blanks_in_names);
    let sample: Vec<&str> = lines.clone().take(SAMPLE_ROWS).collect();
    if !only_tabs && 2 * sample.iter().filter(|line| is_csv(line)).count() > sample.len() {
        return csv::read(text, draft);
    }
    if text.starts_with("% bip") {
        draft.remark("took equal ids on the two sides of a bipartite network for one node");
    }
    let rows = lines.map(|line| row(line, offset_in(text, line), only_tabs));
    table::read(text, rows, Format::EdgeList, draft)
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

/// The entries of the Python dictionary that `text` starts with, such as `{'weight': 3}`.
fn dictionary(text: &str) -> Option<Vec<(String, String)>> {
    let mut entries = Vec::new();
    let (mut depth, mut quote, mut start) = (0_usize, None, 1);
    let mut chars = text.char_indices();
    while let Some((place, c)) = chars.next() {
        match (quote, c) {
            (Some(_), '\\') => _ = chars.next(),
            (Some(open), _) => quote = quote.filter(|_| c != open),
            (None, '\'' | '"') => quote = Some(c),
            (None, '{' | '[' | '(') => depth += 1,
            (None, ',' | '}') if depth == 1 => {
                let entry = text[start..place].split_once(':');
                entries.extend(entry.map(|(name, value)| (literal(name), literal(value))));
                start = place + 1;
                if c == '}' {
                    return Some(entries);
                }
            }
            (None, '}' | ']' | ')') => depth = depth.checked_sub(1)?,
            (None, _) => {}
        }
    }
    None
}

/// What a Python literal holds: `'a'` gives `a`, `np.float64(2.5)` gives `2.5`, `None` nothing.
fn literal(text: &str) -> String {
    let text = text.trim();
    let wrapped = || text.strip_prefix("np.")?.split_once('(')?.1.strip_suffix(')');
    if text == "None" { "" } else { wrapped().unwrap_or(text).trim_matches(['\'', '"']) }.to_owned()
}
