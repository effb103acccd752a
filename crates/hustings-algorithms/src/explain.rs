//! An algorithm's API page as plain text, taken from its source so that the two cannot differ.

macro_rules! sources {
    ($($file:literal),* $(,)?) => { &[$(include_str!(concat!($file, ".rs"))),*] };
}

const SOURCES: &[&str] = sources![
    "fault_tolerant/bully",
    "fault_tolerant/omega",
    "fault_tolerant/raft_election",
    "graph/echo",
    "graph/echo_adoption",
    "graph/echo_all",
    "graph/echo_extinction",
    "graph/ghs",
    "graph/kkm",
    "graph/reductions",
    "graph/tree",
    "graph/yo_yo",
    "naming/itai_rodeh_echo",
    "naming/name_intervals",
    "naming/name_paths",
    "resource/drinking",
    "resource/philosophers",
    "ring/chang_roberts",
    "ring/coin_flip",
    "ring/franklin",
    "ring/hirschberg_sinclair",
    "ring/itai_rodeh",
    "ring/lelann",
    "ring/monte_carlo",
    "ring/peterson",
    "ring/peterson_alternating",
    "ring/peterson_fibonacci",
    "ring/time_slice",
    "ring/variable_speeds",
    "structured/bipartite",
    "structured/capture",
    "structured/chordal_log",
    "structured/chordal_sqrt",
    "structured/hypercube",
    "structured/hypercube_broadcast",
    "structured/sifting_election",
    "structured/torus_rendezvous",
    "structured/unoriented_broadcast",
    "structured/unoriented_election",
];

/// What the page of the algorithm called `name` says, without its example and its markup.
/// `others` are the sources of algorithms in other crates.
pub fn explanation(name: &str, others: &[&str]) -> Option<String> {
    let wanted = format!("pubstruct{}", name.replace('-', ""));
    let declares = |line: &&str| {
        let start = line.split([';', '(', '{']).next().unwrap_or_default();
        start.replace(' ', "").eq_ignore_ascii_case(&wanted)
    };
    let source =
        SOURCES.iter().chain(others).find(|source| source.lines().any(|line| declares(&line)))?;
    let above: Vec<&str> = source.lines().take_while(|line| !declares(line)).collect();
    let item = above.rsplit(|line| line.is_empty()).next()?;
    let page = item.iter().filter_map(|line| line.strip_prefix("///"));
    let prose = page
        .map(|line| line.strip_prefix(' ').unwrap_or(line))
        .take_while(|line| !line.starts_with("```"));
    Some(without_markup(prose.collect::<Vec<_>>().join("\n").trim()))
}

/// Keeps the text of each link, and drops the marks of emphasis.
fn without_markup(mut markdown: &str) -> String {
    let mut text = String::new();
    while let Some((before, after)) = markdown.split_once("](") {
        text += before;
        markdown = after.split_once(')').map_or("", |(_, rest)| rest);
    }
    (text + markdown).replace(['*', '[', ']'], "")
}
