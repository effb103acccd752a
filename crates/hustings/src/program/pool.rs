//! The processes of one program, and what is remembered of their answers.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hustings_core::{BreachKind, respelt};
use web_time::Instant;

use super::answer::Answer;
use super::misdeed::Misdeed;
use super::names::Names;
use super::process::Process;
use super::sync::lock;
use super::text::excerpt;

/// The longest that an answer may take.
pub(super) const PATIENCE: Duration = Duration::from_secs(5);
const SPEC_CALL: &str = "{\"call\":\"spec\"}\n";
pub(super) const MOST_REMEMBERED_BYTES: usize = 256 << 20;
/// The first calls are all kept for the audit, and later ones ever more seldom.
const SAMPLE_DENSITY: u64 = 64;

type Asked = Result<Arc<Answer>, Misdeed>;

/// There is one process for each thread that is asking, so a single run has one.
pub(super) struct Pool {
    pub(super) command: String,
    pub(super) names: Names,
    /// After this nothing more is asked.
    deadline: Option<Instant>,
    /// Whether the processes' stderr is kept from the terminal.
    is_hushed: AtomicBool,
    idle: Mutex<Vec<Process>>,
    /// Answers by call, and their size in all. Every failure is here, so that it comes again at once.
    remembered: Mutex<(HashMap<String, Asked>, usize)>,
    /// How many calls there have been, and some of them with their answers.
    sample: Mutex<(u64, Vec<(String, String)>)>,
}

impl Pool {
    /// Starts the first process, and gives its answer to the call for its spec. A pool with a
    /// `deadline` is for a grade, and is hushed.
    pub(super) fn open(
        command: &str,
        deadline: Option<Instant>,
    ) -> Result<(Self, String), Misdeed> {
        let (names, idle, remembered, sample) = Default::default();
        let (command, is_hushed) = (command.to_owned(), deadline.is_some().into());
        let pool = Self { command, names, deadline, is_hushed, idle, remembered, sample };
        let (process, spec) = pool.start()?;
        lock(&pool.idle).push(process);
        Ok((pool, spec))
    }

    /// Keeps the program's stderr from the terminal from now on.
    pub(super) fn hush(&self) {
        if !self.is_hushed.swap(true, Ordering::Relaxed) {
            lock(&self.idle).clear();
        }
    }

    /// The answer to `call`. If it is to be `remembered`, the program is asked only once.
    pub(super) fn ask(&self, call: &str, remembered: bool) -> Asked {
        if let Some(asked) = lock(&self.remembered).0.get(call) {
            return asked.clone();
        }
        let (asked, bytes) = match self.ask_anew(call) {
            Ok((answer, bytes)) => (Ok(Arc::new(answer)), bytes),
            Err(misdeed) => (Err(misdeed), 0),
        };
        let (answers, held) = &mut *lock(&self.remembered);
        // The trials of a grade, like a check, put the same calls again and again.
        let is_wanted = (remembered || self.deadline.is_some()) && *held < MOST_REMEMBERED_BYTES;
        if is_wanted || asked.is_err() {
            // An answer that has been read takes several times the room of its line.
            *held += call.len() + 4 * bytes + size_of::<Answer>();
            answers.insert(call.to_owned(), asked.clone());
        }
        asked
    }

    /// The answer, and the length of its line. A process that fails is not used again.
    fn ask_anew(&self, call: &str) -> Result<(Answer, usize), Misdeed> {
        let idle = lock(&self.idle).pop();
        let mut process = idle.map_or_else(|| self.start().map(|it| it.0), Ok)?;
        let line = self.put(&mut process, call, PATIENCE)?;
        let answer =
            Answer::read(&line, &self.names).map_err(|why| Misdeed::answered(&line, &why))?;
        if process.has_more_to_say() {
            return Err(Misdeed::answered(&line, "more lines followed; print those to stderr"));
        }
        lock(&self.idle).push(process);

        let (bytes, (calls, sample)) = (line.len(), &mut *lock(&self.sample));
        *calls += 1;
        if calls.is_multiple_of((*calls / SAMPLE_DENSITY).max(1)) {
            sample.push((call.to_owned(), line));
        }
        Ok((answer, bytes))
    }

    fn put(
        &self,
        process: &mut Process,
        call: &str,
        patience: Duration,
    ) -> Result<String, Misdeed> {
        let left = self.time_left()?;
        let line = process.ask(call, left.map_or(patience, |left| left.min(patience)));
        line.map_err(|misdeed| self.time_left().err().unwrap_or(misdeed))
    }

    fn time_left(&self) -> Result<Option<Duration>, Misdeed> {
        match self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now())) {
            Some(Duration::ZERO) => Err(Misdeed::new(BreachKind::Deadline, "ran out of time")),
            left => Ok(left),
        }
    }

    /// A new process, and its spec. An interpreter or a compiler is given time to start.
    fn start(&self) -> Result<(Process, String), Misdeed> {
        self.time_left()?;
        let mut process =
            Process::start(&self.command, None, self.is_hushed.load(Ordering::Relaxed)).map_err(
                |error| Misdeed::new(BreachKind::Exit, format!("cannot start: {error}")),
            )?;
        let spec = self.put(&mut process, SPEC_CALL, 2 * PATIENCE)?;
        Ok((process, spec))
    }

    /// Puts some calls again to fresh processes, in other orders, and tells of an answer that
    /// differs, or that the deadline came first.
    ///
    /// Backwards, a process has not yet met the nodes that it had. Without the starts, it never does.
    pub(super) fn audit(&self) -> Result<(), Misdeed> {
        let sample = lock(&self.sample).1.clone();
        let backwards: Vec<_> = sample.iter().rev().collect();
        let unstarted = sample.iter().filter(|(call, _)| !call.contains(r#"{"type":"start"}"#));
        for calls in [backwards, unstarted.collect()] {
            let mut process = self.start().map(|it| it.0);
            for (call, first) in calls {
                let again = process.as_mut().map_err(|misdeed| misdeed.clone());
                let did = match again.and_then(|process| self.put(process, call, PATIENCE)) {
                    Ok(again)
                        if again == *first || respelt(&again, false) == respelt(first, false) =>
                    {
                        continue;
                    }
                    Ok(again) => format!("answered `{}`", excerpt(&again)),
                    Err(misdeed) if misdeed.kind == BreachKind::Deadline => return Err(misdeed),
                    Err(misdeed) => misdeed.did,
                };
                let did = format!(
                    "keeps something outside `state`, such as a global variable, or uses \
                     randomness of its own: to `{}` it answered `{}`, but a fresh process {did}",
                    excerpt(call),
                    excerpt(first)
                );
                return Err(Misdeed::new(BreachKind::Contract, did));
            }
        }
        Ok(())
    }
}
