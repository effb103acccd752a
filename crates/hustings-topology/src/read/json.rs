//! Node-link JSON: an object with a list of `nodes` and a list of `links` or `edges`.
//!
//! Values are parsed only when they are needed. Until then they are slices of the file, which
//! keeps memory small and gives every error its line.

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::draft::Draft;
use super::error::{Fault, quoted};
use super::node::Appearance;
use super::weight::Weight;
use super::{MAX_DEPTH, offset_in};

const SHAPE: &str =
    r#"write it like {"nodes": [{"id": 1}, {"id": 2}], "links": [{"source": 1, "target": 2}]}"#;
const SOURCE: &[&str] = &["source", "from"];
const TARGET: &[&str] = &["target", "to"];
const LINKS: &[&str] = &["links", "edges"];

pub(super) fn read(text: &str, draft: &mut Draft) -> Result<(), Fault> {
    check_depth(text)?;
    let root = serde_json::from_str(text).map_err(|error| syntax(text, &error))?;
    let root = Json { file: text, raw: root };
    let mut graph = if root.is_list() {
        Object(vec![("links".to_owned(), root)])
    } else {
        root.object("the file")?
    };
    if !graph.has(LINKS)
        && let Some(inner) = graph.take(&["elements", "graph"])
    {
        graph = inner.object("the graph")?;
    }
    draft.directed = graph.take(&["directed"]).is_some_and(|flag| flag.text() == "true");
    let links =
        graph.take(LINKS).ok_or_else(|| Fault::new("the file has no `links` or `edges`", SHAPE))?;
    if let Some(second) = graph.take(LINKS) {
        return Err(Fault::at(second.at(), "the file has both `links` and `edges`", "keep one"));
    }
    let links = links.list("the edges")?;
    let nodes = graph.take(&["nodes"]).map_or(Ok(Vec::new()), |nodes| nodes.list("the nodes"))?;

    let by_position = refers_by_position(&nodes, &links)?;
    for (position, &node) in nodes.iter().enumerate() {
        let Node { id, name, appearance } = Node::new(node)?;
        let index = match (id, name) {
            (Some(id), _) => draft.declare(&id, node.at())?,
            (None, Some(name)) if !by_position => draft.declare(&name, node.at())?,
            (None, _) => draft.add_node(&position.to_string(), node.at())?,
        };
        draft.describe(index, appearance);
    }
    for link in links {
        let ([source, target], attributes) = ends_and_attributes(link)?;
        let mut resolve = |end: Json<'_>| match end.position() {
            Some(position) if by_position && (position as usize) < nodes.len() => Ok(position),
            Some(position) if by_position => {
                let cause = format!(
                    "an edge ends at {position}, which is neither the id of a node nor a position in `nodes`"
                );
                Err(Fault::at(end.at(), cause, "add that node, or correct the edge"))
            }
            _ => draft.mention(&end.text(), end.at()),
        };
        let ends = (resolve(source)?, resolve(target)?);
        let mut weight = Weight::default();
        for (name, value) in attributes.0 {
            draft.scales.offer(&mut weight, &name, &value.text(), value.at())?;
        }
        draft.link(ends, weight, link.at())?;
    }
    if nodes.is_empty() { Ok(()) } else { draft.check_declared() }
}

/// Whether edges count nodes from 0, as in D3: all their ends are whole numbers, and none is an id.
fn refers_by_position(nodes: &[Json<'_>], links: &[Json<'_>]) -> Result<bool, Fault> {
    let mut ids = HashSet::new();
    for &node in nodes {
        ids.extend(Node::new(node)?.id);
    }
    for &link in links {
        let (ends, _) = ends_and_attributes(link)?;
        if ends.iter().any(|end| end.position().is_none() || ids.contains(end.raw.get())) {
            return Ok(false);
        }
    }
    Ok(!nodes.is_empty())
}

#[derive(Default)]
struct Node {
    id: Option<String>,
    /// Stands in for a missing id.
    name: Option<String>,
    appearance: Appearance,
}

impl Node {
    fn new(node: Json<'_>) -> Result<Self, Fault> {
        if !node.is_object() {
            return Ok(Self { id: Some(node.text()), ..Self::default() });
        }
        let mut fields = node.object("a node")?.flattened()?;
        let id = fields.take(&["id", "key"]).map(Json::text);
        let mut appearance = Appearance::default();
        fields.0.iter().for_each(|(name, value)| appearance.offer(name, &value.text()));
        Ok(Self { id, name: fields.take(&["name", "label"]).map(Json::text), appearance })
    }
}

fn ends_and_attributes(link: Json<'_>) -> Result<([Json<'_>; 2], Object<'_>), Fault> {
    let mut fields = if link.is_list() {
        let names = ["source", "target", "weight"].map(String::from);
        let items = link.list("an edge")?;
        let name = |(name, item): (String, _)| match items.get(2) {
            Some(third) if name == "weight" && third.is_object() => ("data".to_owned(), item),
            _ => (name, item),
        };
        Object(names.into_iter().zip(items.iter().copied()).map(name).collect())
    } else {
        link.object("an edge")?
    }
    .flattened()?;
    let mut end = |names| {
        let lacking =
            || Fault::at(link.at(), "this edge lacks an end", "give it a `source` and a `target`");
        let end = fields.take(names).ok_or_else(lacking)?;
        // A D3 simulation replaces each end with the node itself.
        if end.is_object() {
            end.object("an end")?.take(&["id", "index"]).ok_or_else(lacking)
        } else {
            Ok(end)
        }
    };
    Ok(([end(SOURCE)?, end(TARGET)?], fields))
}

/// A well-formed value somewhere in the file.
#[derive(Clone, Copy)]
struct Json<'a> {
    file: &'a str,
    raw: &'a RawValue,
}

impl<'a> Json<'a> {
    fn at(self) -> usize {
        offset_in(self.file, self.raw.get())
    }

    fn is_object(self) -> bool {
        self.raw.get().starts_with('{')
    }

    fn is_list(self) -> bool {
        self.raw.get().starts_with('[')
    }

    fn position(self) -> Option<u32> {
        self.raw.get().parse().ok()
    }

    /// A string's content, or any other value as JSON without blanks.
    fn text(self) -> String {
        let raw = self.raw.get();
        match raw.starts_with(['"', '[']).then(|| serde_json::from_str(raw)) {
            Some(Ok(Value::String(text))) => text,
            Some(Ok(list)) => list.to_string(),
            _ => raw.to_owned(),
        }
    }

    fn list(self, what: &str) -> Result<Vec<Self>, Fault> {
        let items: Vec<&RawValue> = self.parse(what, "a list")?;
        Ok(items.into_iter().map(|raw| Self { raw, ..self }).collect())
    }

    /// The fields of an object, but for those that are `null`.
    fn object(self, what: &str) -> Result<Object<'a>, Fault> {
        let fields: BTreeMap<String, Option<&RawValue>> = self.parse(what, "an object")?;
        let fields =
            fields.into_iter().filter_map(|(name, raw)| Some((name, Self { raw: raw?, ..self })));
        Ok(Object(fields.collect()))
    }

    fn parse<T: Deserialize<'a>>(self, what: &str, kind: &str) -> Result<T, Fault> {
        let wrong = |_| Fault::at(self.at(), format!("{what} must be {kind}"), SHAPE);
        serde_json::from_str(self.raw.get()).map_err(wrong)
    }
}

struct Object<'a>(Vec<(String, Json<'a>)>);

impl<'a> Object<'a> {
    /// Where the first of `names` is, in that letter case if possible.
    fn find(&self, names: &[&str]) -> Option<usize> {
        names.iter().find_map(|name| {
            let exact = self.0.iter().position(|(key, _)| key == name);
            exact.or_else(|| self.0.iter().position(|(key, _)| key.eq_ignore_ascii_case(name)))
        })
    }

    fn has(&self, names: &[&str]) -> bool {
        self.find(names).is_some()
    }

    fn take(&mut self, names: &[&str]) -> Option<Json<'a>> {
        self.find(names).map(|place| self.0.remove(place).1)
    }

    /// Adds the fields that some programs keep one level down.
    fn flattened(mut self) -> Result<Self, Fault> {
        if let Some(place) = self.find(&["attributes", "data", "metadata"])
            && self.0[place].1.is_object()
        {
            let (name, inner) = self.0.remove(place);
            self.0.extend(inner.object(&name)?.0);
        }
        Ok(self)
    }
}

/// serde_json limits the depth only of what it builds, and not of what it passes over.
fn check_depth(text: &str) -> Result<(), Fault> {
    let (mut depth, mut in_string) = (0, false);
    let mut bytes = text.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => _ = bytes.next(),
            _ if in_string => {}
            b'[' | b'{' if depth == MAX_DEPTH => return Err(Fault::too_deep(at)),
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Ok(())
}

fn syntax(text: &str, error: &serde_json::Error) -> Fault {
    if error.is_eof() {
        let fix = "get the whole file if this one is cut off";
        return Fault::at(
            text.trim_end().len(),
            "the file ends in the middle of a JSON value",
            fix,
        );
    }
    let line: usize =
        text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    let at = line + error.column().saturating_sub(1);
    // Python writes these, although JSON has no such numbers.
    let here = |word: &&str| text.get(at..).is_some_and(|rest| rest.starts_with(word));
    match ["NaN", "Infinity"].into_iter().find(here) {
        Some(word) => Fault::at(
            at,
            format!("{} is not a JSON number", quoted(word)),
            "write a finite number or `null`",
        ),
        None => Fault::at(at, format!("the JSON is not valid: {error}"), "correct it"),
    }
}
