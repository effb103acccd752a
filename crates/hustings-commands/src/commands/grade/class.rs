//! Grading many files at once.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::Path;
use std::process::ExitCode;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use anyhow::ensure;
use hustings::grading::Assignment;
use hustings::report::Grade;
use serde::Serialize;

use super::Args;
use crate::assignment::as_argument;
use crate::content::Content;
use crate::output::{self, Out, cell, counted, plain};
use crate::output_file::Outputs;
use crate::subject::files_of;

const PLACEHOLDER: &str = "{}";
const CAUSE_CHARS_SHOWN: usize = 70;

#[derive(Serialize)]
struct Row {
    file: String,
    #[serde(flatten)]
    grade: Grade,
}

impl Row {
    fn cause(&self) -> String {
        let Some(first) = self.grade.feedback.first() else { return String::new() };
        let last_words =
            first.stderr.lines().last().map(|line| format!("; its stderr ended: {line}"));
        first.violations.join("; ") + &last_words.unwrap_or_default()
    }
}

pub(super) fn grade(assignment: &Assignment, args: &Args) -> anyhow::Result<ExitCode> {
    ensure!(
        args.exec.contains(PLACEHOLDER),
        "`--exec` has no `{{}}` to stand for each file; write it like `--exec 'python3 {{}}'`"
    );
    ensure!(
        args.each.iter().any(|file| file.exists()),
        "there is no file {}; check the path",
        args.each[0].display()
    );
    let inputs = args
        .each
        .iter()
        .map(AsRef::as_ref)
        .chain([&args.exec].into_iter().chain(&args.judge).flat_map(|command| files_of(command)))
        .chain(args.assignment.path());
    let outputs = Outputs::open(&[(Content::Table, &args.csv)], &Vec::from_iter(inputs.map(Some)))?;
    let rows = rows(assignment, args)?;
    if let Some(mut file) = outputs.get(Content::Table) {
        output::unless_closed(file.write_all(&csv(assignment, &rows)?))?;
    }
    outputs.finish()?;
    output::present(&rows, args.json, |rows, out| describe(&assignment.name, rows, out))?;
    for row in rows.iter().filter(|row| row.grade.judge_failed) {
        output::note(format_args!(
            "warning: the judge failed on {}, so check that mark",
            plain(&row.file)
        ));
    }
    Ok(ExitCode::SUCCESS)
}

/// In the order of the files, whichever is done first.
fn rows(assignment: &Assignment, args: &Args) -> io::Result<Vec<Row>> {
    let files = &args.each;
    let rows: Vec<OnceLock<Row>> = files.iter().map(|_| OnceLock::new()).collect();
    let (taken, done) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let work = || {
        let next =
            || Some(taken.fetch_add(1, Ordering::Relaxed)).filter(|&index| index < files.len());
        for index in std::iter::from_fn(next) {
            let graded = assignment.grade(&command_for(&args.exec, &files[index]));
            let grade = graded.unwrap_or_else(|error| assignment.unstarted(&error));
            let (file, done) =
                (files[index].display().to_string(), done.fetch_add(1, Ordering::Relaxed) + 1);
            output::note(format_args!(
                "[{done}/{}] {}: {} of {}",
                files.len(),
                plain(&file),
                grade.points,
                grade.out_of
            ));
            rows[index].get_or_init(|| Row { file, grade });
        }
    };
    let threads =
        args.threads.or(thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    thread::scope(|scope| {
        (0..threads.min(files.len()))
            .try_for_each(|_| thread::Builder::new().spawn_scoped(scope, work).map(drop))
    })?;
    Ok(rows.into_iter().filter_map(OnceLock::into_inner).collect())
}

/// `command` with `file` for each `{}`. Students name their files, so a name must stay one word
/// that the shell does not act on, even where the `{}` stands within quotes.
fn command_for(command: &str, file: &Path) -> String {
    let (mut open, mut escaped, mut filled) = (None, false, String::new());
    for (index, part) in command.split(PLACEHOLDER).enumerate() {
        if index > 0 {
            let quote = open.map(String::from).unwrap_or_default();
            filled += &format!("{quote}{}{quote}", as_argument(file));
        }
        for letter in part.chars() {
            match (letter, open) {
                _ if escaped => {}
                ('\'' | '"', None) => open = Some(letter),
                _ if open == Some(letter) => open = None,
                _ => {}
            }
            escaped = letter == '\\' && !escaped && open != Some('\'');
        }
        filled += part;
    }
    filled
}

fn csv(assignment: &Assignment, rows: &[Row]) -> anyhow::Result<Vec<u8>> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    let header = ["file", "passed", "points", "out_of", "cause", "replay"];
    csv.write_record(header.into_iter().chain(assignment.trials()).map(cell))?;
    for row @ Row { file, grade } in rows {
        let page = grade.feedback.first().and_then(|first| first.page.as_deref());
        let about = [
            cell(file),
            grade.passed.to_string(),
            grade.points.to_string(),
            grade.out_of.to_string(),
            cell(&row.cause()),
            cell(page.unwrap_or_default()),
        ];
        let points =
            assignment.trials().zip(&grade.trials).map(|(_, trial)| trial.points.to_string());
        csv.write_record(about.into_iter().chain(points))?;
    }
    Ok(csv.into_inner()?)
}

fn describe(assignment: &str, rows: &[Row], out: &mut Out) -> io::Result<()> {
    let passed = rows.iter().filter(|row| row.grade.passed).count();
    writeln!(out, "{assignment}: {passed} of {} passed\n", counted(rows.len(), "hand-in"))?;
    let cells = rows.iter().map(|row @ Row { file, grade }| {
        let verdict =
            grade.trials.iter().find(|trial| trial.has_failed()).map_or("ok", |it| &it.verdict);
        let cause = plain(&row.cause());
        let mut letters = cause.chars();
        let mut cause: String = letters.by_ref().take(CAUSE_CHARS_SHOWN).collect();
        cause.extend(letters.next().map(|_| '…'));
        [plain(file), format!("{}/{}", grade.points, grade.out_of), verdict.to_owned(), cause]
    });
    writeln!(out, "{}", output::table(["file", "points", "verdict", "cause"], &[1], cells))
}
