//! The error for bad input, which gives a cause and a fix.

use std::fmt::Display;
use std::str::FromStr;

/// Why something was refused before the run, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}; {fix}")]
pub struct Refusal {
    cause: String,
    fix: String,
}

impl Refusal {
    /// Both parts are in lower case, without a full stop.
    pub fn new(cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { cause: cause.into(), fix: fix.into() }
    }

    /// There is no `what` called `name`. The fix is the nearest of the `known` names, or all of them.
    pub fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<&str> = known.into_iter().collect();
        let typed: String = name.chars().take(64).collect::<String>().to_lowercase();
        let likeness = |candidate: String| {
            // Jaro's measure misses one slip in a short name.
            let is_one_slip = typed.len() > 2 && strsim::osa_distance(&typed, &candidate) == 1;
            strsim::jaro_winkler(&typed, &candidate).max(if is_one_slip { 0.8 } else { 0.0 })
        };
        let nearest = known
            .iter()
            .map(|candidate| (likeness(candidate.to_lowercase()), candidate))
            .filter(|&(likeness, _)| likeness >= 0.8)
            .max_by(|a, b| a.0.total_cmp(&b.0));
        let fix = match nearest {
            Some((_, candidate)) => format!("did you mean `{candidate}`?"),
            None if known.is_empty() => "there are none to choose from".to_owned(),
            None => format!("choose from {}", known.join(", ")),
        };
        Self::new(format!("there is no {what} `{name}`"), fix)
    }

    /// Reads `text` as the value of `what`, or refuses it, saying what is `expected`.
    pub fn parse<T: FromStr>(what: &str, text: &str, expected: impl Display) -> Result<T, Self> {
        let refuse =
            |_| Self::new(format!("{what} cannot be `{text}`"), format!("give {expected}"));
        text.trim().parse().map_err(refuse)
    }

    /// Finds `name`, in any letter case, among the `choices` for `what`.
    pub fn choose<T: Clone>(what: &str, name: &str, choices: &[(&str, T)]) -> Result<T, Self> {
        let found = choices.iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim()));
        found
            .map(|(_, value)| value.clone())
            .ok_or_else(|| Self::unknown(what, name, choices.iter().map(|&(known, _)| known)))
    }

    /// What is wrong.
    pub fn cause(&self) -> &str {
        &self.cause
    }

    /// What would put it right.
    pub fn fix(&self) -> &str {
        &self.fix
    }
}
