//! The lab's subcommands as a WebAssembly module. For any other target this crate is empty.
#![cfg(target_family = "wasm")]

use std::process::ExitCode;

use wasm_bindgen::prelude::wasm_bindgen;

#[wasm_bindgen(js_namespace = host)]
extern "C" {
    fn panicked(words: &str);
}

/// A panic ends the whole module, so its words must get out first.
#[wasm_bindgen(start)]
fn start() {
    std::panic::set_hook(Box::new(|panic| panicked(&panic.to_string())));
}

/// Executes the command whose `words` follow `hustings`, and says whether its exit status is 0.
/// Its error is thrown as a string.
#[wasm_bindgen]
pub fn execute(words: Vec<String>) -> Result<bool, String> {
    let status = hustings_commands::site::execute(words).map_err(|error| format!("{error:#}"))?;
    Ok(status == ExitCode::SUCCESS)
}
