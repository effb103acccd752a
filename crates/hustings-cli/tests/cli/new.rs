//! `hustings new`

use std::fs;

use crate::shell_in;

#[test]
fn a_starter_works_by_the_commands_that_come_with_it() {
    for name in ["mine.py", "mine.mjs", r#"my "ring's" \N.py"#] {
        let folder = tempfile::tempdir().unwrap();
        let made =
            shell_in(folder.path(), &format!("hustings new {}", shlex::try_quote(name).unwrap()));
        assert_eq!(made.code, 0, "{}", made.stderr);
        let commands: Vec<_> =
            made.stdout.lines().filter_map(|line| line.split_once(" it: ")).collect();
        assert_eq!(commands.len(), 2, "{}", made.stdout);
        // The grades of the samples are tested elsewhere, and take long.
        let ran = shell_in(folder.path(), commands[0].1);
        assert_eq!(ran.code, 0, "{}{}", ran.stdout, ran.stderr);
        assert!(folder.path().join("replay.html").exists());
    }
}

#[test]
fn a_starter_speaks_of_itself_by_its_own_name() {
    let folder = tempfile::tempdir().unwrap();
    let ran = shell_in(folder.path(), "hustings new a.py && hustings run --exec 'python3 a.py'");
    assert!(ran.stdout.contains("a.py on ring"), "{}", ran.stdout);
    let source = fs::read_to_string(folder.path().join("a.py")).unwrap();
    assert!(source.contains("--exec 'python3 a.py'") && !source.contains("Copy"), "{source}");
}

#[test]
fn nothing_is_overwritten_and_a_refusal_makes_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let ready =
        shell_in(folder.path(), "echo work >a.py; : >empty.py; mkdir d.py; ln -s gone link.py");
    assert_eq!(ready.code, 0);
    for (name, cause) in [
        ("a.py", "exists"),
        ("empty.py", "exists"),
        ("d.py", "exists"),
        ("link.py", "exists"),
        ("a.js", ".mjs for JavaScript"),
        ("a", ".py for Python"),
        ("missing/a.py", "cannot write missing/a.py"),
    ] {
        let ran = shell_in(folder.path(), &format!("hustings new {name}"));
        assert!(ran.code == 2 && ran.stderr.contains(cause), "{name}: {}", ran.stderr);
    }
    assert_eq!(fs::read_to_string(folder.path().join("a.py")).unwrap(), "work\n");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 4);
}
