//! Telling the title and header of a table from its edges.

use super::error::{Fault, quoted};
use super::table::{Row, SAMPLE_ROWS};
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
/// Words that name the ends only at the head of the first two columns, as in `start_city`.
const LIKELY_ENDS: [(&str, &str); 4] =
    [("u", "v"), ("start", "end"), ("parent", "child"), ("head", "tail")];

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
        // In a network of words, `from to` may be an edge like those above it.
        let stands_out = |place: usize| {
            rows[..place]
                .iter()
                .all(|title| title.filled() < rows[place].filled() || !recurs(title, rows))
        };
        for (titles, row) in rows.iter().enumerate() {
            // The words of a title such as `Roads from Paris to Rome` head no columns.
            let below = &rows[titles + 1..];
            let heads =
                |&end: &usize| below.is_empty() || below.iter().any(|row| end < row.fields.len());
            if let Some(ends) =
                named_ends(row).filter(|ends| ends.iter().all(heads) && stands_out(titles))
            {
                return Ok(Self { titles, header: Header::Known, ends });
            }
        }

        let names_weight =
            |row: &Row| row.fields.iter().skip(1).any(|name| is_weight(name)) && !recurs(row, rows);
        let weight_row = rows.iter().position(names_weight).filter(|&place| stands_out(place));
        let titles =
            weight_row.or_else(|| rows.iter().position(|row| row.filled() > 1)).unwrap_or(0);
        let rows = &rows[titles..];
        check_not_matrix(rows)?;
        let header = rows.split_first().filter(|(first, below)| {
            first.fields.iter().skip(2).any(|name| is_weight(name))
                || looks_like_header(first, below)
        });
        let Some((first, below)) = header else {
            return Ok(Self { titles, header: Header::None, ends: [0, 1] });
        };
        if plain(first.field(0)) == "id"
            && ["label", "name"].contains(&plain(first.field(1)).as_str())
        {
            return Err(Fault::at(first.at, "this is a table of nodes", "give the table of edges"));
        }
        // Data frames number their rows in a column of their own.
        let numbered = ["", "id", "index", "edgeid"].contains(&plain(first.field(0)).as_str())
            && below.iter().all(|row| row.fields.len() > 2);
        let ends = if numbered { [1, 2] } else { [0, 1] };
        if is_weight(first.field(ends[1])) {
            let cause =
                format!("only one column of nodes comes before {}", quoted(first.field(ends[1])));
            return Err(Fault::at(first.at, cause, "give two, named `source` and `target`"));
        }
        Ok(Self { titles, header: Header::Inferred, ends })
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

fn looks_like_header(row: &Row, below: &[Row]) -> bool {
    let is_number = |field: &str| number(field).is_some();
    let heads_numbers = |column| {
        let mut fields =
            below.iter().map(|row| row.field(column)).filter(|field| !field.is_empty()).peekable();
        !row.field(column).is_empty() && fields.peek().is_some() && fields.all(is_number)
    };
    !row.fields.iter().any(|field| is_number(field))
        && !recurs(row, below)
        && ((0..row.fields.len()).any(heads_numbers) || is_pair_of_names(row, below))
}

/// Whether `row` begins like `from_city,to_city`, `id_start,id_end` or `node1,node2`.
fn is_pair_of_names(row: &Row, below: &[Row]) -> bool {
    let [first, second] = [0, 1].map(|column| plain(row.field(column)));
    let same_start =
        |(a, b)| first.strip_suffix(a).filter(|&stem| second.strip_suffix(b) == Some(stem));
    let same_end =
        |(a, b)| first.strip_prefix(a).filter(|&stem| second.strip_prefix(b) == Some(stem));
    // `host1,host2` above `host3,host4` is an edge.
    let is_unique = |stem: &str| {
        stem.len() > 1 && !below.iter().any(|row| plain(row.field(0)).starts_with(stem))
    };
    ENDS.into_iter().chain(LIKELY_ENDS).any(|pair| same_start(pair).or(same_end(pair)).is_some())
        || [("1", "2"), ("a", "b")].into_iter().filter_map(same_start).any(is_unique)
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
    let is_zero = |field: &str| number(field) == Some(0.0);
    let labelled = below.len() > 1
        && (1..).zip(below).all(|(i, row)| row.field(0) == first.field(i) && is_zero(row.field(i)));
    let square = rows.len() == first.fields.len() || rows.len() == SAMPLE_ROWS;
    let bare =
        square && rows.len() > 2 && rows.iter().enumerate().all(|(i, row)| is_zero(row.field(i)));
    if bare || labelled {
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
