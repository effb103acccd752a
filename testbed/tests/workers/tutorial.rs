//! The service's tutorial, followed step by step. It needs `sqlite3`.

use std::path::Path;
use std::process::Command;

use testbed::{Process, Signal, find, free_address};

const PAGE: &str = include_str!("../../../docs/service-tutorial.md");
const PROGRAM: &str = env!("CARGO_BIN_EXE_tutorial");

fn blocks(language: &str) -> Vec<&'static str> {
    let fence = format!("```{language}\n");
    PAGE.split(&fence).skip(1).filter_map(|rest| rest.split("```").next()).collect()
}

#[test]
fn the_page_shows_the_programs_that_are_tested() {
    let programs = [
        include_str!("../../src/bin/tutorial/one_key.rs"),
        include_str!("../../src/bin/tutorial/replica.rs"),
    ];
    assert_eq!(blocks("rust"), programs.map(|code| code.replace("pub(crate) ", "")));
}

#[test]
fn the_first_program_prints_what_the_page_shows() {
    let printed = Command::new(PROGRAM).output().unwrap().stdout;
    assert_eq!(String::from_utf8(printed).unwrap(), blocks("text")[0]);
}

/// Starts the page's three replicas. Only the ports are changed, since the machine may be using those.
fn start_replicas(folder: &Path) -> Vec<Process> {
    let moved = |lines: String, port| {
        lines.replace(&format!("127.0.0.1:{port}"), &free_address().to_string())
    };
    let lines = (7401..=7403).fold(blocks("sh")[1].to_owned(), moved);
    let start = |line: &str| {
        let arguments = line.strip_prefix("cargo run -- ").unwrap().split(' ');
        Process::start(Command::new(PROGRAM).args(arguments).current_dir(folder))
    };
    lines.lines().map(start).collect()
}

/// The replica that has written with the highest token, once that is above `token`, and its token.
fn writer_after(replicas: &[Process], token: u64) -> (usize, u64) {
    let written = |line: &String| line.strip_prefix("wrote with token ")?.parse::<u64>().ok();
    find("a replica writes", || {
        let latest =
            replicas.iter().map(|replica| replica.stdout().iter().filter_map(written).max());
        let (index, highest) = latest.enumerate().max_by_key(|&(_, highest)| highest)?;
        Some((index, highest.filter(|&highest| highest > token)?))
    })
}

#[test]
fn the_table_refuses_a_paused_holder_and_the_key_outlives_a_killed_one() {
    let folder = tempfile::tempdir().unwrap();
    let mut replicas = start_replicas(folder.path());
    let (first, old) = writer_after(&replicas, 0);

    replicas[first].signal(Signal::STOP);
    let (second, new) = writer_after(&replicas, old);
    replicas[first].signal(Signal::CONT);
    replicas[first].says(&format!("the table refused token {old}"));

    let without_token = |line: &str| line.replace(char::is_numeric, "");
    let printed: Vec<_> = replicas[first].stdout().iter().map(|line| without_token(line)).collect();
    for line in blocks("text")[1..].concat().lines() {
        assert!(printed.contains(&without_token(line)), "{line}");
    }

    drop(replicas.remove(second));
    writer_after(&replicas, new);
}
