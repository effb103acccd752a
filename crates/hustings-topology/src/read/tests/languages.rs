//! The formats that have a grammar: GML, GraphML, DOT and JSON.

use super::Format::{Dot, Gml, GraphMl, Json};
use super::{ReadOptions, assert_reads, assert_refuses, edges, read, read_with};
use crate::graph::Vertex;

#[test]
fn gml_is_read_by_its_grammar() {
    assert_reads(
        Gml,
        &[
            ("graph[edge[source 1 target +02 Weight 1.5E1]node[id 1]node[id 2]]", "1-2:15"),
            (
                r#"Creator "x [" # a comment ]
                graph [ node [ id 1 label "K&ouml;ln &#38; co" graphics [ id 9 ] ]
                node [ id "b" label "two
lines" ] edge [ source 1 target "b" graphics [ weight 3 ] ] ]"#,
                "Köln & co-two lines",
            ),
            (
                r#"graph [ node [ id 1 label "a" ] node [ id 2 label "a" ] edge [ source 1 target 2 ] ]"#,
                "a-a",
            ),
        ],
    );
    assert_refuses(
        Gml,
        &[
            ("graph [\nnode [ id 1 ]\nnode [ id 1 ] ]", 3, "a second node"),
            ("graph [ node [ id 1 ]\nedge [ source 1 target 2 ] ]", 2, "id of no node"),
            ("graph [ node [ id 1 ]\nedge [ source 1 ] ]", 2, "lacks an end"),
            ("graph [\nnode [ id 1", 2, "never closed"),
            ("graph [ \u{1b} ]", 1, "U+001B"),
        ],
    );
}

fn graphml(keys: &str, edges: &str) -> String {
    format!(
        r#"<graphml>{keys}<graph><node id="a"/><node id="b"/><node id="c"/>{edges}</graph></graphml>"#
    )
}

#[test]
fn graphml_is_read_by_its_schema() {
    let with_default = graphml(
        r#"<key id="d0" for="node" attr.name="weight"/>
        <key id="d1" for="edge" attr.name="weight"><default>7</default></key>"#,
        r#"<edge source="a" target="b"/>
        <edge source="b" target="c"><data key="d1"> <![CDATA[2]]>.&#53; </data></edge>"#,
    );
    let nested = graphml(
        "",
        r#"<!-- <node id="a"/> --><edge source="a" target="d::e" targetport="p"/>
        <node id="d"><graph><node id="d::e"><port name="p"/></node></graph></node>"#,
    );
    let prefixed = r#"<!DOCTYPE graphml [<!ENTITY co "&amp; co">]><g:graphml xmlns:g="x"><g:graph>
        <g:node id='a &co;'/><g:node id="b"/><g:edge source="a &amp; co" target="b"/></g:graph></g:graphml>"#;
    assert_reads(
        GraphMl,
        &[(&with_default, "a-b:7 b-c:2.5"), (&nested, "a-d::e"), (prefixed, "a & co-b")],
    );

    let entities: String =
        (1..30).map(|n| format!(r#"<!ENTITY e{n} "&e{0};&e{0};">"#, n - 1)).collect();
    let doubling = format!(r#"<!DOCTYPE graphml [<!ENTITY e0 "ha">{entities}]><graphml/>"#);
    assert_refuses(
        GraphMl,
        &[
            (&graphml("", "\n<hyperedge/>"), 2, "hyperedge"),
            (&graphml("", "\n<edge source='a' target='z'/>"), 2, "id of no node"),
            (&graphml("", "\n<node id='&elsewhere;'/>"), 2, "not declared"),
            ("<graphml>\n<graph>\n<node id='a'/>", 2, "never closed"),
            ("<graphml>\n<graph></graphml>", 2, "not well-formed"),
            ("<svg/>", 1, "root element"),
            (&doubling, 1, "entities expand"),
        ],
    );
}

#[test]
fn yed_edge_labels_can_be_weights() {
    let text = graphml(
        r#"<key id="d9" for="edge" yfiles.type="edgegraphics"/>"#,
        r#"<edge source="a" target="b"><data key="d9"><y:PolyLineEdge>
        <y:EdgeLabel>12<y:LabelModel/></y:EdgeLabel></y:PolyLineEdge></data></edge>"#,
    );
    let options = ReadOptions::default().format(GraphMl).weight("label");
    assert_eq!(edges(&read_with(text, &options).unwrap()), "a-b:12");
}

#[test]
fn dot_is_read_by_its_grammar() {
    assert_reads(
        Dot,
        &[
            ("GRAPH { a -- b -- c [weight=2] }", "a-b:2 b-c:2"),
            ("digraph g { rankdir=LR; {a b} -> subgraph s {c; d} }", "a-c a-d b-c b-d"),
            ("graph { subgraph s {a} subgraph s {b} -- c }", "a-c b-c"),
            (
                "graph { edge [weight=1] { edge [weight=5] a--b } b--c c--d [x=1][weight=\"3\"] }",
                "a-b:5 b-c:1 c-d:3",
            ),
            ("# 1\ngraph { /* } */ a:p:n -- \"b\" + \"c\":s // }\n -1.5 -- <a> }", "a-bc -1.5-a"),
            ("graph { \"node\" -- \"x\\\"\\\ny\" }", "node-x\"y"),
            ("graph { a [label=<<b>A</b> &amp; co>] b [label=\"B\\n2\"] a -- b }", "A & co-B 2"),
            ("graph { a -- b [weight=1] b -- a [weight=4] }", "a-b:1"),
            ("digraph { a->-1--b [weight=1e-3] # c\n}", "a--1:0.001 -1-b:0.001"),
            ("strict graph { a -- b [weight=1] b -- a [weight=4] }", "a-b:4"),
        ],
    );
    let side: String = (0..6000).map(|node| format!("{node} ")).collect();
    assert_refuses(
        Dot,
        &[
            ("graph {\na -- b", 1, "never closed"),
            ("graph {\na -- node }", 2, "keyword `node`"),
            ("graph {\n10.0.0.1 -- b }", 2, "neither a name nor a number"),
            ("graph {\nleaf-1 -- spine }", 2, "`leaf-1` is neither"),
            ("graph {\nC# -- b\n}", 2, "`C#` is neither"),
            ("graph {\na – b }", 2, "neither"),
            ("graph {\n“a” -- b }", 2, "neither"),
            ("graph {\na\u{a0}-- b }", 2, "neither"),
            ("graph {\na -- b [weight=1,5] }", 2, "`5` has no value"),
            ("graph {\na -- b [weight 5] }", 2, "`weight` has no value"),
            (&format!("graph {{ {{{side}}} -- {{{side}}} }}"), 1, "more than 33554432 edges"),
        ],
    );
}

#[test]
fn json_is_read_as_its_writers_mean_it() {
    let texts = [
        r#"{"nodes": [{"id": "a"}, {"id": "b"}], "edges": [{"source": "a", "target": "b", "weight": 2}]}"#,
        r#"{"links": [{"source": 1, "target": 0, "weight": "2"}], "nodes": [{"name": "b"}, {"name": "a"}]}"#,
        r#"{"Nodes": [{"ID": 1, "label": "a"}, {"ID": 0, "label": "b"}], "Edges": [{"from": 1, "to": 0, "Weight": 2}]}"#,
        r#"{"nodes": ["a", "b"], "links": [{"source": {"id": "a"}, "target": {"id": "b"}, "weight": 2}]}"#,
        r#"{"elements": {"nodes": [{"data": {"id": "a"}}, {"data": {"id": "b"}}],
            "edges": [{"data": {"source": "a", "target": "b", "weight": 2}}]}}"#,
        r#"{"nodes": [{"id": 7, "name": "a"}, {"id": 9, "name": "b"}], "links": [["a", "b", 2]]}"#,
        r#"{"nodes": [{"id": 1, "name": "a"}, {"id": 2, "name": "b"}], "links": [[0, 1, 2]]}"#,
        r#"{"nodes": [{"id": "a", "NaN": [NaN, -Infinity, "\\"]}, {"id": "b"}], "links": [["a", "b", 2]]}"#,
        r#"[{"data": {"source": "a", "target": "b", "weight": 2}}, {"data": {"id": "a"}}, {"data": {"id": "b"}}]"#,
        r#"[{"source": "survey", "from": "a", "to": "b", "value": 2}]"#,
        r#"{"vertices": [{"id": 1, "name": "a"}, {"id": 2, "name": "b"}], "edges": [[1, 2, 2]]}"#,
        r#"[{"source": "a", "target": "b", "attributes": {}, "properties": {"weight": 2}}]"#,
        r#"{"graph": {"edges": [["a", "b", 2]]}}"#,
        r#"[{"source": "a", "target": "b", "weight": 2}]"#,
    ];
    assert_reads(Json, &texts.map(|text| (text, "a-b:2")));
    assert_refuses(
        Json,
        &[
            ("{\"nodes\": [1,\n1], \"links\": []}", 2, "a second node"),
            ("{\"nodes\": [1], \"links\": [\n[1, 2]]}", 2, "id of no node"),
            ("{\"nodes\": [{}], \"links\": [\n[0, 1]]}", 2, "id of no node"),
            ("{\"links\": [\n[1, ", 2, "ends in the middle"),
            (r#"[["a", "feeds", "b"]]"#, 1, "which two items"),
            ("[[0, 1, 1, 0], [1, 0, 1, 1]]", 1, "which two items"),
            (r#"[{"source": "a", "target": null}]"#, 1, "lacks an end"),
            (r#"{"elements": [{"data": {"id": "e", "source": "a"}}]}"#, 1, "lacks an end"),
            (r#"[{"source": "a", "target": NaN}]"#, 1, "may lack an end"),
            (r#"[{"source": "", "target": "a"}]"#, 1, "may lack an end"),
            (r#"[{"source": "a", "target": ["b", "c"]}]"#, 1, "its neighbours"),
            (r#"[["source", "target"], ["a", "b"]]"#, 1, "a header"),
            ("{\"nodes\": []}", 0, "no `links` or `edges`"),
        ],
    );
}

#[test]
fn nesting_is_limited() {
    let deep = |start: &str, level: &str| start.to_owned() + &level.repeat(200_000);
    assert_refuses(Gml, &[(&deep("graph [ ", "a [ "), 1, "nesting")]);
    assert_refuses(Dot, &[(&deep("graph ", "{ a -- "), 1, "nesting")]);
    assert_refuses(Json, &[(&deep("{\"x\": ", "["), 1, "nesting")]);
    assert_refuses(GraphMl, &[(&deep("<graphml>", "<graph>"), 1, "nesting")]);
    assert_refuses(GraphMl, &[(&deep("<graphml><node id='a'><data>", "<x>"), 1, "nesting")]);
}

#[test]
fn labels_and_coordinates_are_kept_with_y_upwards() {
    let cases = [
        (Gml, r#"graph [ node [ id 0 label "A" Latitude 2 Longitude 1 ] ]"#),
        (Gml, r#"graph [ node [ id 0 label "A" graphics [ x 1 y -2 ] ] ]"#),
        (Dot, r#"graph { n [label=A, pos="1,2!"] }"#),
        (Json, r#"{"elements": [{"data": {"id": "A"}, "position": {"x": 1, "y": -2}}]}"#),
        (Json, r#"{"nodes": [{"id": 0, "name": "A", "pos": [1, 2]}], "links": []}"#),
        (
            GraphMl,
            r#"<graphml><key id="k" attr.name="x"/><graph><node id="A">
            <data key="k">1</data><data key="y">2</data></node></graph></graphml>"#,
        ),
        (
            GraphMl,
            r#"<graphml><graph><node id="n0"><data key="d6"><y:ShapeNode><y:Geometry x="1" y="-2"/>
            <y:NodeLabel x="9">A</y:NodeLabel></y:ShapeNode></data></node></graph></graphml>"#,
        ),
    ];
    for (format, text) in cases {
        let expected = Vertex { label: "A".to_owned(), position: Some((1.0, 2.0)) };
        assert_eq!(read(format, text).unwrap().graph.nodes, [expected], "in {text}");
    }
}
