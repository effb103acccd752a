//! DOT, the language of Graphviz.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use super::dot_tokens::{Id, Token, Tokens};
use super::draft::{Draft, check_edge_count};
use super::error::{Fault, MAX_DEPTH, quoted};
use super::node::Appearance;
use super::weight::Weight;

pub(super) fn read(text: &str, draft: &mut Draft) -> Result<(), Fault> {
    let mut tokens = Tokens::new(text)?;
    let strict = tokens.eat("strict")?;
    draft.directed = tokens.eat("digraph")?;
    if !draft.directed && !tokens.eat("graph")? {
        return Err(tokens.expected("`graph` or `digraph`"));
    }
    tokens.eat_id()?;
    // Graphviz defines this default.
    draft.usual_weight = draft.scales.wants("weight").then_some(1.0);
    let mut parser = Parser {
        tokens,
        draft,
        strict_edges: strict.then(HashMap::new),
        stated_edges: 0,
        mentions: Vec::new(),
        subgraphs: vec![Subgraph::default()],
        names: HashMap::new(),
    };
    parser.body(Scope { subgraph: 0, depth: 0, weight: Weight::default() })?;

    let Parser { mut tokens, .. } = parser;
    tokens.eat(";")?;
    match tokens.next {
        Token::End => {}
        Token::Symbol("strict" | "graph" | "digraph") => {
            draft.remark("ignored every graph but the first");
        }
        _ => return Err(tokens.expected("nothing after the graph's closing `}`")),
    }
    Ok(())
}

struct Parser<'a, 'd> {
    tokens: Tokens<'a>,
    draft: &'d mut Draft,
    /// In a strict graph, a repeated edge is the same edge.
    strict_edges: Option<HashMap<(u32, u32), usize>>,
    /// How many edges the statements so far stand for, repeats included.
    stated_edges: u64,
    /// Every mention of a node, in order. Subgraphs point into it, so nesting copies nothing.
    mentions: Vec<u32>,
    subgraphs: Vec<Subgraph>,
    /// The subgraphs that can be opened again, by parent and name.
    names: HashMap<(usize, Cow<'a, str>), usize>,
}

#[derive(Default)]
struct Subgraph {
    members: BTreeSet<u32>,
    /// The mentions in its bodies that are not yet among the `members`.
    uncounted: Vec<Range<usize>>,
    /// The default weight that it has set itself.
    weight: Option<Weight>,
}

#[derive(Clone, Copy)]
struct Scope {
    subgraph: usize,
    depth: usize,
    /// The default weight in force.
    weight: Weight,
}

/// One side of an edge operator.
enum Operand {
    Nodes(Vec<u32>),
    Subgraph(usize),
}

struct Attribute<'a> {
    name: Cow<'a, str>,
    value: Id<'a>,
    at: usize,
}

impl<'a> Parser<'a, '_> {
    fn body(&mut self, mut scope: Scope) -> Result<(), Fault> {
        let at = self.tokens.at;
        if scope.depth == MAX_DEPTH {
            return Err(Fault::too_deep(at));
        }
        if !self.tokens.eat("{")? {
            return Err(self.tokens.expected("`{`"));
        }
        while !self.tokens.eat("}")? {
            if self.tokens.next == Token::End {
                return Err(Fault::unclosed(at, "this `{`"));
            }
            if !self.tokens.eat(";")? {
                self.statement(&mut scope)?;
            }
        }
        Ok(())
    }

    fn statement(&mut self, scope: &mut Scope) -> Result<(), Fault> {
        let at = self.tokens.at;
        if let Token::Symbol(kind @ ("graph" | "node" | "edge")) = self.tokens.next {
            self.tokens.eat(kind)?;
            if !self.tokens.sees("[") {
                return Err(self.tokens.expected(&format!("`[` after the keyword `{kind}`")));
            }
            let attributes = self.attributes()?;
            if kind == "edge" {
                scope.weight = self.weigh(scope.weight, &attributes);
                if attributes.iter().any(|each| self.draft.scales.wants(&each.name)) {
                    self.subgraphs[scope.subgraph].weight = Some(scope.weight);
                }
            }
            return Ok(());
        }

        let id = self.tokens.eat_id()?;
        if id.is_some() && self.tokens.eat("=")? {
            return self.tokens.id("a value").map(drop);
        }
        let mut operands = vec![self.operand(id, *scope, at)?];
        while self.tokens.eat("--")? || self.tokens.eat("->")? {
            let id = self.tokens.eat_id()?;
            operands.push(self.operand(id, *scope, at)?);
        }
        let attributes = self.attributes()?;
        match operands.as_slice() {
            [Operand::Nodes(nodes)] => {
                let appearance = appearance(&attributes);
                nodes.iter().for_each(|&node| self.draft.describe(node, appearance.clone()));
                Ok(())
            }
            [Operand::Subgraph(_)] => Ok(()),
            _ => self.edges(&operands, &attributes, *scope, at),
        }
    }

    /// The nodes from `first` on or, without it, a subgraph.
    fn operand(
        &mut self,
        first: Option<Id<'a>>,
        scope: Scope,
        at: usize,
    ) -> Result<Operand, Fault> {
        let Some(first) = first else { return self.subgraph(scope).map(Operand::Subgraph) };
        let mut nodes = vec![self.node(&first, at)?];
        while self.tokens.eat(",")? {
            let id = self.tokens.id("a node")?;
            nodes.push(self.node(&id, at)?);
        }
        Ok(Operand::Nodes(nodes))
    }

    fn node(&mut self, id: &Id<'_>, at: usize) -> Result<u32, Fault> {
        while self.tokens.eat(":")? {
            self.tokens.id("a port")?;
        }
        let node = self.draft.mention(&id.text, at)?;
        self.mentions.push(node);
        Ok(node)
    }

    fn subgraph(&mut self, parent: Scope) -> Result<usize, Fault> {
        let name = match self.tokens.eat("subgraph")? {
            true => self.tokens.eat_id()?,
            false if self.tokens.sees("{") => None,
            false => return Err(self.tokens.expected("a node or a subgraph")),
        };
        let new = self.subgraphs.len();
        let named = name.is_some();
        let subgraph =
            name.map_or(new, |name| *self.names.entry((parent.subgraph, name.text)).or_insert(new));
        if subgraph == new {
            self.subgraphs.push(Subgraph::default());
        }
        // Older versions of the grammar let a name stand without a body.
        if !named || self.tokens.sees("{") {
            let start = self.mentions.len();
            let weight = self.subgraphs[subgraph].weight.unwrap_or(parent.weight);
            self.body(Scope { subgraph, depth: parent.depth + 1, weight })?;
            self.subgraphs[subgraph].uncounted.push(start..self.mentions.len());
        }
        Ok(subgraph)
    }

    fn attributes(&mut self) -> Result<Vec<Attribute<'a>>, Fault> {
        let mut attributes = Vec::new();
        while self.tokens.eat("[")? {
            while !self.tokens.eat("]")? {
                let at = self.tokens.at;
                let name = self.tokens.id("an attribute or `]`")?.text;
                // As the `5` in `weight=1,5`.
                if !self.tokens.eat("=")? {
                    let cause = format!("the attribute {} has no value", quoted(&name));
                    let fix = "write `name=value`, with double quotes around a value that has \
                               commas or blanks";
                    return Err(Fault::at(at, cause, fix));
                }
                attributes.push(Attribute { name, value: self.tokens.id("a value")?, at });
                while self.tokens.eat(",")? || self.tokens.eat(";")? {}
            }
        }
        Ok(attributes)
    }

    fn weigh(&mut self, mut weight: Weight, attributes: &[Attribute<'_>]) -> Weight {
        for Attribute { name, value, at } in attributes {
            self.draft.scales.offer(&mut weight, name, &value.text, *at);
        }
        weight
    }

    /// Links every node of each operand to every node of the next.
    fn edges(
        &mut self,
        operands: &[Operand],
        attributes: &[Attribute<'_>],
        scope: Scope,
        at: usize,
    ) -> Result<(), Fault> {
        let weight = self.weigh(scope.weight, attributes);
        let stated = self.weigh(Weight::default(), attributes);
        let sizes: Vec<u64> = operands.iter().map(|operand| self.size(operand) as u64).collect();
        let counts = sizes.windows(2).map(|pair| pair[0] * pair[1]);
        self.stated_edges = counts.clone().fold(self.stated_edges, u64::saturating_add);
        check_edge_count(self.stated_edges, at)?;

        for (pair, _) in operands.windows(2).zip(counts).filter(|&(_, count)| count > 0) {
            let heads = self.members(&pair[1]);
            for tail in self.members(&pair[0]) {
                for &head in &heads {
                    let key = if self.draft.directed || tail < head {
                        (tail, head)
                    } else {
                        (head, tail)
                    };
                    if let Some(&edge) =
                        self.strict_edges.as_ref().and_then(|edges| edges.get(&key))
                    {
                        self.draft.reweigh(edge, stated);
                        continue;
                    }
                    let edge = self.draft.link((tail, head), weight, at)?;
                    if let Some(edges) = &mut self.strict_edges {
                        edges.insert(key, edge);
                    }
                }
            }
        }
        Ok(())
    }

    /// How many nodes `operand` has. Brings its [`members`](Self::members) up to date.
    fn size(&mut self, operand: &Operand) -> usize {
        match operand {
            Operand::Nodes(nodes) => nodes.len(),
            Operand::Subgraph(index) => {
                let Subgraph { members, uncounted, .. } = &mut self.subgraphs[*index];
                members.extend(uncounted.drain(..).flat_map(|range| &self.mentions[range]));
                members.len()
            }
        }
    }

    fn members(&self, operand: &Operand) -> Vec<u32> {
        match operand {
            Operand::Nodes(nodes) => nodes.clone(),
            Operand::Subgraph(index) => self.subgraphs[*index].members.iter().copied().collect(),
        }
    }
}

fn appearance(attributes: &[Attribute<'_>]) -> Appearance {
    let mut appearance = Appearance::default();
    for Attribute { name, value, .. } in attributes {
        match (name.as_ref(), value.html) {
            ("label", true) => appearance.offer(name, &without_markup(&value.text)),
            // `\N` stands for the id, which is what a node without a label shows.
            ("label", false) if value.text.split(r"\\").any(|part| part.contains(r"\N")) => {}
            ("label", false) => appearance.offer(name, &without_escapes(&value.text)),
            _ => appearance.offer(name, &value.text),
        }
    }
    appearance
}

fn without_markup(html: &str) -> String {
    let words: Vec<&str> =
        html.split(['<', '>']).step_by(2).flat_map(str::split_whitespace).collect();
    html_escape::decode_html_entities(&words.join(" ")).into_owned()
}

fn without_escapes(label: &str) -> String {
    let mut text = String::new();
    let mut chars = label.chars();
    while let Some(c) = chars.next() {
        text.extend(match c {
            '\\' => chars.next().map(|c| if "nlr".contains(c) { ' ' } else { c }),
            _ => Some(c),
        });
    }
    html_escape::decode_html_entities(&text).into_owned()
}
