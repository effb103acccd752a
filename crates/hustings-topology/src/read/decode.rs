//! From bytes to text, by the Encoding Standard: UTF-8, or what a byte-order mark says.

use std::borrow::Cow;

/// The text of `bytes`, and whether some of them could not be decoded.
#[cfg(not(target_family = "wasm"))]
pub fn decode_text(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    let (text, _, is_garbled) = encoding_rs::UTF_8.decode(bytes);
    (text, is_garbled)
}

/// Likewise by the browser's own decoder, since the tables of `encoding_rs` would be a tenth of the site.
#[cfg(target_family = "wasm")]
pub fn decode_text(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    #[wasm_bindgen::prelude::wasm_bindgen(js_namespace = host)]
    extern "C" {
        fn decode(bytes: &[u8]) -> String;
    }
    let text = decode(bytes);
    let is_garbled = text.contains(char::REPLACEMENT_CHARACTER);
    (text.into(), is_garbled)
}
