//! Telling the titles and the header of a table from its edges, and finding the two columns that
//! hold an edge's ends.

use std::collections::HashMap;

use super::rows::Row;
use crate::read::ReadOptions;
use crate::read::error::{Fault, listed, quoted};
use crate::read::weight::{is_gap, number};

/// Words for the two ends of an edge, and how much they say by themselves.
const PAIRS: [(&str, &str, Clue); 16] = [
    ("source", "target", Clue::Sure),
    ("source", "destination", Clue::Sure),
    ("source", "dest", Clue::Sure),
    ("src", "dst", Clue::Sure),
    ("src", "dest", Clue::Sure),
    ("src", "tgt", Clue::Sure),
    ("from", "to", Clue::Sure),
    ("origin", "destination", Clue::Sure),
    ("origin", "dest", Clue::Sure),
    ("u", "v", Clue::Likely),
    ("head", "tail", Clue::Likely),
    ("parent", "child", Clue::Likely),
    ("sender", "receiver", Clue::Likely),
    ("start", "end", Clue::Weak),
    ("1", "2", Clue::Weak),
    ("a", "b", Clue::Weak),
];
/// What may go with such a word and still mean a node, as in `FromNodeId`. The earlier is better.
const AFFIXES: [&str; 6] = ["", "id", "node", "nodeid", "vertex", "name"];

/// How surely two names are those of the end columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Clue {
    /// Like `from_city` and `to_city`, which are no different from `from_date` and `to_date`.
    Weak,
    /// Like `u` and `v`, which nodes may be called too.
    Likely,
    Sure,
}

/// Two columns whose names make a pair.
struct Pair {
    columns: [usize; 2],
    clue: Clue,
    /// What the names have in common.
    affix: String,
}

/// Where things are in a table.
pub(super) struct Layout {
    /// How many rows are above the header, or above the first edge if there is no header.
    pub(super) titles: usize,
    pub(super) header: Header,
    /// The columns of an edge's two ends.
    pub(super) ends: [usize; 2],
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Header {
    None,
    /// It names the ends or the weight.
    Known,
    /// It only looks unlike the rows below it.
    Inferred,
}

impl Layout {
    /// Judges by the first `rows` of a table. `is_weight` knows the name of the weight column.
    pub(super) fn of(
        rows: &[Row<'_>],
        options: &ReadOptions,
        is_weight: impl Fn(&str) -> bool,
    ) -> Result<Self, Fault> {
        let numbered =
            options.ends.as_ref().map(|ends| ends.each_ref().map(|end| column_number(end)));
        let chosen = match (&options.ends, numbered) {
            (_, Some([Some(source), Some(target)])) => Some([source, target]),
            (Some(names), _) if !options.headerless => return Self::named(rows, names),
            (Some(_), _) => {
                let cause = "without a header the columns have no names";
                return Err(Fault::new(cause, "give `--ends` by number, from 1"));
            }
            _ => None,
        };
        let ends = chosen.unwrap_or([0, 1]);
        if options.headerless {
            return Ok(Self { titles: 0, header: Header::None, ends });
        }
        // A row that begins with `#` may be an edge, unless it is unlike those that do not.
        let is_comment = |row: &Row<'_>| {
            let is_like = |other: &Row<'_>| {
                let has_name = ends.iter().any(|&end| number(other.field(end)).is_none());
                !other.is_marked() && other.width() == row.width() && has_name
            };
            row.is_marked() && !rows.iter().any(is_like) && !rows.iter().all(Row::is_marked)
        };
        let is_title =
            |row: &Row<'_>| row.filled() < 2 || is_comment(row) && !recurs(row, rows, ends);
        let mut edge_above = false;
        for (titles, row) in rows.iter().enumerate() {
            let (above, below) = (&rows[..titles], &rows[titles + 1..]);
            let stands_out = !edge_above
                && above.iter().all(|title| is_title(title) || title.width() != row.width());
            let header = header(row, below, ends, stands_out, &is_weight);
            if header != Header::None && !(edge_above && recurs(row, rows, ends)) {
                let ends = chosen.map_or_else(|| end_columns(row, &is_weight), Ok)?;
                return Ok(Self { titles, header, ends });
            }
            // In a network of words, `from to` may be an edge like those above it.
            edge_above |= row.filled() > 1 && recurs(row, below, ends);
        }
        let titles = rows.iter().position(|row| !is_title(row)).unwrap_or(0);
        Ok(Self { titles, header: Header::None, ends })
    }

    /// The layout in which the first row that has both `names` is the header.
    fn named(rows: &[Row<'_>], names: &[String; 2]) -> Result<Self, Fault> {
        for (titles, row) in rows.iter().enumerate() {
            let [source, target] = names.each_ref().map(|name| {
                let mut columns = columns_named(row, name);
                columns.extend(column_number(name).filter(|_| columns.is_empty()));
                columns
            });
            match (&source[..], &target[..]) {
                ([], _) | (_, []) => {}
                (&[source], &[target]) => {
                    return Ok(Self { titles, header: Header::Known, ends: [source, target] });
                }
                _ => {
                    let cause = "two columns have a name that `--ends` gives";
                    return Err(Fault::at(row.at, cause, "give the columns by number, from 1"));
                }
            }
        }
        let [source, target] = names.each_ref().map(|name| quoted(name));
        let widest = rows.iter().rev().max_by_key(|row| row.filled());
        let found = listed(widest.iter().flat_map(|row| &row.fields));
        let fix = format!("choose `--ends` from {found}, or give numbers from 1");
        Err(Fault::new(format!("no header has both {source} and {target}"), fix))
    }
}

/// The columns with this name: in this letter case, or else in any.
pub(super) fn columns_named(header: &Row<'_>, name: &str) -> Vec<usize> {
    let matching = |is_it: &dyn Fn(&str) -> bool| -> Vec<usize> {
        (0..header.width()).filter(|&column| is_it(header.field(column))).collect()
    };
    let (exact, lower) = (matching(&|field| field == name), name.to_lowercase());
    if exact.is_empty() { matching(&|field| field.to_lowercase() == lower) } else { exact }
}

/// The index of the column that people count as `text`.
pub(super) fn column_number(text: &str) -> Option<usize> {
    text.parse::<usize>().ok()?.checked_sub(1)
}

/// Whether `row` has names such as `source` and `target`.
pub(super) fn names_ends(row: &Row<'_>) -> bool {
    named_ends(row).is_some()
}

/// The columns with names such as `source` and `target`.
pub(super) fn named_ends(row: &Row<'_>) -> Option<[usize; 2]> {
    pairs(row).iter().find(|pair| pair.clue > Clue::Weak).map(|pair| pair.columns)
}

/// Whether `row` is like `r1,r2` above rows that name nothing else beginning with `r`.
pub(super) fn may_name_ends(row: &Row<'_>, below: &[Row<'_>]) -> bool {
    pairs(row).iter().any(|pair| is_apart(pair, row, below))
}

/// Whether `row` is a header. It `stands_out` if no row above it could be an edge of this table.
fn header(
    row: &Row<'_>,
    below: &[Row<'_>],
    ends: [usize; 2],
    stands_out: bool,
    is_weight: impl Fn(&str) -> bool,
) -> Header {
    let is_number = |field: &str| number(field).is_some();
    let has_numbers = row.fields.iter().any(|field| is_number(field));
    let recurs = recurs(row, below, ends);
    // The words of a title such as `Roads from Paris to Rome` head no columns.
    let heads = |&column: &usize| below.is_empty() || below.iter().any(|row| column < row.cells);
    let mut pairs = pairs(row);
    pairs.retain(|pair| pair.columns.iter().all(heads));
    if pairs.iter().any(|pair| pair.clue == Clue::Sure)
        && !(has_numbers && (recurs || row.width() == 3))
    {
        return Header::Known;
    }
    if has_numbers || row.filled() < 2 {
        return Header::None;
    }
    let names_weight =
        (0..row.width()).any(|column| is_weight(row.field(column)) && heads(&column));
    if is_of_nodes(row) && !recurs || names_weight && !(recurs && row.width() == 2) {
        return Header::Known;
    }
    let heads_numbers = |column| {
        let mut fields = below.iter().map(|row| row.field(column)).filter(|field| !is_gap(field));
        !is_gap(row.field(column)) && fields.next().is_some_and(is_number) && fields.all(is_number)
    };
    // `sw1,sw2` above `rt1,rt2` may well be an edge.
    let is_code = |name: &str| name.ends_with(|c: char| c.is_ascii_digit()) && !is_number(name);
    let among_codes = is_code(row.field(0)) && below.iter().any(|row| is_code(row.field(0)));
    let is_pair = |pair: &Pair| {
        is_apart(pair, row, below) && !below.is_empty() && (pair.clue > Clue::Weak || !among_codes)
    };
    let mut others = (0..row.width()).filter(|column| !ends.contains(column));
    let is_above_numbers = ends.into_iter().all(heads_numbers) || others.any(heads_numbers);
    let is_unlike = is_above_numbers && !row.is_marked() || pairs.iter().any(is_pair);
    if stands_out && !recurs && is_unlike { Header::Inferred } else { Header::None }
}

/// `host1,host2` above `host3,host4` is an edge, and so is `a,b` above anything.
fn is_apart(pair: &Pair, row: &Row<'_>, below: &[Row<'_>]) -> bool {
    let column = pair.columns[0];
    match pair.affix.as_str() {
        "" => pair.clue > Clue::Weak || plain(row.field(column)).len() > 1,
        affix => !below.iter().any(|row| plain(row.field(column)).starts_with(affix)),
    }
}

fn is_of_nodes(header: &Row<'_>) -> bool {
    plain(header.field(0)) == "id" && ["label", "name"].contains(&plain(header.field(1)).as_str())
}

/// The end columns of a table with this header, if only two can be meant.
fn end_columns(header: &Row<'_>, is_weight: impl Fn(&str) -> bool) -> Result<[usize; 2], Fault> {
    let name = |column: usize| plain(header.field(column));
    let mut pairs = pairs(header);
    if pairs.iter().any(|pair| pair.clue > Clue::Weak) {
        pairs.retain(|pair| pair.clue > Clue::Weak);
    }
    // Data frames number their rows in a column of their own.
    let first = usize::from(["", "unnamed0", "id", "index", "edgeid"].contains(&name(0).as_str()));
    let others = (0..header.width()).filter(|&column| {
        !is_weight(header.field(column)) && (column > 0 || !header.field(0).is_empty())
    });
    let others: Vec<usize> = others.collect();
    let option = |[source, target]: [usize; 2]| {
        quoted(&format!("--ends {},{}", header.field(source), header.field(target)))
    };
    let (cause, fix) = match (&pairs[..], &others[..]) {
        ([pair], _) if pair.clue > Clue::Weak || pair.columns == [first, first + 1] => {
            return Ok(pair.columns);
        }
        ([], _) if is_of_nodes(header) => (
            "this looks like a table of nodes".to_owned(),
            "give the table of edges, or name the end columns with `--ends`".to_owned(),
        ),
        (_, &[source, target]) if target == source + 1 => {
            return Ok([source, target]);
        }
        ([one, other, ..], _) => (
            "more than one pair of columns may hold the ends of an edge".to_owned(),
            format!("choose, as with {} or {}", option(one.columns), option(other.columns)),
        ),
        _ => (
            "the header does not say which columns hold the ends of an edge".to_owned(),
            format!("give `--ends A,B` with two of {}", listed(&header.fields)),
        ),
    };
    Err(Fault::at(header.at, cause, fix))
}

/// The pairs among the names in `row`. Of `from` and `from_id`, only the better makes one.
fn pairs(row: &Row<'_>) -> Vec<Pair> {
    let names: Vec<String> = row.fields.iter().map(|field| plain(field)).collect();
    let mut columns: HashMap<&str, Vec<usize>> = HashMap::new();
    names
        .iter()
        .enumerate()
        .for_each(|(column, name)| columns.entry(name).or_default().push(column));
    let mut pairs = Vec::new();
    for (first, second, clue) in PAIRS {
        let mut found = Vec::new();
        for (column, name) in names.iter().enumerate() {
            let before = name.strip_prefix(first).map(|affix| (affix, format!("{second}{affix}")));
            let after = name.strip_suffix(first).map(|affix| (affix, format!("{affix}{second}")));
            let mut twins = before.into_iter().chain(after);
            let Some((affix, twins)) =
                twins.find_map(|(affix, twin)| Some((affix, columns.get(twin.as_str())?)))
            else {
                continue;
            };
            let rank = AFFIXES.iter().position(|&known| known == affix);
            let clue = match rank {
                None => Clue::Weak,
                Some(0) => clue,
                Some(_) => clue.max(Clue::Likely),
            };
            let rank = rank.filter(|_| clue > Clue::Weak).unwrap_or(usize::MAX);
            for &twin in twins.iter().take(2) {
                found.push((rank, Pair { columns: [column, twin], clue, affix: affix.to_owned() }));
            }
        }
        let best = found.iter().map(|&(rank, _)| rank).min();
        pairs.extend(
            found.into_iter().filter(|&(rank, _)| Some(rank) == best).map(|(_, pair)| pair),
        );
    }
    pairs
}

/// Whether another of the `rows` has an end in common with `row`, which is then an edge.
fn recurs(row: &Row<'_>, rows: &[Row<'_>], ends: [usize; 2]) -> bool {
    let own = ends.map(|column| row.field(column));
    let shares = |other: &Row<'_>| {
        ends.iter()
            .map(|&column| other.field(column))
            .any(|end| !end.is_empty() && own.contains(&end))
    };
    rows.iter().any(|other| other.at != row.at && shares(other))
}

/// A name in lower case, without blanks or punctuation.
fn plain(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
