//! The Python dictionaries in which NetworkX writes the attributes of an edge.

/// The entries of the Python dictionary that `text` starts with, such as `{'weight': 3}`.
pub(super) fn dictionary(text: &str) -> Option<Vec<(String, String)>> {
    let mut entries = Vec::new();
    let (mut depth, mut quote, mut start) = (0_usize, None, 1);
    let mut chars = text.char_indices();
    while let Some((place, c)) = chars.next() {
        match (quote, c) {
            (Some(_), '\\') => _ = chars.next(),
            (Some(open), _) => quote = quote.filter(|_| c != open),
            (None, '\'' | '"') => quote = Some(c),
            (None, '{' | '[' | '(') => depth += 1,
            (None, ',' | '}') if depth == 1 => {
                let entry = text[start..place].split_once(':');
                entries.extend(entry.map(|(name, value)| (literal(name), literal(value))));
                start = place + 1;
                if c == '}' {
                    return Some(entries);
                }
            }
            (None, '}' | ']' | ')') => depth = depth.checked_sub(1)?,
            (None, _) => {}
        }
    }
    None
}

/// What a Python literal holds: `'a'` gives `a`, and `None` nothing.
fn literal(text: &str) -> String {
    let text = text.trim();
    if text == "None" { "" } else { text.trim_matches(['\'', '"']) }.to_owned()
}
