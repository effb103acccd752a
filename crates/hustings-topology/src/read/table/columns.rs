//! Which column holds what, and the edge that a row stands for.

use super::header::{Layout, column_number, columns_named};
use super::rows::{Dialect, Row};
use crate::read::draft::Draft;
use crate::read::error::{Fault, quoted};
use crate::read::weight::{Weight, number};

/// What the columns mean.
pub(super) struct Table<'a> {
    dialect: Dialect,
    pub(super) header: Option<&'a Row<'a>>,
    pub(super) ends: [usize; 2],
    weight: Option<usize>,
    /// Whether each end column numbers its own nodes.
    bipartite: bool,
}

impl<'a> Table<'a> {
    pub(super) fn new(
        text: &str,
        dialect: Dialect,
        header: Option<&'a Row<'a>>,
        layout: &Layout,
        below: &[Row<'_>],
        draft: &mut Draft,
    ) -> Result<Self, Fault> {
        let ends = layout.ends;
        if ends[0] == ends[1] {
            return Err(Fault::new("`--ends` gives one column twice", "give two"));
        }
        let bipartite = konect_kind(text) == Some("bip");
        let mut table = Self { dialect, header, ends, weight: None, bipartite };
        table.weight = table.weight_column(below, draft);
        Ok(table)
    }

    fn weight_column(&self, below: &[Row<'_>], draft: &mut Draft) -> Option<usize> {
        let scales = &mut draft.scales;
        let wanted = scales.wanted()?.to_owned();
        let is_other = |column: &usize| !self.ends.contains(column);
        let has_numbers =
            |&column: &usize| below.iter().any(|row| number(row.field(column)).is_some());
        if let Some(header) = self.header {
            (0..header.width())
                .filter(is_other)
                .for_each(|column| scales.note_name(header.field(column)));
            let named: Vec<_> =
                columns_named(header, &wanted).into_iter().filter(is_other).collect();
            if named.len() > 1 {
                let cause = format!("two columns are called {}", quoted(&wanted));
                scales.doubt(Fault::at(header.at, cause, "give `--weight` the number of one"));
            }
            if let Some(&column) = named.first() {
                return Some(column);
            }
        }
        if !wanted.eq_ignore_ascii_case("weight") {
            return column_number(&wanted).filter(is_other);
        }
        // A header leaves the third column its usual meaning only in an edge list.
        let is_edge_list =
            self.dialect.comments && matches!(self.dialect.separator, None | Some('\t'));
        if self.ends.iter().all(|&end| end < 2) && (self.header.is_none() || is_edge_list) {
            let is_text = |row: &Row<'_>| row.width() > 2;
            return Some(2).filter(|third| has_numbers(third) || !below.iter().any(is_text));
        }
        // A data frame numbers its rows in a first column without a name.
        let is_unnamed = |&column: &usize| {
            self.header.is_none_or(|header| column > 0 && header.field(column).is_empty())
        };
        let width = below.iter().map(Row::width).max()?;
        let column = (0..width).filter(is_other).filter(is_unnamed).find(has_numbers)? + 1;
        let cause = format!("no header says whether column {column} holds the weights");
        scales.doubt(Fault::new(cause, format!("give `--weight {column}` if it does")));
        None
    }

    /// Whether neither end of `row` is a node so far.
    pub(super) fn is_foreign(&self, row: &Row<'_>, draft: &Draft) -> bool {
        !self.ends.iter().any(|&column| draft.knows(row.field(column)))
    }

    pub(super) fn edge(&self, row: &Row<'_>, draft: &mut Draft) -> Result<(), Fault> {
        let [source, target] = self.ends.map(|column| row.field(column));
        if source.is_empty() || target.is_empty() {
            let cause = format!("the row {} does not name two nodes", row.shown());
            let fix = if self.dialect.comments && self.dialect.separator.is_none() {
                "give both ends, with quotes around a name that begins with `#` or `%`"
            } else {
                "give both ends of the edge, or remove the row"
            };
            return Err(Fault::at(row.at, cause, fix));
        }
        self.check_width(row)?;
        self.ends.iter().try_for_each(|&column| check_name(row, column, self.dialect))?;
        let source = draft.mention(source, row.at)?;
        let target = match self.bipartite {
            true => draft.mention(&format!("{target}′"), row.at)?,
            false => draft.mention(target, row.at)?,
        };
        let mut weight = Weight::default();
        if let Some(column) = self.weight {
            weight = draft.scales.read(row.field(column), row.at);
        }
        for (name, value) in &row.attributes {
            draft.scales.offer(&mut weight, name, value, row.at);
        }
        draft.link((source, target), weight, row.at).map(drop)
    }

    /// A field too many shifts those after it, and between blanks so does one too few.
    fn check_width(&self, row: &Row<'_>) -> Result<(), Fault> {
        let Some(header) = self.header else { return Ok(()) };
        let (fields, columns) = (row.width(), header.cells);
        let may_shift = self.dialect.separator.is_none() && self.ends.iter().any(|&end| end > 1);
        if fields <= columns && !(may_shift && fields < header.width()) {
            return Ok(());
        }
        let cause = format!("this row has {fields} fields, but the header has {columns}");
        let fix = "name and fill every column, and put double quotes around a field that holds the separator";
        Err(Fault::at(row.at, cause, fix))
    }
}

/// Punctuation at the end of a name that is not in quotes was probably meant to separate.
fn check_name(row: &Row<'_>, column: usize, dialect: Dialect) -> Result<(), Fault> {
    let Some(name) = row.bare(column).filter(|_| dialect.comments) else { return Ok(()) };
    let cause = match dialect.separator {
        None if name.ends_with([',', ';', ':']) && !name.ends_with("::") => "ends in a separator",
        Some(_) if column + 1 == row.width() && name.contains(" # ") => "may end in a comment",
        _ => return Ok(()),
    };
    let fix = "put it in double quotes if that is part of it, or else write only the two ends";
    Err(Fault::at(row.at, format!("the name {} {cause}", quoted(name)), fix))
}

/// What the first line of one of KONECT's files says of the network.
pub(super) fn konect_kind(text: &str) -> Option<&str> {
    let kind = text.strip_prefix('%')?.split_whitespace().next()?;
    ["sym", "asym", "bip"].contains(&kind).then_some(kind)
}
