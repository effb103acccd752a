//! GraphML. Nested graphs are flattened, and yEd's labels and geometry are understood.

use std::collections::HashMap;

use super::draft::Draft;
use super::error::{Fault, quoted};
use super::node::Appearance;
use super::weight::Weight;
use super::xml::{Element, Xml};

pub(super) fn read(text: &str, draft: &mut Draft) -> Result<(), Fault> {
    let mut xml = Xml::new(text);
    let fix = "if it is not GraphML, give `--format`";
    let root = xml.child()?.ok_or_else(|| Fault::new("the file has no XML element", fix))?;
    if root.name != "graphml" {
        let cause = format!("the root element is {}, not `graphml`", quoted(&root.name));
        return Err(Fault::at(root.at, cause, "export the network as GraphML"));
    }
    let mut parser =
        Parser { xml, draft, nodes: Keys::default(), edges: Keys::default(), keys_in_use: false };
    let mut found = false;
    while let Some(element) = parser.xml.child()? {
        match element.name.as_str() {
            "graph" if found => {
                parser.draft.remark("ignored every graph but the first");
                parser.xml.close()?;
            }
            name => {
                found |= name == "graph";
                parser.element(&element)?;
            }
        }
    }
    if let Some(element) = parser.xml.child()? {
        return Err(Fault::at(element.at, "an element follows `</graphml>`", "remove it"));
    }
    draft.check_declared()
}

/// The keys that apply to nodes, or to edges.
#[derive(Default)]
struct Keys<T> {
    /// Attribute names by key id.
    names: HashMap<String, String>,
    defaults: T,
}

impl<T> Keys<T> {
    /// The name of the attribute that a `<data>` element gives.
    fn name<'k>(&'k self, data: &'k Element) -> Result<&'k str, Fault> {
        let key = data.require("key")?;
        Ok(self.names.get(key).map_or(key, String::as_str))
    }
}

struct Parser<'a, 'd> {
    xml: Xml<'a>,
    draft: &'d mut Draft,
    nodes: Keys<Appearance>,
    edges: Keys<Weight>,
    keys_in_use: bool,
}

impl Parser<'_, '_> {
    /// Reads the element that has just been opened, to its end.
    fn element(&mut self, element: &Element) -> Result<(), Fault> {
        let refuse = |cause, fix| Err(Fault::at(element.at, cause, fix));
        match element.name.as_str() {
            "key" => self.key(element),
            "graph" => self.graph(element),
            "node" => self.node(element),
            "edge" => self.edge(element),
            "hyperedge" => {
                refuse("a link has two ends, so a hyperedge cannot be one", "replace it with edges")
            }
            "locator" | "include" => {
                refuse("part of the graph is in another file", "put it all in one")
            }
            _ => self.xml.close().map(drop),
        }
    }

    fn key(&mut self, key: &Element) -> Result<(), Fault> {
        let id = key.require("id")?;
        let name = key.get("attr.name").unwrap_or(id);
        let domain = key.get("for").unwrap_or("all").to_ascii_lowercase();
        let mut default = None;
        while let Some(child) = self.xml.child()? {
            let text = self.xml.close()?;
            default = (child.name == "default").then_some(text).or(default);
        }
        if matches!(domain.as_str(), "node" | "all") {
            self.nodes.names.insert(id.to_owned(), name.to_owned());
            self.nodes.defaults.offer(name, default.as_deref().unwrap_or_default());
        }
        if matches!(domain.as_str(), "edge" | "all") {
            if self.keys_in_use {
                let cause = "this `<key>` comes after edges that it applies to";
                return Err(Fault::at(key.at, cause, "move it above the `<graph>`"));
            }
            self.edges.names.insert(id.to_owned(), name.to_owned());
            if let Some(default) = default {
                self.draft.scales.offer(&mut self.edges.defaults, name, &default, key.at);
            }
        }
        Ok(())
    }

    fn graph(&mut self, graph: &Element) -> Result<(), Fault> {
        self.draft.directed |= graph.get("edgedefault") == Some("directed");
        while let Some(child) = self.xml.child()? {
            self.element(&child)?;
        }
        Ok(())
    }

    fn node(&mut self, node: &Element) -> Result<(), Fault> {
        let index = self.draft.declare(node.require("id")?, node.at)?;
        let mut appearance = self.nodes.defaults.clone();
        node.attributes.iter().for_each(|(name, value)| appearance.offer(name, value));
        while let Some(child) = self.xml.child()? {
            if child.name == "data" {
                let text = self.data(&mut |part, text| match part.name.as_str() {
                    "nodelabel" => appearance.offer("label", text),
                    "geometry" => {
                        for (name, value) in &part.attributes {
                            appearance.offer_drawn(name, value);
                        }
                    }
                    _ => {}
                })?;
                appearance.offer(self.nodes.name(&child)?, &text);
            } else {
                self.element(&child)?;
            }
        }
        self.draft.describe(index, appearance);
        Ok(())
    }

    /// Closes an element and returns its own text. `visit` sees each element in it, with its text.
    fn data(&mut self, visit: &mut impl FnMut(&Element, &str)) -> Result<String, Fault> {
        let mut text = String::new();
        while let Some(child) = self.xml.child_after(&mut text)? {
            let inner = self.data(visit)?;
            visit(&child, &inner);
        }
        Ok(text)
    }

    fn edge(&mut self, edge: &Element) -> Result<(), Fault> {
        self.keys_in_use = true;
        self.draft.directed |= matches!(edge.get("directed"), Some("true" | "1"));
        let source = self.draft.mention(edge.require("source")?, edge.at)?;
        let target = self.draft.mention(edge.require("target")?, edge.at)?;
        let mut weight = self.edges.defaults;
        // The schema may be extended with attributes, and some programs put the weight in one.
        for (name, value) in &edge.attributes {
            if self.draft.scales.wants(name) {
                self.draft.scales.offer(&mut weight, name, value, edge.at);
            }
        }
        while let Some(child) = self.xml.child()? {
            if child.name == "data" {
                let mut label = None;
                let text = self.data(&mut |part, text| {
                    if part.name == "edgelabel" {
                        label.get_or_insert_with(|| text.to_owned());
                    }
                })?;
                let (name, text) = match label {
                    Some(label) => ("label", label),
                    None => (self.edges.name(&child)?, text),
                };
                self.draft.scales.offer(&mut weight, name, &text, child.at);
            } else {
                self.element(&child)?;
            }
        }
        self.draft.link((source, target), weight, edge.at).map(drop)
    }
}
