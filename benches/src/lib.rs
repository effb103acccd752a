//! What the benchmarks share. Each is a binary under `src/bin`, run by a `just` recipe.
//!
//! A contender runs in a process of its own, so that its time and peak memory are the whole
//! process's. The benchmark starts itself again for that, with arguments that name the contender.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// What one process did, and what that cost.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    /// How many messages, states or runs it got through.
    pub work: u64,
    /// From its start to its exit.
    pub time: Duration,
    /// Its peak resident memory.
    pub peak_bytes: u64,
}

impl Sample {
    /// Work a second.
    pub fn rate(&self) -> f64 {
        self.work as f64 / self.time.as_secs_f64()
    }
}

/// Runs this program again with each list of arguments in turn, `rounds` times over, and gives the
/// quickest sample of each. Taking turns spreads any other load on the machine over all of them.
pub fn best_of(rounds: usize, contenders: &[Vec<String>]) -> Vec<Sample> {
    let samples: Vec<Vec<Sample>> =
        (0..rounds).map(|_| contenders.iter().map(|args| sample(args)).collect()).collect();
    let best = |each| samples.iter().map(|round| round[each]).min_by_key(|it: &Sample| it.time);
    (0..contenders.len()).filter_map(best).collect()
}

/// The last act of a contender: it tells how much `work` it did. This needs Linux.
pub fn hand_in(work: u64) {
    let status = std::fs::read_to_string("/proc/self/status").expect("Linux reports memory");
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    hand_in_with_peak(work, peak.expect("the status gives the peak"));
}

/// The same for a contender whose work was done by another process, which peaked at so many KiB.
pub fn hand_in_with_peak(work: u64, peak: &str) {
    println!("{work} {}", peak.trim());
}

fn sample(args: &[String]) -> Sample {
    let mut command = Command::new(std::env::current_exe().expect("this program has a path"));
    let began = Instant::now();
    let output = command.args(args).stderr(Stdio::inherit()).output().expect("it starts again");
    let time = began.elapsed();
    assert!(output.status.success(), "{args:?} failed");
    let text = String::from_utf8_lossy(&output.stdout);
    let mut figures = text.split_whitespace().map(|figure| figure.parse::<u64>().ok());
    let mut next = || figures.next().flatten().expect("a contender hands in two figures");
    Sample { work: next(), time, peak_bytes: next() * 1024 }
}
