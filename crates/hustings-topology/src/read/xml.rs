//! Walking XML one element at a time, within limits on nesting and on entities.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::Display;

use quick_xml::Reader;
use quick_xml::escape::{resolve_xml_entity, unescape_with};
use quick_xml::events::{BytesStart, Event};

use super::error::{Fault, MAX_DEPTH, one_line, quoted};

/// How many bytes declared entities may expand to, beyond the length of the file.
const SPARE_ENTITY_BYTES: usize = 1 << 20;

/// A start tag. Names lose their namespace prefixes.
pub(super) struct Element {
    pub(super) name: String,
    pub(super) attributes: Vec<(String, String)>,
    pub(super) at: usize,
}

impl Element {
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        let found = self.attributes.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    pub(super) fn require(&self, name: &str) -> Result<&str, Fault> {
        let lacking =
            || Fault::at(self.at, format!("this `<{}>` has no `{name}`", self.name), "add it");
        self.get(name).ok_or_else(lacking)
    }
}

pub(super) struct Xml<'a> {
    reader: Reader<&'a [u8]>,
    /// Where the open elements begin.
    open: Vec<usize>,
    entities: HashMap<String, String>,
    entity_bytes_left: usize,
}

impl<'a> Xml<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let mut reader = Reader::from_str(text);
        reader.config_mut().expand_empty_elements = true;
        let entity_bytes_left = text.len().saturating_add(SPARE_ENTITY_BYTES);
        Self { reader, open: Vec::new(), entities: HashMap::new(), entity_bytes_left }
    }

    /// Opens the next child of the innermost open element, or closes that and returns `None`.
    /// The name is in lower case.
    pub(super) fn child(&mut self) -> Result<Option<Element>, Fault> {
        self.child_after(&mut String::new())
    }

    /// Like [`child`](Self::child), and appends the text on the way to `text`.
    pub(super) fn child_after(&mut self, text: &mut String) -> Result<Option<Element>, Fault> {
        loop {
            let at = self.reader.buffer_position() as usize;
            let event = self.reader.read_event();
            match event.map_err(|error| malformed(self.reader.error_position() as usize, error))? {
                Event::Start(_) if self.open.len() == MAX_DEPTH => return Err(Fault::too_deep(at)),
                Event::Start(tag) => {
                    self.open.push(at);
                    return self.element(&tag, at).map(Some);
                }
                Event::End(_) => return Ok(self.open.pop().and(None)),
                Event::Eof => {
                    return self
                        .open
                        .last()
                        .map_or(Ok(None), |&at| Err(Fault::unclosed(at, "this element")));
                }
                Event::Text(part) => text.push_str(&part),
                Event::CData(part) => text.push_str(&part),
                Event::GeneralRef(name) => {
                    text.push_str(&self.expand(&format!("&{};", &*name), at)?);
                }
                Event::DocType(doctype) => self.declare_entities(&doctype, at)?,
                _ => {}
            }
        }
    }

    /// Closes the innermost open element, and returns all the text left in it.
    pub(super) fn close(&mut self) -> Result<String, Fault> {
        let (depth, mut text) = (self.open.len(), String::new());
        while self.open.len() >= depth {
            self.child_after(&mut text)?;
        }
        Ok(text)
    }

    fn element(&mut self, tag: &BytesStart<'_>, at: usize) -> Result<Element, Fault> {
        let mut attributes = Vec::new();
        // The library's check for repeated names is left out; `Element::get` takes the first.
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.map_err(|error| malformed(at, error))?;
            let value = self.expand(&attribute.value, at)?.into_owned();
            attributes.push((attribute.key.0.to_owned(), value));
        }
        Ok(Element { name: tag.local_name().into_inner().to_ascii_lowercase(), attributes, at })
    }

    /// Learns each `<!ENTITY name "text">`. External entities are never fetched.
    fn declare_entities(&mut self, doctype: &str, at: usize) -> Result<(), Fault> {
        for declaration in doctype.split("<!ENTITY").skip(1) {
            let Some((name, rest)) = declaration.trim_start().split_once(char::is_whitespace)
            else {
                continue;
            };
            let rest = rest.trim_start();
            let literal = |quote| Some(rest.strip_prefix(quote)?.split_once(quote)?.0);
            if let Some(text) = literal('"').or(literal('\'')).filter(|text| !text.contains('<')) {
                let text = self.expand(text, at)?.into_owned();
                self.entities.entry(name.to_owned()).or_insert(text);
            }
        }
        Ok(())
    }

    fn expand<'t>(&mut self, text: &'t str, at: usize) -> Result<Cow<'t, str>, Fault> {
        let mut refusal = None;
        let expanded = unescape_with(text, |name| {
            let Some(value) =
                resolve_xml_entity(name).or(self.entities.get(name).map(String::as_str))
            else {
                let cause = format!(
                    "the entity {} is not declared as plain text in the file",
                    quoted(name)
                );
                refusal = Some(Fault::at(at, cause, "write out what it stands for"));
                return None;
            };
            let Some(left) = self.entity_bytes_left.checked_sub(value.len()) else {
                let cause = "the entities expand to far more than the size of the file";
                refusal = Some(Fault::at(at, cause, "write out what they stand for"));
                return None;
            };
            self.entity_bytes_left = left;
            Some(value)
        });
        expanded.map_err(|error| refusal.unwrap_or_else(|| malformed(at, error)))
    }
}

fn malformed(at: usize, error: impl Display) -> Fault {
    let cause = format!("the XML is not well-formed: {}", one_line(&error.to_string(), 160));
    Fault::at(at, cause, "correct it, or get the whole file if this one is cut off")
}
