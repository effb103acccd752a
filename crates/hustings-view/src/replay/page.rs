//! Joining the sources in `page/` and a run's data into one file.

use std::io::{self, BufWriter, Write};

use serde::Serialize;

const FRAME: &str = include_str!("../../page/index.html");
const STYLES: [&str; 3] = [
    include_str!("../../page/theme.css"),
    include_str!("../../page/page.css"),
    include_str!("../../page/figures.css"),
];
/// Each module stands after those that it imports.
const MODULES: &[&str] = &[
    include_str!("../../page/dom.js"),
    include_str!("../../page/words.js"),
    include_str!("../../page/marks.js"),
    include_str!("../../page/colours.js"),
    include_str!("../../page/run.js"),
    include_str!("../../page/player.js"),
    include_str!("../../page/summary.js"),
    include_str!("../../page/geometry.js"),
    include_str!("../../page/viewport.js"),
    include_str!("../../page/labels.js"),
    include_str!("../../page/weights.js"),
    include_str!("../../page/traffic.js"),
    include_str!("../../page/links.js"),
    include_str!("../../page/network.js"),
    include_str!("../../page/legend.js"),
    include_str!("../../page/landmarks.js"),
    include_str!("../../page/diagram.js"),
    include_str!("../../page/story.js"),
    include_str!("../../page/details.js"),
    include_str!("../../page/search.js"),
    include_str!("../../page/address.js"),
    include_str!("../../page/controls.js"),
    include_str!("../../page/main.js"),
];

pub(super) fn write(contents: &impl Serialize, out: impl Write) -> io::Result<()> {
    // JSON has `<` only within strings, and without one nothing can end the element that holds it.
    let data = serde_json::to_string(contents)?.replace('<', "\\u003c");
    // The modules become one, and so have no need to import each other.
    let lines = MODULES.iter().flat_map(|module| module.split_inclusive('\n'));
    let script: String = lines
        .filter(|line| !line.starts_with("import ") && !is_comment(line))
        .map(str::trim_start)
        .collect();
    let page = FRAME.replace("/* styles */", &STYLES.concat()).replace("/* script */", &script);
    // The data goes in last, so that nothing in it is taken for a place to fill.
    let (before, after) = page.split_once("/* data */").expect("the frame has a place for data");

    let mut out = BufWriter::new(out);
    write!(out, "{before}{data}{after}")?;
    out.flush()
}

/// Whether a line of script is all comment. Those are a fifth of the page, and types for the most part.
fn is_comment(line: &str) -> bool {
    let line = line.trim();
    matches!(line, "/**" | "*" | "*/")
        || line.starts_with("* ")
        || line.starts_with("// ")
        || line.starts_with("/** ") && line.find("*/") == Some(line.len() - 2)
}
