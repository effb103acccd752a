//! Formats that are not read. Some could be misread as an edge list, which would give the wrong
//! graph, so each is refused by name, with a way to convert it.

use std::collections::BTreeSet;

use super::error::Fault;

#[derive(Clone, Copy)]
pub(super) enum Foreign {
    Pajek,
    Gexf,
    MatrixMarket,
    Metis,
}

impl Foreign {
    pub(super) fn of_extension(extension: &str) -> Option<Self> {
        match extension {
            "net" | "paj" | "pajek" => Some(Self::Pajek),
            "gexf" => Some(Self::Gexf),
            "mtx" | "mm" => Some(Self::MatrixMarket),
            "graph" | "metis" => Some(Self::Metis),
            _ => None,
        }
    }

    /// The format that `text` is in, whatever its file is called.
    pub(super) fn of_text(text: &str) -> Option<Self> {
        let mut lines = text.lines().skip_while(|line| line.trim().is_empty()).peekable();
        let begins = |line: &str, keyword: &str| {
            line.split_whitespace().next().is_some_and(|word| word.eq_ignore_ascii_case(keyword))
        };
        if begins(lines.peek()?, "%%MatrixMarket") || begins(lines.peek()?, "%MatrixMarket") {
            return Some(Self::MatrixMarket);
        }
        let lines = lines.filter(|line| !line.starts_with('%'));
        let mut lines = lines.skip_while(|line| line.trim().is_empty());
        let first = lines.next()?;
        if begins(first, "*Vertices") || begins(first, "*Network") {
            return Some(Self::Pajek);
        }
        if first.trim_start().starts_with('<') {
            let root = text.split('<').skip(1).find(|tag| !tag.starts_with(['?', '!']))?;
            return root.starts_with("gexf").then_some(Self::Gexf);
        }
        is_metis(first, lines)?.then_some(Self::Metis)
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Pajek => "Pajek",
            Self::Gexf => "GEXF",
            Self::MatrixMarket => "Matrix Market",
            Self::Metis => "METIS",
        }
    }

    /// Refuses a file for this `cause`.
    pub(super) fn fault(self, cause: String) -> Fault {
        let code = match self {
            Self::Pajek => "igraph.Graph.Read_Pajek(IN).write_graphml(\"out.graphml\")",
            Self::Gexf => "networkx.write_gml(networkx.read_gexf(IN), \"out.gml\")",
            Self::MatrixMarket => {
                "networkx.write_graphml(networkx.Graph(scipy.io.mmread(IN)), \"out.graphml\")"
            }
            Self::Metis => {
                "networkx.write_graphml(networkit.nxadapter.nk2nx(\
                 networkit.readGraph(IN, networkit.Format.METIS)), \"out.graphml\")"
            }
        };
        Fault::new(cause, format!("convert it, as with `{code}` in Python"))
    }
}

/// METIS has no keyword. Its `header` counts the nodes and the edges, a line for each node lists
/// its neighbours from 1, and each edge is listed from both ends.
fn is_metis<'a>(header: &str, mut lines: impl Iterator<Item = &'a str>) -> Option<bool> {
    let numbers = |line: &str| {
        line.split_whitespace().map(|word| word.parse().ok()).collect::<Option<Vec<usize>>>()
    };
    let header = numbers(header).filter(|header| (2..=4).contains(&header.len()))?;
    let (nodes, edges, flags) = (header[0], header[1], header.get(2).copied().unwrap_or(0));
    // The digits say whether a line has a size, weights of the node, and a weight after each neighbour.
    let [has_size, has_weights, has_edge_weights] = [flags / 100, flags / 10 % 10, flags % 10];
    let before = has_weights.checked_mul(*header.get(3).unwrap_or(&1))?.checked_add(has_size)?;
    let (mut unanswered, mut answered) = (BTreeSet::new(), 0);
    for node in 1..=nodes {
        let line = numbers(lines.next()?)?;
        for &other in line.get(before..)?.iter().step_by(1 + has_edge_weights) {
            if other > node && other <= nodes {
                unanswered.insert((node, other));
            } else if unanswered.remove(&(other, node)) {
                answered += 1;
            } else {
                return None;
            }
        }
    }
    let is_all = lines.all(|line| line.trim().is_empty());
    Some(is_all && unanswered.is_empty() && answered == edges && edges > 0)
}
