use std::sync::Arc;
use std::time::Duration;

use super::RecordError;
use crate::configuration::{Configuration, Floor};
use crate::declaration::Declaration;
use crate::lease::{Grant, Quorum, QuorumId, Slot, VoterState};
use crate::message::{Ballot, Proposal};
use crate::peer::{DiskId, Peer};
use crate::record::{MembershipRecord, Record, VotesRecord};

fn file(version: u8, body: &[u8]) -> Vec<u8> {
    let bytes = [b"hustings\0", &[version][..], b"\x01k\x01a", body].concat();
    [&bytes[..], &crc32fast::hash(&bytes).to_be_bytes()].concat()
}

fn granted() -> VoterState {
    let grant = Grant { holder: Peer::new("b", 7), token: 40, lasts: Duration::new(2, 3) };
    VoterState { highest: 41, grant: Some(grant) }
}

/// The bytes are written by hand from postcard's specification. They must never change.
#[test]
fn the_bytes_of_formats_2_and_3_keep_their_meaning() {
    let configuration = Arc::new(Configuration {
        quorum: Quorum {
            id: QuorumId { cluster: 9, number: 1 },
            voters: [("a".into(), Some(DiskId(5)))].into_iter().collect(),
            next: Some([("d".into(), None)].into_iter().collect()),
        },
        floor: Floor { lease: 10, arbiter: 11 },
        founded: 12,
        succeeds: vec![8],
    });
    let ballot = |round| Ballot { round, proposer: Peer::new("p", 6) };
    let idle = VoterState { highest: 1, grant: None };
    let mut record = Record {
        membership: MembershipRecord {
            disk: Some(DiskId(5)),
            inherited: Some(["i".into()].into()),
            configuration: Some(configuration.clone()),
            promised: Some(ballot(3)),
            accepted: Some(Proposal { ballot: ballot(2), value: configuration }),
        },
        votes: VotesRecord {
            slots: [
                (Slot::Leader, granted()),
                (Slot::Arbiter, idle.clone()),
                (Slot::Session("s".into()), idle),
            ]
            .into(),
            declared: [].into(),
            forgotten: 300,
        },
        departures: ["c".into()].into_iter().collect(),
    };
    let configuration = b"\x09\x01\x01\x01a\x01\x05\x01\x01\x01d\0\x0a\x0b\x0c\x01\x08";
    let body = [
        &b"\x01\x05\x01\x01\x01i\x01"[..],
        configuration,
        b"\x01\x03\x01p\x06\x01\x02\x01p\x06",
        configuration,
        b"\x03\0\x29\x01\x01b\x07\x28\x02\x03\x01\x01\0\x02\x01s\x01\0",
        b"\xac\x02\x01\x01c",
    ];
    let decoded = Record::decode(&file(2, &body.concat()));
    assert_eq!(decoded, Ok(("k".into(), "a".into(), record.clone())));

    // The CRC-32 of these digits is the standard's check value, 0xcbf43926.
    record.votes.declared.insert(Slot::Session("s".into()), Declaration::of(["123456789"]));
    let bytes = file(3, &[&body.concat()[..], b"\x01\x01s\x01\xa6\xf2\xd0\xdf\x0c"].concat());
    assert_eq!(record.encode("k", "a"), bytes);
    assert_eq!(Record::decode(&bytes), Ok(("k".into(), "a".into(), record)));
}

#[test]
fn format_1_migrates_whole() {
    let bytes = file(1, b"\x02\x01a\x01b\x29\x01\x01b\x07\x28\x02\x03\0\x01\x01c");
    let inherited = Some(["a".into(), "b".into()].into());
    let expected = Record {
        membership: MembershipRecord { inherited, ..MembershipRecord::default() },
        votes: VotesRecord { slots: [(Slot::Leader, granted())].into(), ..Default::default() },
        departures: ["c".into()].into_iter().collect(),
    };
    assert_eq!(Record::decode(&bytes).unwrap().2, expected);
    assert_eq!(Record::decode(&expected.encode("k", "a")).unwrap().2, expected);
}

#[test]
fn format_1_inherits_nothing_in_the_middle_of_a_rejoin_or_without_voters() {
    for body in [&b"\x02\x01a\x01b\x29\0\x01\x05\0\0"[..], b"\0\x29\0\0\0"] {
        let (.., record) = Record::decode(&file(1, body)).unwrap();
        assert!(!record.has_cluster());
        assert_eq!(record.votes.slots[&Slot::Leader].highest, 41);
    }
}

#[test]
fn damage_is_never_taken_for_a_record_or_for_a_later_format() {
    let bytes = Record::of_new_cluster(["a".into()]).encode("k", "a");
    for at in 0..bytes.len() {
        assert_eq!(Record::decode(&bytes[..at]), Err(RecordError::Damaged));
        for bit in 0..8 {
            let mut flipped = bytes.clone();
            flipped[at] ^= 1 << bit;
            assert_eq!(Record::decode(&flipped), Err(RecordError::Damaged));
        }
    }
    assert_eq!(Record::decode(&file(1, b"\0\x29\0\0\0 and more")), Err(RecordError::Damaged));
    assert_eq!(Record::decode(&file(4, b"whatever comes next")), Err(RecordError::Newer(4)));
}
