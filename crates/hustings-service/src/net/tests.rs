//! The bytes of wire version 1, and what the decoder makes of any others.

use std::fmt::Debug;
use std::time::Duration;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::AsyncWriteExt;

use super::fault::Fault;
use super::handshake::{Greeting, Verdict};
use super::pump::Frame;
use super::wire::{MAX_GREETING_BYTES, Reader, VERSION, Wire};
use super::{Grantor, Hello};
use crate::config::Voters;
use crate::peer::Peer;
use crate::snapshot::View;

/// Written by hand from postcard's specification, each with a part of what it means. If one of
/// these has to change, so does the version.
type Pins = &'static [(&'static [u8], &'static str)];

const GREETINGS: Pins = &[
    (
        b"\0\x01a\x07\x01k\0\x01\x01v\x01\x01r\x01\x01s\x02\x03",
        r#"from: a#7, cluster: "k", grantor: Voters(Voters(["v"])), resources: Table([("r", {"s"})]), silence: 2.000000003s"#,
    ),
    (b"\0\x01a\x07\x01k\x01\x01e\0\x02\0", r#"Outside("e")"#),
    (b"\x01", "Status"),
];

const VERDICTS: Pins = &[
    (b"\0", "Ok"),
    (b"\x01\0", "Linked"),
    (b"\x01\x01\x01a", "Namesake"),
    (b"\x01\x02\x01a", "Uncertified"),
    (b"\x01\x03", "Full"),
];

const SNAPSHOTS: Pins = &[(
    b"\x01a\x01\x01b\x09\0\x01\x01m\x01\x01l\x01\x01\x01s\x01\x01p\x01e\x01\x01v\x01\0\x02\0\x01\x01f\x01\x01g\0",
    r#"name: "a", leader: Some(("b", 9)), is_leader: false, members: ["m"], links: {"l": true}, absent_sharers: ["s"], link_errors: {"p": "e"}, voters: Voters(["v"]), has_quorum: true, is_rejoining: false, lease: 2s, storage_error: Some("f"), etcd_error: Some("g"), is_stopped: false"#,
)];

const FRAMES: Pins = &[
    (b"\0", "None"),
    (b"\x01\0", "Ping"),
    (b"\x01\x01", "Pong"),
    (
        b"\x01\x02\xac\x02\0\x01\x01\x01a\x07\0",
        "epoch: 300, rank: Rank { standing: Bystander, priority: -1, leading: true, peer: a#7 }, wave: Explore",
    ),
    (b"\x01\x02\x01\x01\x05\0\0\x01a\x07\0", "Benched(Reverse(5))"),
    (
        b"\x01\x02\x01\x02\0\0\x01a\x07\x01\x01\x01b\x08",
        "Candidate, priority: 0, leading: false, peer: a#7 }, wave: Echo { subtree: [b#8] }",
    ),
    (
        b"\x01\x02\x01\x03\0\0\x01a\x07\x02\x01\x01b\x08",
        "Incumbent, priority: 0, leading: false, peer: a#7 }, wave: Announce { members: [b#8] }",
    ),
    (
        b"\x01\x03\x04\0\x01a\x07\x09\x02\0\x05",
        "number: 4, request: Request { kind: Acquire, holder: a#7, token: 9, lasts: 2s, asked: @5ns }",
    ),
    (b"\x01\x03\x04\x01\x01\x01a\x07\x09\x02\0\x05", "Renew { retry: true }"),
    (b"\x01\x03\x04\x02\x01a\x07\x09\x02\0\x05", "Release"),
    (b"\x01\x03\x04\x03\x01a\x07\x09\x02\0\x05", "Survey"),
    (
        b"\x01\x04\x01a\x07\x02\0\x09\x05\0\x0a\x02\0\x03",
        "to: a#7, voter: 2, answer: Answer { kind: Acquire, token: 9, asked: @5ns, verdict: Granted { token: 10, lasts: 2s } }, hops: 3",
    ),
    (b"\x01\x04\x01a\x07\x02\0\x09\x05\x01\x0a\x02\0\x03", "Refused { highest: 10, wait: 2s }"),
    (b"\x01\x05\0", "Hail"),
    (b"\x01\x05\x01\x04", "Resume { received: 4 }"),
    (
        b"\x01\x05\x02\x04\0\x06\x01\x02",
        "received: 4, letter: Hello { height: 6, bottles: [Resource(2)] }",
    ),
    (b"\x01\x05\x02\x04\x01\x06\0\x00", "height: 6, message: Dining(Request)"),
    (b"\x01\x05\x02\x04\x01\x06\0\x01", "height: 6, message: Dining(Fork)"),
    (b"\x01\x05\x02\x04\x01\x06\0\x02", "height: 6, message: Dining(ForkWithRequest)"),
    (b"\x01\x05\x02\x04\x01\x06\0\x03", "height: 6, message: Dining(ForkWithTurn)"),
    (b"\x01\x05\x02\x04\x01\x06\0\x04", "height: 6, message: Dining(Turn)"),
    (b"\x01\x05\x02\x04\x01\x06\x01\x02", "Want(Resource(2))"),
    (b"\x01\x05\x02\x04\x01\x06\x02\x02", "Bottle(Resource(2))"),
    (b"\x01\x05\x02\x04\x02", "Sound }"),
    (b"\x01\x05\x02\x04\x03", "Sounded"),
    (b"\x01\x05\x02\x04\x04", "Goodbye"),
    (b"\x01\x05\x02\x04\x05", "Farewell"),
    (b"\x01\x06\x04\x01a\x02hi", r#"Broadcast { epoch: 4, from: "a", payload: b"hi" }"#),
    (
        b"\x01\x07\x04\x01a\x07\x03\x02hi\x02\0",
        r#"epoch: 4, id: GatherId { asker: a#7, number: 3 }, payload: b"hi", timeout: 2s"#,
    ),
    (b"\x01\x08\x01a\x07\x03\x01\x01b\x02hi\x01", r#"replies: [("b", b"hi")], last: true"#),
];

fn framed(body: &[u8]) -> Vec<u8> {
    [&(body.len() as u32).to_be_bytes(), body].concat()
}

/// Reads a preamble and then `bytes`, which arrive at most `chunk` at a time.
async fn reader(bytes: Vec<u8>, chunk: usize) -> Reader {
    let (ours, mut theirs) = tokio::io::duplex(chunk);
    tokio::spawn(async move {
        tokio::io::AsyncReadExt::read_exact(&mut theirs, &mut [0; 10]).await?;
        theirs.write_all(&[b"hustings\0\x01", &bytes[..]].concat()).await
    });
    Wire::open(Box::new(ours)).await.unwrap().reader
}

async fn check<T: Debug + Serialize + DeserializeOwned>(pins: Pins) {
    for &(bytes, meaning) in pins {
        let value = reader(framed(bytes), 64).await.receive::<T>().await.expect(meaning);
        assert!(format!("{value:?}").contains(meaning), "{value:?} is not {meaning}");
        assert_eq!(postcard::to_stdvec(&value).unwrap(), bytes, "{meaning}");
    }
}

#[tokio::test]
async fn the_bytes_of_version_1_keep_their_meaning() {
    assert_eq!(VERSION, 1);
    check::<Greeting>(GREETINGS).await;
    check::<Verdict>(VERDICTS).await;
    check::<View>(SNAPSHOTS).await;
    check::<Frame>(FRAMES).await;
}

/// However the bytes are split, and whatever follows them, whole frames arrive as they were sent.
/// What follows ends in an error, never a panic or a wait.
#[tokio::test]
async fn the_decoder_keeps_whole_frames_and_survives_the_rest() {
    for seed in 0..3000 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let sent: Vec<_> = (0..8).map(|_| FRAMES.choose(rng).unwrap().0).collect();
        let (whole, spoilt) = sent.split_at(rng.random_range(0..8));
        let mut tail: Vec<u8> = spoilt.iter().flat_map(|body| framed(body)).collect();
        for _ in 0..rng.random_range(1..4) {
            let at = rng.random_range(0..=tail.len());
            let end = tail.len().min(at + rng.random_range(0..3));
            let noise: Vec<u8> = (0..rng.random_range(0..3)).map(|_| rng.random()).collect();
            tail.splice(at..end, noise);
        }
        let bytes = whole.iter().flat_map(|body| framed(body)).chain(tail).collect();
        let mut reader = reader(bytes, rng.random_range(1..64)).await;
        for body in whole {
            let frame: Frame =
                reader.receive().await.unwrap_or_else(|e| panic!("seed {seed}: {e}"));
            assert_eq!(postcard::to_stdvec(&frame).unwrap(), *body, "seed {seed}");
        }
        while let Ok(frame) = reader.receive::<Frame>().await {
            let again = postcard::to_stdvec(&frame).unwrap();
            assert_eq!(postcard::from_bytes(&again), Ok(frame), "seed {seed}");
        }
    }
}

#[tokio::test]
async fn a_frame_is_refused_for_its_length_alone_or_for_bytes_left_over() {
    let header = (MAX_GREETING_BYTES as u32 + 1).to_be_bytes().to_vec();
    let oversized = reader(header, 64).await.receive::<Frame>().await;
    assert!(matches!(oversized, Err(Fault::Oversized(MAX_GREETING_BYTES))));
    let padded = reader(framed(b"\x01\0\0"), 64).await.receive::<Frame>().await;
    assert!(matches!(padded, Err(Fault::Garbled)));
}

#[test]
fn another_kind_of_authority_is_named() {
    let hello = |grantor| Hello {
        from: Peer::new("a", 1),
        cluster: "k".into(),
        grantor,
        resources: Default::default(),
        silence: Duration::ZERO,
    };
    let ours = hello(Grantor::Voters(Voters::new(["a"]).unwrap()));
    let fault = ours.check(&hello(Grantor::Outside("etcd".into()))).unwrap_err().to_string();
    assert!(fault.contains(r#"the authority: "etcd" there, "voters" here"#), "{fault}");
}
