//! The commands in the manual do what it says.

use std::fs;

use crate::{root, shell_in};

const SUBCOMMANDS: [&str; 9] =
    ["grade", "worst", "check", "compare", "completions", "list", "run", "sweep", "topology"];

/// The lines of `sh` blocks that run the binary and end by themselves.
fn commands(page: &str) -> Vec<String> {
    let blocks = page.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
    let script = blocks
        .collect::<String>()
        .replace("\\\n", " ")
        .replace("cargo run --release --", "hustings");
    let runs_the_binary = |line: &&str| {
        let mut words = line.split_whitespace().skip_while(|word| word.contains('='));
        words.next() == Some("hustings")
            && words.next().is_some_and(|word| SUBCOMMANDS.contains(&word))
    };
    script.lines().filter(runs_the_binary).map(str::to_owned).collect()
}

#[test]
#[cfg(unix)]
fn every_command_exits_as_the_manual_says() {
    let docs = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.filter(|path| path.is_file()).chain([root().join("README.md")]);
    let mut tried = 0;
    for page in pages {
        let folder = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink(root().join("samples"), folder.path().join("samples")).unwrap();
        for line in commands(&fs::read_to_string(&page).unwrap()) {
            let expected =
                line.split_once("# exits ").map_or(0, |(_, rest)| rest[..1].parse().unwrap());
            let ran = shell_in(folder.path(), &line);
            assert_eq!(
                ran.code,
                expected,
                "{}: {line}\n{}{}",
                page.display(),
                ran.stdout,
                ran.stderr
            );
            tried += 1;
        }
    }
    assert!(tried >= 10, "only {tried} commands were found");
}
