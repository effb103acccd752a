//! Making and reading a [`Value`]. The service needs neither, so it is built without a JSON parser.

use std::collections::BTreeMap;
use std::str::FromStr;

use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use crate::refusal::Refusal;
use crate::value::Value;

/// Below this depth a value is left as it was written.
const MOST_RESPELT_DEPTH: usize = 128;

impl Value {
    /// `value` as JSON.
    ///
    /// # Panics
    /// If JSON cannot hold it, as with a map whose keys are lists.
    pub fn new(value: &impl Serialize) -> Self {
        let text = serde_json::to_string(value).expect("an input or an output is JSON");
        Self(respelt(&text, true).into())
    }

    /// It as a `T`, if it is one.
    pub fn read<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(&self.0).ok()
    }

    /// Its items, if it is an array.
    #[doc(hidden)]
    pub fn items(&self) -> Option<Vec<Self>> {
        let items: Vec<&RawValue> = serde_json::from_str(&self.0).ok()?;
        Some(items.into_iter().map(|item| Self(item.get().into())).collect())
    }
}

impl FromStr for Value {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        match serde_json::from_str::<&RawValue>(text) {
            Ok(raw) => Ok(Self::new(&raw)),
            Err(error) => Err(Refusal::new(
                format!("that is not JSON: {error}"),
                "put strings in double quotes",
            )),
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let raw: &RawValue = serde_json::from_str(&self.0).map_err(serde::ser::Error::custom)?;
        raw.serialize(serializer)
    }
}

/// The same JSON with its keys in order and each number and string in one spelling, so that equal
/// values are equal texts. If numbers are to be `whole`, 1.0 is spelt 1, as JavaScript does.
pub fn respelt(json: &str, whole: bool) -> String {
    fn respell(text: &str, whole: bool, depth: usize) -> Option<String> {
        let depth = depth.checked_sub(1)?;
        let part =
            |raw: &RawValue| respell(raw.get(), whole, depth).unwrap_or_else(|| raw.to_string());
        if text.starts_with('{') {
            let fields: BTreeMap<String, &RawValue> = serde_json::from_str(text).ok()?;
            let field = |(key, raw)| format!("{}:{}", serde_json::Value::String(key), part(raw));
            Some(format!("{{{}}}", Vec::from_iter(fields.into_iter().map(field)).join(",")))
        } else if text.starts_with('[') {
            let items: Vec<&RawValue> = serde_json::from_str(text).ok()?;
            Some(format!("[{}]", Vec::from_iter(items.into_iter().map(part)).join(",")))
        } else {
            let value: serde_json::Value = text.parse().ok()?;
            match value.as_f64().filter(|_| value.is_f64()) {
                Some(number) if whole && number == 0.0 => Some("0".to_owned()),
                // An integer of more than 64 bits, which has just been rounded.
                Some(_) if !text.contains(['.', 'e', 'E']) => None,
                Some(number) if whole && number.fract() == 0.0 => Some(number.to_string()),
                _ => Some(value.to_string()),
            }
        }
    }
    let text = respell(json.trim(), whole, MOST_RESPELT_DEPTH).unwrap_or_else(|| json.to_owned());
    // JSON leaves some control characters as they are, and a terminal would act on them.
    let mut safe = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter {
            '\t' | '\n' | '\r' => {}
            _ if letter.is_control() => safe += &format!("\\u{:04x}", letter as u32),
            _ => safe.push(letter),
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_equal_however_they_are_spelt_and_only_then() {
        let value = |text: &str| text.parse::<Value>().unwrap();
        assert_eq!(
            value(r#" {"b": [1.0, -0.0, 1e2], "a": "\u00e9"}"#),
            value(r#"{"a":"é","b":[1,0,100]}"#)
        );
        assert_ne!(value("18446744073709551617"), value("18446744073709551616"));
        assert_eq!([Value::default(), u64::MAX.into()], [Value::new(&()), Value::new(&u64::MAX)]);
        assert_ne!(value("1"), value("\"1\""));
        assert_eq!(Value::new(&(7, "x")).read(), Some((7, "x".to_owned())));
    }
}
