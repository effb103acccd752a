//! From an earlier release, one node at a time.

use std::process::Command;

use testbed::{Signal, Site};

use crate::{BRISK, PRELUDE, TRIANGLE, WRITER, sees, settled, start};

#[test]
#[ignore = "needs the binary of an earlier release: `just upgrade-from PATH` runs it"]
fn three_old_nodes_are_replaced_one_by_one_under_a_running_job() {
    let old = std::env::var_os("OLD_BINARY").expect("OLD_BINARY has the path of the old binary");
    // The old leader, which is the last name, goes first, second and last.
    for order in ["cab", "acb", "abc"] {
        let mut site = Site::new(TRIANGLE);
        for node in "cba".chars() {
            let mut program = Command::new(&old);
            program.args(format!("node --id {node} --voters a,b,c {BRISK}").split(' '));
            site.start(node, program, &["--", "sh", "-c", &format!("{PRELUDE}; {WRITER}")]);
        }
        site.witness().more_writes(10);
        for (step, node) in order.chars().enumerate() {
            assert!(site.stop(node, Signal::TERM).success());
            start(&mut site, node, BRISK);
            if step == 0 && node != 'c' {
                sees(&site, node, "a link, or why there is none", |seen| {
                    seen["is_ready"] == true
                        || seen["link_errors"].to_string().contains("version 1")
                });
            }
            let verdict = site.witness().more_writes(30);
            println!("{order}, after {node}: {:?} in term {}", verdict.leader, verdict.terms);
        }
        "abc".chars().for_each(|node| settled(&site, node));

        // The last to come is a full voter.
        let (_, token) = site.witness().verdict().leader.unwrap();
        order[..2].chars().for_each(|node| _ = site.stop(node, Signal::KILL));
        start(&mut site, order.chars().next().unwrap(), BRISK);
        site.witness().leader_after(token);
        assert_eq!(site.witness().more_writes(10).refused, 0);
    }
}
