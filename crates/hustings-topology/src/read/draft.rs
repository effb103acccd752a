//! A graph as a file states it, on its way to being a simple undirected one.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::Reading;
use super::error::{Fault, counted, quoted};
use super::node::{Appearance, label};
use super::weight::{Scales, Weight, number};
use crate::graph::{Graph, MAX_EDGES, MAX_NODES, Vertex};

/// The nodes and edges found so far. Every `at` is an offset into the file's text.
#[derive(Debug, Default)]
pub(super) struct Draft {
    pub(super) scales: Scales,
    pub(super) directed: bool,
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
    pub(super) fn new(weight: Option<&str>, garbled: bool) -> Self {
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

    /// Whether the first edge touches no other, though there are others.
    pub(super) fn first_edge_is_apart(&self) -> bool {
        let [first, others @ ..] = self.edges.as_slice() else { return false };
        let touches = |node| node == first.ends.0 || node == first.ends.1;
        !others.is_empty()
            && !others.iter().any(|edge| touches(edge.ends.0) || touches(edge.ends.1))
    }

    /// Refuses the first node that is mentioned but never declared.
    pub(super) fn check_declared(&self) -> Result<(), Fault> {
        let undeclared = self.ids.iter().filter(|(_, known)| !known.declared);
        undeclared.min_by_key(|(_, known)| known.index).map_or(Ok(()), |(id, known)| {
            let cause = format!("an edge ends at {}, which is the id of no node", quoted(id));
            Err(Fault::at(known.first_at as usize, cause, "declare that node, or correct the edge"))
        })
    }

    pub(super) fn finish(self) -> Result<Reading, Fault> {
        let Self { scales, directed, nodes, mut edges, mut changes, garbled, ids } = self;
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
        let stated = edges.len();
        edges.retain(|edge| edge.ends.0 != edge.ends.1);
        if edges.len() < stated {
            changes.push(format!("dropped {}", counted(stated - edges.len(), "self-loop")));
        }

        let weighed = edges.iter().filter(|edge| edge.weight.is_some()).count();
        let weighted = weighed > 0 && weighed == edges.len();
        match edges.iter().find(|edge| edge.weight.is_none()) {
            Some(bare) => {
                changes.extend(scales.go_without(weighed, edges.len(), bare.at as usize)?);
            }
            None => scales.check_notation()?,
        }

        let (pairs, weights) = merge_parallel(&edges);
        if pairs.len() < edges.len() {
            let merged = counted(edges.len() - pairs.len(), "parallel edge");
            let how = if weighted { ", keeping the lightest" } else { "" };
            changes.push(format!("merged {merged}{how}"));
        }
        let weights = weighted.then_some(weights);
        if weights.iter().flatten().map(|weight| weight.abs()).sum::<f64>().is_infinite() {
            return Err(Fault::new("the sum of the weights overflows", "scale them down"));
        }
        Ok(Reading { graph: Graph { nodes, edges: pairs, weights }, changes })
    }
}

/// Ids are text, but a spreadsheet or a data frame may have written `7` as `7.0` in one column.
fn lookalikes(ids: &HashMap<Box<str>, Known>) -> Option<String> {
    let twins = ids.iter().filter_map(|(id, known)| {
        let whole = number(id).filter(|number| number.fract() == 0.0)?.to_string();
        (*whole != **id && ids.contains_key(whole.as_str())).then_some((known.index, whole, id))
    });
    let (_, whole, id) = twins.min()?;
    Some(format!("took {} and {} for two nodes", quoted(&whole), quoted(id)))
}

/// Each pair of ends once, in the order of the file, and its least weight.
fn merge_parallel(edges: &[Edge]) -> (Vec<(u32, u32)>, Vec<f64>) {
    let mut places: HashMap<(u32, u32), usize> = HashMap::with_capacity(edges.len());
    let (mut pairs, mut weights) = (Vec::new(), Vec::<f64>::new());
    for &Edge { ends: (a, b), weight, .. } in edges {
        let weight = weight.unwrap_or_default();
        match places.entry((a.min(b), a.max(b))) {
            Entry::Occupied(place) => weights[*place.get()] = weights[*place.get()].min(weight),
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
