//! Chang-Roberts on a ring of random ids: each way to run it, beside bare tokio and actix.
//!
//! Usage: `ring [NODES]`

mod actors;
mod bare;

use benches::{best_of, hand_in};
use hustings::algorithms::ChangRoberts;
use hustings::{Clock, Delay, Ids, Report, Run};
use rand::SeedableRng;
use rand::seq::SliceRandom;

const ROUNDS: usize = 15;

/// Takes the ids in ring order, and gives the number of messages.
type Contender = fn(Vec<u64>) -> u64;

const CONTENDERS: [(&str, Contender); 5] = [
    ("bare tokio, nothing verified", |ids| on_one_thread(bare::elect(ids))),
    ("actix, nothing verified", actors::elect),
    ("real clock, one thread, no delay", |ids| {
        verified(on_one_thread(run(ids).clock(Clock::Real).delay(Delay::None)))
    }),
    ("virtual clock, tasks, default delays", |ids| verified(on_one_thread(run(ids)))),
    ("virtual clock, inline, default delays", |ids| verified(run(ids).inline())),
];

#[derive(Clone, Copy)]
enum Message {
    Token(u64),
    Elected(u64),
}

fn main() {
    let mut args = std::env::args().skip(1).map(|arg| arg.parse().expect("arguments are numbers"));
    let nodes: usize = args.next().unwrap_or(200_000);
    match args.next() {
        Some(contender) => hand_in(CONTENDERS[contender].1(shuffled(nodes))),
        None => compare(nodes),
    }
}

fn compare(nodes: usize) {
    let args = (0..CONTENDERS.len()).map(|each| vec![nodes.to_string(), each.to_string()]);
    let samples = best_of(ROUNDS, &args.collect::<Vec<_>>());
    let bare = samples[0];
    println!("{nodes} nodes, {} messages, best of {ROUNDS}\n", bare.work);
    println!("| | Million messages/s | Against bare tokio | Peak MB | Against bare tokio |");
    println!("|---|--:|--:|--:|--:|");
    for ((name, _), sample) in CONTENDERS.iter().zip(samples) {
        assert_eq!(sample.work, bare.work, "the ids alone fix the number of messages");
        println!(
            "| {name} | {:.2} | {:.2} | {:.0} | {:.2} |",
            sample.rate() / 1e6,
            sample.rate() / bare.rate(),
            sample.peak_bytes as f64 / 1e6,
            sample.peak_bytes as f64 / bare.peak_bytes as f64,
        );
    }
}

fn shuffled(nodes: usize) -> Vec<u64> {
    let mut ids: Vec<u64> = (1..=nodes as u64).collect();
    ids.shuffle(&mut rand_pcg::Pcg64::seed_from_u64(1));
    ids
}

fn run(ids: Vec<u64>) -> Run {
    let ring = format!("ring:{}", ids.len()).parse().expect("the size is within the limit");
    Run::new(ChangRoberts).topology(ring).ids(Ids::List(ids)).seed(1)
}

fn verified(report: Result<Report, hustings::Error>) -> u64 {
    let report = report.expect("the run is made");
    assert!(report.is_ok(), "{:?}", report.violations);
    report.messages.total
}

fn on_one_thread<F: IntoFuture>(future: F) -> F::Output {
    let runtime = tokio::runtime::Builder::new_current_thread().build();
    runtime.expect("a runtime starts").block_on(future.into_future())
}
