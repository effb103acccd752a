//! Random graphs and random damage, in every format.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::{FORMATS, Format, read};
use crate::graph::Graph;
use crate::read::weight::number;

/// Edges as a file states them, loops and parallel ones too, between nodes 0 to `NODES - 1`.
type Edges = Vec<(usize, usize, f64)>;

const NODES: usize = 12;

fn edges() -> impl Strategy<Value = Edges> {
    let weight = prop_oneof![(0..5).prop_map(f64::from), -1e9..1e9];
    vec((0..NODES, 0..NODES, weight), 1..80)
}

/// A name that each format must quote or escape.
fn name(node: usize) -> String {
    format!("{} {node}", ["Köln", "a, b; c", "<x> & [y]", "東京 -- #"][node % 4])
}

/// Names that look like comments, headers, numbers, tuples or syntax, or like one another.
const AWKWARD: &[&str] = &[
    "#red",
    "# 1 Dock",
    "%x",
    "C#",
    "a #b",
    "source",
    "target",
    "weight",
    "from",
    "to",
    "u",
    "v",
    "id",
    "1",
    "01",
    "1.0",
    "-2",
    "1e3",
    "1,5",
    "NaN",
    "null",
    "Oslo",
    "oslo",
    "\u{e9}",
    "e\u{301}",
    "New York",
    "Smith, J",
    "a;b",
    "a|b",
    "(0, 1)",
    "(",
    "{}",
    "it's",
    "say \"hi\"",
    "\"",
    "a:",
    "->",
    "node",
    "&amp;",
    "<b>",
    "=1+2",
    "sep=;",
    "東京",
];

fn awkward_names() -> impl Strategy<Value = Vec<&'static str>> {
    subsequence(AWKWARD, NODES).prop_shuffle()
}

/// A table as a careful program writes it, with quotes only where a reader could not do without.
fn write_table(
    edges: &Edges,
    names: &[&str],
    separator: char,
    header: bool,
    weighted: bool,
) -> String {
    let field = |name: &str| {
        let is_plain = !name.contains([separator, '"'])
            && (separator != ' ' || !name.starts_with(['#', '%']) && !name.ends_with(';'));
        if is_plain { name.to_owned() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
    };
    let rows =
        edges.iter().map(|&(a, b, weight)| [field(names[a]), field(names[b]), weight.to_string()]);
    let rows =
        header.then(|| ["Source", "Target", "Weight"].map(String::from)).into_iter().chain(rows);
    rows.map(|row| row[..2 + usize::from(weighted)].join(&separator.to_string()) + "\n").collect()
}

fn write(format: Format, edges: &Edges) -> String {
    write_named(format, edges, &name)
}

fn write_named(format: Format, edges: &Edges, name: &dyn Fn(usize) -> String) -> String {
    let doubled = |node| name(node).replace('"', "\"\"");
    let nodes = |line: &dyn Fn(usize, String) -> String| -> String {
        (0..NODES).map(|node| line(node, name(node)) + "\n").collect()
    };
    let links = |line: &dyn Fn(usize, usize, f64) -> String| -> String {
        edges.iter().map(|&(a, b, weight)| line(a, b, weight) + "\n").collect()
    };
    let escape = |name: String| html_escape::encode_double_quoted_attribute(&name).into_owned();
    match format {
        Format::Gml => format!(
            "graph [\n{}{}]",
            nodes(&|id, name| format!("node [ id {id} label \"{}\" ]", escape(name))),
            links(&|a, b, weight| format!("edge [ source {a} target {b} weight {weight:e} ]")),
        ),
        Format::GraphMl => format!(
            "<graphml><key id='w' for='edge' attr.name='weight'/><graph>\n{}{}</graph></graphml>",
            nodes(&|id, name| format!(
                "<node id='{id}'><data key='label'>{}</data></node>",
                escape(name)
            )),
            links(&|a, b, weight| format!(
                "<edge source='{a}' target='{b}'><data key='w'>{weight}</data></edge>"
            )),
        ),
        Format::Dot => format!(
            "graph {{\n{}}}",
            links(&|a, b, weight| format!(
                "\"{}\" -- \"{}\" [weight={weight}];",
                name(a).replace('"', "\\\""),
                name(b).replace('"', "\\\"")
            )),
        ),
        Format::Json => {
            let nodes: Vec<_> = (0..NODES).map(|node| json!({"id": name(node)})).collect();
            let link = |&(a, b, weight): &(usize, usize, f64)| json!({"source": name(a), "target": name(b), "weight": weight});
            format!(
                "{:#}",
                json!({"nodes": nodes, "links": edges.iter().map(link).collect::<Vec<_>>()})
            )
        }
        Format::Csv => {
            let rows =
                links(&|a, b, weight| format!("\"{}\",\"{}\",{weight}", doubled(a), doubled(b)));
            format!("source,target,weight\n{rows}")
        }
        Format::EdgeList => {
            links(&|a, b, weight| format!("\"{}\" \"{}\" {weight}", doubled(a), doubled(b)))
        }
    }
}

/// The least weight between each two different nodes.
fn lightest(edges: impl Iterator<Item = (String, String, f64)>) -> BTreeMap<[String; 2], f64> {
    let mut lightest = BTreeMap::new();
    for (a, b, weight) in edges.filter(|(a, b, _)| a != b) {
        let least = lightest.entry(if a < b { [a, b] } else { [b, a] }).or_insert(weight);
        *least = weight.min(*least);
    }
    lightest
}

fn named_edges(graph: &Graph) -> impl Iterator<Item = (String, String, f64)> {
    let label = |node: u32| graph.nodes[node as usize].label.clone();
    let weights = graph.weights.iter().flatten().chain(std::iter::repeat(&0.0));
    graph.edges.iter().zip(weights).map(move |(&(a, b), &weight)| (label(a), label(b), weight))
}

/// The text as one of several editors would save it.
fn saved(text: &str, line_end: &str, encoding: usize) -> Vec<u8> {
    let text = text.replace('\n', line_end);
    let marked = format!("\u{feff}{text}");
    match encoding {
        0 => text.into_bytes(),
        1 => marked.into_bytes(),
        2 => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        _ => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    }
}

/// Whatever is read must be a simple graph with finite weights or a known gap; a refusal must be
/// one line.
fn assert_simple_or_refused(format: Format, bytes: &[u8]) {
    match read(format, bytes) {
        Ok(reading) => {
            let Graph { nodes, edges, weights } = reading.graph;
            let mut pairs = std::collections::HashSet::new();
            for (a, b) in edges {
                assert!(a != b && (a.max(b) as usize) < nodes.len());
                assert!(pairs.insert((a.min(b), a.max(b))));
            }
            assert!(weights.is_none_or(|all| all.len() == pairs.len()
                && all.iter().all(|weight| weight.is_finite() || reading.gaps.first.is_some())));
        }
        Err(error) => assert!(!error.to_string().contains(char::is_control), "{error:?}"),
    }
}

/// Pieces of every format's syntax, which reach further into a reader than random bytes do.
fn fragment() -> impl Strategy<Value = &'static str> {
    let words = r#"[ ] { } < > </ /> " ' \ , ; : = + - -- -> # % // /* & &# &a; ( ) . é 0 1 1,5 1e999 null
        graph node edge subgraph id source target weight sep= <!DOCTYPE <![CDATA[ <graph> <data>"#;
    select(words.split_whitespace().chain([" ", "\t", "\n"]).collect::<Vec<_>>())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_written_graph_reads_back(
        edges in edges(),
        line_end in select(&["\n", "\r\n", "\r", "\n\n"]),
        encoding in 0..4_usize,
    ) {
        let expected = lightest(edges.iter().map(|&(a, b, weight)| (name(a), name(b), weight)));
        for format in FORMATS {
            let graph = read(format, saved(&write(format, &edges), line_end, encoding))?.graph;
            prop_assert_eq!(graph.edges.len(), expected.len(), "{}", format);
            prop_assert_eq!(&lightest(named_edges(&graph)), &expected, "{}", format);
        }
    }

    #[test]
    fn awkward_names_read_back_from_every_format(edges in edges(), names in awkward_names()) {
        let name = |node: usize| names[node].to_owned();
        let expected = lightest(edges.iter().map(|&(a, b, weight)| (name(a), name(b), weight)));
        for format in FORMATS {
            match read(format, write_named(format, &edges, &name)) {
                Ok(reading) => prop_assert_eq!(&lightest(named_edges(&reading.graph)), &expected, "{}", format),
                // Only a table without a header can be ambiguous.
                Err(error) => prop_assert_eq!(format, Format::EdgeList, "{}", error),
            }
        }
    }

    #[test]
    fn a_table_of_awkward_names_reads_back_or_is_refused(edges in edges(), names in awkward_names()) {
        for separator in [',', ';', '\t', '|', ' '] {
            for (header, weighted) in [(true, true), (true, false), (false, true), (false, false)] {
                let text = write_table(&edges, &names, separator, header, weighted);
                let format = if separator == ' ' { Format::EdgeList } else { Format::Csv };
                let Ok(reading) = read(format, &text) else { continue };
                let named = |&(a, b, weight): &(usize, usize, f64)| {
                    (names[a].to_owned(), names[b].to_owned(), if weighted { weight } else { 0.0 })
                };
                // Nothing tells a first edge from `source` to `target` from a header,
// nor one of words above numbers alone.
                let first = [names[edges[0].0], names[edges[0].1]];
                let is_header = |pair: &[&str; 2]| pair.iter().all(|name| first.contains(name));
let is_numeral = |node: usize| number(names[node]).is_some();
let above_numbers = edges[1..].iter().all(|&(a, b, _)| is_numeral(a) && is_numeral(b));
                if header || !above_numbers && ![["source", "target"], ["from", "to"], ["u", "v"]].iter().any(is_header) {
                    prop_assert_eq!(lightest(named_edges(&reading.graph)), lightest(edges.iter().map(named)), "{}", text);
                }
            }
        }
    }

    #[test]
    fn a_cut_is_refused_wherever_the_format_has_an_end_mark(edges in edges(), cut: Index) {
        for format in FORMATS {
            let text = write(format, &edges).into_bytes();
            let part = &text[..cut.index(text.len())];
            match format {
                Format::Csv | Format::EdgeList => assert_simple_or_refused(format, part),
                _ => prop_assert!(read(format, part).is_err(), "{}", format),
            }
        }
    }

    #[test]
    fn damage_never_panics(edges in edges(), damage in vec((any::<Index>(), 0..4_usize, fragment()), 1..4)) {
        for format in FORMATS {
            let mut text = write(format, &edges).into_bytes();
            for (place, length, fragment) in &damage {
                let start = place.index(text.len());
                text.splice(start..text.len().min(start + length), fragment.bytes());
            }
            assert_simple_or_refused(format, &text);
        }
    }

    #[test]
    fn noise_never_panics(bytes in vec(1..=u8::MAX, 0..200), fragments in vec(fragment(), 0..40)) {
        for format in FORMATS {
            assert_simple_or_refused(format, &bytes);
            for start in ["", "graph [", "graph {", "<graphml>"] {
                assert_simple_or_refused(format, (start.to_owned() + &fragments.concat()).as_bytes());
            }
        }
    }
}
