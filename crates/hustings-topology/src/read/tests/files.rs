//! What holds for a file of any format.

use std::fs;
use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::{FORMATS, Format, MAX_BYTES, ReadOptions, assert_refuses, read, read_with};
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
    assert!(open("a.dat", "1 2").unwrap_err().fix().contains("`--format`"));
    assert!(open("a.txt.xz", "1 2").unwrap_err().fix().contains("unpack"));

    let shown = open("a.txt", "1 2\n3\n").unwrap_err().to_string();
    let expected = "a.txt:2: the row `3` does not name two nodes; give both ends";
    assert!(shown.contains(expected), "{shown}");
}

#[test]
fn a_format_that_is_not_read_is_named_whatever_the_file_is_called() {
    let folder = tempfile::tempdir().unwrap();
    for (format, extension, text) in [
        ("Pajek", "net", "% by hand\n*vertices 3\n1 \"a\"\n2 \"b\"\n*Edges\n1 2\n"),
        ("GEXF", "gexf", "<?xml version=\"1.0\"?>\n<gexf><graph/></gexf>"),
        ("Matrix Market", "mtx", "%%MatrixMarket matrix coordinate pattern general\n3 3 1\n1 2\n"),
        // A ring, each of whose lines would pass for an edge.
        ("METIS", "graph", "4 4\n2 4\n1 3\n2 4\n1 3\n"),
        ("METIS", "metis", "% weighted\n4 2 011\n9 2 5\n9 1 5 3 7\n9 2 7\n9\n"),
    ] {
        let plain = ReadOptions::default();
        for (extension, options) in [
            (extension, plain.clone()),
            (extension, plain.clone().format(Format::EdgeList).ends("1", "2")),
            ("txt", plain.clone().no_header()),
            ("xml", plain),
        ] {
            let path = folder.path().join("a").with_extension(extension);
            fs::write(&path, text).unwrap();
            let error = Topology::read(path, &options).unwrap_err();
            assert!(
                error.cause().contains(format) && error.fix().starts_with("convert"),
                "{error}"
            );
        }
    }
}

#[test]
fn a_placeholder_never_becomes_a_node_unseen() {
    let options = ReadOptions::default().format(Format::Csv).ends("Device", "Facing");
    for placeholder in ["-", "--", "—", "NA", "NULL", "?"] {
        let table = |end: &str| format!("Device,Port,Facing\noak,p1,elm\nelm,console,{end}\n");
        let error = read_with(table(placeholder), &options).unwrap_err();
        assert!(error.line() == Some(3) && !error.fix().contains("--ends"), "{error}");
        let quoted = read_with(table(&format!("\"{placeholder}\"")), &options).unwrap();
        assert!(quoted.changes[0].contains(&format!("`{placeholder}` for a node")));
    }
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
