//! GML: lists of keys and values, where a value is a number, a string or another list.

use std::borrow::Cow;

use super::draft::Draft;
use super::error::{Fault, MAX_DEPTH, offset_in, quoted};
use super::node::Appearance;
use super::weight::Weight;

const FIX: &str = "GML is pairs of a key and a value, as in `graph [ node [ id 1 ] ]`";

pub(super) fn read(text: &str, draft: &mut Draft) -> Result<(), Fault> {
    let mut parser = Parser { text, rest: text, open: Vec::new() };
    let mut found = false;
    while let Some(pair) = parser.pair()? {
        if pair.is_list("graph") && !found {
            found = true;
            graph(&mut parser, draft)?;
        } else if pair.is_list("graph") {
            draft.remark("ignored every graph but the first");
            parser.skip(&pair)?;
        } else if pair.is_list("node") || pair.is_list("edge") {
            let cause = format!("this {} is outside the graph", pair.key);
            return Err(Fault::at(pair.at, cause, "put it inside `graph [ … ]`"));
        } else {
            parser.skip(&pair)?;
        }
    }
    if !found {
        return Err(Fault::new(
            "the file has no `graph [ … ]`",
            "if it is not GML, give `--format`",
        ));
    }
    draft.check_declared()
}

fn graph(parser: &mut Parser<'_>, draft: &mut Draft) -> Result<(), Fault> {
    while let Some(pair) = parser.pair()? {
        match &pair.value {
            None if pair.is("node") => node(parser, draft, pair.at)?,
            None if pair.is("edge") => edge(parser, draft, pair.at)?,
            Some(value) if pair.is("directed") => draft.directed = value == "1",
            _ => parser.skip(&pair)?,
        }
    }
    Ok(())
}

fn node(parser: &mut Parser<'_>, draft: &mut Draft, at: usize) -> Result<(), Fault> {
    let mut index = None;
    let mut appearance = Appearance::default();
    while let Some(pair) = parser.pair()? {
        match &pair.value {
            Some(id) if pair.key == "id" || (pair.is("id") && index.is_none()) => {
                pair.set_once(&mut index, draft.declare(id, pair.at)?)?;
            }
            Some(value) => appearance.offer(pair.key, value),
            None if pair.is("graphics") => {
                while let Some(pair) = parser.pair()? {
                    appearance.offer_drawn(pair.key, pair.value.as_deref().unwrap_or_default());
                    parser.skip(&pair)?;
                }
            }
            None => parser.skip(&pair)?,
        }
    }
    // A node that no edge ends at needs no id.
    let index = index.map_or_else(|| draft.add_node("", at), Ok)?;
    draft.describe(index, appearance);
    Ok(())
}

fn edge(parser: &mut Parser<'_>, draft: &mut Draft, at: usize) -> Result<(), Fault> {
    let (mut source, mut target, mut weight) = (None, None, Weight::default());
    let mut weight_key = None;
    while let Some(pair) = parser.pair()? {
        match &pair.value {
            Some(id) if pair.key == "source" || (pair.is("source") && source.is_none()) => {
                pair.set_once(&mut source, draft.mention(id, pair.at)?)?;
            }
            Some(id) if pair.key == "target" || (pair.is("target") && target.is_none()) => {
                pair.set_once(&mut target, draft.mention(id, pair.at)?)?;
            }
            Some(value) => {
                // NetworkX writes a list by repeating its key.
                if draft.scales.wants(pair.key) && weight_key.replace(pair.key) == Some(pair.key) {
                    let cause = format!("this edge has {} twice", quoted(pair.key));
                    draft.scales.doubt(Fault::at(pair.at, cause, "keep one"));
                }
                draft.scales.offer(&mut weight, pair.key, value, pair.at);
            }
            None => parser.skip(&pair)?,
        }
    }
    let ends = source.zip(target).ok_or_else(|| {
        Fault::at(at, "this edge lacks an end", "give it a `source` and a `target`")
    })?;
    draft.link(ends, weight, at).map(drop)
}

struct Pair<'a> {
    key: &'a str,
    /// `None` for a list, whose pairs the parser gives next.
    value: Option<Cow<'a, str>>,
    at: usize,
}

impl Pair<'_> {
    fn is(&self, key: &str) -> bool {
        self.key.eq_ignore_ascii_case(key)
    }

    fn is_list(&self, key: &str) -> bool {
        self.is(key) && self.value.is_none()
    }

    fn set_once(&self, slot: &mut Option<u32>, node: u32) -> Result<(), Fault> {
        match slot.replace(node) {
            Some(_) => {
                Err(Fault::at(self.at, format!("`{}` is given twice", self.key), "keep one"))
            }
            None => Ok(()),
        }
    }
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    /// The keys of the lists that are open.
    open: Vec<&'a str>,
}

impl<'a> Parser<'a> {
    /// The next pair of the innermost open list, or `None` at its end.
    fn pair(&mut self) -> Result<Option<Pair<'a>>, Fault> {
        let key = self.token()?;
        let at = offset_in(self.text, key);
        match (key, self.open.last()) {
            ("", None) => return Ok(None),
            ("", Some(list)) => return Err(self.unclosed(list)),
            ("]", Some(_)) => return Ok(self.open.pop().and(None)),
            _ if key.starts_with(|c: char| c.is_alphabetic() || c == '_') => {}
            _ => return Err(Fault::at(at, format!("expected a key, found {}", quoted(key)), FIX)),
        }
        let value = match (self.token()?, self.open.last()) {
            ("", Some(list)) => return Err(self.unclosed(list)),
            ("" | "]", _) => {
                return Err(Fault::at(at, format!("{} has no value", quoted(key)), FIX));
            }
            ("[", _) if self.open.len() == MAX_DEPTH => return Err(Fault::too_deep(at)),
            ("[", _) => {
                self.open.push(key);
                None
            }
            (string, _) if string.starts_with('"') => {
                Some(html_escape::decode_html_entities(&string[1..string.len() - 1]))
            }
            // Ids are integers, so 7 and +07 are one node.
            (word, _) => Some(word.parse::<i64>().map_or(word.into(), |n| n.to_string().into())),
        };
        Ok(Some(Pair { key, value, at }))
    }

    /// Passes over what is in `pair`, if it is a list.
    fn skip(&mut self, pair: &Pair<'_>) -> Result<(), Fault> {
        let depth = self.open.len();
        while pair.value.is_none() && self.open.len() >= depth {
            self.pair()?;
        }
        Ok(())
    }

    /// A bracket, a word, a string with its quotes, or nothing at the end of the text.
    fn token(&mut self) -> Result<&'a str, Fault> {
        let mut rest = self.rest.trim_start();
        while rest.starts_with('#') {
            rest = rest.trim_start_matches(|c| c != '\n').trim_start();
        }
        let length = if let Some(string) = rest.strip_prefix('"') {
            let unclosed = || Fault::unclosed(offset_in(self.text, rest), "this string");
            string.find('"').ok_or_else(unclosed)? + 2
        } else if rest.starts_with(['[', ']']) {
            1
        } else {
            rest.find(|c: char| c.is_whitespace() || "[]\"#".contains(c)).unwrap_or(rest.len())
        };
        let (token, rest) = rest.split_at(length);
        self.rest = rest;
        Ok(token)
    }

    fn unclosed(&self, list: &str) -> Fault {
        Fault::unclosed(offset_in(self.text, list), &format!("the list {}", quoted(list)))
    }
}
