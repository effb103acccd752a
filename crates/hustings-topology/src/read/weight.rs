//! Finding the weight among the attributes of an edge.

use super::error::{Fault, quoted};

/// How many attribute names a message lists.
const MAX_NAMES: usize = 24;
/// A name from a header or a key is met again at every edge, so a long one would be slow to compare.
const MAX_NAME_BYTES: usize = 200;

/// The weight of one edge, from those of its attributes that have been seen so far.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Weight {
    pub(super) value: Option<f64>,
    /// Whether the name matched in letter case too. Such an attribute beats the others.
    exact: bool,
}

/// Picks the weights out of a file's edge attributes, and judges them as a whole.
#[derive(Debug, Default)]
pub(super) struct Scales {
    /// The attribute that the user asked for.
    chosen: Option<String>,
    /// The first few attribute names, to suggest.
    names: Vec<String>,
    first_not_a_number: Option<Fault>,
    first_with_point: Option<(usize, String)>,
    first_with_comma: Option<(usize, String)>,
    /// Whether some comma cannot be one that groups thousands.
    commas_are_decimal: bool,
}

impl Scales {
    pub(super) fn new(chosen: Option<&str>) -> Self {
        Self { chosen: chosen.map(|name| name.trim().to_owned()), ..Self::default() }
    }

    fn wanted(&self) -> &str {
        self.chosen.as_deref().unwrap_or("weight")
    }

    pub(super) fn wants(&self, name: &str) -> bool {
        let lower = |c: char| c.to_lowercase();
        name.chars().flat_map(lower).eq(self.wanted().chars().flat_map(lower))
    }

    /// Takes note of an edge's attribute, and puts it in `weight` if it is the wanted one.
    pub(super) fn offer(
        &mut self,
        weight: &mut Weight,
        name: &str,
        text: &str,
        at: usize,
    ) -> Result<(), Fault> {
        if self.names.len() < MAX_NAMES
            && (1..=MAX_NAME_BYTES).contains(&name.len())
            && !self.names.iter().any(|known| known == name)
        {
            self.names.push(name.to_owned());
        }
        let exact = name == self.wanted();
        if self.wants(name) && (exact || !weight.exact) {
            *weight = Weight { value: self.read(text.trim(), at)?, exact };
        }
        Ok(())
    }

    fn read(&mut self, text: &str, at: usize) -> Result<Option<f64>, Fault> {
        if text.is_empty() {
            return Ok(None);
        }
        let Some(value) = number(text) else {
            self.first_not_a_number.get_or_insert_with(|| not_a_number(text, at));
            return Ok(None);
        };
        if !value.is_finite() {
            let cause = format!("the weight {} is not a finite number", quoted(text));
            return Err(Fault::at(at, cause, "give the edge a finite weight"));
        }
        if let Some((whole, fraction)) = text.split_once(',') {
            let whole = whole.trim_start_matches(['+', '-']);
            let may_be_thousands =
                (1..=3).contains(&whole.len()) && !whole.starts_with('0') && fraction.len() == 3;
            self.commas_are_decimal |= !may_be_thousands;
            self.first_with_comma.get_or_insert_with(|| (at, quoted(text)));
        } else if text.contains('.') {
            self.first_with_point.get_or_insert_with(|| (at, quoted(text)));
        }
        // Adding zero turns -0 into 0, so that equal weights are equal in every order.
        Ok(Some(value + 0.0))
    }

    /// Refuses weights whose commas could be read in two ways.
    pub(super) fn check_notation(&self) -> Result<(), Fault> {
        let Some((at, comma)) = &self.first_with_comma else { return Ok(()) };
        let cause = match &self.first_with_point {
            Some((_, point)) => {
                format!("the weights mix commas, as in {comma}, and points, as in {point}")
            }
            None if self.commas_are_decimal => return Ok(()),
            None => format!("the comma in the weight {comma} may mark decimals or thousands"),
        };
        Err(Fault::at(*at, cause, "write weights with a decimal point and no thousands separator"))
    }

    /// Only `weighed` of all `edges` have a weight, and the first without one is at `at`.
    /// That is an error, or else weights are left out, with a remark if there were any.
    pub(super) fn go_without(
        self,
        weighed: usize,
        edges: usize,
        at: usize,
    ) -> Result<Option<String>, Fault> {
        let name = quoted(self.wanted());
        let chosen = self.chosen.is_some();
        match self.first_not_a_number {
            Some(fault) if chosen || weighed > 0 => Err(fault),
            Some(_) => Ok(Some(format!("ignored {name}, which holds no numbers"))),
            None if chosen => {
                let names: Vec<String> = self.names.iter().map(|name| quoted(name)).collect();
                let names = names.join(", ");
                Err(if weighed > 0 {
                    let cause = format!(
                        "this edge has no {name}, which only {weighed} of {edges} edges have"
                    );
                    Fault::at(at, cause, format!("add it, or choose `--weight` from {names}"))
                } else if names.is_empty() {
                    Fault::new(
                        format!("no edge has {name}, or any other attribute"),
                        "leave out `--weight`",
                    )
                } else {
                    Fault::new(
                        format!("no edge has {name}"),
                        format!("choose `--weight` from {names}"),
                    )
                })
            }
            None => Ok((weighed > 0)
                .then(|| format!("ignored {name}, which only {weighed} of {edges} edges have"))),
        }
    }
}

/// Reads a number with a decimal point or comma.
pub(super) fn number(text: &str) -> Option<f64> {
    text.parse().or_else(|_| text.replace(',', ".").replace('−', "-").parse()).ok()
}

pub(super) fn not_a_number(text: &str, at: usize) -> Fault {
    let cause = format!("the weight {} is not a number", quoted(text));
    Fault::at(at, cause, "write it like 1234.5, with no unit or thousands separator")
}
