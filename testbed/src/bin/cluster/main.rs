//! A cluster of three beside a three-member etcd, all on loopback: takeover, hand-over, locks and
//! memory. It needs Linux, `etcd` on the path, and `hustings` built with the same profile.

#[cfg(target_os = "linux")]
mod contender;
#[cfg(target_os = "linux")]
mod measure;
#[cfg(target_os = "linux")]
mod systems;

#[cfg(not(target_os = "linux"))]
fn main() {}

#[cfg(target_os = "linux")]
fn main() -> anyhow::Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match args.as_slice() {
        [rounds] => measure::compare(rounds.parse()?),
        role => return contender::play(&role.iter().map(String::as_str).collect::<Vec<_>>()),
    }
    Ok(())
}
