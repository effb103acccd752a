//! `sweep`.

use crate::json;

#[test]
fn the_mean_of_chang_roberts_is_n_times_the_harmonic_number() {
    let sweep = json("hustings sweep chang-roberts --topology ring:16 --runs 4000 --seed 0", 0);
    let harmonic: f64 = (1..=16).map(|i| 1.0 / f64::from(i)).sum();
    let mean = sweep["messages"]["mean"].as_f64().unwrap();
    assert!((mean - (16.0 * harmonic + 16.0)).abs() < 0.5, "{mean}");
    assert_eq!(sweep["runs"], 4000);
    assert!(sweep["failures"].as_array().unwrap().is_empty() && sweep["rounds"].is_null());
}

#[test]
fn neither_threads_nor_engine_change_the_result() {
    let sweep =
        |flags| json(&format!("hustings sweep ghs --runs 300 --seed 9 --loss 0.002 {flags}"), 1);
    assert_eq!(sweep("--threads 1"), sweep("--threads 3"));
    assert_eq!(sweep("--threads 1"), sweep("--engine tasks"));
}

#[test]
fn each_failure_replays() {
    let sweep =
        json("hustings sweep ghs -t path:2 --links reorder --unchecked --runs 200 --seed 0", 1);
    for failure in sweep["failures"].as_array().unwrap().iter().take(3) {
        let run = json(failure["replay"].as_str().unwrap(), 1);
        for field in ["seed", "verdict", "violations"] {
            assert_eq!(run[field], failure[field]);
        }
    }
}
