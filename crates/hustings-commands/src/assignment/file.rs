//! Reading an assignment's file.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use hustings::grading::{
    Amendments, Assignment, Claims, JudgeCommand, Method, PlannedTrial, Problem, decode_text,
};
use hustings::{Refusal, catalogue};
use serde::Deserialize;

use super::formula;
use crate::options::{RunOptions, TIMES};
use crate::output::plain;
use crate::source::is_file;
use crate::system;

pub(super) const USUAL_SEED: u64 = 1;

const MOST_BYTES: u64 = 1 << 20;
const MOST_TRIALS: usize = 1000;
const MOST_RUNS: u64 = 100_000;
const MOST_POINTS: f64 = 1e6;
const USUAL_RUNS: u64 = 10;
const LONGEST_LIMIT: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct File {
    name: Option<String>,
    like: Option<String>,
    shape: Option<String>,
    knows: Option<Vec<String>>,
    promises: Option<Vec<String>>,
    fifo: Option<bool>,
    endless: Option<bool>,
    timeouts: Option<bool>,
    synchronous: Option<bool>,
    initiators: Option<usize>,
    elect: Option<String>,
    messages: Option<String>,
    message_bytes: Option<usize>,
    timers: Option<bool>,
    judge: Option<String>,
    seed: Option<u64>,
    time_limit: Option<String>,
    #[serde(default)]
    trial: Vec<Trial>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Trial {
    name: Option<String>,
    #[serde(default)]
    options: String,
    runs: Option<u64>,
    #[serde(default)]
    check: bool,
    points: Option<f64>,
}

impl File {
    pub(super) fn read(path: &Path) -> anyhow::Result<Self> {
        let (shown, mut bytes) = (path.display(), Vec::new());
        let read = system::open(path).map(|file| file.take(MOST_BYTES + 1));
        let size = read.and_then(|mut file| file.read_to_end(&mut bytes));
        let size = size.with_context(|| format!("cannot read {shown}"))?;
        ensure!(size as u64 <= MOST_BYTES, "{shown} is over 1 MiB; is it an assignment?");
        let (text, is_garbled) = decode_text(&bytes);
        ensure!(!is_garbled, "{shown} is not UTF-8 text; save it as that");
        toml::from_str(&text).map_err(|error| {
            let before = text.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
            let number = before.matches('\n').count();
            let line: String =
                text.lines().nth(number).unwrap_or_default().trim().chars().take(80).collect();
            anyhow!("{shown}:{}: in `{}`: {}", number + 1, plain(&line), plain(error.message()))
        })
    }

    /// The problem of the file at `path`. The winner and the judge that are `given` overrule its own.
    pub(super) fn problem(
        &self,
        given: Amendments,
        path: &Path,
        arguments: String,
    ) -> Result<Problem, Refusal> {
        let folder =
            path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let judge = |command| JudgeCommand { command, folder: Some(folder.to_owned()) };
        let amendments = Amendments {
            claims: Claims {
                shape: self.shape.clone(),
                knows: self.knows.clone(),
                promises: self.promises.clone(),
                endless: self.endless,
                fifo: self.fifo,
                timeouts: self.timeouts,
                synchronous: self.synchronous,
                initiators: self.initiators,
            },
            elect: given.elect.or(self.elect.as_deref().map(str::parse).transpose()?),
            messages: self.messages.as_deref().map(formula::parse).transpose()?,
            message_bytes: self.message_bytes,
            timers: self.timers,
            judge: given.judge.or(self.judge.clone().map(judge)),
        };
        Problem::new(self.like.as_deref().map(catalogue::find).transpose()?, amendments, arguments)
    }

    pub(super) fn assignment(
        &self,
        problem: Problem,
        seed: Option<u64>,
        path: &Path,
    ) -> anyhow::Result<Assignment> {
        ensure!(
            self.trial.len() <= MOST_TRIALS,
            "there are over {MOST_TRIALS} trials; use fewer, and give each more `runs`"
        );
        let (seed, folder) =
            (seed.or(self.seed).unwrap_or(USUAL_SEED), path.parent().unwrap_or(path));
        let mut trials: Vec<PlannedTrial> = Vec::new();
        for (number, trial) in (1..).zip(&self.trial) {
            let name = trial.name.as_deref().map_or_else(|| format!("trial {number}"), plain);
            let is_new = trials.iter().all(|other| other.name != name);
            ensure!(is_new, "two trials are called `{name}`; give each a name of its own");
            let context = format!("the trial `{name}`");
            trials.push(trial.plan(name, &problem, seed, folder).context(context)?);
        }
        let mut assignment = Assignment::new(problem, seed, trials)?;
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        assignment.name =
            plain(self.name.as_deref().filter(|name| !name.is_empty()).unwrap_or(&stem));
        if let Some(text) = &self.time_limit {
            let limit = humantime::parse_duration(text.trim()).ok();
            let limit = limit.filter(|limit| !limit.is_zero() && *limit <= LONGEST_LIMIT);
            assignment.time_limit = limit.with_context(|| {
                format!("`time-limit` cannot be `{}`; give up to a day, like \"90s\"", plain(text))
            })?;
        }
        Ok(assignment)
    }
}

impl Trial {
    fn plan(
        &self,
        name: String,
        problem: &Problem,
        seed: u64,
        folder: &Path,
    ) -> anyhow::Result<PlannedTrial> {
        let (points, runs) = (self.points.unwrap_or(1.0), self.runs.unwrap_or(USUAL_RUNS));
        ensure!(
            (0.0..=MOST_POINTS).contains(&points),
            "`points` cannot be {points}; give from 0 to {MOST_POINTS}"
        );
        ensure!(
            (1..=MOST_RUNS).contains(&runs),
            "`runs` cannot be {runs}; give from 1 to {MOST_RUNS}"
        );
        ensure!(!self.check || self.runs.is_none(), "a check makes every run; leave out `runs`");

        let words = shlex::split(&self.options).context("a quote in `options` is never closed")?;
        let mut options = RunOptions::parse(words).context("in `options`")?;
        options.refuse(&["clock", "engine", "threads"], "a grade makes its runs in one loop")?;
        if self.check {
            options.refuse(&TIMES, "a check tries every order of steps")?;
            ensure!(options.topology.is_some(), "a check needs a small network; give `--topology`");
        }
        options.seed.get_or_insert(seed);
        if let Some(source) = options.topology.as_mut().filter(|source| is_file(source, folder)) {
            *source = folder.join(&source).to_string_lossy().into_owned();
        }
        let method = if self.check { Method::Check } else { Method::Runs(runs) };
        let (run, file_options) = (options.run(problem.unattempted())?, options.file.flags());
        let trial = PlannedTrial { name, run, method, points, file_options };
        trial.admit()?;
        Ok(trial)
    }
}
