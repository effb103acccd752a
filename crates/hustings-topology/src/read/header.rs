//! Telling the title and header of a table from its edges.

use super::error::Fault;
use super::table::Row;
use super::weight::number;

/// Names of the two end columns, in lower case and without punctuation.
const ENDS: [(&str, &str); 7] = [
    ("source", "target"),
    ("source", "destination"),
    ("src", "dst"),
    ("src", "dest"),
    ("src", "tgt"),
    ("from", "to"),
    ("origin", "destination"),
];
/// What may follow such a name, as in `FromNodeId`.
const SUFFIXES: [&str; 5] = ["", "id", "node", "nodeid", "name"];

/// Where things are in a table.
pub(super) struct Layout {
    /// How many rows are above the header, or above the first edge if there is no header.
    pub(super) titles: usize,
    pub(super) header: Header,
    /// The columns of an edge's two ends.
    pub(super) ends: [usize; 2],
}

#[derive(PartialEq)]
pub(super) enum Header {
    None,
    /// It names the end columns.
    Known,
    /// It only looks unlike the rows below it.
    Inferred,
}

impl Layout {
    /// Judges by the first `rows` of a table. `is_weight` knows the name of the weight column.
    pub(super) fn of(rows: &[Row], is_weight: impl Fn(&str) -> bool) -> Result<Self, Fault> {
        for (titles, row) in rows.iter().enumerate() {
            // In a network of words, `from to` may be an edge like those above it.
            let stands_out = rows[..titles]
                .iter()
                .all(|title| title.filled() < row.filled() || !recurs(title, rows));
            if let Some(ends) = named_ends(row).filter(|_| stands_out) {
                return Ok(Self { titles, header: Header::Known, ends });
            }
        }

        let titles = rows.iter().position(|row| row.filled() > 1).unwrap_or(0);
        let rows = &rows[titles..];
        check_not_matrix(rows)?;
        let ends = [0, 1];
        let Some((first, below)) =
            rows.split_first().filter(|(first, below)| is_header(first, below, is_weight))
        else {
            return Ok(Self { titles, header: Header::None, ends });
        };
        if plain(first.field(0)) == "id"
            && ["label", "name"].contains(&plain(first.field(1)).as_str())
        {
            return Err(Fault::at(first.at, "this is a table of nodes", "give the table of edges"));
        }
        // Data frames number their rows in a column of their own.
        let numbered = ["", "id", "index", "edgeid"].contains(&plain(first.field(0)).as_str())
            && below.iter().all(|row| row.fields.len() > 2);
        Ok(Self { titles, header: Header::Inferred, ends: if numbered { [1, 2] } else { ends } })
    }
}

/// The columns that `row` names as the source and the target.
pub(super) fn named_ends(row: &Row) -> Option<[usize; 2]> {
    let names: Vec<String> = row.fields.iter().map(|field| plain(field)).collect();
    let column =
        |stem, suffix| names.iter().position(|name| name.strip_prefix(stem) == Some(suffix));
    SUFFIXES.iter().find_map(|&suffix| {
        ENDS.iter()
            .find_map(|&(source, target)| Some([column(source, suffix)?, column(target, suffix)?]))
    })
}

fn is_header(row: &Row, below: &[Row], is_weight: impl Fn(&str) -> bool) -> bool {
    if row.fields.iter().skip(2).any(|name| is_weight(name)) {
        return true;
    }
    let is_number = |field: &str| number(field).is_some();
    let heads_numbers = |column| {
        let mut fields =
            below.iter().map(|row| row.field(column)).filter(|field| !field.is_empty()).peekable();
        !row.field(column).is_empty() && fields.peek().is_some() && fields.all(is_number)
    };
    let numbered_pair = |[first, second]: [&str; 2]| {
        let stem = |name: &str, digit| {
            name.strip_suffix(digit).filter(|stem| stem.len() > 1).map(str::to_owned)
        };
        stem(first, '1').is_some_and(|common| {
            stem(second, '2').as_ref() == Some(&common)
                && !below.iter().any(|row| row.field(0).starts_with(&common))
        })
    };
    !row.fields.iter().any(|field| is_number(field))
        && !recurs(row, below)
        && ((0..row.fields.len()).any(heads_numbers) || numbered_pair([row.field(0), row.field(1)]))
}

/// Whether another of the `rows` has an end in common with `row`, which is then an edge.
fn recurs(row: &Row, rows: &[Row]) -> bool {
    let shares = |other: &Row| {
        other
            .fields
            .iter()
            .take(2)
            .any(|end| !end.is_empty() && [row.field(0), row.field(1)].contains(&end.as_str()))
    };
    row.filled() > 1 && rows.iter().any(|other| other.at != row.at && shares(other))
}

/// An adjacency matrix would pass for a table of edges with many columns.
fn check_not_matrix(rows: &[Row]) -> Result<(), Fault> {
    let [first, below @ ..] = rows else { return Ok(()) };
    let labelled = below.len() > 1
        && below.iter().enumerate().all(|(i, row)| row.field(0) == first.field(i + 1));
    let square = rows.len() == first.fields.len() || rows.len() == super::table::SAMPLE_ROWS;
    let bare = square
        && rows.len() > 2
        && rows.iter().enumerate().all(|(i, row)| number(row.field(i)) == Some(0.0));
    if bare || (labelled && number(below[0].field(1)) == Some(0.0)) {
        return Err(Fault::at(
            first.at,
            "this looks like an adjacency matrix",
            "write a row for each edge, under the header `source,target`",
        ));
    }
    Ok(())
}

fn plain(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
