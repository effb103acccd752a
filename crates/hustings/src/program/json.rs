//! JSON from a program: values that go back to it untouched, and objects whose fields we read.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use hustings_core::respelt;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::text::excerpt;
use crate::Refusal;

/// A value as the program wrote it, but for the blanks between its parts.
///
/// It is never parsed and written again, which would round large numbers and reorder keys.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Json(Arc<str>);

impl Json {
    pub(super) fn null() -> Self {
        Self("null".into())
    }

    pub(super) fn new(value: &RawValue) -> Self {
        let (mut in_string, mut escaped) = (false, false);
        let mut text = value.get().to_owned();
        text.retain(|letter| {
            in_string ^= letter == '"' && !escaped;
            escaped = letter == '\\' && !escaped;
            in_string || !letter.is_ascii_whitespace()
        });
        Self(text.into())
    }

    pub(super) fn text(&self) -> &str {
        &self.0
    }
}

/// Traces name messages by this text, so its keys are in order and its numbers in one spelling.
impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&respelt(&self.0, false))
    }
}

/// The fields of an object. Each is read on its own, so that a wrong one can be named.
pub(super) struct Fields<'a>(BTreeMap<String, &'a RawValue>);

impl<'a> Fields<'a> {
    /// The object on a `line`, which may have only the `known` fields.
    pub(super) fn of_line(line: &'a str, known: &[&str]) -> Result<Self, String> {
        if !line.trim_start().starts_with('{') {
            return Err("that is not a JSON object; print anything else to stderr".to_owned());
        }
        let fields = Self(serde_json::from_str(line).map_err(|error| not_json(line, &error))?);
        let unknown = fields.keys().find(|key| !known.contains(key));
        match unknown.map(|key| Refusal::unknown("field", &excerpt(key), known.iter().copied())) {
            Some(refusal) => Err(refusal.to_string()),
            None => Ok(fields),
        }
    }

    /// The fields of `value`, if it is an object.
    pub(super) fn of(value: &'a RawValue) -> Option<Self> {
        serde_json::from_str(value.get()).ok().map(Self)
    }

    /// In the order of the alphabet.
    pub(super) fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub(super) fn raw(&self, key: &str) -> Option<&'a RawValue> {
        self.0.get(key).copied()
    }

    /// A field that must be as `expected`. One that is left out counts as `null`.
    pub(super) fn get<T: Deserialize<'a>>(&self, key: &str, expected: &str) -> Result<T, String> {
        let text = self.raw(key).map_or("null", RawValue::get);
        serde_json::from_str(text)
            .map_err(|_| format!("`{key}` must be {expected}, and is `{}`", excerpt(text)))
    }

    /// A list, unless it is left out. Go writes an empty one as `null`.
    pub(super) fn list<T: Deserialize<'a>>(
        &self,
        key: &str,
        expected: &str,
    ) -> Result<Option<Vec<T>>, String> {
        let list: Option<Vec<T>> = self.get(key, expected)?;
        Ok(self.raw(key).map(|_| list.unwrap_or_default()))
    }
}

fn not_json(line: &str, error: &serde_json::Error) -> String {
    let rest = line.get(error.column().saturating_sub(1)..).unwrap_or_default();
    match ["Infinity", "NaN"].into_iter().find(|word| rest.starts_with(word)) {
        Some(word) => format!("JSON has no `{word}`; use `null`, a string or a large number"),
        None => format!("that is not JSON: {}", error.to_string().replace(" at line 1 ", " at ")),
    }
}
