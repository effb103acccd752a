//! State outlives its node, and state that cannot be trusted stops the start.

use std::fs;
use std::time::Instant;

use super::*;

/// Stored by `a`, which had granted the token 41 to `b` and seen the sharer `c` leave.
const VERSION_1: &[u8] = include_bytes!("../fixtures/data-dir-1/state");

/// Stored by the released binary as `a`, the only voter, which was killed while it led under the
/// token 2 with a lease of 2 s.
const GRANTED: &[u8] = include_bytes!("../fixtures/data-dir-1-granted/state");
/// Likewise as `b`, which was killed while it was rejoining.
const REJOINING: &[u8] = include_bytes!("../fixtures/data-dir-1-rejoining/state");

/// Stored by the release of format 2 as `a` and `b`, which had founded `a,b,c` without `c`. They
/// were killed after the leadership and the key `k` had each had the token 8,000,000,000,000,001.
const WITHOUT_C: [&[u8]; 2] = [
    include_bytes!("../fixtures/data-dir-2-late-founder-a/state"),
    include_bytes!("../fixtures/data-dir-2-late-founder-b/state"),
];

fn with_state(bytes: &[u8]) -> (Site, PathBuf) {
    let site = Site::new();
    let file = site.path("a").join("state");
    fs::create_dir(site.path("a")).unwrap();
    fs::write(&file, bytes).unwrap();
    (site, file)
}

#[tokio::test]
async fn a_directory_of_version_1_opens() {
    let (site, _) = with_state(VERSION_1);
    let a = start(site.node("a", &[]).resource("printer", ["a", "c"])).await;
    let b = start(site.node("b", &[&a]).lease(STEADY).resource("printer", ["a", "c"])).await;
    linked(&a, &["b"]).await;
    soon("they do without c", b.recover_voters(["a", "b"], 0)).await.unwrap();
    assert!(lead(&a).await.token() > 41);
    let _guard = soon("a locks without c", a.lock(["printer"])).await.unwrap();
}

#[tokio::test]
async fn a_directory_of_version_1_keeps_its_grant_and_its_tokens() {
    let ((site, file), began) = (with_state(GRANTED), Instant::now());
    let a = start(site.node("a", &[]).voters(["a"])).await;
    assert!(lead(&a).await.token() > 2);
    assert!(began.elapsed() >= Duration::from_secs(2));
    assert!(fs::read(file).unwrap().starts_with(b"hustings\0\x03"));
}

/// Were `b` taken for intact, it and `a` would go on at once, though `c` may back a leader.
#[tokio::test]
async fn a_directory_of_version_1_that_was_rejoining_counts_as_empty() {
    let (site, _) = with_state(VERSION_1);
    fs::create_dir(site.path("b")).unwrap();
    fs::write(site.path("b").join("state"), REJOINING).unwrap();
    let a = start(site.node("a", &[])).await;
    let _b = start(site.node("b", &[&a])).await;
    assert!(timeout(2 * STEADY, a.campaign()).await.is_err());
    let _c = start(site.node("c", &[&a])).await;
    assert!(lead(&a).await.token() > 41);
}

#[tokio::test]
async fn directories_of_version_2_open_and_take_in_a_founder_that_never_came() {
    let (site, _) = with_state(WITHOUT_C[0]);
    fs::create_dir(site.path("b")).unwrap();
    fs::write(site.path("b").join("state"), WITHOUT_C[1]).unwrap();
    let a = start(site.node("a", &[])).await;
    let b = start(site.node("b", &[&a])).await;
    let token = lead(&a).await.token();
    assert!(token > 8_000_000_000_000_001);
    let key = soon("b has the key", b.acquire("k")).await.unwrap().token();
    assert!(key > 8_000_000_000_000_001);

    let c = start(site.node("c", &[&a, &b]).lease(STEADY)).await;
    until(&c, "c votes", |seen| seen.is_ready() && seen.next_voters().is_none()).await;
    a.shutdown().await;
    assert!(lead(&c).await.token() > token);
}

#[tokio::test]
async fn somebody_else_s_file_named_lock_is_kept() {
    let site = Site::new();
    fs::create_dir(site.path("a")).unwrap();
    fs::write(site.path("a").join("lock"), "mine").unwrap();
    start(site.node("a", &[])).await.shutdown().await;
    assert_eq!(fs::read_to_string(site.path("a").join("lock")).unwrap(), "mine");
}

#[tokio::test]
async fn tokens_rise_through_restarts_of_every_node() {
    let (site, mut highest) = (Site::new(), 0);
    for _ in 0..3 {
        let nodes = site.trio().await;
        let token = lead(&nodes[0]).await.token();
        assert!(token > highest);
        highest = token;
        for node in nodes {
            node.shutdown().await;
        }
    }
}

#[tokio::test]
async fn a_damaged_file_stops_the_start_and_is_left_as_it_is() {
    let (site, path) = with_state(VERSION_1);
    for at in 0..VERSION_1.len() {
        let mut flipped = VERSION_1.to_vec();
        flipped[at] ^= 1 << (at % 8);
        for bytes in [&flipped, &VERSION_1[..at]] {
            fs::write(&path, bytes).unwrap();
            let error = site.node("a", &[]).rejoin(BRISK).start().await.unwrap_err();
            assert_eq!(error, Error::DamagedState { path: path.clone() });
            assert_eq!(fs::read(&path).unwrap(), bytes);
        }
    }
}

#[tokio::test]
async fn a_newer_file_stops_the_start_and_is_left_as_it_is() {
    let mut bytes = b"hustings\0\x04 and whatever comes next".to_vec();
    bytes.extend(crc32fast::hash(&bytes).to_be_bytes());
    let (site, path) = with_state(&bytes);
    let error = site.node("a", &[]).start().await.unwrap_err();
    assert!(error.to_string().contains(path.to_str().unwrap()));
    assert_eq!(fs::read(&path).unwrap(), bytes);
    assert_eq!(error, Error::NewerState { path, version: 4 });
}

#[tokio::test]
async fn a_directory_serves_one_node_of_one_cluster_and_its_voters_win() {
    let (site, path) = with_state(VERSION_1);
    let error = async |node: NodeBuilder| node.data_dir(site.path("a")).start().await.unwrap_err();
    let foreign = Error::ForeignState { path, cluster: "hustings".into(), node: "a".into() };
    assert_eq!(error(site.node("b", &[])).await, foreign);
    assert_eq!(error(site.node("a", &[]).cluster("staging")).await, foreign);

    let running = start(site.node("a", &[]).voters(["a"])).await;
    assert!(running.snapshot().voters().eq(["a", "b", "c"]));
    assert_eq!(error(site.node("a", &[])).await, Error::DataDirInUse { path: site.path("a") });
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_voter_with_a_full_disk_casts_no_vote_until_there_is_room() {
    let site = Site::founded().await;
    let next = site.path("b").join("state.new");
    std::os::unix::fs::symlink("/dev/full", &next).unwrap();
    let a = start(site.node("a", &[])).await;
    let b = start(site.node("b", &[&a])).await;
    let is_full = until(&b, "the disk is full", |seen| {
        seen.storage_error().is_some_and(|error| error.contains("No space left"))
    });
    tokio::select! {
        lease = a.campaign() => panic!("a got {lease:?}"),
        _ = is_full => {}
    }
    assert!(timeout(3 * BRISK, a.campaign()).await.is_err());

    fs::remove_file(next).unwrap();
    let _lease = lead(&a).await;
    until(&b, "the error has gone", |seen| seen.storage_error().is_none()).await;
}

#[tokio::test]
async fn a_voter_that_lost_its_directory_rejoins_with_the_highest_token() {
    let site = Site::founded().await;
    let b = start(site.node("b", &[])).await;
    let a = start(site.node("a", &[&b])).await;
    let token = lead(&a).await.token();
    b.shutdown().await;
    fs::remove_dir_all(site.path("b")).unwrap();

    let c = start(site.node("c", &[&a])).await;
    let b = start(site.node("b", &[&c]).rejoin(BRISK)).await;
    assert!(b.snapshot().is_rejoining());
    until(&b, "b has rejoined", |seen| seen.is_ready() && seen.next_voters().is_none()).await;
    a.shutdown().await;
    assert!(lead(&c).await.token() > token);
}

#[tokio::test]
async fn a_start_that_is_refused_leaves_its_port_free() {
    let (site, _) = with_state(VERSION_1);
    // Not 127.0.0.1, where another test might be given the port in the meantime.
    let host = if cfg!(target_os = "linux") { "127.0.0.2" } else { "127.0.0.1" };
    let address = std::net::TcpListener::bind((host, 0)).unwrap().local_addr().unwrap();
    let a = site.node("a", &[]).listen(address);
    assert!(matches!(a.clone().cluster("staging").start().await, Err(Error::ForeignState { .. })));
    a.start().await.unwrap();
}

#[tokio::test]
async fn an_idle_voter_notices_that_its_directory_is_gone_and_writes_to_no_other() {
    let site = Site::new();
    let a = start(site.node("a", &[]).voters(["a"])).await;
    until(&a, "it is ready", Snapshot::is_ready).await;
    fs::rename(site.path("a"), site.path("unmounted")).unwrap();
    fs::create_dir(site.path("a")).unwrap();
    let notices = |seen: &Snapshot| seen.storage_error().is_some_and(|it| it.contains("is gone"));
    assert!(!until(&a, "it notices", notices).await.is_ready());
    assert!(timeout(3 * BRISK, a.campaign()).await.is_err());

    fs::remove_dir(site.path("a")).unwrap();
    fs::rename(site.path("unmounted"), site.path("a")).unwrap();
    until(&a, "it is ready again", Snapshot::is_ready).await;
}
