//! CSV files and edge lists, as people and programs save them.

use super::Format::{Csv, EdgeList};
use super::{ReadOptions, assert_changes, assert_reads, assert_refuses, edges, read, read_with};

const PATH: &str = "a-b:1.5 b-c:2";

#[test]
fn csv_reads_alike_however_it_was_saved() {
    let texts = [
        "source,target,weight\na,b,1.5\nb,c,2\n",
        "a,b,1.5\nb,c,2",
        "Source;Target;WEIGHT\na;b;1,5\nb;c;2\n",
        "sep=|\nfrom|to|weight\na|b|1.5\nb|c|2\n",
        "Weight\tType\tTo\tFrom\n1.5\t\tb\ta\n2\tclose friend\tc\tb\n",
        "\"source\", \"target\", \"weight\"\n\"a\", \"b\", 1.5\n b , c , 2\n",
        "Our roads,,\n,,\nsource,target,weight\n\na,b,1.5\n,,\nb,c,2\n\n",
        "Roads, by length\nthis,that,weight\na,b,1.5\nb,c,2\n",
        ",source,target,weight\n0,a,b,1.5\n1,b,c,2\n",
        "# made by hand\nsource,target,weight\na,b,1.5\nsource,target,weight\nb,c,2\n",
        "\u{feff}from,to,weight\na,b,1.5\n\u{feff}from,to,weight\nb,c,2\n",
        "weight,road,u,v\n1.5,7,a,b\n2,7,b,c\n",
        "from_name,to_name,from_id,to_id,weight\nA,B,a,b,1.5\nB,C,b,c,2\n",
        "source,target,start,end,weight\na,b,1999,2001,1.5\nb,c,1999,2003,2\n",
        "id,city1,city2,weight\n1,a,b,1.5\n2,b,c,2\n",
        "# Nodes: 3, Edges: 2\n# 2024\na,b,1.5\n# the last\nb,c,2\n",
        "a | b | 1,5\nb | c | 2\n",
        "a,b,\"{'weight': 1.5, 'x': 1}\"\nb,c,{'weight': 2}\n",
        "a,b,{'kind': 'road', 'weight': 1.5}\nb,c,{'weight': 2}\n",
    ];
    assert_reads(Csv, &texts.map(|text| (text, PATH)));
}

#[test]
fn a_header_is_told_from_an_edge() {
    assert_reads(
        Csv,
        &[
            ("u,v\na,b\nb,c\n", "a-b b-c"),
            ("from_city,to_city\na,b\nb,c\n", "a-b b-c"),
            ("Node A,Node B\na,b\nb,c\n", "a-b b-c"),
            ("this,that\n1,2\n2,3\n", "1-2 2-3"),
            ("u,v\nv,w\n", "u-v v-w"),
            ("host1,host2\nhost3,host4\n", "host1-host2 host3-host4"),
            ("go,from\nfrom,to\nto,go\n", "go-from from-to to-go"),
            ("gain,weight\nweight,loss\n", "gain-weight weight-loss"),
            ("source,target\n\"Smith, J\",\"a \"\"b\"\"\"\n", "Smith, J-a \"b\""),
            ("a,b\nc,d\nd,e\n", "a-b c-d d-e"),
            ("source,target\nsource,a\nsource,target\n", "source-a source-target"),
            ("source,target,5\nsource,a,3\n", "source-target:5 source-a:3"),
            ("source,target\nhall,# 1\n# 1,%2\n", "hall-# 1 # 1-%2"),
            ("# 1,hall\nhall,yard\n", "# 1-hall hall-yard"),
            ("a, \"b, x\"\n\"b, y\" , a\n", "a-b, x b, y-a"),
            ("Smith, J;Doe, A\nDoe, A;Lee, B\n", "Smith, J-Doe, A Doe, A-Lee, B"),
            ("\"Big\" Joe,5\" disk\n5\" disk,x\n", "\"Big\" Joe-5\" disk 5\" disk-x"),
            ("% sym\n1 2\n2 3\n", "1-2 2-3"),
        ],
    );
}

#[test]
fn ambiguous_or_broken_csv_is_refused_at_its_line() {
    assert_refuses(
        Csv,
        &[
            ("source,target,weight\na,b,1,5\n", 2, "has 4 fields"),
            ("source,target\na,b\n\"c,d\ne,f\n", 3, "never closed"),
            ("source,target,weight\na,b,1\nb,c", 3, "middle of a row"),
            ("source,target\na,b\nc,\n", 3, "two nodes"),
            ("source,weight,kind\na,1,x\nb,2,y\n", 1, "does not say which columns"),
            ("Id,Label\n1,a\n2,b\n", 1, "table of nodes"),
            (",a,b\na,0,1\nb,1,0\n", 1, "adjacency matrix"),
            ("0,1,1\n1,0,0\n1,0,0\n", 1, "adjacency matrix"),
            ("New York\nSan Jose\n", 0, "separates the columns"),
            ("a;b\nb;c;d\n", 2, "unequal length"),
            ("1,2,3\n2,4,\n", 2, "unequal length"),
            ("a,b,c\nb,d,e\n", 1, "which two fields"),
            ("1\tfeeds\t2\n2\tfeeds\t3\n", 1, "which two fields"),
            ("12.5,7,101,102\n30,7,102,103\n", 1, "which two fields"),
            ("12.5,101,102\n3.5,102,103\n", 1, "which two fields"),
            ("length,road,a,b\n12.5,7,101,102\n", 1, "does not say which columns"),
            ("who,whom,start_date,end_date\na,b,1,2\n", 1, "does not say which columns"),
            ("id,parent,length\n1,0,5\n2,1,7\n", 1, "does not say which columns"),
            ("u,v,from,to\na,b,1,2\n", 1, "more than one pair"),
            ("source,target,Source\na,b,c\n", 1, "more than one pair"),
            ("who,whom\nann,bob\nbob,cy\n", 1, "may be a header"),
            ("0,1\nann,bob\nbob,cy\n", 1, "may be a header"),
            ("V1,V2\nn1,n2\nn2,n3\n", 1, "may be a header"),
            ("a,b\nb,c\nsource,target\nc,d\n", 2, "above the table"),
            ("1,2.0\n2,3.0\n", 2, "decimal points"),
            ("1,\"2,3\"\n2,3\n", 1, "a list of them"),
            ("source,target\na,b;c\nb,c\n", 2, "a list of them"),
            ("source,target\na,\"['b', 'c']\"\nb,a\nc,a\n", 2, "a list of them"),
            ("child,parent\nb,a\na,NULL\nc,NULL\n", 3, "stand for none"),
            ("\"from\",\"to\"\n\"NA\",\"ZA\"\n\"ZA\",NA\n", 3, "stand for none"),
            ("source,target,weight\n-,-,km\na,b,1\n", 2, "stand for none"),
            ("source,target\n1,2\n2,3\nTotal,2\n", 4, "no number"),
            ("source,target\n#DIV/0!,2\n2,3\n3,4\n", 2, "no number"),
            ("source,target\na,b\nTarget,Source\nb,c\n", 3, "second header"),
            ("a,b,x;y\nb,c,x;z\n", 0, "may separate"),
            ("source,target\n\"a, b\"c,d\n", 2, "text follows the quote"),
            ("source,target\n", 0, "no nodes"),
        ],
    );
}

#[test]
fn edge_lists_read_as_their_writers_mean_them() {
    let texts = [
        "# SNAP\n# FromNodeId\tToNodeId\na\tb\t1.5\nb\tc\t2\n",
        "% sym weighted\n% 2 3 3\na b  1.5 1167609600\nb c 2 1167609601\n",
        "  a   b 1,5 # the first\n\nb c +2e0\n",
        "a b {'name': 'x, {y}', 'weight': np.float64(1.5)}\nb c {'weight': 2}\n",
        "Roads from here to there\nsource target cost\na b 1.5\nb c 2\n",
        "Source\tTarget\tLabel\tWeight\na\tb\t\t1.5\nb\tc\tclose friend\t2\n",
        "a,b,1.5\nb,c,2\n",
        "# links\na|b|1.5\n#a|c|9\nb|c|2\n",
        "a ; b ; 1,5\nb ; c ; 2\n",
        "a\t\tb\t1.5\nb\tc\t\t\t2\n",
        "a b\t1.5\nb c 2\n",
        "#source target time weight\na b 7 1.5\n#a c 7 9\nb c 8 2\n",
        "3\n2\na b 1.5\nb c 2\n",
    ];
    assert_reads(EdgeList, &texts.map(|text| (text, PATH)));
    assert_reads(
        EdgeList,
        &[
            ("New York\tSan Jose\t3\n", "New York-San Jose:3"),
            ("\"New York\" Rome\n", "New York-Rome"),
            ("(0, 0) (0, 1) {}\n", "(0, 0)-(0, 1)"),
            ("0,0 0,1\n0,1 1,1\n", "0,0-0,1 0,1-1,1"),
            ("Rome,New York,5\nNew York,San Jose,2\n", "Rome-New York:5 New York-San Jose:2"),
            ("a, b\nb, c\n", "a-b b-c"),
            ("#my network\n1 2\n#2 1\n2 3 #last\n", "1-2 2-3"),
            ("\"#red\" C#\n", "#red-C#"),
            ("s 1 5\n1 2 3\n2 t 4\n", "s-1:5 1-2:3 2-t:4"),
            ("Nan none\nnone -1\n", "Nan-none none--1"),
            ("% bip unweighted\n1 1\n1 2\n", "1-1′ 1-2′"),
            ("0 1 2\n1 0 2\n2 0 5\n", "0-1:2 2-0:5"),
        ],
    );
}

#[test]
fn ambiguous_or_broken_edge_lists_are_refused_at_their_line() {
    assert_refuses(
        EdgeList,
        &[
            ("a b\nNew York Rome\n", 2, "unequal length"),
            ("1 2\n3\n4 5\n", 2, "two nodes"),
            ("1 2 {'weight': 1\n", 1, "never closed"),
            ("3 2\n1 2 5\n2 3 7\n", 2, "unequal length"),
            ("our roads\na b 1\nb c 2\n", 1, "a title"),
            ("4 3\n0 1\n1 2\n2 3\n", 1, "may count the nodes"),
            ("9 2\n0 1\n1 2\n", 1, "may count the nodes"),
            ("3 3 2\n1 2 0.5\n2 3 1.5\n", 1, "may count the nodes"),
            ("4 3 1\n0 1 5\n1 2 6\n2 3 7\n", 1, "may count the nodes"),
            ("e 1 2\ne 2 3\n", 1, "which two fields"),
            ("(1, 2)\n(2, 3)\n", 1, "brackets"),
            ("[1 2]\n[2 3]\n", 1, "brackets"),
            ("| source | target |\n|:--|--:|\n| a | b |\n", 2, "stand for none"),
            ("1 2\n// more\n2 3\n", 2, "no number"),
            ("9\n0 1\n1 2\n", 1, "counts neither"),
            ("0 1 2\n1 3\n", 2, "unequal length"),
            ("0 1 2 3\n1 0 2 3\n", 1, "which two fields"),
            ("1 -> 2\n2 -> 3\n", 1, "which two fields"),
            ("a: b\nb: c\n", 1, "ends in a separator"),
            ("a b\nb c\nc, d\n", 3, "ends in a separator"),
            ("#red #blue\n#blue ann\nann bob\n", 1, "`#red #blue`, `#blue ann`"),
            ("ann bob\n%cy ann\n", 2, "taken for comments"),
            ("hall,yard\n# 1 Dock,yard\n", 2, "taken for comments"),
            ("1,2\n2,3 # last\n", 2, "may end in a comment"),
            ("# weight source target\n5 1 2\n7 2 3\n", 1, "may name the columns"),
            ("Boston\tRoute 66\nSalem\tRoute 66\n", 1, "part of a name"),
            ("a;b c\nc d;e\n", 1, "part of a name"),
            ("# nothing else\n", 0, "no nodes"),
        ],
    );
}

#[test]
fn every_change_and_guess_is_told() {
    assert_changes(
        EdgeList,
        "a a 1\na b 3\nb a 2\n",
        &["dropped 1 self-loop", "merged 1 parallel edge, keeping the lightest"],
    );
    assert_changes(Csv, "Roads\nfrom,to\na,b\n", &["skipped 1 line above the table"]);
    assert_changes(EdgeList, "1 1e+05\n100000 2\n", &["took `100000` and `1e+05` for two nodes"]);
    assert_changes(Csv, "from,to\nOslo,oslo\n", &["took `oslo` and `Oslo` for two nodes"]);
    assert_changes(
        Csv,
        "from,to\n\u{e9},e\u{301}\nBERN,Bern\n",
        &[
            "took `\u{e9}` (\\u{e9}) and `e\u{301}` (e\\u{301}) for two nodes, and likewise 1 more pair",
        ],
    );
}

#[test]
fn names_that_differ_by_a_slip_stay_apart_with_a_note() {
    for name in ["Oslo", "Köln", "São Paulo"] {
        for slip in ["{}.", "{}\u{200b}", "“{}”", "'{}'"] {
            let twin = slip.replace("{}", name);
            let changes = read(Csv, format!("from,to\n{name},{twin}\n")).unwrap().changes;
            assert!(changes.concat().contains("for two nodes"), "{twin:?}: {changes:?}");
        }
    }
    assert_changes(Csv, "from,to\na b,a  b\n", &["took `a b` and `a  b` for two nodes"]);
}

#[test]
fn the_option_that_a_refusal_names_settles_it() {
    let csv = || ReadOptions::default().format(Csv);
    let cases = [
        ("a\tfeeds\tb\nb\tfeeds\tc\n", csv().ends("1", "3"), "a-b b-c"),
        ("a,b,friend\nb,c,foe\n", csv().ends("1", "2"), "a-b b-c"),
        ("km,x,y\n5,a,b\n7,b,c\n", csv().ends("X", "y").weight("km"), "a-b:5 b-c:7"),
        ("km,x,y\n5,a,b\n7,b,c\n", csv().ends("2", "3"), "a-b b-c"),
        ("5,a,b\n7,b,c\n", csv().ends("2", "3").weight("1"), "a-b:5 b-c:7"),
        ("5,a,b\n7,b,c\n", csv().ends("2", "3"), "a-b:NaN b-c:NaN"),
        ("source,target\na,b\n", csv().ends("1", "2"), "a-b"),
        ("who,whom\nann,bob\n", csv().ends("who", "whom"), "ann-bob"),
        ("0,1\nann,bob\n", csv().ends("0", "1"), "ann-bob"),
        ("who,whom\nann,bob\n", csv().no_header(), "who-whom ann-bob"),
        ("from,to\n\"NA\",ZA\n", csv().ends("from", "to"), "NA-ZA"),
        ("1,2\n2,3\n3,hub\n", csv().ends("1", "2"), "1-2 2-3 3-hub"),
        ("3,2\n0,1\n1,2\n", csv().no_header(), "3-2 0-1 1-2"),
    ];
    for (text, options, expected) in cases {
        assert_eq!(edges(&read_with(text, &options).expect(text)), expected, "in {text:?}");
    }
    for (options, words) in [
        (csv().ends("a", "z"), "no header has both"),
        (csv().ends("1", "9"), "two nodes"),
        (csv().ends("2", "2"), "twice"),
        (csv().ends("1", "2").format(super::Format::Gml), "no table"),
    ] {
        let error = read_with("a,b\nb,c\n", &options).unwrap_err();
        assert!(error.cause().contains(words), "{error}");
    }
}

/// Each of these would take minutes if the work for a row grew with the header or the file.
#[test]
fn a_wide_or_odd_table_is_read_in_one_pass() {
    let rows: String = (0..100_000).map(|node| format!("{node},{}\n", node + 1)).collect();
    for header in [",".repeat(100_000), ",x".repeat(100_000)] {
        let reading = read_with(
            format!("source,target{header}\n{rows}"),
            &ReadOptions::default().format(Csv),
        );
        assert_eq!(reading.unwrap().graph.edges.len(), 100_000);
    }
    assert_refuses(Csv, &[(&"a,".repeat(300_000), 1, "more than 250000 fields")]);
}
