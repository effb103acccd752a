//! The processes of one program, and what is remembered of their answers.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;

use serde_json::Value;

use super::process::{PATIENCE, Process};
use super::{ProgramError, excerpt, lock};

const SPEC_CALL: &str = "{\"call\":\"spec\"}\n";
const MOST_NAMES: usize = 256;
const MOST_NAME_BYTES: usize = 64;
const MOST_REMEMBERED_BYTES: usize = 256 << 20;
/// The first calls are all kept for the audit, and later ones ever more seldom.
const SAMPLE_DENSITY: u64 = 64;

/// There is one process for each thread that is asking, so a single run has one.
pub(super) struct Pool {
    pub(super) command: String,
    idle: Mutex<Vec<Process>>,
    /// The first thing that went wrong. Nothing is asked after it.
    pub(super) error: Mutex<Option<ProgramError>>,
    names: Mutex<HashSet<&'static str>>,
    /// The answers to a check or a replay, by call, and their size in all.
    remembered: Mutex<(HashMap<String, String>, usize)>,
    /// How many calls there have been, and some of them with their answers.
    sample: Mutex<(u64, Vec<(String, String)>)>,
}

impl Pool {
    /// Starts the first process, and gives its answer to the call for its spec.
    pub(super) fn open(command: &str) -> Result<(Self, String), String> {
        let (process, spec) = start(command)?;
        let (error, names, remembered, sample) = Default::default();
        let (command, idle) = (command.to_owned(), Mutex::new(vec![process]));
        Ok((Self { command, idle, error, names, remembered, sample }, spec))
    }

    /// The answer to `call`. If it is to be `remembered`, the program is asked only once.
    pub(super) fn ask(&self, call: &str, remembered: bool) -> Result<String, String> {
        if let Some(answer) =
            remembered.then(|| lock(&self.remembered).0.get(call).cloned()).flatten()
        {
            return Ok(answer);
        }
        let idle = lock(&self.idle).pop();
        let mut process = idle.map_or_else(|| start(&self.command).map(|it| it.0), Ok)?;
        let answer = process.ask(call, PATIENCE)?;
        if process.has_more_to_say() {
            return Err(format!(
                "answered with several lines, the first `{}`; print anything else to stderr",
                excerpt(&answer)
            ));
        }
        lock(&self.idle).push(process);

        let (calls, sample) = &mut *lock(&self.sample);
        *calls += 1;
        if calls.is_multiple_of((*calls / SAMPLE_DENSITY).max(1)) {
            sample.push((call.to_owned(), answer.clone()));
        }
        let (answers, bytes) = &mut *lock(&self.remembered);
        if remembered && *bytes < MOST_REMEMBERED_BYTES {
            *bytes += call.len() + answer.len() + 2 * size_of::<String>();
            answers.insert(call.to_owned(), answer.clone());
        }
        Ok(answer)
    }

    /// Kinds and timers are named by `&'static str`, so each new name is leaked, up to a limit.
    pub(super) fn name(&self, name: &str) -> Result<&'static str, String> {
        let mut names = lock(&self.names);
        if let Some(known) = names.get(name) {
            return Ok(known);
        }
        if name.is_empty() || name.len() > MOST_NAME_BYTES || name.contains(char::is_control) {
            return Err(format!("a name must be 1 to {MOST_NAME_BYTES} bytes of plain text"));
        }
        if names.len() >= MOST_NAMES {
            return Err(format!("there are more than {MOST_NAMES} kinds of message and timers"));
        }
        let name: &'static str = name.to_owned().leak();
        names.insert(name);
        Ok(name)
    }

    /// Puts some calls again to fresh processes, in other orders, and tells of an answer that differs.
    ///
    /// Backwards, a process has not yet met the nodes that it had. Without the starts, it never does.
    pub(super) fn audit(&self) -> Option<String> {
        let sample = lock(&self.sample).1.clone();
        let backwards: Vec<_> = sample.iter().rev().collect();
        let unstarted = sample.iter().filter(|(call, _)| !call.contains(r#"{"type":"start"}"#));
        let (call, first, again) =
            [backwards, unstarted.collect()].into_iter().find_map(|calls| {
                let mut process = start(&self.command).map(|it| it.0);
                calls.into_iter().find_map(|(call, first)| {
                    let again = process.as_mut().map_err(|why| why.clone());
                    let again = again.and_then(|process| process.ask(call, PATIENCE));
                    let read = |answer: &str| answer.parse::<Value>().ok();
                    let is_same = again.as_ref().is_ok_and(|again| read(again) == read(first));
                    (!is_same).then_some((call, first, again))
                })
            })?;
        let again = again.map_or_else(|did| did, |again| format!("answered `{}`", excerpt(&again)));
        Some(format!(
            "the program keeps something outside `state`, such as a global variable, or uses chance \
             of its own: to `{}` it answered `{}`, but a fresh process {again}",
            excerpt(call),
            excerpt(first)
        ))
    }
}

/// A new process, and its spec. An interpreter or a compiler is given time to start.
fn start(command: &str) -> Result<(Process, String), String> {
    let mut process = Process::start(command).map_err(|error| format!("cannot start: {error}"))?;
    let spec = process.ask(SPEC_CALL, 2 * PATIENCE)?;
    Ok((process, spec))
}
