//! The bytes of wire format 2, and what the decoder makes of any others.

use bytes::{Bytes, BytesMut};
use prost::Message as _;

use super::{VERSION, decode, encode};
use crate::message::{LinkMessage, Message};

/// Assembles Protocol Buffers from their specification, without prost. After a tag, `=` is a
/// varint, `#` a fixed64, `:` text, and `{ … }` a message. `A` is a peer, `Q` a quorum's id, `B` a
/// ballot, `C` a configuration and `R` a rank.
fn assemble(text: &str) -> Vec<u8> {
    fn varint(mut n: u64, out: &mut Vec<u8>) {
        while n >= 0x80 {
            out.push(n as u8 | 0x80);
            n >>= 7;
        }
        out.push(n as u8);
    }
    fn fields<'a>(words: &mut impl Iterator<Item = &'a str>) -> Vec<u8> {
        let mut out = Vec::new();
        while let Some(word) = words.next().filter(|&word| word != "}") {
            let (tag, rest) = word.split_at(word.find(['=', '#', ':', '{']).unwrap());
            let (kind, value) = rest.split_at(1);
            let wire_type = ["=", "#"].iter().position(|&known| known == kind).unwrap_or(2);
            varint(tag.parse::<u64>().unwrap() << 3 | wire_type as u64, &mut out);
            match kind {
                "=" => varint(value.parse().unwrap(), &mut out),
                "#" => out.extend(value.parse::<u64>().unwrap().to_le_bytes()),
                _ => {
                    let body = if kind == "{" { fields(words) } else { value.into() };
                    varint(body.len() as u64, &mut out);
                    out.extend(body);
                }
            }
        }
        out
    }
    let text = text
        .replace('C', "1{Q} 2{1{1:v 2#5}} 3{1{1:w}} 4{1=10 2=11} 5=12")
        .replace('B', "1=3 2{A}")
        .replace('R', "1=3 5{A}")
        .replace('Q', "1#8 2=2")
        .replace('A', "1:a 2#7")
        .replace('{', "{ ")
        .replace('}', " } ");
    fields(&mut text.split_ascii_whitespace())
}

/// Messages, each with a part of what it means. If one of these has to change, so does the version.
const LINK: &[(&str, &str)] = &[
    ("1{2:f 3#5 4=1}", r#"founders: {"f"}, disk: Some(DiskId(5)), rejoin: true, is_client: false"#),
    (
        "1{1{C 6:abcdefgh} 5=1}",
        r#"id: QuorumId { cluster: 8, number: 2 }, voters: Voters({"v": Some(DiskId(5))}), next: Some(Voters({"w": None})) }, floor: Floor { lease: 10, arbiter: 11 }, founded: 12, succeeds: [7523094288207667809]"#,
    ),
    ("2{}", "Ping"),
    ("3{}", "Pong"),
    ("4{3=1 4=1 5{A}}", "tier: Bystander, priority: -1, leading: true, peer: a#7"),
    ("4{1=1 2=5 5{A}}", "Failed(Reverse(5))"),
    ("4{1=2 5{A}}", "Newcomer"),
    ("4{1=3 5{A}}", "Candidate"),
    ("4{1=4 5{A}}", "Incumbent"),
    ("4{1=5 5{A}}", "Successor"),
    ("5{1=300}", "CallElection { epoch: 300 }"),
    ("6{1=4 2{R}}", "Explore"),
    (
        "7{1=4 2{R} 3{1{A} 2#5}}",
        "Echo { subtree: [Member { peer: a#7, disk: Some(DiskId(5)), founders: {}",
    ),
    ("7{2{R} 3{1{A} 3:f 4=1}}", r#"founders: {"f"}, may_found: true"#),
    ("8{1=4 2{R} 3{1{A}}}", "Announce { members: [Member { peer: a#7, disk: None, founders: {}"),
    ("9{1{A} 2=4 3{} 14:b}", r#"delivery: Tree, body: Nominate("b")"#),
    ("9{1{A} 2=4 3{} 11{1=9}}", "from: a#7, number: 4, delivery: Tree, body: Resigned { token: 9"),
    ("9{1{A} 4{1:b 2=1} 11{}}", r#"Flood { only: Some("b"), retry: true }"#),
    ("9{1{A} 5{1{A} 2=3} 11{}}", "Route { to: a#7, hops: 3 }"),
    ("10{3{}}", "Open"),
    ("10{1=4 4{}}", "Resume { received: 4 }"),
    ("10{1=4 2=6 5{1:ab}}", "4, item: Hello { height: 6, bottles: [Resource(97), Resource(98)]"),
    ("10{2=6 6=0}", "height: 6, message: Dining(Request)"),
    ("10{6=1}", "Dining(Fork)"),
    ("10{6=2}", "Dining(ForkWithRequest)"),
    ("10{6=3}", "Dining(ForkWithTurn)"),
    ("10{6=4}", "Dining(Turn)"),
    ("10{7=2}", "Want(Resource(2))"),
    ("10{8=2}", "Bottle(Resource(2))"),
    ("10{9{}}", "Flush }"),
    ("10{10{}}", "Flushed"),
    ("10{11{}}", "Leave }"),
    ("10{12{}}", "LeaveAck"),
    ("11{1=4 2:a 3:hi}", r#"Broadcast { epoch: 4, from: "a", payload: b"hi" }"#),
    (
        "12{1=4 2{1{A} 2=3} 3:hi 4=2000}",
        r#"epoch: 4, id: GatherId { asker: a#7, number: 3 }, payload: b"hi", timeout: 2µs"#,
    ),
    ("13{1{1{A}} 2{1:b 2:hi} 3=1}", r#"replies: [("b", b"hi")], last: true"#),
];

/// Likewise, for the bodies of envelopes.
const BODIES: &[(&str, &str)] = &[
    (
        "8{1{1{}} 4{A} 5=9 6=2000 7=5 8{Q} 9:hi}",
        r#"slot: Leader, kind: Acquire, holder: a#7, token: 9, lasts: 2µs, asked: @5ns, quorum: QuorumId { cluster: 8, number: 2 }, keys: Declaration(None) }, b"hi""#,
    ),
    ("8{1{2{}} 2=1 3=1 4{A} 8{Q}}", "slot: Arbiter, kind: Renew { retry: true }"),
    ("8{1{3:s} 2=2 4{A} 8{Q}}", r#"slot: Session("s"), kind: Release"#),
    (
        "9{1{1{}} 2{A} 3=9 4=5 5{Q} 6{1:v 2#5} 7{}}",
        r#"token: 9, asked: @5ns, quorum: QuorumId { cluster: 8, number: 2 }, voter: VoterId { name: "v", disk: DiskId(5) }, verdict: Granted"#,
    ),
    (
        "9{1{1{}} 2{A} 5{Q} 6{1:v} 8{1=10 2=2000 3:r}}",
        r#"Refused { highest: 10, wait: 2µs, rival: Some("r") }"#,
    ),
    ("8{1{3:s} 4{A} 8{Q} 10{1:aaaa}}", "keys: Declaration(Some({1633771873}))"),
    ("9{1{1{}} 2{A} 5{Q} 6{1:v} 9=20000000 10=4}", "TooLong { longest: 20ms }, clock: 4"),
    ("10{1=9 2=2000 3:hi}", r#"Leading { token: 9, lasts: 2µs, value: b"hi" }"#),
    ("12{1{1=4 2:v}}", r#"RollCall { number: 4, names: {"v"} }"#),
    (
        "12{2{1=4 2#5 3{1=10 2=11} 4=2000 5{}}}",
        "number: 4, presence: Presence { disk: Some(DiskId(5)), history: Abstaining, highest: Floor { lease: 10, arbiter: 11 }, bound_for: 2µs",
    ),
    ("12{2{3{} 5{} 10=2000 11:f 12=4}}", r#"longest_lease: 2µs, founders: {"f"}, clock: 4"#),
    ("12{2{3{} 6{}}}", "Waiting"),
    ("12{2{3{} 7{}}}", "Empty"),
    ("12{2{3{} 8{}}}", "Inherited"),
    ("12{2{3{} 9{Q}}}", "Voter(QuorumId { cluster: 8"),
    ("12{3{2{B}}}", "Prepare { after: None, ballot: Ballot { round: 3, proposer: a#7 } }"),
    ("12{4{1{B} 2#5 3{1{B} 2{C}}}}", "disk: DiskId(5), accepted: Some(Proposal"),
    ("12{5{1{Q} 2{1{B} 2{C}}}}", "Accept { after: Some(QuorumId { cluster: 8"),
    ("12{6{1{B} 2#5}}", "Accepted { ballot"),
    ("12{7{1{B} 2=6}}", "a#7 }, round: 6"),
    ("13{1{1{Q} 2=5}}", "ListSessions { quorum: QuorumId { cluster: 8, number: 2 }, asked: @5ns"),
    (
        "13{2{1{Q} 2=5 3{1:v} 4=2000 5{1:s 2=3000}}}",
        r#"covers: 2µs, slots: [Listed { node: "s", bound_for: 3µs, keys: Declaration(None)"#,
    ),
    ("13{2{1{Q} 3{1:v} 5{1:s 3{}}}}", "keys: Declaration(Some({}))"),
    ("13{3{1=9}}", "Attach { term: 9, knows_limits: false }"),
    ("13{3{1=9 2=1}}", "knows_limits: true"),
    ("13{4{5{2{4=2}}}}", "limit: Limit(3)"),
    ("13{4{5{4{4=2147483646}}}}", "limit: Limit(2147483647)"),
    ("13{5{5{5{3=1}}}}", "has_more: true"),
    (
        "13{4{1=9 2=8 3=7 4=6 5{1=1 2{1:k 2:v 3=5}} 5{3{}} 5{1=2 4{1:k 2:v 3=1}} 5{1=3 5{1:p}} 5{1=4 6{}}}}",
        r#"ToArbiter { term: 9, session: 8, segment: Segment { first: 7, received: 6, is_urgent: false, items: [Holds { call: CallId(1), key: "k", value: b"v", limit: Limit(1), token: 5 }, Reported, Acquire { call: CallId(2), key: "k", value: b"v", limit: Limit(1), wait: true }, Watch { call: CallId(3), prefix: "p" }, End { call: CallId(4) }]"#,
    ),
    (
        "13{5{1=9 2=8 3=7 4=6 5{1=1 2{1=5}} 5{1=2 3{1:h}} 5{1=3 5{1:k 2{1:h 2=5 3:v 4=2}}} 5{1=4 6{}}}}",
        r#"ToSession { term: 9, session: 8, segment: Segment { first: 7, received: 6, is_urgent: false, items: [Granted { call: CallId(1), token: 5 }, Busy { call: CallId(2), holder: "h" }, Changed { call: CallId(3), key: "k", info: Some(KeyInfo { holder: "h", token: 5, value: b"v", waiters: 2 }), has_more: false }, UpToDate { call: CallId(4) }]"#,
    ),
    ("13{5{5{4{}}}}", "limit: Node"),
    ("13{5{5{4{1=1}}}}", "limit: Cluster"),
    ("13{5{5{4{1=2}}}}", "limit: Waiters"),
    ("13{5{5{4{1=3}}}}", "limit: Watches"),
];

fn routed(body: &str) -> Vec<u8> {
    assemble(&format!("9{{1{{A}} 3{{}} {body}}}"))
}

fn pins() -> impl Iterator<Item = (Vec<u8>, &'static str)> {
    let bodies = BODIES.iter().map(|&(body, meaning)| (routed(body), meaning));
    LINK.iter().map(|&(text, meaning)| (assemble(text), meaning)).chain(bodies)
}

fn encoded(message: &Message) -> Bytes {
    let mut buffer = BytesMut::new();
    encode(message, &mut buffer);
    buffer.freeze()
}

#[test]
fn the_bytes_of_version_2_keep_their_meaning() {
    assert_eq!(VERSION, 2);
    assert_eq!(assemble("11{1=300 2:a}"), b"\x5a\x06\x08\xac\x02\x12\x01a");
    for (bytes, meaning) in pins() {
        let message = decode(bytes.clone().into()).expect(meaning).expect(meaning);
        assert!(format!("{message:?}").contains(meaning), "{message:?} is not {meaning}");
        assert_eq!(encoded(&message), bytes, "{meaning}");
    }
}

/// A release that gives broadcasts a topic, and adds a message.
mod later {
    #[derive(PartialEq, prost::Message)]
    pub(super) struct Message {
        #[prost(oneof = "Kind", tags = "11, 14")]
        pub(super) kind: Option<Kind>,
    }

    #[derive(PartialEq, prost::Oneof)]
    pub(super) enum Kind {
        #[prost(message, tag = 11)]
        Broadcast(Broadcast),
        #[prost(string, tag = 14)]
        Subscribe(String),
    }

    #[derive(PartialEq, prost::Message)]
    pub(super) struct Broadcast {
        #[prost(uint64, tag = 1)]
        pub(super) epoch: u64,
        #[prost(string, tag = 2)]
        pub(super) from: String,
        #[prost(bytes = "vec", tag = 3)]
        pub(super) payload: Vec<u8>,
        #[prost(string, tag = 4)]
        pub(super) topic: String,
    }
}

#[test]
fn a_later_release_can_add_a_field_and_a_message() {
    let theirs = |kind| later::Message { kind: Some(kind) };
    let broadcast = |topic: &str| {
        let (from, payload, topic) = ("a".into(), b"hi".into(), topic.into());
        theirs(later::Kind::Broadcast(later::Broadcast { epoch: 4, from, payload, topic }))
    };
    let ours = Message(LinkMessage::Broadcast { epoch: 4, from: "a".into(), payload: "hi".into() });
    assert_eq!(later::Message::decode(encoded(&ours)), Ok(broadcast("")));
    assert_eq!(decode(broadcast("news").encode_to_vec().into()), Ok(Some(ours)));
    let subscribe = theirs(later::Kind::Subscribe("news".into()));
    assert_eq!(decode(subscribe.encode_to_vec().into()), Ok(None));
}

#[test]
fn a_later_variant_at_any_depth_is_skipped() {
    let bodies = ["20{}", "8{1{4{}} 4{A}}", "8{1{1{}} 2=3 4{A}}", "12{8{}}", "13{4{5{7{}}}}"];
    for bytes in bodies.map(routed).into_iter().chain(["4{1=9 5{A}}", "10{13{}}"].map(assemble)) {
        assert_eq!(decode(bytes.into()), Ok(None));
    }
}

#[test]
fn what_would_harm_a_node_is_refused() {
    let request = |fields: &str| routed(&format!("8{{1{{1{{}}}} 4{{A}} {fields}}}"));
    // An hour and a quarter, and 2^53 - 1.
    assert!(decode(request("5=9007199254740991 6=4500000000000").into()).is_ok());
    for (bytes, reason) in [
        (request("6=4500000000001"), "longer than any lease"),
        (routed("10{2=4500000000001}"), "longer than any lease"),
        (routed("12{2{4=4500000000001 7{}}}"), "longer than any lease"),
        (routed("9{1{1{}} 2{A} 6{1:v} 9=1}"), "shorter than any lease"),
        (routed("9{1{1{}} 2{A} 6{1:v} 7{} 10=9007199254740992}"), "2^53"),
        (request("5=9007199254740992"), "2^53"),
        (routed("8{1{2{}} 4{A} 5=9007199254740991}"), "2^53"),
        (assemble("1{1{2{1{1:v}} 4{1=9007199254740992}}}"), "2^53"),
        (assemble("1{1{1{Q}}}"), "empty set of voters"),
        (assemble("1{1{2{1{1:v}} 3{}}}"), "empty set of voters"),
        (assemble("11{1=4}"), "a name"),
        (assemble("11{2:a\x1b}"), "a name"),
        (assemble(&format!("11{{2:{}}}", "a".repeat(256))), "a name"),
        (assemble("5{1=18446744073709551615}"), "no room"),
        (routed("12{7{1{B} 2=18446744073709551615}}"), "no room"),
        (assemble("10{5{1:ba}}"), "out of order"),
        (b"\x5a\x06\x08".to_vec(), "malformed"),
    ] {
        let error = decode(bytes.into()).expect_err(reason).to_string();
        assert!(error.contains(reason), "{error} is not {reason}");
    }
}

/// Whatever is read can be passed on, and means the same at the next node.
#[test]
fn altered_bytes_cause_no_panic() {
    for (bytes, _) in pins() {
        for (at, change) in (0..bytes.len()).flat_map(|at| (1..=255).map(move |by| (at, by))) {
            let mut altered = bytes.clone();
            altered[at] ^= change;
            if let Ok(Some(message)) = decode(altered.into()) {
                assert_eq!(decode(encoded(&message)), Ok(Some(message)));
            }
        }
    }
}
