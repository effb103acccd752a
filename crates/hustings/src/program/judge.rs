//! A judge: a second program, which says what is wrong with the nodes' outputs.

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use hustings_core::{BreachKind, JudgeProgram};

use super::answer::MOST_WORDS_BYTES;
use super::json::Fields;
use super::misdeed::Misdeed;
use super::pool::{MOST_REMEMBERED_BYTES, PATIENCE};
use super::process::Process;
use super::sync::lock;
use super::text::{excerpt, plain};
use crate::shell::typed;

const MOST_VIOLATIONS: usize = 20;

/// How to start a judge.
#[derive(Clone, Debug)]
pub struct JudgeCommand {
    /// What a shell is to run.
    pub command: String,
    /// Where, if it is an assignment's. A command line then names the assignment, and not the judge.
    pub folder: Option<PathBuf>,
}

impl JudgeCommand {
    /// The option that gives it, after a blank.
    pub(crate) fn option(&self) -> String {
        match self.folder {
            Some(_) => String::new(),
            None => format!(" {}", typed(("judge", self.command.clone()))),
        }
    }
}

type Verdict = Result<Vec<String>, String>;

/// The processes of a judge, which are started as they are needed.
pub(crate) struct Judge {
    pub(crate) command: JudgeCommand,
    idle: Mutex<Vec<Process>>,
    /// Answers by call, and their size in all.
    remembered: Mutex<(HashMap<String, Verdict>, usize)>,
    last_failure: Mutex<Option<String>>,
}

impl Judge {
    pub(crate) fn new(command: JudgeCommand) -> Arc<Self> {
        let (idle, remembered, last_failure) = Default::default();
        Arc::new(Self { command, idle, remembered, last_failure })
    }

    /// Its latest failure since this was last asked. A check must know of one even where the
    /// search went on, as it does past a state that an endless run may not be stopped in.
    pub(crate) fn take_failure(&self) -> Option<String> {
        lock(&self.last_failure).take()
    }

    fn ask_anew(&self, call: &str) -> Result<Vec<String>, Misdeed> {
        let JudgeCommand { command, folder } = &self.command;
        let idle = lock(&self.idle).pop();
        // An interpreter is given time to start.
        let patience = if idle.is_some() { PATIENCE } else { 2 * PATIENCE };
        let mut process = idle
            .map_or_else(|| Process::start(command, folder.as_deref(), false), Ok)
            .map_err(|error| Misdeed::new(BreachKind::Exit, format!("cannot start: {error}")))?;
        let line = process.ask(call, patience)?;
        let violations = read(&line).map_err(|why| Misdeed::answered(&line, &why))?;
        if process.has_more_to_say() {
            return Err(Misdeed::answered(&line, "more lines followed; print those to stderr"));
        }
        lock(&self.idle).push(process);
        Ok(violations)
    }

    fn verdict(&self, call: &str) -> Verdict {
        if let Some(verdict) = lock(&self.remembered).0.get(call) {
            return verdict.clone();
        }
        let verdict = self.ask_anew(call).map_err(|Misdeed { did, .. }| {
            let (call, command) = (excerpt(call), excerpt(&self.command.command));
            format!("on the call `{call}`, the judge `{command}` {did}")
        });
        let (verdicts, held) = &mut *lock(&self.remembered);
        if *held < MOST_REMEMBERED_BYTES || verdict.is_err() {
            *held += call.len() + 100 + verdict.iter().flatten().map(String::len).sum::<usize>();
            verdicts.insert(call.to_owned(), verdict.clone());
        }
        verdict
    }
}

/// An answer that leaves out `violations` may be that of any program, so it acquits nobody.
fn read(line: &str) -> Result<Vec<String>, String> {
    let fields = Fields::of_line(line, &["violations"])?;
    let violations: Vec<String> = fields
        .list("violations", "a list of strings")?
        .ok_or("it has no `violations`; give `[]` for none")?;
    Ok(violations.iter().take(MOST_VIOLATIONS).map(|it| plain(it, MOST_WORDS_BYTES)).collect())
}

impl JudgeProgram for Judge {
    fn ask(&self, call: &str) -> Result<Vec<String>, String> {
        self.verdict(call).map_err(|error| lock(&self.last_failure).insert(error).clone())
    }
}

impl fmt::Debug for Judge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.command.fmt(f)
    }
}
