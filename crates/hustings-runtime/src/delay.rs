//! The laws that message delays follow.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use humantime::format_duration;
use hustings_core::{Random, Refusal};

/// How long a message takes. Parse one from `none`, `fixed:1ms`, `uniform:1ms..10ms`, `exp:5ms` or
/// `pareto:1ms`. No span may exceed a day.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Delay {
    /// No time at all.
    None,
    /// Always this long.
    Fixed(Duration),
    /// Uniform between these two spans.
    Uniform(Duration, Duration),
    /// Exponential, with this mean.
    Exponential(Duration),
    /// Pareto with shape 1.5, so at least this long and three times as long on average, with a tail
    /// so heavy that the variance is infinite.
    Pareto(Duration),
}

const LONGEST: Duration = Duration::from_secs(24 * 60 * 60);
const PARETO_SHAPE: f64 = 1.5;

impl Default for Delay {
    fn default() -> Self {
        Self::Uniform(Duration::from_millis(1), Duration::from_millis(10))
    }
}

impl Delay {
    /// Refuses a span of over a day, and a range that runs backwards.
    #[doc(hidden)]
    pub fn validate(self) -> Result<Self, Refusal> {
        let refuse = |flaw, fix| Err(Refusal::new(format!("the delay `{self}` {flaw}"), fix));
        match self {
            Self::Uniform(least, most) if least > most => {
                refuse("runs backwards", "put the shorter span first")
            }
            Self::Fixed(span)
            | Self::Uniform(_, span)
            | Self::Exponential(span)
            | Self::Pareto(span)
                if span > LONGEST =>
            {
                refuse("is too long", "keep to a day")
            }
            _ => Ok(self),
        }
    }

    pub(crate) fn sampler(self) -> Sampler {
        let nanos = |span: Duration| span.as_nanos() as u64;
        match self {
            Self::None => Sampler::Fixed(0),
            Self::Fixed(span) => Sampler::Fixed(nanos(span)),
            Self::Uniform(least, most) => Sampler::Uniform(nanos(least), nanos(most)),
            Self::Exponential(mean) => Sampler::Exponential(nanos(mean)),
            Self::Pareto(least) => Sampler::Pareto(nanos(least)),
        }
    }
}

/// A [`Delay`] in nanoseconds.
#[derive(Clone, Copy)]
pub(crate) enum Sampler {
    Fixed(u64),
    Uniform(u64, u64),
    Exponential(u64),
    Pareto(u64),
}

impl Sampler {
    /// The least delay, and one that few exceed.
    pub(crate) fn usual_range(self) -> (u64, u64) {
        match self {
            Self::Fixed(span) => (span, span),
            Self::Uniform(least, most) => (least, most),
            Self::Exponential(mean) => (0, 6 * mean),
            Self::Pareto(least) => (least, 32 * least),
        }
    }

    /// Draws a delay. `libm` gives the same bits on every platform, as `std` may not.
    #[inline(always)]
    pub(crate) fn sample(self, random: &mut Random) -> u64 {
        match self {
            Self::Fixed(span) => span,
            Self::Uniform(least, most) => least + random.below(most - least + 1),
            Self::Exponential(mean) => (mean as f64 * -libm::log(random.unit())) as u64,
            Self::Pareto(least) => {
                (least as f64 / libm::pow(random.unit(), 1.0 / PARETO_SHAPE)) as u64
            }
        }
    }
}

impl FromStr for Delay {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        const LAWS: [(&str, &str); 5] = [
            ("none", "none"),
            ("fixed", "fixed:1ms"),
            ("uniform", "uniform:1ms..10ms"),
            ("exp", "exp:5ms"),
            ("pareto", "pareto:1ms"),
        ];
        let lower = text.to_lowercase();
        let (law, spans) = lower.split_once(':').unwrap_or((&lower, ""));
        let example = Refusal::choose("delay law", law, &LAWS)?;
        let malformed = || {
            Refusal::new(format!("`{text}` is not a delay"), format!("write it like `{example}`"))
        };
        let span = |span: &str| humantime::parse_duration(span.trim()).map_err(|_| malformed());
        let delay = match (law.trim(), spans.split_once("..")) {
            ("none", _) if spans.is_empty() => Self::None,
            ("fixed", None) => Self::Fixed(span(spans)?),
            ("uniform", Some((least, most))) => Self::Uniform(span(least)?, span(most)?),
            ("exp", None) => Self::Exponential(span(spans)?),
            ("pareto", None) => Self::Pareto(span(spans)?),
            _ => return Err(malformed()),
        };
        delay.validate()
    }
}

impl fmt::Display for Delay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = |span| format_duration(span).to_string().replace(' ', "");
        match *self {
            Self::None => f.write_str("none"),
            Self::Fixed(span) => write!(f, "fixed:{}", word(span)),
            Self::Uniform(least, most) => write!(f, "uniform:{}..{}", word(least), word(most)),
            Self::Exponential(mean) => write!(f, "exp:{}", word(mean)),
            Self::Pareto(least) => write!(f, "pareto:{}", word(least)),
        }
    }
}

#[cfg(test)]
mod tests {
    use hustings_core::Purpose;

    use super::*;

    #[test]
    fn each_law_has_its_median() {
        let medians_ms = [
            ("fixed:3ms", 3.0),
            ("uniform:1ms..10ms", 5.5),
            ("exp:5ms", 5.0 * 2_f64.ln()),
            ("pareto:1ms", 2_f64.powf(1.0 / 1.5)),
        ];
        for (text, median_ms) in medians_ms {
            let delay: Delay = text.parse().unwrap();
            assert_eq!(delay.to_string(), text);
            let mut random = Random::new(1, Purpose::Delays, 0);
            let mut samples: Vec<u64> =
                (0..40_000).map(|_| delay.sampler().sample(&mut random)).collect();
            let seen_ms = *samples.select_nth_unstable(20_000).1 as f64 / 1e6;
            assert!((seen_ms / median_ms - 1.0).abs() < 0.03, "{text}: {seen_ms}");
        }
    }

    #[test]
    fn malformed_laws_are_refused() {
        for text in ["", "1ms", "fixed", "fixed:1", "none:1ms", "uniform:2ms..1ms", "exp:2days"] {
            assert!(text.parse::<Delay>().is_err(), "{text}");
        }
    }
}
