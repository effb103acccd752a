//! When each step is shown.
//!
//! A run's own times will not do: without delays they are all zero, and a synchronous node may wait
//! 2^100 ticks for its turn. The page's unit is the median delay of a message. Long silences are
//! cut short, and a message that took no time is given one unit.

use serde::Serialize;

use super::journal::{Message, Step};

const LONGEST_SILENCE: f32 = 3.0;

#[derive(Debug, Serialize)]
pub(super) struct Moment {
    /// The run's time, in digits: it may be more than a number in JavaScript can hold.
    time: String,
    /// The page's time.
    at: f32,
    /// Whether the silence before it was cut short.
    cut: bool,
}

pub(super) fn moments(steps: &[Step], messages: &[Message]) -> Vec<Moment> {
    let sender = |step: &Step| step.message.map(|message| messages[message].sent);
    let since = |step: &Step, earlier: usize| step.time.0.saturating_sub(steps[earlier].time.0);
    let gap = |index: usize| index.checked_sub(1).map_or(0, |last| since(&steps[index], last));
    let delays = steps.iter().filter_map(|step| Some(since(step, sender(step)?)));
    let unit = median(delays).or_else(|| median((0..steps.len()).map(gap))).unwrap_or(1);

    let mut moments: Vec<Moment> = Vec::with_capacity(steps.len());
    for (index, step) in steps.iter().enumerate() {
        let silence = (gap(index) as f64 / unit as f64) as f32;
        let mut at = moments.last().map_or(0.0, |last| last.at) + silence.min(LONGEST_SILENCE);
        if let Some(sent) = sender(step).filter(|&sent| since(step, sent) == 0) {
            at = at.max(moments[sent].at + 1.0);
        }
        moments.push(Moment { time: step.time.0.to_string(), at, cut: silence > LONGEST_SILENCE });
    }
    moments
}

/// Of those spans that are not empty.
fn median(spans: impl Iterator<Item = u128>) -> Option<u128> {
    let mut spans: Vec<_> = spans.filter(|&span| span > 0).collect();
    spans.sort_unstable();
    spans.get(spans.len() / 2).copied()
}
