//! What is measured, in the same way for both systems, and the tables.

use std::fs;
use std::thread::sleep;
use std::time::Duration;

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use rustix::process::{Pid, kill_process};
use testbed::{Process, Signal, find};

use crate::contender::{HOLDERS, WRITES, now};
use crate::systems::{LEASE_MS, NAMES, System};

const LOCKS: usize = 300;
const CONTENTION: Duration = Duration::from_secs(3);

struct Figures {
    lease_ms: f64,
    takeover_ms: Vec<f64>,
    expiry_ms: Vec<f64>,
    hand_over_ms: Vec<f64>,
    member_mb: f64,
    repeated_lock_us: f64,
    passed_lock_us: f64,
    passes_a_second: f64,
}

pub(crate) fn compare(rounds: usize) {
    let both = [System::hustings, System::etcd].map(|start| measure(&start(), rounds));
    let header =
        |title: &str| println!("| {title} | hustings | etcd | Advantage |\n|---|--:|--:|--:|");
    let row =
        |label: &str, decimals: usize, ratio: fn(f64, f64) -> f64, figure: fn(&Figures) -> f64| {
            let [ours, theirs] = both.each_ref().map(figure);
            let times = ratio(ours, theirs);
            println!("| {label} | {ours:.decimals$} | {theirs:.decimals$} | {times:.1}× |");
        };
    let (less, more) = (|ours, theirs| theirs / ours, |ours, theirs| ours / theirs);

    header(&format!("Leadership, {rounds} rounds"));
    row("Lease, ms", 0, less, |it| it.lease_ms);
    row("Takeover after `kill -9`, median ms", 0, less, |it| median(&it.takeover_ms));
    row("Takeover after `kill -9`, worst ms", 0, less, |it| worst(&it.takeover_ms));
    row("The same with the watchdog killed too, median ms", 0, less, |it| median(&it.expiry_ms));
    row("Hand-over after SIGTERM, median ms", 1, less, |it| median(&it.hand_over_ms));
    row("Hand-over after SIGTERM, worst ms", 1, less, |it| worst(&it.hand_over_ms));
    row("Resident memory of a member, MB", 1, less, |it| it.member_mb);
    println!();
    header("One lock, three sharers");
    row("Taken again by its last holder, median µs", 1, less, |it| it.repeated_lock_us);
    row("Taken after another's release, median µs", 0, less, |it| it.passed_lock_us);
    row("Contended, changes of holder a second", 0, more, |it| it.passes_a_second);
}

fn measure(system: &System, rounds: usize) -> Figures {
    let mut candidates = [0, 1, 2].map(|member| system.candidate(member));
    let mut random = Pcg64::seed_from_u64(1);
    let mut succeed = |fault| {
        // Time for the last victim to return, and a random point between two renewals.
        let pause = Duration::from_millis(random.random_range(1000..1667));
        succession(system, &mut candidates, pause, fault)
    };
    let takeover_ms = (0..rounds).map(|_| succeed(Fault::Kill).0).collect();
    let expiry_ms = (0..rounds).map(|_| succeed(Fault::KillWithWatchdog).0).collect();
    let hand_over_ms = (0..rounds).map(|_| succeed(Fault::Terminate).1).collect();

    // Before the locks, whose history etcd would keep.
    sleep(Duration::from_secs(1));
    let (members, lease_ms) = match &system.servers[..] {
        [] => (&candidates[..], LEASE_MS as f64),
        servers => (servers, candidates[0].says("a lease of ").parse::<f64>().unwrap() * 1e3),
    };
    let member_mb = median(&members.iter().map(megabytes).collect::<Vec<_>>());
    for mut candidate in candidates {
        candidate.signal(Signal::KILL);
        candidate.wait();
    }

    let mut lockers = [0, 1, 2].map(|member| system.locker(member));
    lockers.iter().for_each(|locker| _ = locker.says("ready"));
    let mut latency = |who: fn(usize) -> usize| {
        let wait = |turn| lock(&mut lockers[who(turn) % 3..][..1], Duration::ZERO);
        median(&(0..LOCKS).map(wait).collect::<Vec<_>>())
    };
    let (repeated_lock_us, passed_lock_us) =
        (latency(|turn| turn * 3 / LOCKS), latency(|turn| turn));
    fs::write(system.file(HOLDERS), "").unwrap();
    lock(&mut lockers, CONTENTION);
    // To take a lock again is nearly free in hustings, so only changes of holder count.
    let passes = fs::read(system.file(HOLDERS)).unwrap().chunk_by(PartialEq::eq).count();
    let passes_a_second = passes as f64 / CONTENTION.as_secs_f64();
    Figures {
        lease_ms,
        takeover_ms,
        expiry_ms,
        hand_over_ms,
        member_mb,
        repeated_lock_us,
        passed_lock_us,
        passes_a_second,
    }
}

#[derive(Clone, Copy)]
enum Fault {
    Terminate,
    Kill,
    /// As when a container or a machine dies.
    KillWithWatchdog,
}

/// Signals the leader after `pause`, and starts it again once it has a successor. Gives the
/// milliseconds to the successor's first write, from the signal and from the leader's last write.
fn succession(
    system: &System,
    candidates: &mut [Process; 3],
    pause: Duration,
    fault: Fault,
) -> (f64, f64) {
    loop {
        sleep(pause);
        fs::write(system.file(WRITES), "").unwrap();
        let (leader, _) = find("a leader writes", || writes(system).pop());
        if let Fault::KillWithWatchdog = fault {
            // Frozen, it cannot act on the death of the watchdog, nor that on its own.
            candidates[leader].signal(Signal::STOP);
            for watchdog in watchdogs(&candidates[leader]) {
                kill_process(Pid::from_raw(watchdog.parse().unwrap()).unwrap(), Signal::KILL)
                    .unwrap();
            }
        }
        let signalled = now().as_secs_f64() * 1e3;
        candidates[leader].signal(if let Fault::Terminate = fault {
            Signal::TERM
        } else {
            Signal::KILL
        });
        let [last, first] = find("a successor writes", || {
            // Seldom, to leave the processor to them. The times are in the file.
            sleep(Duration::from_millis(50));
            let writes = writes(system);
            let change = writes.windows(2).find(|pair| pair[0].0 != pair[1].0)?;
            Some([change[0], change[1]])
        });
        candidates[leader].wait();
        candidates[leader] = system.candidate(leader);
        // On a busy machine the lead may have changed by itself just then.
        if last.0 == leader && first.1 > signalled {
            return (first.1 - signalled, first.1 - last.1);
        }
    }
}

/// Who wrote, and at which millisecond.
fn writes(system: &System) -> Vec<(usize, f64)> {
    let text = fs::read_to_string(system.file(WRITES)).unwrap();
    let parse = |line: &str| {
        let (name, micros) = line.strip_suffix('\n')?.split_once(' ')?;
        Some((NAMES.iter().position(|known| *known == name)?, micros.parse::<f64>().ok()? / 1e3))
    };
    text.split_inclusive('\n').filter_map(parse).collect()
}

/// Has all of `lockers` take turns for `time`, and gives the microseconds of the longest last wait.
fn lock(lockers: &mut [Process], time: Duration) -> f64 {
    let answered: Vec<_> = lockers.iter().map(|locker| locker.stdout().len()).collect();
    lockers.iter_mut().for_each(|locker| locker.tell(&time.as_millis().to_string()));
    sleep(time);
    let answer = |(locker, line): (&Process, usize)| {
        find("a locker answers", || locker.stdout().get(line)?.parse::<f64>().ok())
    };
    worst(&lockers.iter().zip(answered).map(answer).collect::<Vec<_>>()) / 1e3
}

/// What is resident of `member`, and what its watchdog, which is the same program, adds to that.
fn megabytes(member: &Process) -> f64 {
    let added: f64 = watchdogs(member).filter_map(|id| field(&id, "RssAnon:")).sum();
    (field(&member.id().to_string(), "VmRSS:").unwrap() + added) * 1024.0 / 1e6
}

fn watchdogs(member: &Process) -> impl Iterator<Item = String> {
    let all =
        fs::read_dir("/proc").unwrap().filter_map(|it| it.ok()?.file_name().into_string().ok());
    all.filter(|id| field(id, "PPid:") == Some(member.id().into()))
        .filter(|id| read(id, "cmdline").is_some_and(|words| words.contains("watchdog")))
}

fn read(process: &str, file: &str) -> Option<String> {
    fs::read_to_string(format!("/proc/{process}/{file}")).ok()
}

/// A number from the kernel's status of a process.
pub(crate) fn field(process: &str, name: &str) -> Option<f64> {
    read(process, "status")?.split_once(name)?.1.split_whitespace().next()?.parse().ok()
}

/// As in `5 (2 to 9)`: the median, the least and the most.
pub(crate) fn range(figures: impl IntoIterator<Item = f64>, decimals: usize) -> String {
    let figures: Vec<f64> = figures.into_iter().collect();
    let least = figures.iter().copied().fold(f64::INFINITY, f64::min);
    format!(
        "{:.decimals$} ({least:.decimals$} to {:.decimals$})",
        median(&figures),
        worst(&figures)
    )
}

pub(crate) fn median(figures: &[f64]) -> f64 {
    *figures.to_vec().select_nth_unstable_by(figures.len() / 2, f64::total_cmp).1
}

pub(crate) fn worst(figures: &[f64]) -> f64 {
    figures.iter().copied().fold(0.0, f64::max)
}
