//! CSV files and edge lists, as people and programs save them.

use super::Format::{Csv, EdgeList};
use super::{assert_changes, assert_reads, assert_refuses};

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
            ("% sym\n1 2\n2 3\n", "1-2 2-3"),
        ],
    );
}

#[test]
fn ambiguous_or_broken_csv_is_refused_at_its_line() {
    assert_refuses(
        Csv,
        &[
            ("source,target,weight\na,b,1\n\nb,c,NaN\n", 4, "not a finite number"),
            ("source,target,weight\na,b,1\nb,c,2 km\n", 3, "not a number"),
            ("source;target;weight\na;b;1,200\n", 2, "decimals or thousands"),
            ("source;target;weight\na;b;1.200\nb;c;3,5\n", 3, "mix commas"),
            ("source,target,weight\na,b,1,5\n", 2, "has 4 fields"),
            ("source,target\na,b\n\"c,d\ne,f\n", 3, "never closed"),
            ("source,target,weight\na,b,1\nb,c", 3, "middle of a row"),
            ("source,target\na,b\nc,\n", 3, "two nodes"),
            ("source,weight,kind\na,1,x\nb,2,y\n", 1, "only one column of nodes"),
            ("Id,Label\n1,a\n2,b\n", 1, "table of nodes"),
            (",a,b\na,0,1\nb,1,0\n", 1, "adjacency matrix"),
            ("0,1,1\n1,0,0\n1,0,0\n", 1, "adjacency matrix"),
            ("New York\nSan Jose\n", 0, "separates the columns"),
            ("source,target\n", 0, "no nodes"),
            ("a,b,1e308\nb,c,1e308\n", 0, "overflows"),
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
    ];
    assert_reads(EdgeList, &texts.map(|text| (text, PATH)));
    assert_reads(
        EdgeList,
        &[
            ("New York\tSan Jose\t3\n", "New York-San Jose:3"),
            ("\"New York\" Rome\n", "New York-Rome"),
            ("(0, 0) (0, 1) {}\n", "(0, 0)-(0, 1)"),
            ("0 1 2\n1 0 2\n2 0 5\n", "0-1:2 2-0:5"),
        ],
    );
}

#[test]
fn ambiguous_or_broken_edge_lists_are_refused_at_their_line() {
    assert_refuses(
        EdgeList,
        &[
            ("1 2 1\n2 3 inf\n", 2, "not a finite number"),
            ("a b\nNew York Rome\n", 2, "`Rome` is not a number"),
            ("1 2\n3\n4 5\n", 2, "two nodes"),
            ("1 2 {'weight': 1\n", 1, "never closed"),
            ("3 2\n1 2 5\n2 3 7\n", 1, "may count the nodes"),
            ("our roads\na b 1\nb c 2\n", 1, "may be a title"),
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
    assert_changes(Csv, "a,b,\nb,c,2\n", &["ignored `weight`, which only 1 of 2 edges have"]);
    assert_changes(Csv, "Roads\nfrom,to\na,b\n", &["skipped 1 line above the table"]);
    assert_changes(EdgeList, "1 1e+05\n100000 2\n", &["took `100000` and `1e+05` for two nodes"]);
    assert_changes(Csv, "1,2.0\n2,3.0\n", &["took `2` and `2.0` for two nodes"]);
    assert_changes(
        Csv,
        "who,whom\na,b\nb,c\n",
        &["took the first row, `who whom`, for an edge and not for a header"],
    );
}
