//! `hustings compare`

use std::fs;

use crate::{json, shell, shell_in};

#[test]
fn the_figures_are_those_that_theory_gives() {
    // With every node starting, LeLann sends n² + n, and Chang-Roberts at its best 3n - 1.
    let line = "hustings compare lelann,chang-roberts --sizes 16,4 --ids ascending --runs 3";
    let found = json(line, 0);
    assert_eq!(found["family"], "ring");
    let expected = [
        ("lelann", 4, 20),
        ("lelann", 16, 272),
        ("chang-roberts", 4, 11),
        ("chang-roberts", 16, 47),
    ];
    let sweeps = found["sweeps"].as_array().unwrap();
    assert_eq!(sweeps.len(), expected.len());
    for (sweep, (algorithm, nodes, messages)) in sweeps.iter().zip(expected) {
        assert_eq!(sweep["algorithm"], algorithm);
        assert_eq!(sweep["nodes"], nodes);
        assert_eq!(sweep["messages"]["max"], messages);
        assert_eq!(sweep["seed"], found["seed"]);
    }
}

#[test]
fn sizes_become_the_nearest_that_the_family_has() {
    let found = json("hustings compare echo,hypercube --sizes 7,9,30 --runs 1", 0);
    let sweeps = found["sweeps"].as_array().unwrap();
    let topologies: Vec<_> = sweeps.iter().map(|sweep| &sweep["topology"]).collect();
    assert_eq!(topologies, ["hypercube:3", "hypercube:5", "hypercube:3", "hypercube:5"]);
}

#[test]
fn a_setting_goes_to_the_algorithms_that_have_it() {
    let ran = shell("hustings compare franklin,itai-rodeh --sizes 4 --set range=9 --runs 2");
    assert_eq!(ran.code, 0, "{}", ran.stderr);
}

#[test]
fn the_csv_and_the_chart_hold_every_series() {
    let folder = tempfile::tempdir().unwrap();
    let line = "hustings compare echo,ghs --sizes 1,8 --runs 2 --seed 5 --csv a.csv --svg a.svg";
    assert_eq!(shell_in(folder.path(), line).code, 0);

    let mut csv = csv::Reader::from_path(folder.path().join("a.csv")).unwrap();
    let rows: Vec<std::collections::HashMap<String, String>> =
        csv.deserialize().collect::<Result<_, _>>().unwrap();
    assert_eq!(rows.len(), 4);
    // Echo sends two messages over each link.
    let columns = ["algorithm", "topology", "messages_min", "messages_bound", "ticks_max"];
    assert_eq!(columns.map(|column| &rows[1][column]), ["echo", "random:8,16", "32", "32", ""]);

    let svg = fs::read_to_string(folder.path().join("a.svg")).unwrap();
    for text in ["echo", "ghs", "Messages", "Virtual time", "</svg>"] {
        assert!(svg.contains(text), "{text}");
    }
}

#[test]
fn a_failed_run_gives_status_1_and_a_command_that_replays_it() {
    let ran = shell("hustings compare chang-roberts --sizes 8 --runs 2 --loss 1");
    assert_eq!(ran.code, 1);
    assert!(ran.stdout.contains("2 failed"), "{}", ran.stdout);
    assert_eq!(shell(ran.stdout.lines().last().unwrap()).code, 1);
}

#[test]
fn a_refusal_touches_no_file() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("old.csv"), "kept").unwrap();
    for (arguments, cause) in [
        ("ghs,chang-robert --svg new.svg", "did you mean `chang-roberts`"),
        ("ghs,ghs --svg new.svg", "named twice"),
        ("ghs,franklin --topology grid --svg new.svg", "franklin on grid"),
        ("ghs --topology rnig --svg new.svg", "did you mean `ring`"),
        ("ghs --topology ring:8 --svg new.svg", "needs a family"),
        ("ghs --sizes 8,0 --svg new.svg", "--sizes"),
        ("ghs --sizes 8,999999999 --svg new.svg", "too large"),
        ("ghs --runs 0 --svg new.svg", "--runs"),
        ("ghs --set meals=2 --svg new.svg", "meals"),
        ("ghs --svg nowhere/new.svg", "cannot write"),
        ("ghs --svg ./old.csv", "named twice"),
    ] {
        let ran = shell_in(folder.path(), &format!("hustings compare {arguments} --csv old.csv"));
        assert_eq!(ran.code, 2, "{arguments}");
        assert!(ran.stderr.contains(cause), "{arguments}: {}", ran.stderr);
    }
    assert_eq!(shell_in(folder.path(), "hustings compare ghs --csv new.csv --svg no/a").code, 2);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    assert_eq!(fs::read_to_string(folder.path().join("old.csv")).unwrap(), "kept");
}

#[test]
fn layouts_of_ids_share_a_chart_that_says_which_is_which() {
    let folder = tempfile::tempdir().unwrap();
    let line = "hustings compare chang-roberts --ids descending,random,ascending --sizes 16 --json";
    let ran = shell_in(folder.path(), &format!("{line} --svg a.svg"));
    let found: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
    let [worst, best] = [0, 2].map(|place| &found["sweeps"][place]);
    assert!(worst["ids"] == "descending" && worst["messages"]["max"] == 16 * 17 / 2 + 16);
    assert!(best["ids"] == "ascending" && best["messages"]["max"] == 3 * 16 - 1);
    let svg = fs::read_to_string(folder.path().join("a.svg")).unwrap();
    for key in ["descending ids (worst", "random ids (average", "ascending ids (best"] {
        assert!(svg.contains(key), "{key}");
    }
    for line in ["run ghs --ids random,ascending", "compare ghs --ids random,random"] {
        assert_eq!(shell_in(folder.path(), &format!("hustings {line}")).code, 2, "{line}");
    }
}
