//! A program's text, made fit to show.

pub(super) const EXCERPT_BYTES: usize = 300;

pub(super) fn excerpt(text: &str) -> String {
    plain(text.trim(), EXCERPT_BYTES)
}

/// About the first `bytes` of a program's text, with nothing that a terminal would act on.
pub(super) fn plain(text: &str, bytes: usize) -> String {
    let kept = text.char_indices().take_while(|&(at, _)| at < bytes);
    let kept: String = kept.map(|(_, it)| if it.is_control() { ' ' } else { it }).collect();
    if text.len() > bytes { kept + "…" } else { kept }
}
