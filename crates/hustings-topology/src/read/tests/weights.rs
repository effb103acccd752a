//! Weights, and gaps in them.

use super::Format::{Csv, Dot, EdgeList, Gml, GraphMl, Json};
use super::{ReadOptions, assert_changes, assert_gaps, assert_reads, edges, read, read_with};

fn gml(first: &str, second: &str) -> String {
    format!(
        "graph [ node [ id 0 ] node [ id 1 ] node [ id 2 ]
        edge [ source 0 target 1 {first} ]
        edge [ source 1 target 2 {second} ] ]"
    )
}

#[test]
fn weights_are_found_as_programs_write_them() {
    assert_reads(
        Gml,
        &[
            (&gml("weight NP.FLOAT64(6.5)", "weight \"np.int32(2)\""), "0-1:6.5 1-2:2"),
            (&gml("value 6.5", "value 2"), "0-1:6.5 1-2:2"),
            (&gml("value 9 weight 6.5", "weight 2"), "0-1:6.5 1-2:2"),
            (&gml("value \"road\"", "value \"rail\""), "0-1 1-2"),
        ],
    );
    assert_changes(Gml, &gml("value 6.5", "value 2"), &["took `value` for the weight"]);
    assert_reads(Dot, &[("graph { a -- b [weight=3] b -- c }", "a-b:3 b-c:1")]);
    assert_reads(
        Csv,
        &[
            ("source,target,weight\na,b,\nb,c,\n", "a-b b-c"),
            (",source,target\n0,a,b\n", "a-b"),
            ("a,b,1.200\nb,c,950\n", "a-b:1.2 b-c:950"),
            ("a;b;1.2000\nb;c;2.125\n", "a-b:1.2 b-c:2.125"),
        ],
    );
}

#[test]
fn a_weight_that_is_missing_or_unclear_is_a_gap() {
    assert_gaps(
        Csv,
        &[
            ("source,target,weight\na,b,1\n\nb,c,NaN\n", 4, "not a finite number"),
            ("source,target,weight\na,b,1\nb,c,2 km\n", 3, "`2 km`"),
            ("source,target,weight\na,b,heavy\nb,c,light\n", 2, "`heavy`"),
            ("source,target,weight\na,b,1\nb,a,\nb,c,2\n", 3, "between `b` and `a`"),
            ("a,b,\nb,c,2\n", 1, "has no weight"),
            ("a,b,NA\nb,c,2\n", 1, "`NA`"),
            ("source;target;weight\na;b;1,200\n", 2, "decimals or thousands"),
            ("source;target;weight\na;b;1.200\nb;c;3,5\n", 3, "mix commas"),
            ("source;target;weight\na;b;950\nb;c;1.200\n", 3, "decimals or thousands"),
            ("source,target,\na,b,5\n", 0, "whether column 3"),
            ("source,target,Weight (km)\na,b,1\n", 0, "`Weight (km)` may be meant"),
            ("source,target,weight,weight\na,b,1,2\n", 1, "two columns"),
            ("source,target,value\na,b,1\nb,c,\n", 3, "has no weight"),
            ("a,b,1e308\nb,c,1e308\n", 0, "overflows"),
        ],
    );
    assert_gaps(
        EdgeList,
        &[("1 2 1\n2 3 inf\n", 2, "`inf`"), ("a b {'weight': 1}\nb c {}\n", 2, "no weight")],
    );
    assert_gaps(
        Gml,
        &[
            (&gml("weight 1", "weight NAN"), 3, "`NAN`"),
            (&gml("weight 1 weight 2", "weight 1"), 2, "twice"),
        ],
    );
    assert_gaps(Dot, &[("graph { a -- b\n[weight=nan] }", 2, "not a finite number")]);
    assert_gaps(
        Json,
        &[("[\n[1, 2, NaN]]", 2, "`NaN`"), ("[[0, 1, 2],\n[1, 2, null]]", 2, "no weight")],
    );
    let graphml = "<graphml><graph><node id='a'/><node id='b'/>
        <edge source='a' target='b'><data key='weight'>INF</data></edge></graph></graphml>";
    assert_gaps(GraphMl, &[(graphml, 2, "`INF`")]);
}

#[test]
fn a_gap_in_what_is_dropped_does_not_count() {
    assert!(read(Csv, "from,to,weight\na,a,\na,b,1\n").unwrap().gaps.first.is_none());
    let gaps = read(Csv, "from,to,weight\nx,y,\na,b,1\nb,c,2\n").unwrap().gaps;
    assert!(gaps.first.is_some() && gaps.in_largest.is_none());
}

#[test]
fn the_weight_can_be_chosen() {
    let text = "source,target,km,toll\na,b,5,1\nb,c,7,\n";
    let weigh = |name| read_with(text, &ReadOptions::default().format(Csv).weight(name));
    assert_eq!(edges(&weigh("KM").unwrap()), "a-b:5 b-c:7");
    assert_eq!(edges(&weigh("3").unwrap()), "a-b:5 b-c:7");
    assert_eq!(weigh("miles").unwrap_err().fix(), "choose `--weight` from `km`, `toll`");
    assert_eq!(weigh("toll").unwrap().gaps.first.unwrap().line(), Some(3));
    let options = ReadOptions::default().format(Dot).weight("len");
    assert!(read_with("graph { a -- b [len=3] b -- c }", &options).unwrap().gaps.first.is_some());
}
