//! A cluster of three beside a three-member etcd, all on loopback: takeover, hand-over, locks, keys
//! and memory. It needs Linux, `etcd` on the path, and `hustings` built with the same profile.

#[cfg(target_os = "linux")]
mod contender;
#[cfg(target_os = "linux")]
mod crowd;
#[cfg(target_os = "linux")]
mod fleet;
#[cfg(target_os = "linux")]
mod keys;
#[cfg(target_os = "linux")]
mod measure;
#[cfg(target_os = "linux")]
mod systems;

#[cfg(not(target_os = "linux"))]
fn main() {}

#[cfg(target_os = "linux")]
fn main() -> anyhow::Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    // The nodes in this process run on the worker, so waiting for a child does not hold them up.
    let runtime =
        || tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [rounds] => measure::compare(rounds.parse()?),
        ["keys", rounds] => runtime()?.block_on(keys::compare(rounds.parse()?))?,
        ["fleet", kind @ ("clients" | "members"), rounds] => {
            runtime()?.block_on(fleet::hold(rounds.parse()?, kind == "clients"))?;
        }
        ["clients", count] => runtime()?.block_on(fleet::come_and_go(count.parse()?))?,
        ["crowd", count, group] => {
            runtime()?.block_on(crowd::wait(count.parse()?, group.parse()?))?;
        }
        ref role => contender::play(role)?,
    }
    Ok(())
}
