//! The manual's table of algorithms says what the catalogue says.

use hustings::grading::Problem;
use hustings::protocol::Promise;
use hustings::{AnyAlgorithm, catalogue};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/catalogue.md");
const HEADER: &str =
    "| Algorithm | Family | Needs | Winner | Messages | Time |\n|---|---|---|---|---|---|\n";

fn row(algorithm: &AnyAlgorithm) -> String {
    let spec = algorithm.spec();
    let winner = spec.promises.iter().find_map(|promise| match promise {
        Promise::Leader(winner) => Some(winner.to_string()),
        Promise::EventualLeader(winner) => Some(format!("{winner}, eventually")),
        _ => None,
    });
    let cells = [
        &format!("`{}`", spec.name),
        &spec.family.to_string(),
        &algorithm.needs().join(", "),
        winner.as_deref().unwrap_or_default(),
        spec.messages,
        spec.time,
    ];
    let cells =
        cells.map(|cell| if cell.is_empty() { "–".into() } else { cell.replace('|', "\\|") });
    format!("| {} |\n", cells.join(" | "))
}

const REPORTS: &str = "
## What a program must report

A [grade](grading.md) asks for these [effects](any-language.md#the-contract), and for no others.

| As | A program reports |
|---|---|
";

/// A row for each different demand, with the algorithms that make it.
fn reports() -> String {
    let mut rows: Vec<(Vec<String>, String)> = Vec::new();
    for entry in catalogue::all() {
        let name = format!("`{}`", entry.spec().name);
        let demand = Problem::of(entry).unwrap().reports().join("; ");
        match rows.iter_mut().find(|row| row.1 == demand) {
            Some((names, _)) => names.push(name),
            None => rows.push((vec![name], demand)),
        }
    }
    rows.iter().map(|(names, demand)| format!("| {} | {demand} |\n", names.join(", "))).collect()
}

#[test]
fn the_table_is_up_to_date() {
    let page = std::fs::read_to_string(PAGE).unwrap();
    let (prose, written) = page.split_once(HEADER).expect("the page ends with the tables");
    let rows = String::from_iter(catalogue::all().iter().map(row)) + REPORTS + &reports();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(PAGE, [prose, HEADER, &rows].concat()).unwrap();
    } else {
        let fix = "UPDATE_DOCS=1 cargo test -p tests --test lab catalogue_page";
        assert!(written == rows, "docs/catalogue.md is stale; rewrite it with `{fix}`");
    }
}
