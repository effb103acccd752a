//! Random graphs and random damage, in every format.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::{FORMATS, Format, read};
use crate::graph::Graph;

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

fn write(format: Format, edges: &Edges) -> String {
    let nodes = |line: &dyn Fn(usize, String) -> String| -> String {
        (0..NODES).map(|node| line(node, name(node)) + "\n").collect()
    };
    let links = |line: &dyn Fn(usize, usize, f64) -> String| -> String {
        edges.iter().map(|&(a, b, weight)| line(a, b, weight) + "\n").collect()
    };
    let escape = |name: String| html_escape::encode_text(&name).into_owned();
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
            links(&|a, b, weight| format!("\"{}\" -- \"{}\" [weight={weight}];", name(a), name(b))),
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
            let rows = links(&|a, b, weight| format!("\"{}\",\"{}\",{weight}", name(a), name(b)));
            format!("source,target,weight\n{rows}")
        }
        Format::EdgeList => {
            links(&|a, b, weight| format!("\"{}\" \"{}\" {weight}", name(a), name(b)))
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
    let weights = graph.weights.iter().flatten();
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

/// Whatever is read must be a simple graph with finite weights; a refusal must be one line.
fn assert_simple_or_refused(format: Format, bytes: &[u8]) {
    match read(format, bytes) {
        Ok(reading) => {
            let Graph { nodes, edges, weights } = reading.graph;
            let mut pairs = std::collections::HashSet::new();
            for (a, b) in edges {
                assert!(a != b && (a.max(b) as usize) < nodes.len());
                assert!(pairs.insert((a.min(b), a.max(b))));
            }
            assert!(weights.is_none_or(
                |all| all.len() == pairs.len() && all.iter().all(|weight| weight.is_finite())
            ));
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
