//! Random faults among `hustings lock` clients that all want one key, and among their voters.
//!
//! No command looks at a lease, so any write after one with a higher token shows two holders.
#![cfg(target_os = "linux")]

use std::collections::BTreeMap;
use std::thread::sleep;
use std::time::Duration;

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use testbed::{Process, Signal, Site, until};

use crate::{TRIANGLE, VOTE_ONLY, hustings, start};

const VOTERS: [char; 3] = ['a', 'b', 'c'];
const CLIENTS: [char; 3] = ['x', 'y', 'z'];
/// The default, which clients and voters keep.
const LEASE_MS: u64 = 1000;
/// Ignores SIGTERM, and writes from a child.
const WRITER: &str = r#"trap "" TERM
    (while echo "write $CLIENT $$ $HUSTINGS_TOKEN" >>witness; do sleep 0.05; done) & wait"#;

struct Contest {
    clients: BTreeMap<char, Process>,
    site: Site,
    random: Pcg64,
}

impl Contest {
    fn start_client(&mut self, client: char) {
        let join = VOTERS.map(|voter| self.site.pin(voter).to_string()).join(",");
        let mut lock = hustings(&format!("lock job --grace 200ms --join {join}"));
        lock.args(["--", "sh", "-c", WRITER]).env("CLIENT", client.to_string());
        self.clients.insert(client, Process::start(lock.current_dir(self.site.folder())));
    }

    /// Wakes or restarts everything, and waits until a holder writes.
    fn recover(&mut self) {
        for voter in VOTERS {
            self.site.pin(voter);
            match self.site.is_running(voter) {
                true => self.site.signal(voter, Signal::CONT),
                false => start(&mut self.site, voter, VOTE_ONLY),
            }
        }
        let enough = self.site.witness().verdict().accepted + 3;
        until("a holder writes", || {
            // One that has lost the key ends, at any time.
            for client in CLIENTS {
                if !self.clients.get_mut(&client).is_some_and(|it| it.try_signal(Signal::CONT)) {
                    self.start_client(client);
                }
            }
            self.site.witness().verdict().accepted >= enough
        });
    }

    fn strike(&mut self) {
        let voter = *VOTERS.choose(&mut self.random).unwrap();
        let anyone = *CLIENTS.choose(&mut self.random).unwrap();
        let (holder, _) = self.site.witness().verdict().leader.unwrap();
        let victim = if self.random.random_ratio(1, 4) { anyone } else { holder };
        let client = self.clients.get_mut(&victim).unwrap();
        match self.random.random_range(0..10) {
            0..=2 => _ = client.try_signal(Signal::KILL),
            3..=6 => _ = client.try_signal(Signal::STOP),
            7 => _ = client.try_signal(Signal::TERM),
            _ if !self.site.is_running(voter) => start(&mut self.site, voter, VOTE_ONLY),
            8 => _ = self.site.stop(voter, Signal::KILL),
            _ => self.site.signal(voter, Signal::STOP),
        }
    }
}

#[test]
fn chaos_never_gives_a_key_two_holders_or_a_falling_token() {
    let given = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let (rounds, seed) = (given("ROUNDS", 4), given("SEED", 1));
    println!("lock clients: replay with `just chaos {rounds} {seed}`");
    let (site, random) = (Site::new(TRIANGLE), Pcg64::seed_from_u64(seed));
    let mut contest = Contest { clients: BTreeMap::new(), site, random };
    contest.recover();
    for _ in 0..rounds {
        for _ in 0..contest.random.random_range(1..=2) {
            contest.strike();
            sleep(Duration::from_millis(contest.random.random_range(0..2 * LEASE_MS)));
        }
        contest.recover();
    }
    let verdict = contest.site.witness().verdict();
    let (holders, writes, overlaps) = (verdict.terms, verdict.accepted, verdict.refused);
    println!(
        "lock clients: {rounds} rounds, {holders} holders, {writes} writes, {overlaps} overlaps"
    );
    assert_eq!((verdict.violations, overlaps), (vec![], 0));
}
