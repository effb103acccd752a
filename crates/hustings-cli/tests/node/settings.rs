//! Flags, variables and the file, good and bad.

use std::fs;
use std::process::Command;

use testbed::{Process, Site};

use crate::{hustings, run, sees, start};

const FILE: &str = r#"id = "file"
voters = ["file"]
data-dir = "state"
json = true
command = ["sh", "-c", "echo I am $HUSTINGS_NODE"]
"#;

#[track_caller]
fn assert_refused(command: &mut Command, cause: &str) {
    let (code, stdout, error) = run(command);
    assert!(code == 2 && stdout.is_empty() && error.contains(cause), "{command:?}: {error}");
}

#[test]
fn a_flag_beats_a_variable_which_beats_the_file() {
    let site = Site::new("");
    let file = site.folder().join("node.toml");
    // As Windows saves it.
    fs::write(&file, format!("\u{feff}{}", FILE.replace('\n', "\r\n"))).unwrap();
    let node = |flags: &str, variables: &[(&str, &str)]| {
        let mut node = hustings(&format!("node {flags}"));
        let (code, stdout, stderr) =
            run(node.env("HUSTINGS_CONFIG", &file).env("RUST_LOG", "off").envs(variables.to_vec()));
        assert_eq!(code, 0, "{stderr}");
        // It is found beside the file, not in the working directory.
        fs::remove_dir_all(site.folder().join("state")).unwrap();
        (stdout, stderr)
    };
    let variables = [("HUSTINGS_ID", "variable"), ("HUSTINGS_VOTERS", "variable")];
    assert_eq!(node("", &[]).1, "I am file");
    assert_eq!(node("", &variables).1, "I am variable");
    assert_eq!(node("--id flag --voters flag", &variables).1, "I am flag");
    assert_eq!(node("-- echo another", &[]).1, "another");
    assert!(node("--json=false", &[("HUSTINGS_JSON", "1")]).0.contains("I am file"));
    assert!(node("", &[("HUSTINGS_JSON", "no")]).0.contains("I am file"));
}

#[test]
fn a_file_means_the_same_through_a_link_and_serves_a_node_that_only_votes() {
    let site = Site::new("");
    fs::create_dir(site.folder().join("real")).unwrap();
    let file = FILE.replace(r#"["file"]"#, r#"[" file "]"#);
    fs::write(site.folder().join("real/node.toml"), file).unwrap();
    std::os::unix::fs::symlink("real/node.toml", site.folder().join("link.toml")).unwrap();
    let mut node = hustings("node --config link.toml --vote-only");
    let node = Process::start(node.current_dir(site.folder()));
    node.says("leaderless");
    assert!(site.folder().join("real/state").is_dir());
    assert_eq!(node.stderr(), [""; 0]);
}

#[test]
fn a_bad_file_is_refused_with_its_line() {
    let site = Site::new("");
    let deep = format!("peers = {}", "[".repeat(100_000));
    for (line, cause) in [
        ("leese = '1s'", "node.toml:6: there is no setting `leese`; did you mean `lease`?"),
        ("[tls]\ncrt = 'a.pem'", "node.toml:7: there is no setting `crt`; did you mean `cert`?"),
        ("lease = 5", "node.toml:6: write a time in quotes and with a unit"),
        ("grace = 'soon'", "node.toml:6: write a time"),
        ("peers = ['b=host:1']", "node.toml:6: write a table"),
        ("[etcd]\nendpoints = 'http://a:secret@host'", "node.toml:7: write a list of URLs"),
        ("[tls]\nca = '~/ca.pem'", "only a shell knows `~`"),
        ("priority = 'high'", "node.toml:6: invalid type"),
        ("\nid = 'twice'", "node.toml:7: duplicate key"),
        ("listen = 'open", "node.toml:6: "),
        (&deep, "node.toml:6: "),
        (&"#".repeat(1 << 20), "node.toml is over 1 MiB"),
    ] {
        fs::write(site.folder().join("node.toml"), format!("{FILE}{line}\n")).unwrap();
        assert_refused(hustings("node --config node.toml").current_dir(site.folder()), cause);
    }
}

#[test]
fn each_bad_setting_is_refused_with_its_cause() {
    let mut site = Site::new("");
    start(&mut site, 'b', crate::VOTE_ONLY);
    let taken = format!("--listen {}", site.address('b'));
    for (flags, cause) in [
        ("--config absent.toml", "cannot read absent.toml"),
        ("--peer b", "write it as `b=127.0.0.1:7402`"),
        ("--peer b=7402", "not an address"),
        ("--resource printer", "write it as `printer=a,b`"),
        ("--lease 1", "unit"),
        ("--lease 1ms", "cannot work"),
        ("--tls-ca ca.pem", "TLS needs all of"),
        ("--tls-ca ca.pem --tls-cert a.pem --tls-key a.key", "ca.pem"),
        ("--vote-only -- true", "would never run its command"),
        (&taken, "is in use"),
    ] {
        let mut node = hustings(&format!("node --id a --voters a --data-dir a {flags}"));
        assert_refused(node.current_dir(site.folder()), cause);
    }
    for (flags, cause) in [
        ("--voters a", "`--id NAME`"),
        ("--id a", "--voters"),
        ("--id a --voters a", "data directory"),
        ("--id b --voters a,b,c --data-dir b", "a running node holds"),
    ] {
        assert_refused(hustings(&format!("node {flags}")).current_dir(site.folder()), cause);
    }
    assert_refused(&mut hustings("status 7401"), "not an address");
}

#[test]
fn a_node_that_is_no_voter_says_so() {
    let mut site = Site::new("");
    start(&mut site, 'A', crate::VOTE_ONLY);
    assert_eq!(site['A'].says("A: not among the voters"), ", which are a, b, c");
}

#[test]
fn status_names_the_setting_in_which_a_peer_differs() {
    for (flag, difference) in [("--cluster other", "cluster"), ("--resource disk=a,b", "resource")]
    {
        let mut site = Site::new("ab");
        start(&mut site, 'b', &format!("--vote-only {flag}"));
        start(&mut site, 'a', "--vote-only");
        sees(&site, 'a', difference, |seen| {
            seen["link_errors"]["b"].to_string().contains(difference)
        });
        let (code, stdout, _) = run(&mut hustings(&format!("status {}", site.address('a'))));
        assert!(code == 0 && stdout.contains("missing: b, c"), "{stdout}");
    }
}

#[test]
fn a_node_with_tls_tells_its_status_only_to_the_holder_of_a_certificate() {
    let site = Site::new("");
    let mut openssl = Command::new("openssl");
    let request = "req -x509 -newkey ed25519 -nodes -subj /CN=a -keyout a.key -out a.pem \
                   -addext subjectAltName=DNS:a -addext basicConstraints=critical,CA:false";
    let Ok(made) = openssl.args(request.split_whitespace()).current_dir(site.folder()).output()
    else {
        return eprintln!("skipped: there is no openssl");
    };
    assert!(made.status.success());
    let with_tls = |words: &str| {
        let mut command =
            hustings(&format!("{words} --tls-ca a.pem --tls-cert a.pem --tls-key a.key"));
        command.current_dir(site.folder());
        command
    };
    let node =
        Process::start(&mut with_tls("node --id a --voters a --data-dir a --listen 127.0.0.1:0"));
    let status = format!("status {}", node.says("listening at "));
    assert_eq!(run(&mut with_tls(&status)).0, 0);
    assert_refused(&mut hustings(&status), "no status from");
}
