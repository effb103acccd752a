//! The commands in the manual do what it says, and its links lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::{root, shell_in};

const SUBCOMMANDS: [&str; 10] = [
    "grade",
    "worst",
    "check",
    "compare",
    "completions",
    "list",
    "new",
    "run",
    "sweep",
    "topology",
];

/// What the manual calls, beside the binary, to prepare a file.
const TOOLS: [&str; 2] = ["cp", "printf"];

fn pages() -> Vec<PathBuf> {
    let docs = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.chain(["README.md", "CHANGELOG.md"].map(|name| root().join(name))).collect()
}

fn parse(page: &Path) -> Vec<Event<'static>> {
    let text = fs::read_to_string(page).unwrap();
    Parser::new_ext(&text, Options::ENABLE_TABLES).map(Event::into_static).collect()
}

/// The text of the code block or the heading that `events` begins with.
fn text_of(events: &[Event<'_>]) -> String {
    let is_end =
        |event: &&Event<'_>| matches!(event, Event::End(TagEnd::CodeBlock | TagEnd::Heading(_)));
    let texts = events.iter().take_while(|event| !is_end(event)).filter_map(|event| match event {
        Event::Text(text) | Event::Code(text) => Some(&**text),
        _ => None,
    });
    texts.collect()
}

/// The lines of `script` that prepare a file, or run the binary and end by themselves.
fn commands(script: &str) -> Vec<String> {
    let script = script.replace("\\\n", " ").replace("cargo run --release --", "hustings");
    let is_tried = |line: &&str| {
        let mut words = line.split_whitespace().skip_while(|word| word.contains('='));
        match words.next() {
            Some("hustings") => words.next().is_some_and(|word| SUBCOMMANDS.contains(&word)),
            word => word.is_some_and(|word| TOOLS.contains(&word)),
        }
    };
    script.lines().filter(is_tried).map(str::to_owned).collect()
}

/// Runs the commands of `script`, which must exit as their comments say, and gives what the last
/// one printed.
fn run(folder: &Path, script: &str) -> Option<String> {
    let mut printed = None;
    for line in commands(script) {
        let expected =
            line.split_once("# exits ").map_or(0, |(_, rest)| rest[..1].parse().unwrap());
        let ran = shell_in(folder, &line);
        assert_eq!(ran.code, expected, "{line}\n{}{}", ran.stdout, ran.stderr);
        printed = Some(if ran.stdout.is_empty() { ran.stderr } else { ran.stdout });
    }
    printed
}

/// Whether `printed` is what is `shown`, where `…` stands for anything and blanks do not count.
fn is_shown(printed: &str, shown: &str) -> bool {
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    // With its ends marked, the first piece can match only at the start, and the last at the end.
    let [printed, shown] = [printed, shown].map(|text| format!("\0{}\0", words(text)));
    let mut pieces = shown.split('…').map(str::trim);
    pieces.try_fold(&*printed, |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
}

/// Makes the change that `diff` shows, in the file that its first line names.
fn apply(folder: &Path, diff: &str) {
    let (name, lines) = diff.strip_prefix("# ").unwrap().split_once('\n').unwrap();
    let without = |mark: char| -> String {
        let kept = lines.split_inclusive('\n').filter(|line| !line.starts_with(mark));
        kept.map(|line| &line[1..]).collect()
    };
    let (old, new, source) =
        (without('+'), without('-'), fs::read_to_string(folder.join(name)).unwrap());
    assert_eq!(source.matches(&old).count(), 1, "{name} must have this once:\n{old}");
    fs::write(folder.join(name), source.replace(&old, &new)).unwrap();
}

#[cfg(unix)]
fn folder_with_samples() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(root().join("samples"), folder.path().join("samples")).unwrap();
    folder
}

/// Does as a reader would, from the top of each page. A `text` block that directly follows commands
/// is the output of the last one.
#[test]
#[cfg(unix)]
fn every_command_exits_and_prints_as_the_manual_says() {
    let mut compared = 0;
    for page in pages() {
        println!("{}", page.display());
        let (folder, events) = (folder_with_samples(), parse(&page));
        let mut printed = None;
        for (at, event) in events.iter().enumerate() {
            let Event::Start(tag) = event else { continue };
            let just_printed = printed.take();
            let Tag::CodeBlock(CodeBlockKind::Fenced(language)) = tag else { continue };
            let block = text_of(&events[at..]);
            match (&**language, just_printed) {
                ("sh", _) => printed = run(folder.path(), &block),
                ("text", Some(output)) => {
                    assert!(is_shown(&output, &block), "shown:\n{block}\nprinted:\n{output}");
                    compared += 1;
                }
                ("python", _) => {
                    if let Some(name) =
                        block.lines().next().and_then(|line| line.strip_prefix("# "))
                    {
                        fs::write(folder.path().join(name), &block).unwrap();
                    }
                }
                ("diff", _) => apply(folder.path(), &block),
                _ => {}
            }
        }
    }
    assert!(compared >= 20, "only {compared} outputs were found");
}

#[test]
#[cfg(unix)]
fn commands_that_the_manual_once_showed_still_work() {
    assert!(run(folder_with_samples().path(), include_str!("once_shown.sh")).is_some());
}

#[test]
fn output_that_differs_from_the_manual_is_noticed() {
    for shown in ["a b c", "a\n…", "… b …", "…c"] {
        assert!(is_shown("a  b\nc\n", shown), "{shown}");
    }
    for shown in ["a b", "b …", "… b", "… c … a …"] {
        assert!(!is_shown("a  b\nc\n", shown), "{shown}");
    }
}

/// The anchors that GitHub gives to the headings of `page`.
fn anchors(page: &Path) -> Vec<String> {
    let events = parse(page);
    let headings =
        (0..events.len()).filter(|&at| matches!(events[at], Event::Start(Tag::Heading { .. })));
    let anchor = |at: usize| {
        let heading = text_of(&events[at..]).to_lowercase().replace(' ', "-");
        heading.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
    };
    headings.map(anchor).collect()
}

/// Links to other sites are left out, since the tests need no network.
#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let (mut followed, mut broken) = (0, Vec::new());
    for page in pages() {
        for event in parse(&page) {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
            else {
                continue;
            };
            if dest_url.contains("://") {
                continue;
            }
            let (file, anchor) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_anchor = || anchor.is_empty() || anchors(&target).iter().any(|it| it == anchor);
            if !(target.exists() && has_anchor()) {
                broken.push(format!("{}: {dest_url}", page.display()));
            }
            followed += 1;
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
    assert!(followed >= 100, "only {followed} links were found");
}
