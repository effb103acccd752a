//! A program's text, made fit to show.

pub(super) const MOST_LINE_BYTES: usize = 1 << 20;
const EXCERPT_BYTES: usize = 300;
const STDERR_LINES_KEPT: usize = 12;

pub(super) fn excerpt(text: &str) -> String {
    plain(text.trim(), EXCERPT_BYTES)
}

/// The end of a program's `stderr`.
pub(super) fn last_lines(stderr: &str) -> String {
    let lines: Vec<_> = stderr.lines().filter(|line| !line.trim().is_empty()).collect();
    let last = &lines[lines.len().saturating_sub(STDERR_LINES_KEPT)..];
    Vec::from_iter(last.iter().map(|line| plain(line, EXCERPT_BYTES))).join("\n")
}

/// About the first `bytes` of a program's text, with nothing that a terminal would act on.
pub(super) fn plain(text: &str, bytes: usize) -> String {
    let kept = text.char_indices().take_while(|&(at, _)| at < bytes);
    let kept: String = kept.map(|(_, it)| if it.is_control() { ' ' } else { it }).collect();
    if text.len() > bytes { kept + "…" } else { kept }
}
