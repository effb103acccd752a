//! The time of day jumps, in a child process that runs this same test under libfaketime.

use std::path::Path;
use std::process::Command;
use std::time::SystemTime;
use std::{env, fs};

use hustings_service::Loss;
use tokio::time::Instant;

use super::*;

/// Names the file from which libfaketime reads its offset.
const OFFSET_FILE: &str = "FAKETIME_TIMESTAMP_FILE";

#[test]
#[ignore = "needs Debian's libfaketime: `just test-all` runs it"]
fn the_wall_clock_jumps_an_hour_either_way_and_no_deadline_moves() {
    if let Some(offset) = env::var_os(OFFSET_FILE) {
        return live_through_jumps(offset.as_ref());
    }
    let directories = fs::read_dir("/usr/lib").into_iter().flatten().flatten();
    let mut places = directories.map(|entry| entry.path().join("faketime/libfaketimeMT.so.1"));
    let library = places.find(|place| place.exists()).expect("libfaketime is installed");
    let site = Site::new();
    fs::write(site.path("offset"), "+0").unwrap();
    let child = Command::new(env::current_exe().unwrap())
        .args(["wall_clock::", "--ignored"])
        .env("LD_PRELOAD", library)
        .env(OFFSET_FILE, site.path("offset"))
        .envs([("FAKETIME_NO_CACHE", "1"), ("FAKETIME_DONT_FAKE_MONOTONIC", "1")])
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&child.stdout);
    assert!(said.contains("ok. 1 passed"), "{said}{}", String::from_utf8_lossy(&child.stderr));
}

#[tokio::main(flavor = "current_thread")]
async fn live_through_jumps(offset: &Path) {
    let site = Site::new();
    let [a, b, c] = site.trio().await;
    let lease = lead(&a).await;

    // Forwards: the leader's lease does not run out, and the voters back no rival.
    jump(offset, "+1h");
    assert!(lease.is_valid());
    tokio::select! {
        rival = b.campaign() => panic!("a rival got {rival:?}"),
        () = stays(&lease) => {}
    }

    // Backwards, with no more renewals: the lease ends when it would have.
    tokio::join!(b.shutdown(), c.shutdown());
    let cut_off = Instant::now();
    jump(offset, "+0");
    assert!(lease.remaining() <= STEADY);
    tokio::time::sleep_until(cut_off + STEADY).await;
    assert!(!lease.is_valid());
    assert_eq!(lease.lost().await, Loss::Expired);
}

/// Sets the time of day to the true one plus `to`, and checks that it moved by an hour.
fn jump(offset: &Path, to: &str) {
    let (before, next) = (SystemTime::now(), offset.with_extension("next"));
    fs::write(&next, to).unwrap();
    fs::rename(next, offset).unwrap();
    let moved = before.elapsed().unwrap_or_else(|backwards| backwards.duration());
    assert!(moved.abs_diff(Duration::from_secs(3600)) < DEADLINE, "the clock moved by {moved:?}");
}
