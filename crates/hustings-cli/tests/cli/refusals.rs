//! Bad input exits 2, names the cause, and loses nothing.

use std::fs;

use crate::shell_in;

const FILES: [(&str, &str); 5] = [
    ("empty.csv", ""),
    ("cut.gml", "graph [\n node [ id 1 ]\n node [ id"),
    ("nan.csv", "source,target,weight\na,b,1\nb,c,NaN\n"),
    ("apart.txt", "1 2\n2 3\n4 5\n"),
    ("kept.jsonl", "precious"),
];

const CASES: [(&str, &str); 24] = [
    ("ghs --topology empty.csv", "empty.csv"),
    ("ghs --topology cut.gml", "cut.gml:3"),
    ("ghs --topology absent.dot", "absent.dot"),
    ("ghs --topology deep.json", "deep.json"),
    ("ghs --topology nan.csv", "nan.csv:3"),
    ("ghs --topology apart.txt", "have 3, 2 nodes; run on the largest with `--largest-component`"),
    ("ghs --topology ring:0", "ring:0"),
    ("ghs --topology hypercube:64", "too large"),
    ("ghs --topology complete:1000000", "too large"),
    ("ghs --topology random:4,100", "random:4,100"),
    ("ghs --topology rnig:4", "did you mean `ring`"),
    ("ghs --topology ring:3 --ids 4,7,4", "4"),
    ("ghs --topology ring:3 --initiators ids:9", "no node 9"),
    ("ghs --topology ring:3 --initiators 4", "more than"),
    ("ghs --initiators 0", "no initiator"),
    ("ghs --links reorder", "--links fifo"),
    ("ghs --set meals=3", "no ghs parameter `meals`"),
    ("ghs --loss 2", "no probability"),
    ("ghs --crash 99@1ms", "no node 99"),
    ("ghs --engine inline --clock real", "only the virtual clock"),
    ("echo --initiators 2", "--initiators 1"),
    ("chang-roberts --topology grid:3x3", "try `--topology ring:9`"),
    ("chang-roberts --ports shuffled", "--ports oriented"),
    ("chang-robert", "did you mean `chang-roberts`"),
];

#[test]
fn each_refusal_names_its_cause_and_spares_the_trace_file() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in FILES {
        fs::write(folder.path().join(name), text).unwrap();
    }
    fs::write(folder.path().join("deep.json"), "[".repeat(200_000)).unwrap();
    for (arguments, cause) in CASES {
        let ran =
            shell_in(folder.path(), &format!("hustings run {arguments} --json --trace kept.jsonl"));
        assert_eq!((ran.code, ran.stdout.as_str()), (2, ""), "{arguments}");
        assert!(ran.stderr.contains(cause), "{arguments}: {}", ran.stderr);
        assert_eq!(fs::read_to_string(folder.path().join("kept.jsonl")).unwrap(), "precious");
    }
}

#[test]
fn a_trace_never_overwrites_the_topology() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("net.txt"), "1 2\n").unwrap();
    let ran = shell_in(folder.path(), "hustings run ghs --topology net.txt --trace ./net.txt");
    assert_eq!(ran.code, 2);
    assert_eq!(fs::read_to_string(folder.path().join("net.txt")).unwrap(), "1 2\n");
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error_that_names_the_file() {
    let ran = crate::shell("hustings run ghs --trace /dev/full");
    assert_eq!(ran.code, 2);
    assert!(ran.stderr.contains("cannot write /dev/full"), "{}", ran.stderr);
}
