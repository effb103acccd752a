//! Node-link JSON: an object with a list of `nodes` and a list of `links` or `edges`.
//!
//! Values are parsed only when they are needed. Until then they are slices of the file, which
//! keeps memory small and gives every error its line.

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::draft::Draft;
use super::error::{Fault, MAX_DEPTH, offset_in, quoted};
use super::node::Appearance;
use super::weight::{Weight, number};

const SHAPE: &str =
    r#"write it like {"nodes": [{"id": 1}, {"id": 2}], "links": [{"source": 1, "target": 2}]}"#;
const ENDS: [[&str; 2]; 2] = [["source", "target"], ["from", "to"]];
const LINKS: &[&str] = &["links", "edges"];

pub(super) fn read(text: &str, draft: &mut Draft) -> Result<(), Fault> {
    check_depth(text)?;
    let root = serde_json::from_str(text).map_err(|error| syntax(text, &error))?;
    let root = Json { file: text, raw: root };
    let Parts { nodes, links, directed, is_cytoscape } = Parts::of(root)?;
    draft.directed = directed;
    let key = key(&nodes, &links, is_cytoscape)?;
    for (position, &json) in nodes.iter().enumerate() {
        let node = Node::new(json)?;
        let index = match node.key(key).or(node.key(Key::Id)) {
            Some(id) => draft.declare(id, json.at())?,
            None => draft.add_node(&position.to_string(), json.at())?,
        };
        if key == Key::Position && node.id.is_some() && !links.is_empty() {
            draft.remark(
                "took the ends of edges for positions in `nodes`, since they do not fit the ids",
            );
        }
        draft.describe(index, node.appearance);
    }
    for link in links {
        let ([source, target], attributes) = ends_and_attributes(link)?;
        if nodes.is_empty() {
            check_undeclared([source, target], link.at())?;
        }
        let mut resolve = |end: Json<'_>| match end.position() {
            Some(position) if key == Key::Position => Ok(position),
            _ => draft.mention(&end.text(), end.at()),
        };
        let ends = (resolve(source)?, resolve(target)?);
        let mut weight = Weight::default();
        for (name, value) in attributes.0 {
            draft.scales.offer(&mut weight, &name, &value.text(), value.at());
        }
        draft.link(ends, weight, link.at())?;
    }
    if nodes.is_empty() { Ok(()) } else { draft.check_declared() }
}

/// Without a list of nodes, anything would pass for one.
fn check_undeclared(ends: [Json<'_>; 2], at: usize) -> Result<(), Fault> {
    let names = ends.map(Json::text);
    let doubt = if names.iter().any(|name| name.is_empty() || name == "NaN") {
        "may lack an end"
    } else if ends[0].is_list() != ends[1].is_list() {
        "may be a node and its neighbours"
    } else if ENDS.iter().any(|header| names == *header) {
        "may be a header"
    } else {
        return Ok(());
    };
    let [source, target] = names.map(|name| quoted(&name));
    let fix = "list only edges, each with two ends, or declare the `nodes` if these are two";
    Err(Fault::at(at, format!("the pair {source}, {target} {doubt}"), fix))
}

/// The lists in a file, wherever its writer keeps them.
struct Parts<'a> {
    nodes: Vec<Json<'a>>,
    links: Vec<Json<'a>>,
    directed: bool,
    is_cytoscape: bool,
}

impl<'a> Parts<'a> {
    fn of(root: Json<'a>) -> Result<Self, Fault> {
        if root.is_list() {
            return Self::of_elements(root);
        }
        let mut graph = root.object("the file")?;
        let is_true = |flag: Json<'_>| flag.text() == "true";
        let mut directed = graph.take(&["directed"]).is_some_and(is_true);
        let is_cytoscape = graph.has(&["elements"]);
        if !graph.has(LINKS)
            && let Some(inner) = graph.take(&["elements", "graph"])
        {
            if inner.is_list() {
                return Self::of_elements(inner);
            }
            graph = inner.object("the graph")?;
            directed |= graph.take(&["directed"]).is_some_and(is_true);
        }
        let links = graph
            .take(LINKS)
            .ok_or_else(|| Fault::new("the file has no `links` or `edges`", SHAPE))?;
        if let Some(second) = graph.take(LINKS) {
            return Err(Fault::at(
                second.at(),
                "the file has both `links` and `edges`",
                "keep one",
            ));
        }
        let nodes = graph
            .take(&["nodes", "vertices"])
            .map_or(Ok(Vec::new()), |nodes| nodes.list("the nodes"))?;
        Ok(Self { nodes, links: links.list("the edges")?, directed, is_cytoscape })
    }

    /// A list of edges, among which Cytoscape puts the nodes.
    fn of_elements(list: Json<'a>) -> Result<Self, Fault> {
        let (mut nodes, mut links) = (Vec::new(), Vec::new());
        for element in list.list("the elements")? {
            let mut is_node = false;
            if element.is_object() {
                let mut fields = element.object("an element")?;
                let group = fields.take(&["group"]).map(Json::text);
                let has_data = fields.has(&["data"]);
                let fields = fields.flattened()?;
                let is_bare = fields.has(&["id"]) && !fields.has(ENDS.as_flattened());
                is_node = has_data && group.map_or(is_bare, |group| group == "nodes");
            }
            if is_node { &mut nodes } else { &mut links }.push(element);
        }
        Ok(Self { nodes, links, directed: false, is_cytoscape: true })
    }
}

/// What the ends of edges refer to.
#[derive(Clone, Copy, PartialEq)]
enum Key {
    Id,
    /// NetworkX keeps the node itself here, when it writes for Cytoscape.
    Value,
    /// The place in `nodes`, from 0, as in D3.
    Position,
    Name,
}

/// The first key that fits every end. If none does, the one to blame the file by.
fn key(nodes: &[Json<'_>], links: &[Json<'_>], is_cytoscape: bool) -> Result<Key, Fault> {
    let mut has_ids = nodes.is_empty();
    for key in [Key::Id, Key::Value, Key::Position, Key::Name] {
        let mut known = HashSet::new();
        for &node in nodes {
            known.extend(Node::new(node)?.key(key).map(str::to_owned));
        }
        has_ids |= key == Key::Id && !known.is_empty();
        let mut fits = match key {
            Key::Id => has_ids,
            Key::Value => is_cytoscape && known.len() == nodes.len(),
            Key::Position => !is_cytoscape,
            Key::Name => known.len() == nodes.len(),
        };
        let is_known = |end: &Json<'_>| match key {
            Key::Position => end.position().is_some_and(|place| (place as usize) < nodes.len()),
            _ => nodes.is_empty() || known.contains(&end.text()),
        };
        for &link in links {
            fits = fits && ends_and_attributes(link)?.0.iter().all(is_known);
        }
        if fits {
            return Ok(key);
        }
    }
    Ok(if has_ids { Key::Id } else { Key::Name })
}

#[derive(Default)]
struct Node {
    id: Option<String>,
    value: Option<String>,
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
        if let Some(drawn) = fields.take(&["position"]).filter(|drawn| drawn.is_object()) {
            let axes = drawn.object("a position")?.0;
            axes.iter().for_each(|(name, value)| appearance.offer_drawn(name, &value.text()));
        }
        fields.0.iter().for_each(|(name, value)| appearance.offer(name, &value.text()));
        let mut text = |names| fields.take(names).map(Json::text);
        Ok(Self { id, value: text(&["value"]), name: text(&["name", "label"]), appearance })
    }

    fn key(&self, key: Key) -> Option<&str> {
        match key {
            Key::Id => self.id.as_deref(),
            Key::Value => self.value.as_deref(),
            Key::Position => None,
            Key::Name => self.name.as_deref(),
        }
    }
}

fn ends_and_attributes(link: Json<'_>) -> Result<([Json<'_>; 2], Object<'_>), Fault> {
    let mut fields =
        if link.is_list() { named_items(link)? } else { link.object("an edge")? }.flattened()?;
    let lacking =
        || Fault::at(link.at(), "this edge lacks an end", "give it a `source` and a `target`");
    let names = ENDS.iter().find(|names| names.iter().all(|name| fields.has(&[name])));
    let [source, target] = names.ok_or_else(lacking)?.map(|name| match fields.take(&[name]) {
        // A D3 simulation replaces each end with the node itself.
        Some(end) if end.is_object() => {
            end.object("an end")?.take(&["id", "index"]).ok_or_else(lacking)
        }
        end => end.filter(|end| end.raw.get() != "null").ok_or_else(lacking),
    });
    Ok(([source?, target?], fields))
}

/// The fields of an edge that is a list: two ends, and perhaps a weight or an object.
fn named_items(link: Json<'_>) -> Result<Object<'_>, Fault> {
    let mut items = link.list("an edge")?;
    items.pop_if(|last| last.raw.get() == "null");
    let third = match items[..] {
        [_, _, third] if third.is_object() => "data",
        [_, _, third] if number(&third.text()).is_some() => "weight",
        [_, _, _, ..] => {
            let cause =
                format!("nothing says which two items of {} are nodes", quoted(&link.text()));
            return Err(Fault::at(link.at(), cause, SHAPE));
        }
        _ => "",
    };
    Ok(Object(["source", "target", third].map(String::from).into_iter().zip(items).collect()))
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
        for name in ["attributes", "data", "metadata", "properties"] {
            if let Some(place) = self.find(&[name]).filter(|&place| self.0[place].1.is_object()) {
                let (_, inner) = self.0.remove(place);
                self.0.extend(inner.object(name)?.0);
            }
        }
        Ok(self)
    }
}

/// Each byte outside strings, with its offset.
fn structure(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let (mut in_string, mut escaped) = (false, false);
    text.bytes().enumerate().filter(move |&(_, byte)| {
        let was_escaped = std::mem::replace(&mut escaped, false);
        match byte {
            _ if was_escaped => {}
            b'"' => in_string = !in_string,
            b'\\' => escaped = true,
            _ => return !in_string,
        }
        false
    })
}

/// Makes strings of `NaN` and `Infinity`, which Python writes although JSON has no such numbers.
pub(super) fn quote_constants(text: String) -> String {
    let (mut quoted, mut copied) = (String::new(), 0);
    for (at, _) in structure(&text).filter(|(_, byte)| b"NI-".contains(byte)) {
        let here = |word: &&str| at >= copied && text[at..].starts_with(word);
        if let Some(word) = ["NaN", "Infinity", "-Infinity"].into_iter().find(here) {
            quoted.extend([&text[copied..at], "\"", word, "\""]);
            copied = at + word.len();
        }
    }
    if copied == 0 { text } else { quoted + &text[copied..] }
}

/// serde_json limits the depth only of what it builds, and not of what it passes over.
fn check_depth(text: &str) -> Result<(), Fault> {
    let mut depth = 0;
    for (at, byte) in structure(text) {
        match byte {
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
    Fault::at(at, format!("the JSON is not valid: {error}"), "correct it")
}
