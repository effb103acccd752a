//! CSV files and edge lists: rows of fields, one edge to a row.
//!
//! These have no grammar, so one rule stands in for it: a table is read as its author meant, or is
//! refused with the ambiguity and the option that settles it.

mod dialect;
mod doubts;
mod header;
mod python;
mod rows;

use self::doubts::Survey;
use self::header::{Header, Layout, column_number, columns_named, named_ends};
use self::rows::{COMMENT_MARKS, Dialect, Row, Rows};
use super::draft::Draft;
use super::error::{Fault, counted, quoted};
use super::weight::{Weight, number};
use super::{Format, ReadOptions};

/// How many rows are looked at to find the separator and the header.
const SAMPLE_ROWS: usize = 50;

pub(super) fn read(
    text: &str,
    format: Format,
    options: &ReadOptions,
    draft: &mut Draft,
) -> Result<(), Fault> {
    let (dialect, body) = dialect::of(text, format)?;
    // Spreadsheets separate with semicolons where the comma marks decimals.
    draft.scales.points_may_group = dialect.separator == Some(';');
    let rows = Rows::new(text, body, dialect);
    let sample: Vec<Row<'_>> = rows.clone().take(SAMPLE_ROWS).collect::<Result<_, _>>()?;
    let ends_are_given = options.ends.is_some();
    if !ends_are_given {
        doubts::check_not_matrix(&sample)?;
    }
    let layout = Layout::of(&sample, options, |name| draft.scales.wants(name))?;
    let (titles, below) = sample.split_at(layout.titles);
    let (header, below) = below.split_at(usize::from(layout.header != Header::None));
    let commented = match (header, below.first()) {
        ([], Some(first)) if !ends_are_given => commented_header(&rows, first)?,
        _ => None,
    };
    let table =
        Table::new(text, dialect, header.first().or(commented.as_ref()), &layout, below, draft)?;

    let mut survey = Survey::default();
    for row in rows.clone().skip(titles.len() + header.len()) {
        let row = row?;
        // Files that were joined end to end repeat their header.
        let is_header = header.iter().any(|header| header.fields == row.fields)
            && table.is_foreign(&row, draft);
        if !(is_header || row.filled() == 1 && row.is_marked()) {
            doubts::check_placeholders(&row, table.ends, draft)?;
            if !ends_are_given {
                doubts::check_ends(&row, &table, draft)?;
            }
            table.edge(&row, draft)?;
            survey.add(row, table.ends);
        }
    }

    if !text.ends_with('\n') {
        survey.check_last_row()?;
    }
    survey.check_comments(rows.comments(), dialect, draft)?;
    let inferred = if layout.header == Header::Inferred { header } else { &[] };
    titles.iter().chain(inferred).try_for_each(|row| survey.check_title(row, table.ends, draft))?;
    if !ends_are_given {
        survey.check_numerals()?;
        doubts::check_not_lists(below, table.ends[1], draft)?;
        if table.header.is_none() {
            // KONECT's fourth column is a time.
            survey.check_columns(if konect_kind(text).is_some() { 4 } else { 3 })?;
        }
    }
    if table.header.is_none() && !options.headerless {
        survey.check_first_row(&table, below.get(1..).unwrap_or_default(), draft)?;
    }
    if !ends_are_given {
        survey.check_lone_text()?;
    }
    if !titles.is_empty() {
        draft.remark(format!("skipped {} above the table", counted(titles.len(), "line")));
    }
    if let ([header], false) = (inferred, ends_are_given) {
        let [source, target] = table.ends.map(|column| quoted(header.field(column)));
        draft.remark(format!("took {source} and {target} for the names of the end columns"));
    }
    Ok(())
}

/// The last comment above the `first` edge, if it names the columns: `# source target weight`.
fn commented_header<'a>(rows: &Rows<'a>, first: &Row<'_>) -> Result<Option<Row<'a>>, Fault> {
    let Some(mut row) = rows.comments().take_while(|row| row.at < first.at).last() else {
        return Ok(None);
    };
    if row.field(0).trim_start_matches(COMMENT_MARKS).is_empty() {
        row.fields.remove(0);
        row.cells -= 1;
    }
    match named_ends(&row).filter(|_| row.width() == first.width() && row.width() > 2) {
        None => Ok(None),
        Some([0, 1] | [1, 0]) => Ok(Some(row)),
        Some([source, target]) => {
            let cause = format!("the comment {} may name the columns", row.shown());
            let fix =
                format!("give `--ends {},{}` if so, or else `--ends 1,2`", source + 1, target + 1);
            Err(Fault::at(row.at, cause, fix))
        }
    }
}

/// What the first line of one of KONECT's files says of the network.
fn konect_kind(text: &str) -> Option<&str> {
    let kind = text.strip_prefix('%')?.split_whitespace().next()?;
    ["sym", "asym", "bip"].contains(&kind).then_some(kind)
}

/// What the columns mean.
struct Table<'a> {
    dialect: Dialect,
    header: Option<&'a Row<'a>>,
    ends: [usize; 2],
    weight: Option<usize>,
    /// Whether each end column numbers its own nodes.
    bipartite: bool,
}

impl<'a> Table<'a> {
    fn new(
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
    fn is_foreign(&self, row: &Row<'_>, draft: &Draft) -> bool {
        !self.ends.iter().any(|&column| draft.knows(row.field(column)))
    }

    fn edge(&self, row: &Row<'_>, draft: &mut Draft) -> Result<(), Fault> {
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
        self.ends.iter().try_for_each(|&column| doubts::check_name(row, column, self.dialect))?;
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
