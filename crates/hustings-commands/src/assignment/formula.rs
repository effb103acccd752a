//! An assignment's bound on messages, as a formula in n, e and k.

use std::sync::Arc;

use hustings::Refusal;
use hustings::grading::Formula;
use hustings::protocol::Facts;
use winnow::combinator::Infix::{Left, Right};
use winnow::combinator::{alt, delimited, dispatch, expression, fail, separated_pair};
use winnow::token::{any, take_while};
use winnow::{Parser, Stateful};

use crate::output::plain;

const MOST_BYTES: usize = 500;
const NAMES: [&str; 11] =
    ["n", "e", "k", "log2", "lg", "ln", "sqrt", "ceil", "floor", "min", "max"];
const FIX: &str = "write it like \"8 * n * ceil(log2(n)) + 3 * n\", with n, e, k, numbers, + - * / ^, \
                   log2, lg, ln, sqrt, ceil, floor, min and max";

/// The text that is left, and the values of its letters. A formula is short, so it is worked out as it is read.
type Input<'a> = Stateful<&'a str, &'a Facts>;

fn blanks(input: &mut Input) -> winnow::Result<()> {
    take_while(0.., char::is_whitespace).void().parse_next(input)
}

fn sum(input: &mut Input) -> winnow::Result<f64> {
    let operator = dispatch! {any;
        '+' => Left(1, |_, a, b| Ok(a + b)),
        '-' => Left(1, |_, a, b| Ok(a - b)),
        '*' => Left(3, |_, a, b| Ok(a * b)),
        '/' => Left(3, |_, a, b| Ok(a / b)),
        '^' => Right(5, |_, a: f64, b| Ok(a.powf(b))),
        _ => fail,
    };
    expression(operand).infix(operator).parse_next(input)
}

fn operand(input: &mut Input) -> winnow::Result<f64> {
    let number = take_while(1.., ('0'..='9', '.')).parse_to();
    delimited(blanks, alt((number, delimited('(', sum, ')'), named)), blanks).parse_next(input)
}

/// There is no `log`, whose base a reader would have to guess.
fn named(input: &mut Input) -> winnow::Result<f64> {
    let mut pair = delimited((blanks, '('), separated_pair(sum, ',', sum), ')');
    Ok(match take_while(1.., char::is_alphanumeric).parse_next(input)? {
        "n" => input.state.n as f64,
        "e" => input.state.e as f64,
        "k" => input.state.k as f64,
        "log2" => operand(input)?.log2(),
        "lg" => operand(input)?.log2().floor(),
        "ln" => operand(input)?.ln(),
        "sqrt" => operand(input)?.sqrt(),
        "ceil" => operand(input)?.ceil(),
        "floor" => operand(input)?.floor(),
        "min" => pair.parse_next(input).map(|(a, b)| a.min(b))?,
        "max" => pair.parse_next(input).map(|(a, b)| a.max(b))?,
        _ => fail(input)?,
    })
}

fn value(text: &str, facts: &Facts) -> Option<f64> {
    sum.parse(Input { input: text, state: facts }).ok()
}

pub(super) fn parse(text: &str) -> Result<Formula, Refusal> {
    if text.len() > MOST_BYTES {
        return Err(Refusal::new(format!("`messages` is longer than {MOST_BYTES} bytes"), FIX));
    }
    let refuse = |flaw: &str| Refusal::new(plain(&format!("`messages = \"{text}\"` {flaw}")), FIX);
    let mut names = text.split(|letter: char| !letter.is_alphanumeric());
    if let Some(name) = names.find(|it| it.starts_with(char::is_alphabetic) && !NAMES.contains(it))
    {
        return Err(refuse(&format!("has the unknown name `{name}`")));
    }
    for facts in [Facts::new(8, 8, 1), Facts::new(8, 8, 8)] {
        let (value, k) = (value(text, &facts).ok_or_else(|| refuse("cannot be read"))?, facts.k);
        if !(value.is_finite() && value >= 0.0) {
            return Err(refuse(&format!("gives {value} for n = 8, e = 8 and k = {k}")));
        }
    }
    let text = text.to_owned();
    // A whole number may come out a hair too low.
    Ok(Formula(Arc::new(move |facts| (value(&text, facts).unwrap_or(f64::NAN) + 1e-6) as u128)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_formula_means_what_it_does_on_paper() {
        for (text, expected) in [
            ("8 * n * ceil(log2(n)) + 3 * n", 8 * 12 * 4 + 36),
            ("n*k - k*(k-1)/2 + n", 60 - 10 + 12),
            ("2*e + 5*n*lg(n) + n - 2", 40 + 180 + 10),
            ("n - 2 - 1 + 4", 13),
            ("e / 2 / 5 * 3", 6),
            ("2 * n^2", 288),
            ("2^3^2", 512),
            (" 1.5 * n * lg n ", 54),
            ("min(e, 3 * k) + max(n, 1 + 2) * 2", 15 + 24),
            ("sqrt(n) * sqrt(n)", 12),
            ("100", 100),
        ] {
            assert_eq!(parse(text).unwrap().0(&Facts::new(12, 20, 5)), expected, "{text}");
        }
    }

    #[test]
    fn what_is_no_bound_is_refused() {
        let unread =
            ["", " ", "8n", "n n", "2 (n + 1)", "n +", "(n", "n)", "()", "n,", "min(n)", "n × 2"];
        for text in unread.into_iter().chain(["m", "log(n)", "n / 0", "log2(k - 1)", "1 - n"]) {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
