//! Finding the weight among the attributes of an edge.
//!
//! A weight that is missing or unreadable is not an error here, since most algorithms use no
//! weights. It is recorded as a *gap*, and an algorithm that needs weights refuses a network with a
//! gap.

use super::error::{Fault, listed, quoted};

/// How many attribute names are remembered, to suggest.
const MAX_NAMES: usize = 64;
/// A name from a key is met again at every edge, so a long one would be slow to compare.
const MAX_NAME_BYTES: usize = 200;

/// The weight of one edge, from those of its attributes that have been seen so far.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Weight {
    /// NaN if there is something, but no finite number.
    pub(super) value: Option<f64>,
    /// Whether the name matched in letter case too. Such an attribute beats the others.
    exact: bool,
}

/// Which attribute holds the weights.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum Wanted {
    /// `weight`, if the file has it.
    #[default]
    Usual,
    Named(String),
    None,
}

/// Picks the weights out of a file's edge attributes, and judges them as a whole.
#[derive(Debug, Default)]
pub(super) struct Scales {
    wanted: Wanted,
    names: Vec<String>,
    /// The first weight that is no finite number.
    pub(super) first_unreadable: Option<Fault>,
    doubt: Option<Fault>,
    first_with_point: Option<(usize, String)>,
    first_with_comma: Option<(usize, String)>,
    /// Whether some comma cannot be one that groups thousands.
    commas_are_decimal: bool,
    /// Likewise for points.
    points_are_decimal: bool,
    /// Whether the file is written as is usual where points group thousands.
    pub(super) points_may_group: bool,
}

impl Scales {
    pub(super) fn new(wanted: Wanted) -> Self {
        Self { wanted, ..Self::default() }
    }

    pub(super) fn wanted(&self) -> Option<&str> {
        match &self.wanted {
            Wanted::Usual => Some("weight"),
            Wanted::Named(name) => Some(name),
            Wanted::None => None,
        }
    }

    /// Whether `name` is that of the weights, even if they are left out.
    pub(super) fn wants(&self, name: &str) -> bool {
        let wanted = self.wanted().unwrap_or("weight");
        name.chars().flat_map(char::to_lowercase).eq(wanted.chars().flat_map(char::to_lowercase))
    }

    pub(super) fn note_name(&mut self, name: &str) {
        if self.names.len() < MAX_NAMES
            && (1..=MAX_NAME_BYTES).contains(&name.len())
            && !self.names.iter().any(|known| known == name)
        {
            self.names.push(name.to_owned());
        }
    }

    pub(super) fn has_name(&self, name: &str) -> bool {
        self.names.iter().any(|known| known.eq_ignore_ascii_case(name))
    }

    /// Takes note of an edge's attribute, and puts it in `weight` if it is the wanted one.
    pub(super) fn offer(&mut self, weight: &mut Weight, name: &str, text: &str, at: usize) {
        self.note_name(name);
        let exact = Some(name) == self.wanted();
        if self.wanted != Wanted::None && self.wants(name) && (exact || !weight.exact) {
            *weight = Weight { exact, ..self.read(text.trim(), at) };
        }
    }

    /// The weight that `text` states.
    pub(super) fn read(&mut self, text: &str, at: usize) -> Weight {
        let value = number(text).filter(|value| value.is_finite());
        if value.is_none() && !text.is_empty() {
            self.first_unreadable.get_or_insert_with(|| {
                let cause = format!("the weight {} is not a finite number", quoted(text));
                Fault::at(at, cause, "write it like 1234.5, with no unit or thousands separator")
            });
        } else if let Some(parts) = text.split_once(',') {
            self.commas_are_decimal |= !may_be_thousands(parts);
            self.first_with_comma.get_or_insert_with(|| (at, quoted(text)));
        } else if let Some(parts) = text.split_once('.') {
            self.points_are_decimal |= !may_be_thousands(parts);
            self.first_with_point.get_or_insert_with(|| (at, quoted(text)));
        }
        // Adding zero turns -0 into 0, so that equal weights are equal in every order.
        let value = (!text.is_empty()).then(|| value.unwrap_or(f64::NAN) + 0.0);
        Weight { value, exact: false }
    }

    /// Notes a reason to trust none of the weights.
    pub(super) fn doubt(&mut self, fault: Fault) {
        self.doubt.get_or_insert(fault);
    }

    /// Why the weights as a whole cannot be trusted, given whether `any` edge has one.
    /// It is an error that none has, if the user named them.
    pub(super) fn verdict(&self, any: bool) -> Result<Option<Fault>, Fault> {
        match &self.wanted {
            Wanted::None => Ok(None),
            _ if any || self.doubt.is_some() => Ok(self.doubt.clone().or_else(|| self.notation())),
            Wanted::Named(name) if self.names.is_empty() => Err(Fault::new(
                format!("no edge has {}, or any other attribute", quoted(name)),
                "leave out `--weight`",
            )),
            Wanted::Named(name) => Err(Fault::new(
                format!("no edge has {}", quoted(name)),
                format!("choose `--weight` from {}", listed(&self.names)),
            )),
            Wanted::Usual => {
                let is_near = |name: &&String| {
                    let name = name.to_lowercase();
                    name.contains("weight") && name != "weight"
                };
                Ok(self.names.iter().find(is_near).map(|name| {
                    let cause = format!("no edge has `weight`, but {} may be meant", quoted(name));
                    Fault::new(cause, "name it with `--weight`")
                }))
            }
        }
    }

    /// Commas or points that could be read in two ways.
    fn notation(&self) -> Option<Fault> {
        let plainly = "write weights with a decimal point and no thousands separator";
        let (at, cause, fix) = match (&self.first_with_comma, &self.first_with_point) {
            (Some((at, comma)), Some((_, point))) => (
                at,
                format!("the weights mix commas, as in {comma}, and points, as in {point}"),
                plainly,
            ),
            (Some((at, comma)), None) if !self.commas_are_decimal => (
                at,
                format!("the comma in the weight {comma} may mark decimals or thousands"),
                plainly,
            ),
            (None, Some((at, point))) if self.points_may_group && !self.points_are_decimal => (
                at,
                format!("the point in the weight {point} may mark decimals or thousands"),
                "remove the points if they mark thousands, or else add a 0 to this weight",
            ),
            _ => return None,
        };
        Some(Fault::at(*at, cause, fix))
    }
}

/// Whether the mark between these parts of a number may group thousands, as in `1,200`.
fn may_be_thousands((whole, fraction): (&str, &str)) -> bool {
    let whole = whole.trim_start_matches(['+', '-', '−']);
    (1..=3).contains(&whole.len()) && !whole.starts_with('0') && fraction.len() == 3
}

/// Reads a number with a decimal point or comma, or one of NumPy's, such as `np.float64(2.5)`.
pub(super) fn number(text: &str) -> Option<f64> {
    let unwrapped = || {
        let (kind, inner) = text.strip_suffix(')')?.split_once('(')?;
        kind.get(..3).filter(|start| start.eq_ignore_ascii_case("np.")).map(|_| inner)
    };
    let text = unwrapped().unwrap_or(text);
    text.parse().or_else(|_| text.replace(',', ".").replace('−', "-").parse()).ok()
}

/// Whether `text` is one of the ways to write that a number is missing.
pub(super) fn is_gap(text: &str) -> bool {
    let marks =
        ["", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none", "inf", "-inf", "infinity"];
    marks.iter().any(|mark| mark.eq_ignore_ascii_case(text))
}
