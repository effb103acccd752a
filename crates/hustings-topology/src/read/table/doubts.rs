//! The cases in which a table parses, but its author may have meant a different graph. Each is
//! refused.

use std::collections::BTreeSet;

use super::columns::Table;
use super::header::{may_name_ends, names_ends};
use super::rows::{COMMENT_MARKS, Dialect, Row, SAMPLE_ROWS};
use crate::read::draft::Draft;
use crate::read::error::{Fault, quoted};
use crate::read::weight::{is_gap, number};

/// How programs write an empty cell. Letter case counts, since `Nan` and `none` are words.
const MISSING: [&str; 12] =
    ["NA", "<NA>", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "\\N", "?"];

/// What a field looks like.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Whole,
    Fraction,
    Letter,
    /// Text with a digit in it.
    Code,
    Word,
}

impl Kind {
    fn of(field: &str) -> Self {
        match field.contains(|c: char| c.is_ascii_digit()) {
            true if field.bytes().all(|byte| byte.is_ascii_digit()) => Self::Whole,
            true if number(field).is_some() => Self::Fraction,
            true => Self::Code,
            false if field.chars().nth(1).is_none() => Self::Letter,
            false => Self::Word,
        }
    }

    fn is_number(self) -> bool {
        self <= Self::Fraction
    }
}

/// What has been seen of the rows that were taken for edges.
#[derive(Default)]
pub(super) struct Survey<'a> {
    rows: usize,
    first: Option<Row<'a>>,
    last: Option<Row<'a>>,
    narrowest: Option<Row<'a>>,
    widest: Option<Row<'a>>,
    /// The fewest cells in any row but the last.
    fewest_cells: Option<usize>,
    /// The kinds in each end column and in the third column, below the first row.
    kinds: [BTreeSet<Kind>; 3],
    /// The first row whose third field is neither a number nor a gap.
    text_third: Option<Row<'a>>,
    /// The first two rows with an end that is no number.
    with_text: Vec<Row<'a>>,
    /// Whether some end is a number such as `7.0`.
    has_point_zero: bool,
}

impl<'a> Survey<'a> {
    pub(super) fn add(&mut self, row: Row<'a>, [source, target]: [usize; 2]) {
        self.rows += 1;
        if self.narrowest.as_ref().is_none_or(|known| row.width() < known.width()) {
            self.narrowest = Some(row.clone());
        }
        if self.widest.as_ref().is_none_or(|known| row.width() > known.width()) {
            self.widest = Some(row.clone());
        }
        let third = Some(row.field(2)).filter(|third| !is_gap(third)).map(Kind::of);
        if self.text_third.is_none() && third.is_some_and(|kind| !kind.is_number()) {
            self.text_third = Some(row.clone());
        }
        self.kinds[2].extend(third);
        self.has_point_zero |= [source, target].iter().any(|&end| row.field(end).ends_with(".0"));
        let kinds = [source, target].map(|end| Kind::of(row.field(end)));
        if self.with_text.len() < 2 && !kinds.iter().all(|kind| kind.is_number()) {
            self.with_text.push(row.clone());
        }
        if self.first.is_none() {
            self.first = Some(row.clone());
        } else {
            self.kinds[0].insert(kinds[0]);
            self.kinds[1].insert(kinds[1]);
        }
        if let Some(previous) = self.last.replace(row) {
            self.fewest_cells = Some(previous.cells.min(self.fewest_cells.unwrap_or(usize::MAX)));
        }
    }

    /// A file that does not end with a line end may have been cut off.
    pub(super) fn check_last_row(&self) -> Result<(), Fault> {
        match (&self.last, self.fewest_cells) {
            (Some(last), Some(fewest)) if last.cells < fewest => Err(Fault::at(
                last.at,
                "the file ends in the middle of a row",
                "complete the row, or get the whole file if this one is cut off",
            )),
            _ => Ok(()),
        }
    }

    fn is_all(&self, column: usize, kind: Kind) -> bool {
        self.kinds[column].iter().eq([&kind])
    }

    /// A data frame writes `7` as `7.0` in a column that has had a gap.
    pub(super) fn check_numerals(&self) -> Result<(), Fault> {
        let differ = |a, b| self.is_all(a, Kind::Whole) && self.is_all(b, Kind::Fraction);
        match &self.last {
            Some(row) if self.has_point_zero && (differ(0, 1) || differ(1, 0)) => Err(Fault::at(
                row.at,
                format!("only one end column has decimal points, as in {}", row.shown()),
                "write both alike, or give `--ends` if `7` and `7.0` are two nodes",
            )),
            _ => Ok(()),
        }
    }

    /// Among numbered nodes, a single row with text is a total, a remark or a spoilt cell.
    pub(super) fn check_lone_text(&self) -> Result<(), Fault> {
        match &self.with_text[..] {
            [row] if self.rows > 2 => Err(Fault::at(
                row.at,
                format!("only the row {} has an end that is no number", row.shown()),
                "correct or remove it, or give `--ends` if it is an edge",
            )),
            _ => Ok(()),
        }
    }

    /// Without a header, the columns must be two ends and perhaps a number.
    pub(super) fn check_columns(&self, most: usize) -> Result<(), Fault> {
        let (Some(narrowest), Some(widest)) = (&self.narrowest, &self.widest) else {
            return Ok(());
        };
        let has = |column: usize, kind| self.kinds[column].contains(&kind);
        let third_may_be_node = self.text_third.is_some()
            || self.is_all(2, Kind::Whole) && (has(0, Kind::Whole) || has(1, Kind::Whole));
        if narrowest.width() < widest.width() && (third_may_be_node || widest.width() > most) {
            let cause = format!(
                "the rows {} and {} are of unequal length, as in an adjacency list",
                narrowest.shown(),
                widest.shown()
            );
            let fix = "write one edge a row, with quotes around a name that has blanks, \
                       or give `--ends 1,2` if each row is one edge";
            return Err(Fault::at(narrowest.at.max(widest.at), cause, fix));
        }
        // As in `1 feeds 2`, `e 1 2` or `0.5 1 2`.
        let differ =
            |a, b| self.is_all(a, Kind::Whole) && (!has(b, Kind::Whole) || has(b, Kind::Fraction));
        let third_is_like_an_end = self.is_all(2, Kind::Whole) && (differ(0, 1) || differ(1, 0));
        let unclear = (widest.width() > most || third_is_like_an_end).then_some(widest);
        self.text_third.as_ref().or(unclear).map_or(Ok(()), |row| {
            let cause = format!("no header says which two fields of {} are nodes", row.shown());
            let fix = "give them by number, as in `--ends 1,2` or `--ends 1,3`, \
                       and put quotes around a name that has blanks";
            Err(Fault::at(row.at, cause, fix))
        })
    }

    /// Without a header, the first row may be no edge: it may count the others, or head them.
    pub(super) fn check_first_row(
        &self,
        table: &Table<'_>,
        below: &[Row<'_>],
        draft: &Draft,
    ) -> Result<(), Fault> {
        let Some(first) = self.first.as_ref().filter(|_| self.rows > 1) else { return Ok(()) };
        let (edges, nodes) = (self.rows - 1, draft.nodes() - draft.only_in_first_edge());
        let counts: Result<Vec<usize>, _> =
            first.fields.iter().map(|field| field.parse()).collect();
        let is_counts = match counts.as_deref() {
            Ok(&[n, e] | &[n, e, _]) if e == edges && n >= nodes => true,
            Ok(&[n, e]) => edges > 4 && [(e, n), (n, 2 * e)].contains(&(nodes, edges)),
            Ok(&[n, m, e]) => n == m && n >= nodes && e == edges,
            _ => false,
        };
        if is_counts {
            let cause = format!("{} may count the nodes and edges, or be an edge", first.shown());
            return Err(Fault::at(
                first.at,
                cause,
                "remove it, or give `--no-header` if it is an edge",
            ));
        }

        let [source, target] = table.ends.map(|column| first.field(column));
        let is_weighted = number(first.field(2)).is_some();
        let is_like_the_rest = |name| {
            let kind = Kind::of(name);
            let is_text = |other: &Kind| !other.is_number();
            let mut others = self.kinds[..2].iter().flatten();
            match kind {
                _ if is_weighted && !kind.is_number() => others.any(is_text),
                Kind::Word => false,
                _ => others.any(|&other| other == kind || other.is_number() && kind.is_number()),
            }
        };
        let is_edge = is_like_the_rest(source)
            && is_like_the_rest(target)
            && !names_ends(first)
            && (is_weighted || !may_name_ends(first, below));
        if draft.only_in_first_edge() < 2 || is_edge || !first.attributes.is_empty() {
            return Ok(());
        }
        let cause =
            format!("{} may be a header, a title or an edge that touches no other", first.shown());
        let option = quoted(&format!("--ends {source},{target}"));
        let fix = format!("give {option} if it is a header, or `--no-header` if it is an edge");
        Err(Fault::at(first.at, cause, fix))
    }

    /// A row above the table must not look like a part of it.
    pub(super) fn check_title(
        &self,
        title: &Row<'_>,
        ends: [usize; 2],
        draft: &Draft,
    ) -> Result<(), Fault> {
        let [source, target] = ends.map(|column| title.field(column));
        let is_edge = self.has_width(title)
            && !target.is_empty()
            && (draft.knows(source) || draft.knows(target) && number(target).is_none());
        let count = title.field(0).parse().ok().filter(|_| title.width() == 1);
        let is_other_count = count.is_some_and(|count: usize| {
            count != self.rows && count != draft.nodes() && !draft.knows(title.field(0))
        });
        if is_edge {
            let cause =
                format!("{} stands above the table, but names one of its nodes", title.shown());
            let fix =
                "remove it if it is no edge; else put the header first, or give `--no-header`";
            return Err(Fault::at(title.at, cause, fix));
        }
        if is_other_count {
            let cause =
                format!("{} counts neither the nodes nor the edges below it", title.shown());
            return Err(Fault::at(title.at, cause, "remove it, or add what is missing"));
        }
        Ok(())
    }

    /// A comment must not look like an edge of a node such as `#blue`.
    pub(super) fn check_comments(
        &self,
        comments: impl Iterator<Item = Row<'a>>,
        dialect: Dialect,
        draft: &Draft,
    ) -> Result<(), Fault> {
        let has_names = self.kinds[..2].iter().flatten().any(|kind| !kind.is_number());
        let is_edge = |row: &Row<'_>| {
            let (first, second) = (row.field(0), row.field(1));
            let unmarked = first.trim_start_matches(COMMENT_MARKS).trim_start();
            let is_among_edges = self.first.as_ref().is_some_and(|first| first.at < row.at);
            let is_name = |name: &str| name.len() > 1 && name.starts_with(COMMENT_MARKS);
            // An edge that has been commented out begins with a node's name.
            self.has_width(row)
                && (row.width() == 2 || number(row.field(2)).is_some())
                && unmarked.contains(char::is_alphanumeric)
                && (!draft.knows(unmarked) || draft.knows(first) || is_name(second))
                && (draft.knows(second)
                    || is_name(second)
                    || is_among_edges && has_names && dialect.separator.is_none())
        };
        let suspects: Vec<_> = comments.filter(is_edge).take(3).collect();
        let Some(first) = suspects.first() else { return Ok(()) };
        let lines: Vec<String> = suspects.iter().map(Row::shown).collect();
        let cause = format!("what was taken for comments may be edges: {}", lines.join(", "));
        let fix = "put quotes around a name that begins with `#` or `%`, or remove the comments";
        Err(Fault::at(first.at, cause, fix))
    }

    fn has_width(&self, row: &Row<'_>) -> bool {
        let width = |row: &Option<Row<'_>>| row.as_ref().map_or(2, Row::width);
        (width(&self.narrowest)..=width(&self.widest)).contains(&row.width())
    }
}

/// What stands for an empty cell would become a node with a link to every row that has one.
pub(super) fn check_placeholders(
    row: &Row<'_>,
    ends: [usize; 2],
    draft: &mut Draft,
) -> Result<(), Fault> {
    const DASHES: [char; 4] = ['-', '–', '—', '−'];
    for column in ends {
        let end = row.field(column);
        let is_rule = end.contains(DASHES) && end.chars().all(|c| c == ':' || DASHES.contains(&c));
        if !is_rule && !MISSING.contains(&end) {
            continue;
        }
        if row.bare(column).is_some() {
            let cause = format!("{} may be a node, or stand for none", quoted(end));
            let fix = "remove the row, or put double quotes around the name if it is a node's";
            return Err(Fault::at(row.at, cause, fix));
        }
        // Some programs put quotes around every cell.
        draft.remark(format!("took {} for a node, since it is in quotes", quoted(end)));
    }
    Ok(())
}

/// The ends of an edge must be names, and not what else a program puts in their place.
pub(super) fn check_ends(row: &Row<'_>, table: &Table<'_>, draft: &Draft) -> Result<(), Fault> {
    let ends = table.ends.map(|column| row.bare(column).unwrap_or_default());
    let is_split = |[open, close]: [char; 2]| {
        let [source, target] = ends;
        source.contains(open)
            && !source.contains(close)
            && target.contains(close)
            && !target.contains(open)
    };
    let repeats = |header: &Row<'_>| {
        let is_heading = |field| {
            table.ends.iter().any(|&end| header.field(end).eq_ignore_ascii_case(row.field(field)))
        };
        table.ends.into_iter().all(is_heading)
            && table.is_foreign(row, draft)
            && row.fields.iter().all(|field| number(field).is_none())
    };
    let (cause, fix) = if [['(', ')'], ['[', ']'], ['{', '}']].into_iter().any(is_split) {
        (format!("the brackets in {} may enclose the edge", row.shown()), "remove them")
    } else if table.header.is_some_and(repeats) {
        (format!("{} may be a second header", row.shown()), "bring the rows under one header")
    } else {
        return Ok(());
    };
    Err(Fault::at(row.at, cause, format!("{fix}, or give `--ends` if the names are as written")))
}

/// A cell such as `b;c;d`, where each of these is a node, is a list of neighbours.
pub(super) fn check_not_lists(rows: &[Row<'_>], column: usize, draft: &Draft) -> Result<(), Fault> {
    let is_list = |row: &&Row<'_>| {
        let parts = row
            .field(column)
            .split([',', ';', '|', ' ', '[', ']', '\''])
            .filter(|part| !part.is_empty());
        parts.clone().count() > 1 && parts.clone().all(|part| draft.knows(part))
    };
    rows.iter().find(is_list).map_or(Ok(()), |row| {
        let cause = format!("{} may be one node or a list of them", quoted(row.field(column)));
        Err(Fault::at(row.at, cause, "write one edge a row, or give `--ends` if it is one node"))
    })
}

/// An adjacency matrix would pass for a table of edges with many columns.
pub(super) fn check_not_matrix(rows: &[Row<'_>]) -> Result<(), Fault> {
    let titles = rows.iter().take_while(|row| row.filled() < 2).count();
    let rows = &rows[titles..];
    let [first, below @ ..] = rows else { return Ok(()) };
    let is_zero = |field: &str| number(field) == Some(0.0);
    let labelled = below.len() > 1
        && (1..).zip(below).all(|(i, row)| row.field(0) == first.field(i) && is_zero(row.field(i)));
    let square = rows.len() == first.width() || titles + rows.len() == SAMPLE_ROWS;
    let bare =
        square && rows.len() > 2 && rows.iter().enumerate().all(|(i, row)| is_zero(row.field(i)));
    if bare || labelled {
        let fix = "write a row for each edge, or give `--ends` if these are edges";
        return Err(Fault::at(first.at, "this looks like an adjacency matrix", fix));
    }
    Ok(())
}
