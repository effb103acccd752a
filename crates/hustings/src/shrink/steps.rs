//! Shrinking a run's schedule.

use std::io::{self, Write};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use hustings_core::{Cue, Move, Script, Starters};

use super::Search;
use crate::counterexample::Counterexample;
use crate::schedule::first_misfit;
use crate::{Error, Run, Schedule, Verdict};

/// A run with more messages than this is not worth telling step by step.
const MOST_MESSAGES: u64 = 20_000;

impl Search {
    /// The steps of the smallest run, by way of its trace.
    fn script(&self) -> Option<Script> {
        if self.report.messages.total > MOST_MESSAGES {
            return None;
        }
        let (sender, written) = mpsc::channel();
        drop(
            self.run
                .prepare()
                .ok()?
                .trace(Sink(sender))
                .inline()
                .or_else(Error::into_report)
                .ok()?,
        );
        let trace: Vec<u8> = written.try_iter().flatten().collect();
        Some(Schedule::read(trace.as_slice()).ok()?.into_script())
    }

    fn following(&self, script: &Script, moves: &[Move]) -> Run {
        let script = Script { moves: moves.to_vec(), time_up: false, ..*script };
        self.run.clone().following(Arc::new(script)).unaudited()
    }

    /// Work is left undone in any run whose starts are missing, so such a stall shows nothing.
    fn fails_by(&self, script: &Script, moves: &[Move]) -> bool {
        let any_will_do = self.run.algorithm.spec().starters == Starters::Any;
        let least = if any_will_do { 1 } else { self.report.initiators };
        self.attempt(&self.following(script, moves), &mut 0).is_some_and(|report| {
            self.has_symptom(&report)
                && (report.verdict != Verdict::Stalled || report.initiators >= least)
        })
    }

    /// Whether the symptom is there while the run still goes on, and is not just how it ends.
    pub(super) fn shows_midway(&self) -> bool {
        self.script().is_some_and(|script| script.time_up && self.fails_by(&script, &script.moves))
    }

    pub(super) fn fewest_steps(&mut self) -> Option<Counterexample> {
        let script = self.script()?;
        // That an endless run had no leader when it was stopped is shown only by all its steps.
        if !self.fails_by(&script, &script.moves) {
            return Counterexample::new(&self.run, script).ok();
        }
        let lengths: Vec<usize> = (0..script.moves.len()).collect();
        let needed =
            lengths.partition_point(|&length| !self.fails_by(&script, &script.moves[..length]));
        let mut moves = script.moves[..needed].to_vec();
        if let Some(time) = moves.last().and_then(|last| last.time).filter(|_| script.time_up) {
            self.stop_at(Duration::from_millis(time.duration().as_millis() as u64 + 1));
        }

        let mut effort = self.effort.replays;
        let mut chunk = moves.len().div_ceil(2);
        while chunk > 0 {
            let (mut from, before) = (0, moves.len());
            while from < moves.len() && effort > 0 {
                match self.without(&script, &moves, from..from + chunk, &mut effort) {
                    Some(fewer) => moves = fewer,
                    None => from += chunk,
                }
            }
            if chunk > 1 || moves.len() == before {
                chunk /= 2;
            }
        }
        Counterexample::new(&self.run, Script { moves, time_up: false, ..script }).ok()
    }

    /// Ends the smallest run at `until`, if it has failed by then.
    fn stop_at(&mut self, until: Duration) {
        let mut run = self.run.clone().until(until);
        run.faults.retain(|fault| fault.span().start <= until);
        self.adopt(run, 1, &mut 1);
    }

    /// The `moves` without those in `cut` and those that then no longer fit, if they still fail.
    fn without(
        &self,
        script: &Script,
        moves: &[Move],
        cut: std::ops::Range<usize>,
        effort: &mut u64,
    ) -> Option<Vec<Move>> {
        // Where the algorithm says who must start, a run without those starts is not one of its.
        let needs_starts = self.run.algorithm.spec().starters != Starters::Any;
        let stays = |(index, step): &(usize, &Move)| {
            !cut.contains(index) || needs_starts && step.cue == Cue::Start
        };
        let mut fewer: Vec<Move> =
            moves.iter().enumerate().filter(stays).map(|it| it.1.clone()).collect();
        if fewer.len() == moves.len() {
            return None;
        }
        let plan = self.following(script, &[]).prepare().ok()?.plan;
        while *effort > 0 {
            *effort = effort.saturating_sub(fewer.len() as u64 + 1);
            let shorter = Script { moves: fewer.clone(), time_up: false, ..*script };
            match first_misfit(&self.run, &plan, &shorter) {
                Some(step) => _ = fewer.remove(step),
                None => return self.fails_by(script, &fewer).then_some(fewer),
            }
        }
        None
    }
}

/// Hands what is written to whoever has the receiver.
struct Sink(mpsc::Sender<Vec<u8>>);

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.send(bytes.to_vec()).map_err(io::Error::other)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
