//! A second module, which is not published: the site's build asks it about the catalogue.
#![cfg(target_family = "wasm")]

use wasm_bindgen::prelude::wasm_bindgen;

/// Executes `list` or `explain`, and gives its error if it has one.
#[wasm_bindgen]
pub fn describe(words: Vec<String>) -> Option<String> {
    hustings_commands::site::describe(words).err().map(|error| format!("{error:#}"))
}
