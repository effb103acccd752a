//! The options that make things go wrong.

use std::ops::Range;
use std::time::Duration;

use anyhow::Context;
use hustings::{Refusal, Run, Target};

type Span = Range<Duration>;

#[derive(clap::Args)]
#[command(next_help_heading = "Faults (ID may also be a label in the file, or `leader`)")]
pub(crate) struct FaultOptions {
    /// Crash a node, as in 5@20ms. Every fault but --chaos may be repeated
    #[arg(long, value_name = "ID@TIME", value_parser = node_and_time)]
    crash: Vec<(Target, Duration)>,

    /// Bring a crashed node back, with what it had stored
    #[arg(long, value_name = "ID@TIME", value_parser = node_and_time)]
    restart: Vec<(Target, Duration)>,

    /// Have a node take no step for a while, as in 5@1s..3s
    #[arg(long, value_name = "ID@SPAN", value_parser = pause)]
    pause: Vec<(Target, Span)>,

    /// Cut some nodes off from the rest for a while, as in 1,2@1s..3s
    #[arg(long, value_name = "IDS@SPAN", value_parser = partition)]
    partition: Vec<(Vec<Target>, Span)>,

    /// For a while, let no message pass from one node to its neighbour, as in 1,2@1s..3s
    #[arg(long, value_name = "FROM,TO@SPAN", value_parser = cut)]
    cut: Vec<([Target; 2], Span)>,

    /// Lose each message with this chance: always, or for a while, as in 0.5@1s..3s
    #[arg(long, value_name = "P", value_parser = chance, allow_negative_numbers = true)]
    loss: Vec<(f64, Option<Span>)>,

    /// Deliver each message twice with this chance: always, or for a while
    #[arg(long, value_name = "P", value_parser = chance, allow_negative_numbers = true)]
    duplicate: Vec<(f64, Option<Span>)>,

    /// For a while, delay each message by up to this much more, as in 500ms@1s..3s
    #[arg(long, value_name = "TIME@SPAN", value_parser = slow)]
    slow: Vec<(Duration, Span)>,

    /// Let the seed pick crashes, restarts, partitions and losses, all of which end in the first half of the run
    #[arg(long)]
    chaos: bool,
}

impl FaultOptions {
    pub(crate) fn has_loss(&self) -> bool {
        !self.loss.is_empty()
    }

    pub(crate) fn always_duplicates(&self) -> bool {
        self.duplicate.iter().any(|(_, span)| span.is_none())
    }

    pub(crate) fn amend(&self, mut run: Run) -> Result<Run, Refusal> {
        for (option, chances) in [("loss", &self.loss), ("duplicate", &self.duplicate)] {
            if chances.iter().filter(|(_, span)| span.is_none()).count() > 1 {
                let cause = format!("`--{option}` is given twice for the whole run");
                return Err(Refusal::new(cause, "keep one"));
            }
        }
        run = self.crash.iter().cloned().fold(run, |run, (node, at)| run.crash(node, at));
        run = self.restart.iter().cloned().fold(run, |run, (node, at)| run.restart(node, at));
        run = self.pause.iter().cloned().fold(run, |run, (node, span)| run.pause(node, span));
        run =
            self.partition.iter().cloned().fold(run, |run, (side, span)| run.partition(side, span));
        run = self.cut.iter().cloned().fold(run, |run, ([from, to], span)| run.cut(from, to, span));
        run = self.loss.iter().cloned().fold(run, |run, (chance, span)| match span {
            Some(span) => run.loss_during(chance, span),
            None => run.loss(chance),
        });
        run = self.duplicate.iter().cloned().fold(run, |run, (chance, span)| match span {
            Some(span) => run.duplicate_during(chance, span),
            None => run.duplicate(chance),
        });
        run = self.slow.iter().cloned().fold(run, |run, (most, span)| run.slow(most, span));
        Ok(if self.chaos { run.chaos() } else { run })
    }
}

fn time(text: &str) -> Option<Duration> {
    humantime::parse_duration(text.trim()).ok()
}

fn span(text: &str) -> Option<Span> {
    let (start, end) = text.split_once("..")?;
    Some(time(start)?..time(end)?)
}

/// What stands before the last `@`, and `when` of what follows it.
fn at<T>(text: &str, when: fn(&str) -> Option<T>) -> Option<(&str, T)> {
    let (what, rest) = text.rsplit_once('@')?;
    Some((what.trim(), when(rest)?))
}

pub(crate) fn node_and_time(text: &str) -> anyhow::Result<(Target, Duration)> {
    let parsed = at(text, time).filter(|(node, _)| !node.is_empty());
    let (node, time) = parsed.context("write a node and a time, like 5@20ms; a tick is 1ns")?;
    Ok((node.into(), time))
}

fn pause(text: &str) -> anyhow::Result<(Target, Span)> {
    let parsed = at(text, span).filter(|(node, _)| !node.is_empty());
    let (node, span) = parsed.context("write a node and a span of time, like 5@1s..3s")?;
    Ok((node.into(), span))
}

fn partition(text: &str) -> anyhow::Result<(Vec<Target>, Span)> {
    let (side, span) = at(text, span).context("write nodes and a span of time, like 1,2@1s..3s")?;
    Ok((side.split(',').filter(|node| !node.trim().is_empty()).map(Target::from).collect(), span))
}

fn cut(text: &str) -> anyhow::Result<([Target; 2], Span)> {
    let parsed = partition(text).ok().and_then(|(ends, span)| Some((ends.try_into().ok()?, span)));
    parsed.context("write a sender, a receiver and a span of time, like 1,2@1s..3s")
}

fn slow(text: &str) -> anyhow::Result<(Duration, Span)> {
    let parsed = at(text, span).and_then(|(most, span)| Some((time(most)?, span)));
    parsed.context("write the longest hold-up and a span of time, like 500ms@1s..3s")
}

fn chance(text: &str) -> anyhow::Result<(f64, Option<Span>)> {
    let (chance, span) = at(text, span).map_or((text, None), |(chance, span)| (chance, Some(span)));
    let chance = chance.trim().parse().ok();
    Ok((chance.context("write a chance, like 0.05, or one with a span, like 0.5@1s..3s")?, span))
}
