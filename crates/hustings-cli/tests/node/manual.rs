//! The clusters in the manual start as it says.

use std::fs;
use std::path::Path;
use std::process::Command;

use testbed::{Process, Signal, Site, find, free_address};

/// The first block of `language` in `page` that holds `text`, and a site to run it in.
///
/// Only the ports are changed, since the machine may be using those.
fn block(page: &str, language: &str, text: &str) -> (String, Site) {
    let (root, site) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."), Site::new(""));
    std::os::unix::fs::symlink(root.join("samples"), site.folder().join("samples")).unwrap();
    let (page, fence) = (fs::read_to_string(root.join(page)).unwrap(), format!("```{language}\n"));
    let mut blocks = page.split(&fence).skip(1).filter_map(|rest| rest.split("```").next());
    let block = blocks.find(|block| block.contains(text)).unwrap().replace("\\\n", " ");
    let moved = |block: String, port| {
        block.replace(&format!("127.0.0.1:{port}"), &free_address().to_string())
    };
    ((7401..=7403).fold(block, moved), site)
}

fn start(site: &Site, line: &str) -> Process {
    let line = line.replacen("hustings", r#"exec "$0""#, 1);
    let mut shell = Command::new("sh");
    Process::start(
        shell.args(["-c", &line, env!("CARGO_BIN_EXE_hustings")]).current_dir(site.folder()),
    )
}

/// The node whose job has told of a token above `token`, and that token.
fn leader_after(nodes: &[Process], token: u64) -> (usize, u64) {
    find("a job runs", || {
        nodes.iter().enumerate().find_map(|(index, node)| {
            let told = |line: &String| line.split_once(" works with token ")?.1.parse().ok();
            Some((index, node.stdout().iter().filter_map(told).find(|&told| told > token)?))
        })
    })
}

#[test]
fn three_commands_in_the_manual_start_a_cluster_that_outlives_its_leader() {
    let (commands, site) = block("docs/node.md", "sh", "hustings node");
    let mut nodes: Vec<_> = commands.lines().map(|line| start(&site, line)).collect();
    assert_eq!(nodes.len(), 3);
    let (leader, token) = leader_after(&nodes, 0);
    let mut leader = nodes.remove(leader);
    leader.signal(Signal::INT);
    assert!(leader.wait().success());
    leader_after(&nodes, token);
}

#[test]
fn the_lock_and_the_status_do_as_the_manual_says() {
    let (commands, site) = block("docs/node.md", "sh", "hustings node");
    let nodes: Vec<_> = commands.lines().map(|line| start(&site, line)).collect();
    leader_after(&nodes, 0);
    fn word_after<'a>(text: &'a str, flag: &str) -> &'a str {
        text.split(flag).nth(1).unwrap().split_whitespace().next().unwrap()
    }
    let (line, _) = block("docs/node.md", "sh", "hustings lock");
    let address = word_after(&commands, "--listen");
    let line = line.replace(word_after(&line, "--join"), address);
    assert!(start(&site, &line).wait().success(), "{line}");

    // The leader and the numbers differ from run to run, so this compares how the lines begin.
    let (shown, _) = block("docs/node.md", "text", "voters");
    let mut status = start(&site, &format!("hustings status {address}"));
    assert!(status.wait().success());
    for label in shown.lines().filter_map(|line| line.split("  ").next()) {
        assert!(status.stdout().iter().any(|line| line.starts_with(label)), "{label}");
    }
}

#[test]
fn the_file_in_the_manual_starts_a_cluster() {
    let (file, site) = block("docs/node.md", "toml", "voters");
    fs::write(site.folder().join("node.toml"), &file).unwrap();
    let node = |name| {
        let address =
            file.split(&format!("{name} = \"")).nth(1).unwrap().split('"').next().unwrap();
        let flags = format!("--id {name} --listen {address} --data-dir state/{name}");
        start(&site, &format!("hustings node --config node.toml {flags}"))
    };
    leader_after(&["a", "b", "c"].map(node), 0);
}
