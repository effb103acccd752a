//! Chang-Roberts on a ring of random ids: each way that the command runs it, beside bare tokio and
//! actix.
//!
//! Usage: `ring HUSTINGS [NODES]`. It needs GNU `time`, which tells the command's peak memory.

mod actors;
mod bare;

use std::process::Command;

use benches::{best_of, hand_in, hand_in_with_peak};
use hustings_core::{Purpose, Random};

const ROUNDS: usize = 15;
const SEED: u64 = 1;

enum Contender {
    /// Takes the ids in ring order, and gives the number of messages.
    Peer(fn(Vec<u64>) -> u64),
    /// `hustings run`, with these options.
    Hustings(&'static str),
}

const CONTENDERS: [(&str, Contender); 5] = [
    ("bare tokio, nothing verified", Contender::Peer(bare::elect)),
    ("actix, nothing verified", Contender::Peer(actors::elect)),
    ("virtual clock, tasks, default delays: the default", Contender::Hustings("")),
    (
        "real clock, one thread, no delay",
        Contender::Hustings("--clock real --threads 1 --delay none"),
    ),
    ("virtual clock, inline, default delays", Contender::Hustings("--engine inline")),
];

#[derive(Clone, Copy)]
enum Message {
    Token(u64),
    Elected(u64),
}

fn main() {
    let mut args = std::env::args().skip(1);
    let hustings = args.next().expect("the first argument is the path of `hustings`");
    let mut numbers = args.map(|arg| arg.parse().expect("the other arguments are numbers"));
    let nodes: usize = numbers.next().unwrap_or(200_000);
    match numbers.next().map(|each| &CONTENDERS[each].1) {
        Some(Contender::Peer(elect)) => hand_in(elect(shuffled(nodes))),
        Some(Contender::Hustings(options)) => run(&hustings, nodes, options),
        None => compare(&hustings, nodes),
    }
}

fn compare(hustings: &str, nodes: usize) {
    let args = |each: usize| vec![hustings.to_owned(), nodes.to_string(), each.to_string()];
    let samples = best_of(ROUNDS, &(0..CONTENDERS.len()).map(args).collect::<Vec<_>>());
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

/// The ids that the command draws from the same seed.
fn shuffled(nodes: usize) -> Vec<u64> {
    let mut ids: Vec<u64> = (1..=nodes as u64).collect();
    Random::new(SEED, Purpose::Ids, 0).shuffle(&mut ids);
    ids
}

fn run(hustings: &str, nodes: usize, options: &str) {
    let line = format!("run chang-roberts --topology ring:{nodes} --seed {SEED} {options}");
    let mut command = Command::new("time");
    command.args(["--format=%M", hustings]).args(line.split_whitespace());
    let output = command.output().expect("GNU time is installed");
    let [report, peak] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(output.status.success(), "{report}{peak}");
    let total = report.lines().find_map(|line| line.trim().strip_prefix("all messages"));
    let total = total.and_then(|row| row.split_whitespace().next()?.parse().ok());
    hand_in_with_peak(total.expect("the report counts the messages"), &peak);
}
