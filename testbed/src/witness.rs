//! A file to which all processes append, so that the kernel orders what they did.
//!
//! | Line | Meaning |
//! |---|---|
//! | `write NODE RUN TOKEN [LENGTH]` | A leader offers a write to the store. It knew its lease to be valid when the file had this length; by default, just now |
//! | `hold NODE RESOURCE`, `free NODE RESOURCE` | Written while the lock is held |
//! | `pause NODE`, `gone NODE` | The site is about to pause a node, or has seen it end |
//!
//! The file is also the log of a fenced store, which takes a write unless it has taken a higher
//! token.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::sync::Mutex;

use crate::find;

/// One process's handle on the file.
#[derive(Debug)]
pub struct Witness {
    file: File,
    judge: Mutex<(BufReader<File>, String, Judge)>,
}

/// What the file shows so far.
#[derive(Clone, Debug, Default)]
pub struct Verdict {
    /// The node and token of the last write that the store took.
    pub leader: Option<(char, u64)>,
    /// How many tokens the store has taken writes with.
    pub terms: usize,
    /// How many writes it took.
    pub accepted: usize,
    /// How many it refused.
    pub refused: usize,
    /// Of those, how many were late: begun under a valid lease, before a higher token was written.
    pub late: usize,
    /// Of those, how many came from a node that the site had paused in that term.
    pub late_after_pause: usize,
    /// How many locks each node has held.
    pub locks: BTreeMap<char, usize>,
    /// Each token that fell or had two owners, and each lock that had two holders.
    pub violations: Vec<String>,
}

impl Witness {
    /// Creates the file if need be.
    pub fn open(path: &Path) -> Self {
        let file = File::options().append(true).create(true).open(path).unwrap();
        let reader = BufReader::new(File::open(path).unwrap());
        Self { file, judge: Mutex::new((reader, String::new(), Judge::default())) }
    }

    /// Adds a line, with a single write.
    pub fn append(&self, line: impl Display) {
        (&self.file).write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    /// The length of the file, which serves as a clock that all processes share.
    pub fn length(&self) -> u64 {
        self.file.metadata().unwrap().len()
    }

    /// Reads on to the end of the file.
    pub fn verdict(&self) -> Verdict {
        let (reader, line, judge) = &mut *self.judge.lock().unwrap();
        while reader.read_line(line).unwrap() > 0 && line.ends_with('\n') {
            judge.hear(&std::mem::take(line));
        }
        judge.verdict.clone()
    }

    /// Waits for a verdict that meets `condition`, and panics at any violation.
    #[track_caller]
    pub fn until(&self, what: &str, condition: impl Fn(&Verdict) -> bool) -> Verdict {
        find(what, || {
            let verdict = self.verdict();
            assert!(verdict.violations.is_empty(), "{:#?}", verdict.violations);
            condition(&verdict).then_some(verdict)
        })
    }

    /// Waits until the store takes a write with a token above `token`, and gives node and token.
    #[track_caller]
    pub fn leader_after(&self, token: u64) -> (char, u64) {
        let is_newer = |verdict: &Verdict| verdict.leader.is_some_and(|(_, last)| last > token);
        self.until(&format!("a leader writes a token above {token}"), is_newer).leader.unwrap()
    }

    /// Waits until the store has taken `count` more writes.
    #[track_caller]
    pub fn more_writes(&self, count: usize) -> Verdict {
        let enough = self.verdict().accepted + count;
        self.until("a leader writes", |verdict| verdict.accepted >= enough)
    }
}

#[derive(Debug, Default)]
struct Judge {
    verdict: Verdict,
    /// Where the next line begins.
    position: u64,
    /// For each token, the run that owns it and where its first write is.
    terms: BTreeMap<u64, (String, u64)>,
    /// Where each node's latest pause is.
    pauses: BTreeMap<char, u64>,
    holders: BTreeMap<String, char>,
}

impl Judge {
    fn hear(&mut self, line: &str) {
        let words: Vec<&str> = line.split_whitespace().collect();
        let node = words[1].chars().next().unwrap();
        let violation = match words[..] {
            ["write", _, run, token, ref length @ ..] => {
                let known_valid = length.first().map_or(self.position, |it| it.parse().unwrap());
                self.write(node, run, token.parse().unwrap(), known_valid)
            }
            ["hold", _, resource] => {
                *self.verdict.locks.entry(node).or_default() += 1;
                self.holders.insert(resource.into(), node).map(|other| format!("{other} holds it"))
            }
            ["free", _, resource] => self.holders.remove(resource).and(None),
            ["pause", _] => self.pauses.insert(node, self.position).and(None),
            ["gone", _] => {
                self.holders.retain(|_, holder| *holder != node);
                None
            }
            _ => Some("it means nothing".into()),
        };
        let told = violation.map(|why| format!("at {}, {}: {why}", self.position, line.trim()));
        self.verdict.violations.extend(told);
        self.position += line.len() as u64;
    }

    fn write(&mut self, node: char, run: &str, token: u64, known_valid: u64) -> Option<String> {
        let (owner, _) = self.terms.entry(token).or_insert((run.into(), self.position));
        if owner != run {
            return Some(format!("the token belongs to the run {owner}"));
        }
        let verdict = &mut self.verdict;
        let Some((higher, &(_, since))) = self.terms.range(token + 1..).min_by_key(|it| it.1.1)
        else {
            verdict.accepted += 1;
            verdict.terms += usize::from(verdict.leader != Some((node, token)));
            verdict.leader = Some((node, token));
            return None;
        };
        verdict.refused += 1;
        if since < known_valid {
            return Some(format!("the token falls from {higher}"));
        }
        verdict.late += 1;
        // The pause is noted before it is made, so the node may have got a step further.
        let term_began = self.terms[&token].1;
        verdict.late_after_pause += usize::from(self.pauses.get(&node) > Some(&term_began));
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(lines: &str) -> Verdict {
        let mut judge = Judge::default();
        lines.split_inclusive(';').for_each(|line| judge.hear(&line.replace(';', "\n")));
        judge.verdict
    }

    #[test]
    fn each_broken_promise_is_caught() {
        for (lines, violation) in [
            ("write a 10 1;write b 11 2;write a 10 1;", "falls from 2"),
            ("write a 10 1;write b 11 2;write a 10 1 26;", "falls from 2"),
            ("write a 10 1;write a 12 1;", "belongs to the run 10"),
            ("hold a disk;pause a;hold b disk;", "a holds it"),
        ] {
            let violations = judge(lines).violations;
            assert!(matches!(&violations[..], [it] if it.contains(violation)), "{violations:?}");
        }
    }

    #[test]
    fn a_late_write_is_refused_and_counted_apart() {
        let verdict = judge("write a 10 1;pause a;write b 11 2;write a 10 1 13;");
        assert_eq!((verdict.refused, verdict.late, verdict.late_after_pause), (1, 1, 1));
        assert_eq!((verdict.leader, verdict.violations), (Some(('b', 2)), vec![]));
    }

    #[test]
    fn a_lock_passes_on_when_it_is_freed_or_its_holder_is_gone() {
        assert!(judge("hold a x;free a x;hold b x;gone b;hold a x;").violations.is_empty());
    }
}
