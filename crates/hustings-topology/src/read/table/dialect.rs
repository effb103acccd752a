//! Finding what separates the columns of a table.

use super::header::names_ends;
use super::rows::{Dialect, Row, Rows, SAMPLE_ROWS};
use crate::read::Format;
use crate::read::error::Fault;
use crate::read::weight::number;

/// Where two fit equally well, the earlier wins: commas also occur in names and numbers.
const SEPARATORS: [char; 4] = ['\t', ';', '|', ','];
const BLANKS: Dialect = Dialect { separator: None, comments: true };

/// How `text` is written, and the part of it that holds the table.
pub(super) fn of(text: &str, format: Format) -> Result<(Dialect, &str), Fault> {
    let comments = format == Format::EdgeList;
    if let Some((separator, body)) = stated(text) {
        return Ok((Dialect { separator: Some(separator), comments }, body));
    }
    let by_blanks = sample(text, BLANKS);
    if comments && has_tab_columns(text, &by_blanks)? {
        return Ok((Dialect { separator: Some('\t'), comments }, text));
    }
    let delimited = by_blanks.iter().filter(|row| is_delimited(row)).count();
    let split = by_blanks.iter().filter(|row| row.width() > 1 || is_delimited(row)).count();
    if comments && split > 0 && 2 * delimited <= split {
        return Ok((BLANKS, text));
    }
    let is_edge = |row: &Row<'_>| {
        let is_open = |column| {
            row.bare(column)
                .is_some_and(|name| name.ends_with(SEPARATORS) || name.starts_with(SEPARATORS))
        };
        (row.width() == 2 || row.width() == 3 && number(row.field(2)).is_some())
            && !is_open(0)
            && !is_open(1)
    };
    if let Some(row) = by_blanks
        .iter()
        .find(|row| is_delimited(row))
        .filter(|_| comments && by_blanks.iter().all(is_edge))
    {
        let cause =
            format!("in {}, blanks may separate the columns or be part of a name", row.shown());
        return Err(Fault::at(
            row.at,
            cause,
            "put quotes around the names, or give `--format csv`",
        ));
    }
    // Blanks may be part of a name, but between numbers they can only separate columns.
    let is_numbers = |row: &Row<'_>| row.fields.iter().all(|field| number(field).is_some());
    match best_separator(text, comments)? {
        Some(dialect) => Ok((dialect, text)),
        None if comments || split > 0 && by_blanks.iter().all(is_numbers) => Ok((BLANKS, text)),
        None => {
            // An unclosed quote hides every separator, and is the better thing to report.
            let commas = Rows::new(text, text, Dialect { separator: Some(','), comments });
            Err(commas.take(SAMPLE_ROWS).find_map(Result::err).unwrap_or_else(|| {
                let fix = "if blanks separate the columns, give `--format edgelist`";
                Fault::new("no comma, semicolon, bar or tab separates the columns", fix)
            }))
        }
    }
}

fn sample(text: &str, dialect: Dialect) -> Vec<Row<'_>> {
    Rows::new(text, text, dialect).take(SAMPLE_ROWS).flatten().collect()
}

/// The separator in Excel's `sep=;` line, and the text after that line.
fn stated(text: &str) -> Option<(char, &str)> {
    let (line, body) = text.split_once('\n')?;
    let (start, rest) = line.trim_start_matches('"').split_at_checked(4)?;
    let separator = rest.chars().next().filter(|&c| c != '"')?;
    // A spreadsheet that saves the line again quotes it and pads it with separators.
    let is_alone =
        rest.chars().skip(1).all(|c| c == '"' || c.is_whitespace() || SEPARATORS.contains(&c));
    (start.eq_ignore_ascii_case("sep=") && is_alone).then_some((separator, body))
}

/// The separator that reveals a header or, failing that, splits the most rows.
fn best_separator(text: &str, comments: bool) -> Result<Option<Dialect>, Fault> {
    let dialect = |separator| Dialect { separator: Some(separator), comments };
    let fit = |separator| {
        let rows = sample(text, dialect(separator));
        (rows.iter().any(names_ends), rows.iter().filter(|row| row.filled() > 1).count())
    };
    let fits = SEPARATORS.map(|separator| (fit(separator), separator));
    let Some(&(best @ (_, 1..), separator)) = fits.iter().rev().max_by_key(|(fit, _)| fit) else {
        return Ok(None);
    };
    // A comma in `1,5` or in `Smith, J` is no rival, and nothing rivals a tab.
    let rows = sample(text, dialect(separator));
    let splits = |rival: char| {
        let inside = |field: &str| {
            let mut after = field.split(rival).skip(1);
            number(field).is_none() && after.any(|part| !part.starts_with(' '))
        };
        let is_split = |row: &&Row<'_>| (0..row.width()).any(|at| row.bare(at).is_some_and(inside));
        rows.iter().filter(is_split).count() >= best.1
    };
    match fits.iter().find(|&&(fit, rival)| fit == best && rival != separator && splits(rival)) {
        Some((_, rival)) if separator != '\t' => Err(Fault::new(
            format!("either `{separator}` or `{rival}` may separate the columns"),
            format!("add a header, or a first line `sep={separator}` or `sep={rival}`"),
        )),
        _ => Ok(Some(dialect(separator))),
    }
}

/// Whether the tabs of an edge list mean more than other blanks: a name holds a blank, or a cell is
/// empty.
fn has_tab_columns(text: &str, by_blanks: &[Row<'_>]) -> Result<bool, Fault> {
    let tabs = Dialect { separator: Some('\t'), comments: true };
    let rows = || Rows::new(text, text, tabs).flatten().skip_while(|row| row.filled() < 2);
    let Some(first) = rows().next() else { return Ok(false) };
    let has_blank = |row: &Row<'_>| {
        let before_comment =
            |field: &str| field.split(" #").next().is_some_and(|name| name.contains(' '));
        (0..row.width()).any(|column| row.bare(column).is_some_and(before_comment))
            || row.bare(0).is_some_and(|name| name.contains(' '))
    };
    if rows().any(|row| row.cells < 2) {
        return Ok(false);
    }
    let Some(row) = rows().find(has_blank) else {
        let is_grid = rows().all(|row| row.cells == first.cells);
        return Ok(is_grid && rows().any(|row| row.filled() == row.cells));
    };
    let is_weighted = |row: &Row<'_>| row.width() == 3 && number(row.field(2)).is_some();
    if by_blanks.iter().all(is_weighted) && row.width() == 2 {
        let cause =
            format!("in {}, the blank may be part of a name or come before a weight", row.shown());
        let fix =
            "give `--format csv` if only tabs separate the columns, or else use tabs throughout";
        return Err(Fault::at(row.at, cause, fix));
    }
    Ok(true)
}

/// Whether a row that was split at blanks is like `a,b` or `a, b`, and unlike `a b` or `0,0 0,1`.
fn is_delimited(row: &Row<'_>) -> bool {
    let marked = |column| {
        row.bare(column).filter(|name| name.contains(SEPARATORS) && !name.starts_with('('))
    };
    let is_point = |name: &str| {
        name.ends_with(|c: char| c.is_ascii_digit()) && !name.contains(char::is_alphabetic)
    };
    match [marked(0), marked(1)] {
        [Some(first), Some(second)] => !(is_point(first) && is_point(second)),
        [first, second] => first.or(second).is_some(),
    }
}
