//! Parameters that follow the size of the ring unless they are set.

use std::fmt;

use hustings_core::Refusal;

/// A number, or n. As text it is one of `12` and `n`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) enum Setting {
    #[default]
    RingSize,
    Fixed(u64),
}

impl Setting {
    pub(super) fn parse(key: &str, text: &str) -> Result<Self, Refusal> {
        if text.trim().eq_ignore_ascii_case("n") {
            return Ok(Self::RingSize);
        }
        let expected = "a whole number below 2^64, or `n` for the number of nodes";
        Refusal::parse(&format!("the {key}"), text, expected).map(Self::Fixed)
    }

    /// Its value on a ring of `n` nodes.
    pub(super) fn on(self, n: u64) -> u64 {
        match self {
            Self::RingSize => n,
            Self::Fixed(value) => value,
        }
    }

    /// Its value as the `size` of an `algorithm` that needs an upper bound on `n`.
    pub(super) fn at_least(self, n: u64, algorithm: &str) -> Result<u64, Refusal> {
        let size = self.on(n);
        if size < n {
            let cause = format!("{algorithm} needs a size of at least the {n} nodes, not {size}");
            let fix = format!("use `--set size={n}`, or watch it fail with `--unchecked`");
            return Err(Refusal::new(cause, fix));
        }
        Ok(size)
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::RingSize => f.write_str("n"),
            Self::Fixed(value) => value.fmt(f),
        }
    }
}
