//! Splitting text into rows of fields.
//!
//! The csv crate would not do: it keeps the quotes of `a, "b, c"`, lets an unclosed quote swallow
//! the rest of the file, and cannot split at runs of blanks.

use std::borrow::Cow;

use super::python::dictionary;
use crate::read::error::{Fault, offset_in, quoted};

/// How many rows are looked at to find the separator and the header.
pub(super) const SAMPLE_ROWS: usize = 50;

pub(super) const COMMENT_MARKS: [char; 2] = ['#', '%'];
const MAX_COLUMNS: usize = 250_000;

/// How a table is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Dialect {
    /// What stands between two fields; `None` for any run of blanks.
    pub(super) separator: Option<char>,
    /// Whether `#` and `%` begin comments.
    pub(super) comments: bool,
}

/// A row that is not empty.
#[derive(Clone, Debug)]
pub(super) struct Row<'a> {
    /// Without the empty ones at the end. Those that were in quotes are owned.
    pub(super) fields: Vec<Cow<'a, str>>,
    /// How many fields there are, with the empty ones.
    pub(super) cells: usize,
    /// Named values after the fields, as NetworkX writes them.
    pub(super) attributes: Vec<(String, String)>,
    pub(super) at: usize,
}

impl Row<'_> {
    pub(super) fn field(&self, column: usize) -> &str {
        self.fields.get(column).map_or("", |field| field)
    }

    /// The field, unless it was in quotes.
    pub(super) fn bare(&self, column: usize) -> Option<&str> {
        match self.fields.get(column)? {
            Cow::Borrowed(field) => Some(field),
            Cow::Owned(_) => None,
        }
    }

    pub(super) fn width(&self) -> usize {
        self.fields.len()
    }

    pub(super) fn filled(&self) -> usize {
        self.fields.iter().filter(|field| !field.is_empty()).count()
    }

    /// Whether it begins as a comment would.
    pub(super) fn is_marked(&self) -> bool {
        self.bare(0).is_some_and(|first| first.starts_with(COMMENT_MARKS))
    }

    /// The row as a message shows it.
    pub(super) fn shown(&self) -> String {
        quoted(self.fields.join(" ").trim())
    }
}

/// The rows of a part of a file. An error is the last item.
#[derive(Clone)]
pub(super) struct Rows<'a> {
    file: &'a str,
    rest: &'a str,
    dialect: Dialect,
}

impl<'a> Iterator for Rows<'a> {
    type Item = Result<Row<'a>, Fault>;

    fn next(&mut self) -> Option<Self::Item> {
        while !self.rest.is_empty() {
            match self.row() {
                Ok(row) if row.fields.is_empty() => {}
                Ok(row) => return Some(Ok(row)),
                Err(fault) => {
                    self.rest = "";
                    return Some(Err(fault));
                }
            }
        }
        None
    }
}

impl<'a> Rows<'a> {
    pub(super) fn new(file: &'a str, part: &'a str, dialect: Dialect) -> Self {
        Self { file, rest: part, dialect }
    }

    /// The lines that are comments, each split as if it were none.
    pub(super) fn comments(&self) -> impl Iterator<Item = Row<'a>> + use<'a> {
        let (file, dialect) = (self.file, Dialect { comments: false, ..self.dialect });
        let lines = if self.dialect.comments { self.rest } else { "" }.lines();
        let comments = lines.filter(|line| line.trim_start().starts_with(COMMENT_MARKS));
        comments.filter_map(move |line| Self::new(file, line, dialect).next()?.ok())
    }

    fn row(&mut self) -> Result<Row<'a>, Fault> {
        let at = offset_in(self.file, self.rest);
        let mut row = Row { fields: Vec::new(), cells: 0, attributes: Vec::new(), at };
        loop {
            self.skip_padding();
            if self.sees_comment(&row) {
                break;
            }
            if row.cells == 2 && self.sees_dictionary() {
                let unclosed = || Fault::unclosed(at, "the `{` on this line");
                row.attributes = dictionary(self.line()).ok_or_else(unclosed)?;
                break;
            }
            if row.cells == MAX_COLUMNS {
                let cause = format!("this row has more than {MAX_COLUMNS} fields");
                return Err(Fault::at(at, cause, "write each edge on a row of its own"));
            }
            let field = self.field(&row)?;
            if !field.is_empty() {
                row.fields.resize(row.cells, Cow::Borrowed(""));
                row.fields.push(field);
            }
            row.cells += 1;
            self.skip_padding();
            if self.rest.is_empty() || self.rest.starts_with('\n') {
                break;
            }
            self.rest = &self.rest[self.dialect.separator.map_or(0, char::len_utf8)..];
        }
        self.rest = &self.rest[self.rest.len().min(self.line().len() + 1)..];
        if let [_, _, third] = row.fields.as_slice()
            && third.starts_with("{'")
            && let Some(entries) = dictionary(third)
        {
            row.attributes = entries;
            row.fields.pop();
        }
        Ok(row)
    }

    fn line(&self) -> &'a str {
        self.rest.split('\n').next().unwrap_or_default()
    }

    fn skip_padding(&mut self) {
        let separator = self.dialect.separator;
        // Files that were joined end to end have byte-order marks inside.
        let pads = |c: char| c.is_whitespace() && c != '\n' || c == '\u{feff}';
        self.rest = self.rest.trim_start_matches(|c| pads(c) && Some(c) != separator);
    }

    /// The second field is never a comment: that would leave a row of one node.
    fn sees_comment(&self, row: &Row<'_>) -> bool {
        let is_second = row.cells == 1 && self.dialect.separator.is_some();
        self.dialect.comments && self.rest.starts_with(COMMENT_MARKS) && !is_second
    }

    fn sees_dictionary(&self) -> bool {
        self.rest.starts_with(if self.dialect.separator.is_some() { "{'" } else { "{" })
            || self.rest.starts_with("{}")
    }

    fn ends_field(&self, c: char) -> bool {
        self.dialect.separator.map_or(c.is_whitespace(), |separator| c == separator || c == '\n')
    }

    fn field(&mut self, row: &Row<'_>) -> Result<Cow<'a, str>, Fault> {
        if let Some(field) = self.quoted_field(row.at)? {
            return Ok(field.into());
        }
        // NetworkX names the nodes of a grid like `(0, 1)`.
        let is_tuple =
            self.dialect.separator.is_none() && row.cells < 2 && self.rest.starts_with('(');
        let tuple = is_tuple.then(|| self.line().split_once(')')).flatten();
        let skip = tuple
            .filter(|(inner, _)| inner.contains(',') && !inner.contains('"'))
            .map_or(0, |(of, _)| of.len());
        let length = self.rest[skip..].find(|c| self.ends_field(c));
        let (field, rest) = self.rest.split_at(length.map_or(self.rest.len(), |end| skip + end));
        self.rest = rest;
        Ok(field.trim().into())
    }

    /// Takes the next field if it is in double quotes, within which `""` stands for one.
    fn quoted_field(&mut self, at: usize) -> Result<Option<String>, Fault> {
        let Some(inside) = self.rest.strip_prefix('"') else { return Ok(None) };
        let unclosed = || Fault::unclosed(at, "a double quote in this row");
        let mut length = inside.find('"').ok_or_else(unclosed)?;
        while inside[length + 1..].starts_with('"') {
            length += 2 + inside[length + 2..].find('"').ok_or_else(unclosed)?;
        }
        let (field, rest) = (&inside[..length], &inside[length + 1..]);
        let next = rest.chars().find(|&c| self.ends_field(c) || !c.is_whitespace());
        let is_whole = next.is_none_or(|c| self.ends_field(c));
        if field.contains('\n') && (self.dialect.separator.is_none() || !is_whole) {
            return Err(unclosed());
        }
        if is_whole {
            self.rest = rest;
            return Ok(Some(field.trim().replace("\"\"", "\"")));
        }
        if field.contains(|c| self.ends_field(c)) {
            let cause = format!("text follows the quote that closes {}", quoted(field));
            return Err(Fault::at(at, cause, "quote the whole field, and double the quotes in it"));
        }
        // The quotes are part of a name such as `"Big" Joe`.
        Ok(None)
    }
}
