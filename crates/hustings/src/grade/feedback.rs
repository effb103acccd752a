//! Telling the author of a program what to put right.

use hustings_core::BreachKind;
use hustings_metrics::Cause;
use serde::Serialize;

use super::GradedTrial;
use super::marking::Failure;
use crate::shrink::{Effort, Search, Smallest};
use crate::{Error, Ids, Links, Ports, Run};

/// One cause for which trials failed.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Feedback {
    /// What is wrong, in the smallest run that was found to show it.
    pub violations: Vec<String>,
    /// The trials that failed for it.
    pub trials: Vec<String>,
    /// Sentences that may help to find the fault.
    pub notes: Vec<String>,
    /// The last lines that the program wrote to its stderr, if it failed to answer.
    pub stderr: String,
    /// That run, with its steps.
    pub smallest: Option<Smallest>,
    /// The command that writes it as a page.
    pub page: Option<String>,
}

/// Each different cause for which the trials failed, the most telling first.
pub(super) fn of(marked: &[(GradedTrial, Option<Failure>)]) -> Vec<Feedback> {
    let mut failed: Vec<_> =
        marked.iter().filter_map(|(trial, failure)| Some((trial, failure.as_ref()?))).collect();
    // What went wrong before time ran out may well be why it did.
    failed.sort_by_key(|(_, it)| (it.cause == Cause::Breach(BreachKind::Deadline), it.cause));
    let tell = |alike: &[(&GradedTrial, &Failure)]| {
        // The first trial is likely the smallest, and a check's run is as short as its network allows.
        let is_checked = |it: &&Failure| it.run.as_ref().is_some_and(|run| run.script.is_some());
        let checked = alike[1..].iter().map(|it| it.1).find(is_checked);
        let trials: Vec<String> = alike.iter().map(|(trial, _)| trial.name.clone()).collect();
        let told =
            [alike[0].1].into_iter().chain(checked).map(|it| Feedback::new(it, trials.clone()));
        told.min_by_key(|it| it.smallest.as_ref().and_then(|it| it.steps).unwrap_or(usize::MAX))
    };
    failed.chunk_by(|a, b| a.1.cause == b.1.cause).filter_map(tell).collect()
}

impl Feedback {
    fn new(failure: &Failure, trials: Vec<String>) -> Self {
        let Failure { mut violations, mut notes, mut stderr, mut replay, .. } = failure.clone();
        let search = failure.run.as_ref().and_then(|run| Search::finished(run, Effort::BRIEF));
        let smallest = search.filter(|search| search.cause == failure.cause).map(|search| {
            if let Err(Error::Program(error)) = search.run.inline() {
                error.stderr().clone_into(&mut stderr);
            }
            if search.cause != Cause::Breach(BreachKind::Hang) {
                notes.extend(hardships(&search.run));
            }
            if search.run.script.is_none() {
                replay = Some(search.run.command_line());
            }
            let mut smallest = search.smallest();
            smallest.replay = replay.clone().unwrap_or_default() + &failure.file_options;
            violations.clone_from(&smallest.violations);
            smallest
        });
        let page =
            replay.map(|replay| format!("{replay}{} --html failure.html", failure.file_options));
        Self { violations, trials, notes, stderr, smallest, page }
    }
}

/// What the search could not take away from a failing `run`, and its author may not have expected.
fn hardships(run: &Run) -> impl Iterator<Item = String> {
    // A check's run has not been tried on a plainer network, but shows whether it keeps order.
    let is_searched = run.script.is_none();
    let overtakes = run.links == Links::Reorder
        && (is_searched || run.clone().links(Links::Fifo).prepare().is_err());
    let hardships = [
        (overtakes, "In this run a message may overtake another on its link."),
        (is_searched && run.ids == Ids::Sparse, "In this run the ids are not 1 to n."),
        (
            is_searched && run.ports == Ports::Shuffled,
            "In this run each node numbers its ports in its own way.",
        ),
    ];
    hardships.into_iter().filter(|it| it.0).map(|it| it.1.to_owned())
}
