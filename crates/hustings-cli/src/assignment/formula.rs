//! An assignment's bound on messages, as a formula in n, e and k.

use std::sync::Arc;

use exmex::{BinOp, Express, FlatEx, MakeOperators, Operator};
use hustings::Refusal;
use hustings::grading::Formula;
use hustings::protocol::Facts;

use crate::output::plain;

const MOST_BYTES: usize = 500;
const FIX: &str = "write it like \"8 * n * ceil(log2(n)) + 3 * n\", with n, e, k, numbers, + - * / ^, \
                   log2, lg, ln, sqrt, ceil, floor, min and max";

/// The library's own set has `e` for Euler's number, and a `log` whose base a reader would have to guess.
#[derive(Clone, Debug)]
struct Operators;

impl MakeOperators<f64> for Operators {
    fn make<'a>() -> Vec<Operator<'a, f64>> {
        let binary = |name, prio, apply| {
            Operator::make_bin(name, BinOp { apply, prio, is_commutative: false })
        };
        vec![
            binary("min", 0, f64::min as fn(f64, f64) -> f64),
            binary("max", 0, f64::max),
            binary("+", 1, |a, b| a + b),
            binary("-", 1, |a, b| a - b),
            binary("*", 2, |a, b| a * b),
            binary("/", 2, |a, b| a / b),
            binary("^", 3, f64::powf),
            Operator::make_unary("log2", f64::log2),
            Operator::make_unary("lg", |a: f64| a.log2().floor()),
            Operator::make_unary("ln", f64::ln),
            Operator::make_unary("sqrt", f64::sqrt),
            Operator::make_unary("ceil", f64::ceil),
            Operator::make_unary("floor", f64::floor),
        ]
    }
}

pub(super) fn parse(text: &str) -> Result<Formula, Refusal> {
    if text.len() > MOST_BYTES {
        return Err(Refusal::new(format!("`messages` is longer than {MOST_BYTES} bytes"), FIX));
    }
    let refuse = |flaw: &str| Refusal::new(plain(&format!("`messages = \"{text}\"` {flaw}")), FIX);
    let formula = FlatEx::<f64, Operators>::parse(text).map_err(|_| refuse("cannot be read"))?;
    let mut variables: Vec<fn(&Facts) -> u64> = Vec::new();
    for name in formula.var_names() {
        variables.push(match name.as_str() {
            "n" => |facts| facts.n,
            "e" => |facts| facts.e,
            "k" => |facts| facts.k,
            _ => return Err(refuse(&format!("has the unknown name `{name}`"))),
        });
    }
    let value = move |facts: &Facts| {
        let values: Vec<f64> = variables.iter().map(|variable| variable(facts) as f64).collect();
        formula.eval(&values).unwrap_or(f64::NAN)
    };
    for facts in [Facts::new(8, 8, 1), Facts::new(8, 8, 8)] {
        let (value, k) = (value(&facts), facts.k);
        if !(value.is_finite() && value >= 0.0) {
            return Err(refuse(&format!("gives {value} for n = 8, e = 8 and k = {k}")));
        }
    }
    // A whole number may come out a hair too low.
    Ok(Formula(Arc::new(move |facts| (value(facts) + 1e-6) as u128)))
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
