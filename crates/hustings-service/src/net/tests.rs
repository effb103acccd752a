//! The bytes around the machine's messages, and what a reader makes of any others.

use std::collections::BTreeSet;
use std::fmt::Debug;

use hustings_proto::{GrantedBy, Peer, Rejection, Settings};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::watch;

use super::address_book::{AddressBook, Addresses, as_seen_from};
use super::fault::{Fault, for_other_end};
use super::framing::{Framed, MAX_GREETING_BYTES, Reader};
use super::hello::Hello;
use super::schema::{self, Frame, Greeting, Outcome, Status, Verdict};
use crate::snapshot::View;

/// Written by hand from the specification of Protocol Buffers, each with a part of what it means.
/// If one of these has to change, so does the version.
type Pins = &'static [(&'static [u8], &'static str)];

const GREETINGS: Pins = &[
    (
        b"\x0a\x25\x0a\x01a\x11\x07\0\0\0\0\0\0\0\x1a\x01k\x22\x01e\x2a\x06\x0a\x01r\x12\x01s\x30\x02\x38\x01\x42\x03h:1\x48\x01",
        r#"name: "a", incarnation: 7, cluster: "k", store: Some("e"), resources: [Resource { name: "r", sharers: ["s"] }], silence_ms: 2, is_client: true, listens_at: Some("h:1"), by_name: true"#,
    ),
    (b"\x12\0", "Status"),
    (b"\x1a\0", "verb: Set"),
    (b"\x1a\x02\x08\x01", "verb: Add"),
    (b"\x1a\x02\x08\x02", "verb: Remove"),
    (b"\x1a\x07\x08\x03\x12\x01d\x18\x09", r#"verb: Recover, names: ["d"], token_floor: 9"#),
];

const VERDICTS: Pins =
    &[(b"\x0a\0", "Accepted"), (b"\x12\0", "AlreadyLinked"), (b"\x1a\x02no", r#"Refused("no")"#)];

const OUTCOMES: Pins = &[(b"", "None"), (b"\x0a\0", "Done"), (b"\x12\x02no", r#"Failed("no")"#)];

const STATUS: &[u8] = b"\x0a\x01a\x12\x08\x0a\x01b\x10\x09\x1a\x01x\x18\x01\x22\x01m\x2a\x05\x0a\x01l\x10\x01\x32\x01s\x3a\x06\x0a\x01p\x12\x01e\x42\x01v\x4a\x01w\x51\x08\0\0\0\0\0\0\0\x58\x01\x60\x01\x6a\x01o\x70\x02\x7a\x01f\x82\x01\x01g\x88\x01\x01\xa2\x01\x01h";
const STATUSES: Pins = &[(
    STATUS,
    r#"name: "a", leader: Some(Leader { name: "b", token: 9, value: [120] }), is_leader: true, reachable: ["m"], links: [Link { name: "l", answers: true }], absent_sharers: ["s"], link_errors: [Named { name: "p", text: "e" }], voters: ["v"], next_voters: ["w"], cluster: Some(8), has_quorum: true, is_rejoining: true, obstacles: ["o"], lease_ns: 2, storage_error: Some("f"), store_error: Some("g"), is_stopped: true, is_drained: false, store: Some("h")"#,
)];

const FRAMES: Pins = &[
    (b"", "None"),
    (b"\x0a\x02hi", r#"Message(b"hi")"#),
    (b"\x10\xac\x02", "Mark(300)"),
    (b"\x18\x04", "Ack(4)"),
    (b"\x22\x0a\x0a\x08\x0a\x01v\x12\x03h:1", r#"voters: [Named { name: "v", text: "h:1" }]"#),
    (b"\x2a\x02no", r#"Rejected("no")"#),
];

fn framed(body: &[u8]) -> Vec<u8> {
    [&(body.len() as u32).to_be_bytes(), body].concat()
}

/// Reads a preamble and then `bytes`, which arrive at most `chunk` at a time.
async fn reader(bytes: Vec<u8>, chunk: usize) -> Reader {
    let (ours, mut theirs) = tokio::io::duplex(chunk);
    tokio::spawn(async move {
        theirs.read_exact(&mut [0; 10]).await?;
        theirs.write_all(&[b"hustings\0\x02", &bytes[..]].concat()).await
    });
    Framed::open(Box::new(ours)).await.unwrap().reader
}

async fn check<T: Debug + Default + prost::Message>(pins: Pins) {
    for &(bytes, meaning) in pins {
        let value = reader(framed(bytes), 64).await.receive::<T>().await.expect(meaning);
        assert!(format!("{value:?}").contains(meaning), "{value:?} is not {meaning}");
        assert_eq!(value.encode_to_vec(), bytes, "{meaning}");
    }
}

#[tokio::test]
async fn the_bytes_of_version_2_keep_their_meaning() {
    use prost::Message;
    check::<Greeting>(GREETINGS).await;
    check::<Verdict>(VERDICTS).await;
    check::<Outcome>(OUTCOMES).await;
    check::<Status>(STATUSES).await;
    check::<Frame>(FRAMES).await;
    let view = View::from(Status::decode(STATUS).unwrap());
    assert_eq!(Status::from(view).encode_to_vec(), STATUS);
}

/// However the bytes are split, and whatever follows them, whole frames arrive as they were sent.
/// What follows ends in an error, never a panic or a wait.
#[tokio::test]
async fn the_reader_keeps_whole_frames_and_survives_the_rest() {
    use prost::Message;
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
            assert_eq!(frame.encode_to_vec(), *body, "seed {seed}");
        }
        while reader.receive::<Frame>().await.is_ok() {}
    }
}

#[tokio::test]
async fn a_frame_is_refused_for_its_length_alone() {
    let header = (MAX_GREETING_BYTES as u32 + 1).to_be_bytes().to_vec();
    let oversized = reader(header, 64).await.receive::<Frame>().await;
    assert!(matches!(oversized, Err(Fault::Oversized(MAX_GREETING_BYTES))));
}

#[test]
fn another_kind_of_authority_is_named() {
    let hello = |name, store| {
        let settings = Settings::new(Peer::new(name, 1), GrantedBy::Voters(BTreeSet::new()));
        Hello::new(&settings, "k", store).unwrap()
    };
    let ours = hello("a", None);
    let fault = ours.check(&hello("b", Some("etcd"))).unwrap_err().to_string();
    assert!(fault.contains(r#"the authority: "etcd" there, "voters" here"#), "{fault}");
}

/// Both ends reject the link, and it is chance whose words an operator sees.
#[test]
fn founders_that_differ_read_the_same_whichever_end_is_first_to_reject() {
    let (a, b) = (vec!["a".into()], vec!["b".into()]);
    let at_a = Rejection::OtherFounders { theirs: b.clone(), ours: a.clone() };
    let at_b = Rejection::OtherFounders { theirs: a, ours: b };
    for shown_at_b in [Fault::refused(&for_other_end(at_a)), Fault::Rejected(at_b)] {
        assert!(shown_at_b.to_string().contains(r#"["a"] there, ["b"] here"#), "{shown_at_b}");
    }
}

#[test]
fn an_address_that_only_its_own_machine_can_use_gets_that_of_the_machine() {
    for (address, from, meaning) in [
        ("0.0.0.0:7401", "192.0.2.5", Some("192.0.2.5:7401")),
        ("0.0.0.0:7401", "127.0.0.1", Some("127.0.0.1:7401")),
        ("[::]:7401", "2001:db8::5", Some("[2001:db8::5]:7401")),
        ("localhost:7401", "192.0.2.5", Some("192.0.2.5:7401")),
        ("127.0.0.1:7401", "192.0.2.5", Some("192.0.2.5:7401")),
        ("127.0.0.2:7401", "127.0.0.1", Some("127.0.0.2:7401")),
        ("job-0.job:7401", "192.0.2.5", Some("job-0.job:7401")),
        ("no\nhost:7401", "192.0.2.5", None),
    ] {
        assert_eq!(as_seen_from(address, from.parse().unwrap()).as_deref(), meaning, "{address}");
    }
}

#[test]
fn the_book_believes_admitted_links_only_and_keeps_a_voter_while_it_is_one() {
    let known = watch::Sender::new(Addresses::new());
    let book = AddressBook::new(["founder".into()].into(), ["me".into()].into(), known);
    let voters = ["a", "b", "founder", "me"].map(Into::into).to_vec();
    let mut view = View { voters, cluster: Some(1), ..View::default() };
    let name = "a".into();
    let entry = book.enter(&name, Some("a:1".into()), [127, 0, 0, 1].into());
    let named = |name: &str| schema::Named { name: name.into(), text: format!("{name}:1") };
    let voters = ["b", "founder", "me", "no-voter"].map(named).into();
    entry.handle_addresses(schema::Addresses { voters, ..Default::default() });
    assert_eq!(book.update(&view), []);

    view.links.insert(name.clone(), true);
    assert_eq!(book.update(&view), ["a".into(), "b".into()]);
    assert_eq!(book.published().borrow().write().voters.len(), 1);
    drop(entry);
    view.voters.remove(0);
    assert_eq!(book.update(&view), ["b".into()]);
    assert_eq!(book.address(&"b".into(), 7).as_deref(), Some("b:1"));
}
