//! A graph as a file states it, before it is reduced to a simple undirected graph.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use unicode_normalization::UnicodeNormalization;

use super::error::{Fault, counted, one_line, quoted};
use super::node::{Appearance, label};
use super::weight::{Scales, Wanted, Weight, number};
use crate::graph::{Gaps, Graph, MAX_EDGES, MAX_NODES, Vertex};

/// Characters without width, which come along with a name that is pasted.
const UNSEEN: [char; 6] = ['\u{ad}', '\u{200b}', '\u{200e}', '\u{200f}', '\u{2060}', '\u{feff}'];

/// The nodes and edges found so far. Every `at` is an offset into the file's text.
#[derive(Debug, Default)]
pub(super) struct Draft {
    pub(super) scales: Scales,
    pub(super) directed: bool,
    /// What an edge without a weight weighs beside those with one, if the format says.
    pub(super) usual_weight: Option<f64>,
    nodes: Vec<Vertex>,
    ids: HashMap<Box<str>, Known>,
    edges: Vec<Edge>,
    changes: Vec<String>,
    /// Whether the file has bytes that could not be decoded.
    garbled: bool,
}

#[derive(Debug)]
struct Known {
    index: u32,
    first_at: u32,
    declared: bool,
}

#[derive(Debug)]
struct Edge {
    ends: (u32, u32),
    weight: Option<f64>,
    at: u32,
}

impl Draft {
    pub(super) fn new(weight: Wanted, garbled: bool) -> Self {
        Self { scales: Scales::new(weight), garbled, ..Self::default() }
    }

    /// Tells the user of a way in which the graph differs from the file.
    pub(super) fn remark(&mut self, change: impl Into<String>) {
        let change = change.into();
        if !self.changes.contains(&change) {
            self.changes.push(change);
        }
    }

    /// The index of the node `id`, which is added if it is new.
    pub(super) fn mention(&mut self, id: &str, at: usize) -> Result<u32, Fault> {
        if let Some(known) = self.ids.get(id) {
            return Ok(known.index);
        }
        // Two ids that differ only in undecodable bytes would pass for one.
        if self.garbled && id.contains(char::REPLACEMENT_CHARACTER) {
            let cause = format!("the node id {} is not valid UTF-8", quoted(id));
            return Err(Fault::at(at, cause, "save the file as UTF-8"));
        }
        let index = self.add_node(id, at)?;
        self.ids.insert(id.into(), Known { index, first_at: at as u32, declared: false });
        Ok(index)
    }

    /// Like [`mention`](Self::mention), at the one place that defines the node.
    pub(super) fn declare(&mut self, id: &str, at: usize) -> Result<u32, Fault> {
        let index = self.mention(id, at)?;
        if self.ids.get_mut(id).is_some_and(|known| std::mem::replace(&mut known.declared, true)) {
            let cause = format!("a second node has the id {}", quoted(id));
            return Err(Fault::at(at, cause, "give each node an id of its own"));
        }
        Ok(index)
    }

    /// Adds a node that cannot be looked up by id.
    pub(super) fn add_node(&mut self, name: &str, at: usize) -> Result<u32, Fault> {
        let index = self.nodes.len();
        if index as u64 >= MAX_NODES {
            return Err(too_many(MAX_NODES, "nodes", at));
        }
        let label = label(name).unwrap_or_else(|| index.to_string());
        self.nodes.push(Vertex { label, position: None });
        Ok(index as u32)
    }

    pub(super) fn describe(&mut self, node: u32, appearance: Appearance) {
        appearance.apply(&mut self.nodes[node as usize]);
    }

    /// Adds an edge and returns its index.
    pub(super) fn link(
        &mut self,
        ends: (u32, u32),
        weight: Weight,
        at: usize,
    ) -> Result<usize, Fault> {
        check_edge_count(self.edges.len() as u64 + 1, at)?;
        self.edges.push(Edge { ends, weight: weight.value, at: at as u32 });
        Ok(self.edges.len() - 1)
    }

    /// Gives an edge a new weight, if `weight` holds one.
    pub(super) fn reweigh(&mut self, edge: usize, weight: Weight) {
        let edge = &mut self.edges[edge];
        edge.weight = weight.value.or(edge.weight);
    }

    pub(super) fn nodes(&self) -> usize {
        self.nodes.len()
    }

    pub(super) fn knows(&self, id: &str) -> bool {
        self.ids.contains_key(id)
    }

    /// How many ends of the first edge are ends of no other.
    pub(super) fn only_in_first_edge(&self) -> usize {
        let [Edge { ends: (a, b), .. }, others @ ..] = self.edges.as_slice() else { return 0 };
        let is_alone =
            |&node: &u32| !others.iter().any(|edge| edge.ends.0 == node || edge.ends.1 == node);
        usize::from(is_alone(a)) + usize::from(a != b && is_alone(b))
    }

    /// Whether any edge has a weight, and whether any has one that is a number.
    pub(super) fn has_weights(&self) -> (bool, bool) {
        let mut weights = self.edges.iter().filter_map(|edge| edge.weight).peekable();
        (weights.peek().is_some(), weights.any(f64::is_finite))
    }

    /// Refuses the first node that is mentioned but never declared.
    pub(super) fn check_declared(&self) -> Result<(), Fault> {
        let undeclared = self.ids.iter().filter(|(_, known)| !known.declared);
        undeclared.min_by_key(|(_, known)| known.index).map_or(Ok(()), |(id, known)| {
            let cause = format!("an edge ends at {}, which is the id of no node", quoted(id));
            Err(Fault::at(known.first_at as usize, cause, "declare that node, or correct the edge"))
        })
    }

    /// The simple graph, how it differs from the file, and the gaps in its weights.
    pub(super) fn finish(self) -> Result<(Graph, Vec<String>, Gaps<Fault>), Fault> {
        let (weighted, _) = self.has_weights();
        let Self { scales, directed, usual_weight, nodes, mut edges, mut changes, garbled, ids } =
            self;
        changes.extend(lookalikes(&ids));
        drop(ids);
        if nodes.is_empty() {
            return Err(Fault::new("the file has no nodes", "give a file that holds a network"));
        }
        if garbled {
            changes.push("replaced bytes that are not valid UTF-8".to_owned());
        }
        if directed {
            changes.push("ignored direction".to_owned());
        }
        let first_unreadable = edges.iter().find(|edge| edge.weight.is_some_and(f64::is_nan));
        let first_unreadable = first_unreadable.map(|edge| edge.at);
        let stated = edges.len();
        edges.retain(|edge| edge.ends.0 != edge.ends.1);
        if edges.len() < stated {
            changes.push(format!("dropped {}", counted(stated - edges.len(), "self-loop")));
        }
        edges.iter_mut().for_each(|edge| edge.weight = edge.weight.or(usual_weight));

        let (pairs, mut weights) = merge_parallel(&edges);
        if pairs.len() < edges.len() {
            let merged = counted(edges.len() - pairs.len(), "parallel edge");
            let how = if weighted { ", keeping the lightest" } else { "" };
            changes.push(format!("merged {merged}{how}"));
        }
        let sum: f64 =
            weights.iter().filter(|weight| !weight.is_nan()).map(|weight| weight.abs()).sum();
        let overflow = || Fault::new("the sum of the weights overflows", "scale them down");
        let doubt =
            scales.verdict(weighted || stated == 0)?.or_else(|| sum.is_infinite().then(overflow));
        if doubt.is_some() {
            weights.fill(f64::NAN);
        }
        let weights = (weighted || doubt.is_some()).then_some(weights);
        let graph = Graph { nodes, edges: pairs, weights };
        if !graph.has_gaps() {
            return Ok((graph, changes, Gaps::NONE));
        }

        let explain = |edge: &Edge| {
            let [a, b] =
                [edge.ends.0, edge.ends.1].map(|end| quoted(&graph.nodes[end as usize].label));
            let unreadable = scales.first_unreadable.clone();
            unreadable.filter(|_| first_unreadable == Some(edge.at)).unwrap_or_else(|| {
                let cause =
                    format!("the edge between {a} and {b} has no weight, though others have");
                Fault::at(edge.at as usize, cause, "give it a finite one")
            })
        };
        let first_among = |keep: &dyn Fn(usize) -> bool| {
            let is_gap =
                |edge: &&Edge| edge.weight.is_none_or(f64::is_nan) && keep(edge.ends.0 as usize);
            doubt.clone().or_else(|| edges.iter().find(is_gap).map(explain))
        };
        let in_largest = graph.in_largest_component();
        let gaps = Gaps {
            first: first_among(&|_| true),
            in_largest: first_among(&|node| in_largest[node]),
        };
        Ok((graph, changes, gaps))
    }
}

/// Tells of ids that stay apart, although a person might take them for one: `Oslo` and `oslo`, `7`
/// and `7.0`, or an `é` of one code point and one of two.
fn lookalikes(ids: &HashMap<Box<str>, Known>) -> Option<String> {
    let fold =
        |id: &str| match number(id).filter(|number| number.fract() == 0.0 && number.abs() < 1e15) {
            Some(whole) => whole.to_string(),
            None if id.is_ascii() => tidied(&id.to_ascii_lowercase()),
            None => tidied(&id.nfkc().collect::<String>().to_lowercase().replace(UNSEEN, "")),
        };
    let mut unusual: Vec<_> = ids
        .iter()
        .filter_map(|(id, known)| {
            Some((known.index, &**id, Some(fold(id)).filter(|folded| **folded != **id)?))
        })
        .collect();
    unusual.sort_unstable();
    let mut first_with: HashMap<&str, &str> = HashMap::new();
    let mut twins = unusual.iter().filter_map(|(_, id, folded)| {
        let usual = ids.contains_key(folded.as_str()).then_some(folded.as_str());
        let other = *first_with.entry(folded).or_insert(usual.unwrap_or(id));
        (other != *id).then_some([other, *id])
    });
    let pair = twins.next()?;
    let [one, other] = pair.map(|id| id.nfkc().filter(|c| !UNSEEN.contains(c)));
    let look_the_same = one.eq(other);
    let [one, other] = pair.map(|id| match look_the_same && !id.is_ascii() {
        true => format!("{} ({})", quoted(id), one_line(&id.escape_default().to_string(), 60)),
        false => quoted(id),
    });
    let more = match twins.count() {
        0 => String::new(),
        more => format!(", and likewise {}", counted(more, "more pair")),
    };
    Some(format!("took {one} and {other} for two nodes{more}"))
}

/// A name without stray blanks, quotes around it or a period after it.
fn tidied(name: &str) -> String {
    let name = name.trim().trim_end_matches('.').trim_matches(['"', '\'', '“', '”', '‘', '’']);
    name.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Each pair of ends once, in the order of the file, and its least weight: NaN if any is missing.
fn merge_parallel(edges: &[Edge]) -> (Vec<(u32, u32)>, Vec<f64>) {
    let mut places: HashMap<(u32, u32), usize> = HashMap::with_capacity(edges.len());
    let (mut pairs, mut weights) = (Vec::new(), Vec::<f64>::new());
    for &Edge { ends: (a, b), weight, .. } in edges {
        let weight = weight.unwrap_or(f64::NAN);
        match places.entry((a.min(b), a.max(b))) {
            Entry::Occupied(place) => {
                let least = &mut weights[*place.get()];
                if weight.is_nan() || weight < *least {
                    *least = weight;
                }
            }
            Entry::Vacant(place) => {
                place.insert(pairs.len());
                pairs.push((a, b));
                weights.push(weight);
            }
        }
    }
    (pairs, weights)
}

pub(super) fn check_edge_count(edges: u64, at: usize) -> Result<(), Fault> {
    if edges > MAX_EDGES { Err(too_many(MAX_EDGES, "edges", at)) } else { Ok(()) }
}

fn too_many(limit: u64, what: &str, at: usize) -> Fault {
    Fault::at(at, format!("the network has more than {limit} {what}"), "use a smaller one")
}
