//! The time that the `hustings` command takes to grade a class of 60, a third of them wrong.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

const HANDINS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/hustings-cli/tests/handins");
const STUDENTS: usize = 60;

/// The ways to go wrong, each as a text of the right program and what takes its place.
const FLAWS: [(&str, &str); 10] = [
    ("who < me", "who > me"),
    ("who < me", "str(who) < str(me)"),
    ("reach=2 * state[\"reach\"]", "reach=1 + state[\"reach\"]"),
    ("state[\"reach\"], replies=0", "state[\"reach\"]"),
    ("if state and who < me:", "if False:"),
    ("[] if who == me else [{", "[{"),
    ("1 - event[\"port\"]", "0"),
    ("state[\"replies\"] += 1", "state[\"answers\"] += 1"),
    ("    if who == me:", "    while who == me:\n        pass\n    if who == me:"),
    ("def step(", "def step(("),
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let binary = std::env::args().nth(1).ok_or("give the path of the `hustings` binary")?;
    let (folder, handins) = (tempfile::tempdir()?, Path::new(HANDINS));
    fs::copy(handins.join("contract.py"), folder.path().join("contract.py"))?;
    let right = fs::read_to_string(handins.join("probes.py"))?;
    // With `exec` each Python is a child of the command, and so is counted in its CPU time.
    let mut command = Command::new(binary);
    command.args([
        "grade",
        "hirschberg-sinclair",
        "--exec",
        "exec python3 {}",
        "--threads",
        "2",
        "--each",
    ]);
    for student in 0..STUDENTS {
        let (old, new) = if student % 3 == 0 { FLAWS[student / 3 % FLAWS.len()] } else { ("", "") };
        assert!(right.contains(old), "the right program has no `{old}`");
        let file = folder.path().join(format!("student{student:02}.py"));
        fs::write(&file, right.replacen(old, new, 1))?;
        command.arg(file);
    }
    let began = Instant::now();
    let table = String::from_utf8(command.stderr(Stdio::inherit()).output()?.stdout)?;
    println!("{table}\n{STUDENTS} hand-ins on two threads: {:.1?}", began.elapsed());
    assert!(table.contains("40 of 60 hand-ins passed"), "a verdict is wrong");
    Ok(())
}
