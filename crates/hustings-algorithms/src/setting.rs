//! The values of parameters: numbers that may follow the size of the network, and spans of time.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use hustings_core::Refusal;

/// A number, or one in terms of n. As text it is like `12`, `n`, `2n`, `n^2` or `n/4`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Setting {
    factor: u64,
    power: u32,
    divisor: u64,
}

/// Just n.
impl Default for Setting {
    fn default() -> Self {
        Self { factor: 1, power: 1, divisor: 1 }
    }
}

impl Setting {
    pub(crate) fn fixed(value: u64) -> Self {
        Self { factor: value, power: 0, divisor: 1 }
    }

    pub(crate) fn parse(key: &str, text: &str) -> Result<Self, Refusal> {
        let expected = "a whole number below 2^64, or one in the number of nodes, like `n`, `2n`, `n^2` or `n/4`";
        Refusal::parse(&format!("the {key}"), text, expected)
    }

    /// Its value on a network of `n` nodes, rounded down.
    pub(crate) fn on(self, n: u64) -> u64 {
        self.factor.saturating_mul(n.saturating_pow(self.power)) / self.divisor
    }

    /// Its value as the `size` of an `algorithm` that needs an upper bound on `n`.
    pub(crate) fn at_least(self, n: u64, algorithm: &str) -> Result<u64, Refusal> {
        let size = self.on(n);
        if size < n {
            let cause = format!("{algorithm} needs a size of at least the {n} nodes, not {size}");
            let fix = format!("use `--set size={n}`, or watch it fail with `--unchecked`");
            return Err(Refusal::new(cause, fix));
        }
        Ok(size)
    }
}

impl FromStr for Setting {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        fn number<T: FromStr + From<u8>>(text: Option<&str>) -> Result<T, ()> {
            text.map_or(Ok(1.into()), |text| text.trim().parse().map_err(drop))
        }
        let Some((factor, rest)) = text.split_once(['n', 'N']) else {
            return number(Some(text)).map(Self::fixed);
        };
        let (power, divisor) = rest.split_once('/').map_or((rest, None), |it| (it.0, Some(it.1)));
        let power = match power.trim() {
            "" => None,
            power => Some(power.strip_prefix('^').ok_or(())?),
        };
        let factor = Some(factor.trim()).filter(|it| !it.is_empty());
        let factor = number(factor.map(|it| it.strip_suffix('*').unwrap_or(it)))?;
        let setting = Self { factor, power: number(power)?, divisor: number(divisor)? };
        if setting.divisor > 0 && setting.power > 0 { Ok(setting) } else { Err(()) }
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let part = |sign, value| if value == 1 { String::new() } else { format!("{sign}{value}") };
        match *self {
            Self { factor, power: 0, .. } => factor.fmt(f),
            Self { factor, power, divisor } => {
                write!(f, "{}n{}{}", part("", factor), part("^", power.into()), part("/", divisor))
            }
        }
    }
}

/// A time between two limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Span(pub(crate) Duration, pub(crate) Duration);

impl FromStr for Span {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (least, most) = text.split_once("..").unwrap_or((text, text));
        match (humantime::parse_duration(least), humantime::parse_duration(most)) {
            (Ok(least), Ok(most)) if least <= most => Ok(Self(least, most)),
            _ => Err(()),
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [least, most] = [self.0, self.1].map(humantime::format_duration);
        if self.0 == self.1 { least.fmt(f) } else { write!(f, "{least}..{most}") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_is_a_number_or_in_terms_of_n() {
        for (text, on_ten) in
            [("12", 12), ("n", 10), ("2n", 20), ("n^2", 100), ("n/4", 2), ("3n^2/2", 150)]
        {
            let setting: Setting = text.parse().unwrap();
            assert_eq!((setting.on(10), setting.to_string().as_str()), (on_ten, text));
        }
        assert_eq!("2 * n".parse::<Setting>(), "2n".parse());
        for text in ["", "n2", "nn", "n/0", "n^0", "n^", "-n", "*n", "n+1", "1.5n"] {
            assert!(text.parse::<Setting>().is_err(), "{text}");
        }
    }
}
