//! What holds for a file of any format.

use std::fs;
use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::{FORMATS, Format, MAX_BYTES, ReadOptions, assert_refuses, read};
use crate::{Network, Topology};

#[test]
fn the_name_of_a_file_tells_its_format() {
    let folder = tempfile::tempdir().unwrap();
    let open = |name: &str, text: &str| {
        fs::write(folder.path().join(name), text).unwrap();
        Topology::read(folder.path().join(name), &ReadOptions::default())
    };
    assert_eq!(open("a.GV", "graph { a -- b }").unwrap().nodes(), 2);
    assert_eq!(open("out.karate", "% sym\n1 2\n").unwrap().nodes(), 2);
    assert!(open("a.net", "1 2").unwrap_err().fix().contains("`--format`"));
    assert!(open("a.txt.xz", "1 2").unwrap_err().fix().contains("unpack"));

    let shown = open("a.txt", "1 2\n3\n").unwrap_err().to_string();
    let expected = "a.txt:2: the row `3` does not name two nodes; give both ends";
    assert!(shown.contains(expected), "{shown}");
}

#[test]
fn formats_parse_from_their_names() {
    for format in FORMATS {
        assert_eq!(format.to_string().to_uppercase().parse(), Ok(format));
    }
    assert_eq!("edge-list".parse(), Ok(Format::EdgeList));
    assert!("grapml".parse::<Format>().unwrap_err().fix().contains("`graphml`"));
}

#[test]
fn what_is_no_text_file_of_a_fit_size_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let cause = |name: &str| {
        let error = Topology::read(folder.path().join(name), &ReadOptions::default()).unwrap_err();
        error.cause().to_owned()
    };
    fs::File::create(folder.path().join("huge.csv")).unwrap().set_len(MAX_BYTES + 1).unwrap();
    assert_eq!(cause("huge.csv"), "the file is larger than 1 GiB");
    assert_eq!(cause("absent.csv"), "there is no such file");
    assert_eq!(cause(""), "this is a directory");
    for format in FORMATS {
        assert_refuses(
            format,
            &[("", 0, "empty"), ("\u{feff}\r\n", 0, "empty"), ("PK\0\0", 0, "not text")],
        );
    }
}

#[test]
fn undecodable_bytes_are_refused_in_an_id_and_told_of_in_a_label() {
    let error = read(Format::Csv, b"a,b\nb,K\xf6ln\n").unwrap_err();
    assert_eq!((error.line(), error.fix()), (Some(2), "save the file as UTF-8"));
    let reading = read(Format::Gml, b"graph [ node [ id 1 label \"K\xf6ln\" ] ]").unwrap();
    assert_eq!(reading.changes, ["replaced bytes that are not valid UTF-8"]);
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_compressed_file_is_read_whole_or_refused() {
    let folder = tempfile::tempdir().unwrap();
    let open = |name: &str, bytes: &[u8]| {
        fs::write(folder.path().join(name), bytes).unwrap();
        Topology::read(folder.path().join(name), &ReadOptions::default())
    };
    let members = [gzip(b"1 2\n2 3\n"), gzip(b"3 4\n")].concat();
    assert_eq!(open("a.TXT.GZ", &members).unwrap().nodes(), 4);
    assert_eq!(open("a.dot.gz", &gzip(b"graph { a -- b }")).unwrap().nodes(), 2);
    for broken in [&members[..members.len() - 3], b"1 2\n"] {
        assert!(open("a.txt.gz", broken).unwrap_err().cause().contains("cannot unpack"));
    }
    assert!(open("a.gz", &members).unwrap_err().fix().contains("`--format`"));
    let too_much = gzip(&[b'\n'; 1 << 20]).repeat((MAX_BYTES >> 20) as usize + 1);
    assert!(open("a.csv.gz", &too_much).unwrap_err().cause().contains("larger than 1 GiB"));
}

#[test]
fn an_exported_network_reads_back() {
    let file = tempfile::Builder::new().suffix(".json").tempfile().unwrap();
    let text = r#"{"nodes": [{"id": "a \"b\" \\N &lt;", "x": 1.5, "y": -2}, {"id": "c\\"}, {"id": "alone"}],
        "links": [[0, 1, 0.1]]}"#;
    fs::write(&file, text).unwrap();
    let topology = Topology::read(&file, &ReadOptions::default()).unwrap();
    let network = Network::builder(&topology).checked(false).build(0).unwrap();
    let exported = read(Format::Dot, network.topology().dot(0).to_string()).unwrap();
    assert_eq!(exported.graph, read(Format::Json, text).unwrap().graph);
}
