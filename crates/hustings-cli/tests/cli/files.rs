//! Small network files of kinds that are easy to misread.

use crate::{json, shell};

const FOLDER: &str = "crates/hustings-cli/tests/networks";

#[test]
fn each_is_read_as_its_author_meant() {
    for (file, nodes, edges) in [
        ("relation-between.tsv --ends 1,3", 5, 5),
        ("ends-last.csv", 4, 3),
        ("hash-row.csv", 4, 3),
        ("space-before-quote.csv", 4, 3),
        ("one-weight-missing.csv", 4, 4),
        ("nan-weight.graphml", 2, 1),
        ("nan-attribute.json", 2, 1),
        ("positions-with-ids.json", 2, 1),
        ("tuple-ends.json", 6, 7),
        ("bars.txt", 3, 2),
        ("flat-elements.cyjs", 2, 1),
    ] {
        for command in ["topology", "run echo -t"] {
            let found = json(&format!("hustings {command} {FOLDER}/{file}"), 0);
            assert!(found["nodes"] == nodes && found["edges"] == edges, "{file}: {found}");
        }
    }
    let drawn = shell(&format!("hustings topology {FOLDER}/flat-elements.cyjs --dot"));
    assert!(drawn.stdout.contains(r#"label="b", pos="9,-4""#), "{}", drawn.stdout);
}

#[test]
fn or_is_refused_with_the_ambiguity() {
    for (file, words) in [
        ("adjacency-list.csv", "`a b` and `b c d` are of unequal length"),
        ("relation-between.tsv", "--ends 1,3"),
        ("counts-first.txt", "`4 3` may count"),
        ("hash-names.edgelist", "`#red #blue`, `#blue ann`"),
        ("one-weight-missing.csv", "csv:4: the edge between `Oslo` and `Riga` has no weight"),
        ("one-weight-missing.csv --unchecked", "--weight none"),
        ("nan-weight.graphml", "graphml:3: the weight `nan`"),
    ] {
        let ran = shell(&format!("hustings run ghs -t {FOLDER}/{file}"));
        assert!(ran.code == 2 && ran.stderr.contains(words), "{file}: {}", ran.stderr);
    }
}

#[test]
fn weights_are_found_or_waived() {
    for (file, weight) in [
        ("value-weights.gml", 6.5),
        ("numpy-weights.gml", 6.5),
        ("ends-last.csv --weight length", 50.75),
        ("one-weight-missing.csv --weight none", 3.0),
    ] {
        assert_eq!(
            json(&format!("hustings run ghs -t {FOLDER}/{file}"), 0)["tree"]["weight"],
            weight
        );
    }
    assert!(
        shell(&format!("hustings topology {FOLDER}/value-weights.gml")).stderr.contains("`value`")
    );
}

#[test]
fn options_for_files_are_refused_without_one() {
    for line in ["run ghs --weight km", "run ghs -t ring:4 --ends 1,2", "compare ghs --format csv"]
    {
        let ran = shell(&format!("hustings {line}"));
        assert!(
            ran.code == 2 && ran.stderr.contains("for reading a file"),
            "{line}: {}",
            ran.stderr
        );
    }
}

#[test]
fn an_export_keeps_large_weights_out_of_the_way_of_graphviz() {
    let export =
        "printf 'a b 1e9\nb c -2e9\n' | hustings topology /dev/stdin --format edgelist --dot";
    assert!(!shell(export).stdout.contains("weight="));
    let run = json(&format!("{export} | hustings run ghs -t /dev/stdin --format dot"), 0);
    assert_eq!(run["tree"]["weight"], -1e9);
}

#[test]
fn sentences_name_nodes_with_their_labels() {
    let network = format!("-t {FOLDER}/one-weight-missing.csv --ids ascending --initiators ids:1");
    let ran = shell(&format!("hustings run echo {network} --crash 4@0s"));
    for words in ["nodes 1 (Oslo)", " (Riga) never decided", ") sent "] {
        assert!(ran.stdout.contains(words), "{}", ran.stdout);
    }
    let found = shell(&format!("hustings check echo {network} --crash 4@0s"));
    assert!(found.stdout.contains("node 1 (Oslo) starts"), "{}", found.stdout);
}
