//! Varying a setting, a row for each run, and distributions.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::{json, shell, shell_in};

fn rows(path: &Path) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_path(path).unwrap().deserialize().map(Result::unwrap).collect()
}

/// The mean rounds until one of `nodes` is left, if those who draw the highest of `range` values go on.
fn expected_rounds(nodes: usize, range: usize) -> f64 {
    let choose =
        |k: usize, j: usize| (0..j).map(|i| (k - i) as f64 / (i + 1) as f64).product::<f64>();
    let share = |values: usize| values as f64 / range as f64;
    let mut rounds = vec![0.0; nodes + 1];
    for k in 2..=nodes {
        // The chance that just j of the k draw the highest value, whichever that is.
        let tie = |j: usize| {
            let others_lower = (0..range).map(|below| share(below).powi((k - j) as i32));
            choose(k, j) * share(1).powi(j as i32) * others_lower.sum::<f64>()
        };
        rounds[k] = (1.0 + (2..k).map(|j| tie(j) * rounds[j]).sum::<f64>()) / (1.0 - tie(k));
    }
    rounds[nodes]
}

#[test]
fn the_rounds_of_itai_and_rodeh_are_as_calculated() {
    let folder = tempfile::tempdir().unwrap();
    let line = "hustings compare itai-rodeh --vary range=2,n,2n --sizes 4,8,16 --runs 1000 --seed 1 --csv r.csv --svg r.svg";
    assert_eq!(shell_in(folder.path(), line).code, 0);
    let rows = rows(&folder.path().join("r.csv"));
    assert_eq!(rows.len(), 9);
    for row in rows {
        let [n, mean, deviation] =
            ["nodes", "rounds_mean", "rounds_deviation"].map(|it| row[it].parse::<f64>().unwrap());
        let range = BTreeMap::from([("2", 2.0), ("n", n), ("2n", 2.0 * n)])[row["range"].as_str()];
        let expected = expected_rounds(n as usize, range as usize);
        assert!((mean - expected).abs() < 4.0 * deviation / 1000_f64.sqrt(), "{expected}: {row:?}");
    }
    let chart = fs::read_to_string(folder.path().join("r.svg")).unwrap();
    assert!(chart.contains("Rounds") && chart.contains("itai-rodeh, range=2n"));
}

#[test]
fn each_row_is_the_run_of_its_seed_and_options() {
    let folder = tempfile::tempdir().unwrap();
    let shared = "--crash leader@1s --until 3s";
    let line = format!(
        "hustings compare raft-election,bully --sizes 3 --runs 3 --seed 5 {shared} \
         --vary timeout=99ms..199ms --vary delay=fixed:1ms,fixed:2ms --runs-csv r.csv --cdf failover_ms --svg r.svg"
    );
    assert_eq!(shell_in(folder.path(), &line).code, 0);
    let all = rows(&folder.path().join("r.csv"));
    assert_eq!(all.len(), 2 * 2 * 3);
    for row in all {
        let set = if row["timeout"].is_empty() { "" } else { "--set timeout=" };
        let [algorithm, timeout, delay, seed] =
            ["algorithm", "timeout", "delay", "seed"].map(|it| &row[it]);
        let report = json(
            &format!(
                "hustings run {algorithm} -t complete:3 {shared} {set}{timeout} --delay {delay} --seed {seed}"
            ),
            0,
        );
        assert_eq!(row["messages"], report["messages"]["total"].to_string());
        assert_eq!(
            (row["failover_ms"].parse().ok(), row["verdict"].as_str()),
            (report["failover_ms"].as_f64(), "ok")
        );
    }
    assert!(
        fs::read_to_string(folder.path().join("r.svg")).unwrap().contains("bully, delay=fixed:2ms")
    );
}

#[test]
fn the_spread_of_a_sweep_is_that_of_its_rows() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("r.csv");
    let sweep = json(
        &format!("hustings sweep chang-roberts --runs 200 --seed 1 --runs-csv {}", path.display()),
        0,
    );
    let mut messages: Vec<u64> =
        rows(&path).iter().map(|row| row["messages"].parse().unwrap()).collect();
    messages.sort_unstable();
    let spread = &sweep["messages"];
    assert_eq!(
        [&spread["min"], &spread["p50"], &spread["p99"], &spread["max"]],
        [0, 99, 197, 199].map(|it| messages[it])
    );
}

#[test]
fn what_cannot_be_varied_or_drawn_is_refused_with_what_can() {
    for (options, cause) in [
        ("--vary rang=2,3", "choose from range, size, initiators"),
        ("--vary seed=1,2", "cannot vary `seed`"),
        ("--vary range=2,1", "can never break a tie"),
        ("--vary range=2,2", "given twice"),
        ("--vary range=2 --set range=3", "would be ignored"),
        ("--vary loss=0,x", "write a chance"),
        ("--vary delay=none --delay none", "would be ignored"),
        ("--vary ids=ascending", "would be ignored"),
        ("--cdf speed --svg /dev/null", "choose from messages, bytes, rounds"),
        (
            "--cdf failover_ms --svg /dev/null",
            "no run has the figure `failover_ms`; choose from messages, rounds",
        ),
    ] {
        let ran = shell(&format!("hustings compare itai-rodeh {options}"));
        assert!(
            ran.code == 2 && ran.stdout.is_empty() && ran.stderr.contains(cause),
            "{options}\n{}",
            ran.stderr
        );
    }
}
