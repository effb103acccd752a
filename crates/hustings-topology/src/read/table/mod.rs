//! CSV files and edge lists: rows of fields, one edge to a row.
//!
//! These formats have no fixed grammar, so the reader keeps to one rule. Either it reads a table as
//! its author meant, or it refuses the table with an error that names the ambiguity and the option
//! that settles it.

mod columns;
mod dialect;
mod doubts;
mod header;
mod python;
mod rows;

use self::columns::{Table, konect_kind};
use self::doubts::Survey;
use self::header::{Header, Layout, named_ends};
use self::rows::{COMMENT_MARKS, Row, Rows, SAMPLE_ROWS};
use super::draft::Draft;
use super::error::{Fault, counted, quoted};
use super::{Format, ReadOptions};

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
