//! What holds of every algorithm. A new one is covered by being listed.

use std::sync::mpsc;
use std::time::Duration;

use hustings::protocol::Timing;
use hustings::report::{Detail, Happening};
use hustings::{AnyAlgorithm, Clock, Delay, Error, Report, Run, catalogue};
use tests::{expect_ok, topology_for, varied_run};

/// The catalogue, or just the algorithms that `ALGORITHMS` names, with commas between.
fn algorithms() -> Vec<AnyAlgorithm> {
    match std::env::var("ALGORITHMS") {
        Ok(names) => names.split(',').map(|name| catalogue::find(name).unwrap()).collect(),
        Err(_) => catalogue::all(),
    }
}

/// A Monte Carlo algorithm may elect several leaders; its own test judges how often.
#[track_caller]
fn expect_allowed(algorithm: &AnyAlgorithm, run: &Run, outcome: Result<Report, Error>) -> Report {
    let may_err = algorithm.spec().error_rate > 0.0;
    match outcome {
        Ok(report) if may_err && report.leaders > 1 && report.violations.len() == 1 => report,
        outcome => expect_ok(run, outcome),
    }
}

#[test]
fn each_is_found_by_its_name_and_is_verified_on_its_example() {
    for algorithm in algorithms() {
        let spec = algorithm.spec();
        assert_eq!(catalogue::find(spec.name).unwrap().spec(), spec);
        assert!(!spec.promises.is_empty() && !spec.summary.is_empty(), "{}", spec.name);
        let run = Run::new(algorithm.clone()).seed(1);
        let report = expect_allowed(&algorithm, &run, run.inline());
        assert!(
            report.messages.bound.is_some() || spec.endless.is_some(),
            "{} states no bound",
            spec.name
        );
    }
}

#[test]
fn each_is_explained() {
    for algorithm in algorithms() {
        let name = algorithm.spec().name;
        let text = catalogue::explain(name).unwrap();
        let is_whole = ["Assumes", "Idea.", "Cost."].iter().all(|part| text.contains(part));
        assert!(
            is_whole && !text.contains("crate::"),
            "{name} needs a page, listed in explain.rs:\n{text}"
        );
    }
}

#[test]
fn each_gives_words_for_every_step() {
    for algorithm in algorithms() {
        for seed in 0..20 {
            let run = varied_run(&algorithm, 12, seed);
            let (sender, events) = mpsc::channel();
            let watch =
                move |event: &hustings::report::Event| sender.send(event.what.clone()).unwrap();
            _ = run.prepare().unwrap().observe(Detail::States, watch).inline().unwrap();
            let mut wordless = None;
            for what in events.try_iter() {
                match what {
                    Happening::Start | Happening::Deliver(_) | Happening::Timeout => {
                        wordless = Some(what);
                    }
                    Happening::Say(_) => wordless = None,
                    Happening::State(_) => assert_eq!(wordless, None, "{}", run.command_line()),
                    _ => {}
                }
            }
        }
    }
}

#[test]
fn each_is_verified_at_every_small_size() {
    for algorithm in algorithms() {
        for (nodes, variant) in (1..=12).flat_map(|nodes| (0..9).map(move |each| (nodes, each))) {
            let topology = topology_for(&algorithm, nodes, variant);
            let run = Run::new(algorithm.clone()).topology(topology).seed(variant as u64);
            _ = expect_allowed(&algorithm, &run, run.inline());
        }
    }
}

#[test]
fn each_is_verified_in_a_thousand_varied_runs() {
    let runs = std::env::var("RUNS").map_or(1000, |runs| runs.parse().unwrap());
    for algorithm in algorithms() {
        for seed in 0..runs {
            let run = varied_run(&algorithm, 64, seed);
            _ = expect_allowed(&algorithm, &run, run.inline());
        }
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn both_engines_write_the_same_trace() {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["inline", "tasks"].map(|name| folder.path().join(name));
    for algorithm in algorithms() {
        for seed in 0..20 {
            let run = varied_run(&algorithm, 16, seed);
            let traced = |path| run.prepare().unwrap().trace(std::fs::File::create(path).unwrap());
            let inline = expect_allowed(&algorithm, &run, traced(&paths[0]).inline());
            let tasks = expect_allowed(&algorithm, &run, traced(&paths[1]).await);
            let [first, second] = paths.each_ref().map(|path| std::fs::read(path).unwrap());
            assert!(first == second, "the traces differ: {}", run.command_line());
            assert_eq!(inline.trace_hash, tasks.trace_hash, "{}", run.command_line());
            assert_eq!(inline.messages, tasks.messages, "{}", run.command_line());
        }
    }
}

async fn verify_on_the_real_clock(runs: u64, with_endless: bool, adjust: impl Fn(Run) -> Run) {
    for algorithm in
        algorithms().into_iter().filter(|it| with_endless || it.spec().endless.is_none())
    {
        for seed in (0..runs).filter(|_| algorithm.spec().timing != Timing::Synchronous) {
            let run = adjust(varied_run(&algorithm, 24, seed).clock(Clock::Real));
            let report = expect_allowed(&algorithm, &run, run.clone().await);
            assert_eq!((report.trace_hash, report.time.virtual_ms), (None, None));
        }
    }
}

/// Pausing tokio's clock spares the waits. The driver still goes by that clock.
#[tokio::test(start_paused = true)]
async fn each_is_verified_on_the_real_clock_under_every_delay() {
    verify_on_the_real_clock(30, true, |run| run).await;
}

/// Endless algorithms are left out: their verdicts would depend on how busy the machine is.
#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn each_is_verified_on_the_real_clock_on_several_threads() {
    verify_on_the_real_clock(10, false, |run| run.delay(Delay::None).stagger(Duration::ZERO)).await;
}
