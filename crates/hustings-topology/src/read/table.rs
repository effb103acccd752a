//! What CSV files and edge lists share: rows of fields, one edge to a row.

use super::Format;
use super::draft::Draft;
use super::error::{Fault, counted, quoted};
use super::header::{Header, Layout};
use super::weight::{Weight, not_a_number, number};

/// How many rows are looked at to find the separator and the header.
pub(super) const SAMPLE_ROWS: usize = 50;

/// A row that is not empty.
pub(super) struct Row {
    pub(super) fields: Vec<String>,
    /// Named values after the fields, as NetworkX writes them.
    pub(super) attributes: Vec<(String, String)>,
    pub(super) at: usize,
}

impl Row {
    pub(super) fn field(&self, column: usize) -> &str {
        self.fields.get(column).map_or("", String::as_str)
    }

    pub(super) fn filled(&self) -> usize {
        self.fields.iter().filter(|field| !field.is_empty()).count()
    }

    /// The number of fields, less the empty ones at the end.
    fn width(&self) -> usize {
        self.fields.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1)
    }
}

/// Reads the `rows` of `text`.
pub(super) fn read(
    text: &str,
    mut rows: impl Iterator<Item = Result<Row, Fault>>,
    format: Format,
    draft: &mut Draft,
) -> Result<(), Fault> {
    let sample: Vec<Row> = rows.by_ref().take(SAMPLE_ROWS).collect::<Result<_, _>>()?;
    let layout = Layout::of(&sample, |name| draft.scales.wants(name))?;
    if layout.titles > 0 {
        draft.remark(format!("skipped {} above the table", counted(layout.titles, "line")));
    }
    let mut sample = sample.into_iter().skip(layout.titles);
    let header = if layout.header == Header::None { None } else { sample.next() };
    if let (Some(header), Header::Inferred) = (&header, &layout.header) {
        let [source, target] = layout.ends.map(|column| quoted(header.field(column)));
        draft.remark(format!("took {source} and {target} for the names of the end columns"));
    }
    let table = Table { header, ends: layout.ends, format };

    let mut shape = Shape::default();
    for row in sample.map(Ok).chain(rows) {
        let row = row?;
        // Files that were joined end to end repeat their header.
        if table.header.as_ref().is_none_or(|header| header.fields != row.fields) {
            table.edge(&row, draft)?;
            shape.add(row);
        }
    }
    if !text.ends_with('\n') {
        shape.check_last_row()?;
    }
    if table.header.is_none() {
        shape.check_first_row(draft)?;
    }
    Ok(())
}

struct Table {
    header: Option<Row>,
    ends: [usize; 2],
    format: Format,
}

impl Table {
    fn edge(&self, row: &Row, draft: &mut Draft) -> Result<(), Fault> {
        let [source, target] = self.ends.map(|column| row.field(column));
        if source.is_empty() || target.is_empty() {
            let cause =
                format!("the row {} does not name two nodes", quoted(row.fields.join(" ").trim()));
            return Err(Fault::at(row.at, cause, "give both ends of the edge, or remove the row"));
        }
        let ends = (draft.mention(source, row.at)?, draft.mention(target, row.at)?);
        let mut weight = Weight::default();
        for (name, value) in self.attributes(row, draft)? {
            draft.scales.offer(&mut weight, name, value, row.at)?;
        }
        draft.link(ends, weight, row.at).map(drop)
    }

    fn attributes<'r>(
        &'r self,
        row: &'r Row,
        draft: &mut Draft,
    ) -> Result<Vec<(&'r str, &'r str)>, Fault> {
        let mut attributes: Vec<_> =
            row.attributes.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
        let third = row.field(2);
        let Some(header) = &self.header else {
            if self.format == Format::EdgeList && !third.is_empty() && number(third).is_none() {
                return Err(not_a_number(third, row.at).with_fix(
                    "the third column is the weight: quote names that have blanks, and start comments with `#`",
                ));
            }
            if row.width() > 3 {
                draft.remark("ignored the columns after the third");
            }
            attributes.extend((!third.is_empty()).then_some(("weight", third)));
            return Ok(attributes);
        };
        if row.width() > header.fields.len() {
            let cause = format!(
                "this row has {} fields, but the header has {}",
                row.width(),
                header.fields.len()
            );
            return Err(Fault::at(
                row.at,
                cause,
                "name every column in the header, and put double quotes around a field that holds the separator",
            ));
        }
        let columns = header.fields.iter().zip(&row.fields).enumerate();
        let others = columns.filter(|(column, _)| !self.ends.contains(column));
        attributes.extend(others.map(|(_, (name, value))| (name.as_str(), value.as_str())));
        let unnamed = !attributes.iter().any(|(name, _)| draft.scales.wants(name));
        if self.format == Format::EdgeList && self.ends == [0, 1] && unnamed && !third.is_empty() {
            attributes.push(("weight", third));
        }
        Ok(attributes)
    }
}

/// The first and last rows of edges, which are the ones that may not be what they seem.
#[derive(Default)]
struct Shape {
    first: Option<Row>,
    last: Option<Row>,
    /// The fewest fields in any row between them.
    narrowest: Option<usize>,
    rows: usize,
}

impl Shape {
    fn add(&mut self, row: Row) {
        self.rows += 1;
        if self.first.is_none() {
            self.first = Some(row);
        } else if let Some(previous) = self.last.replace(row) {
            self.narrowest = Some(previous.fields.len().min(self.narrowest.unwrap_or(usize::MAX)));
        }
    }

    /// Whether `row` has fewer fields than all the others, of which `other` is the far end.
    fn is_short(&self, row: &Row, other: &Row) -> bool {
        row.fields.len() < other.fields.len().min(self.narrowest.unwrap_or(usize::MAX))
    }

    fn check_last_row(&self) -> Result<(), Fault> {
        match (&self.first, &self.last) {
            (Some(first), Some(last)) if self.is_short(last, first) => Err(Fault::at(
                last.at,
                "the file ends in the middle of a row",
                "complete the row, or get the whole file if this one is cut off",
            )),
            _ => Ok(()),
        }
    }

    /// A first row whose nodes are in no other row may be a title or a header, and one that ends
    /// in the number of the other rows may count them.
    fn check_first_row(&self, draft: &mut Draft) -> Result<(), Fault> {
        let (Some(first), Some(last)) = (&self.first, &self.last) else { return Ok(()) };
        let row = quoted(&first.fields.join(" "));
        if self.is_short(first, last) && first.field(1).parse() == Ok(self.rows - 1) {
            let cause =
                format!("{row} may count the nodes and edges, or be an edge without a weight");
            return Err(Fault::at(first.at, cause, "remove it, or give it a weight"));
        }
        if number(first.field(0)).is_some() || !draft.first_edge_is_apart() {
            return Ok(());
        }
        if self.is_short(first, last) {
            let cause = format!("{row} may be a title or an edge without a weight");
            return Err(Fault::at(first.at, cause, "remove it, or give it a weight"));
        }
        draft.remark(format!("took the first row, {row}, for an edge and not for a header"));
        Ok(())
    }
}
