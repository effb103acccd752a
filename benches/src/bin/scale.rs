//! How cost grows from 100,000 to 1,000,000 nodes, and how a sweep gains from a second core.

use benches::{best_of, hand_in};
use hustings::{Run, catalogue};

const SIZES: [(&str, &str, u64); 4] = [
    ("chang-roberts", "ring:100000", 100_000),
    ("chang-roberts", "ring:1000000", 1_000_000),
    ("ghs", "grid:316x316", 99_856),
    ("ghs", "grid:1000x1000", 1_000_000),
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let run = |name, topology: &str| {
        Ok::<_, hustings::Error>(
            Run::new(catalogue::find(name)?).topology(topology.parse()?).seed(1),
        )
    };
    match args.as_slice() {
        [algorithm, topology] => {
            let runtime = tokio::runtime::Builder::new_current_thread().build()?;
            let report = runtime.block_on(run(algorithm, topology)?.into_future())?;
            assert!(report.is_ok(), "{:?}", report.violations);
            hand_in(report.messages.total);
        }
        [threads] => {
            let sweep = run("ghs", "random:64,128")?.sweep(20_000).threads(threads.parse()?);
            let summary = sweep.execute()?;
            assert!(summary.is_ok());
            hand_in((summary.messages.mean * summary.runs as f64).round() as u64);
        }
        _ => compare(),
    }
    Ok(())
}

fn compare() {
    let args =
        SIZES.map(|(algorithm, topology, _)| vec![algorithm.to_owned(), topology.to_owned()]);
    println!("| As tasks | Messages | Seconds | ns a message | Peak MB | Bytes a node |");
    println!("|---|--:|--:|--:|--:|--:|");
    for ((algorithm, topology, nodes), sample) in SIZES.into_iter().zip(best_of(2, &args)) {
        println!(
            "| `{algorithm}` on `{topology}` | {} | {:.2} | {:.0} | {} | {} |",
            sample.work,
            sample.time.as_secs_f64(),
            1e9 / sample.rate(),
            sample.peak_bytes / 1_000_000,
            sample.peak_bytes / nodes,
        );
    }
    let sweeps = best_of(5, &[vec!["1".to_owned()], vec!["2".to_owned()]]);
    assert_eq!(sweeps[0].work, sweeps[1].work, "threads do not change the result");
    println!(
        "\nA sweep on two threads is {:.2} times as fast as on one.",
        sweeps[1].rate() / sweeps[0].rate()
    );
}
