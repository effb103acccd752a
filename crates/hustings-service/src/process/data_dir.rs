//! The directory in which a node keeps its [`Record`].
//!
//! ```text
//! lock         locked for as long as the node runs, and never written
//! state        the record
//! state.peers  where the voters were last heard to listen: `NAME=HOST:PORT`, a line each
//! ```
//!
//! A file is replaced by writing `FILE.new`, syncing it and renaming it.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use fs4::fs_std::FileExt;
use futures::future::{self, BoxFuture};
use futures::stream::{self, BoxStream, StreamExt};
use hustings_proto::{Name, Record, RecordError};
use tokio::sync::watch;
use tokio::task::spawn_blocking;

use crate::config::checked_name;
use crate::error::Error;
use crate::io::Storage;
use crate::net::{Addresses, checked_address};

const STATE: &str = "state";
const PEERS: &str = "state.peers";
/// How often an idle node looks whether it could still write.
const CHECK_INTERVAL: Duration = Duration::from_secs(1);

/// A write under way shares it, so that the lock outlasts even one that the node gave up on.
#[derive(Debug)]
pub(super) struct DataDir {
    path: PathBuf,
    cluster: Name,
    node: Name,
    lock: File,
    check: Arc<Check>,
}

/// Tells whether the directory is still as it was opened. It is apart from the lock, which a check
/// under way must not keep.
#[derive(Debug)]
struct Check {
    path: PathBuf,
    /// Kept open, so that no other directory can be taken for it.
    identity: same_file::Handle,
    has_record: AtomicBool,
}

impl Check {
    /// A vote written to another directory, as under a disk that was unmounted, would be forgotten
    /// when the true one came back.
    fn is_same(&self) -> io::Result<()> {
        match same_file::Handle::from_path(&self.path) {
            Ok(found) if found == self.identity => Ok(()),
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            _ => Err(io::Error::other(
                "it is gone or was replaced; put it back, or restart the node",
            )),
        }
    }

    /// This writes nothing, so that an idle disk stays so.
    fn is_usable(&self) -> io::Result<()> {
        self.is_same()?;
        #[cfg(unix)]
        rustix::fs::access(&self.path, rustix::fs::Access::WRITE_OK)?;
        if self.has_record.load(Relaxed) && !self.path.join(STATE).try_exists()? {
            return Err(io::Error::other("its file `state` was deleted; restart the node"));
        }
        Ok(())
    }
}

impl DataDir {
    /// Creates the directory if need be, locks it, and reads what it holds.
    pub(super) async fn open(
        path: PathBuf,
        cluster: Name,
        node: Name,
    ) -> Result<(Arc<Self>, Option<Record>, Addresses), Error> {
        let failed = unusable(&path);
        let opened = spawn_blocking(move || {
            let directory = Self::lock(&path, cluster, node)?;
            let (record, addresses) = (directory.read_record()?, directory.read_addresses()?);
            Ok((Arc::new(directory), record, addresses))
        });
        opened.await.map_err(|error| failed(error.into()))?
    }

    fn lock(path: &Path, cluster: Name, node: Name) -> Result<Self, Error> {
        // The process may change its working directory later.
        let path = std::path::absolute(path).map_err(unusable(path))?;
        create(&path).map_err(unusable(&path))?;
        // The directory may be somebody's own, with a file of this name in it.
        let lock = File::options().write(true).truncate(false).create(true).open(path.join("lock"));
        let lock = lock.map_err(unusable(&path))?;
        if !lock.try_lock_exclusive().map_err(unusable(&path))? {
            return Err(Error::DataDirInUse { path });
        }
        // The last run may have died between a rename and its sync. What is read must be durable.
        sync_directory(&path).map_err(unusable(&path))?;
        let identity = same_file::Handle::from_path(&path).map_err(unusable(&path))?;
        let has_record = path.join(STATE).exists().into();
        let check = Arc::new(Check { path: path.clone(), identity, has_record });
        Ok(Self { path, cluster, node, lock, check })
    }

    fn read(&self, file: &str) -> Result<Option<Vec<u8>>, Error> {
        let path = self.path.join(file);
        match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => read.map(Some).map_err(unusable(&path)),
        }
    }

    fn read_record(&self) -> Result<Option<Record>, Error> {
        let (Some(bytes), path) = (self.read(STATE)?, self.path.join(STATE)) else {
            return Ok(None);
        };
        match Record::decode(&bytes) {
            Ok((cluster, node, record)) if cluster == self.cluster && node == self.node => {
                Ok(Some(record))
            }
            Ok((cluster, node, _)) => Err(Error::ForeignState {
                path,
                cluster: cluster.to_string(),
                node: node.to_string(),
            }),
            Err(RecordError::Damaged) => Err(Error::DamagedState { path }),
            Err(RecordError::Newer(version)) => Err(Error::NewerState { path, version }),
        }
    }

    /// These are only hints, which any neighbour renews. So a line that makes no sense is skipped.
    fn read_addresses(&self) -> Result<Addresses, Error> {
        let (bytes, mut addresses) = (self.read(PEERS)?.unwrap_or_default(), Addresses::new());
        for (name, at) in
            String::from_utf8_lossy(&bytes).lines().filter_map(|it| it.rsplit_once('='))
        {
            if let (Ok(name), Ok(at)) = (checked_name(name), checked_address(at)) {
                addresses.entry(name).or_default().insert(at.into());
            }
        }
        Ok(addresses)
    }

    /// Stores each change of `addresses`, until their sender is dropped.
    pub(super) async fn keep_addresses(self: Arc<Self>, mut addresses: watch::Receiver<Addresses>) {
        while addresses.changed().await.is_ok() {
            let mut text = String::new();
            for (name, all) in &*addresses.borrow_and_update() {
                text.extend(all.iter().map(|address| format!("{name}={address}\n")));
            }
            if let Err(error) = self.replace(PEERS, text.into()).await {
                tracing::warn!("cannot store the voters' addresses: {error}");
            }
        }
    }

    fn replace(
        self: &Arc<Self>,
        file: &'static str,
        bytes: Vec<u8>,
    ) -> BoxFuture<'static, io::Result<()>> {
        let directory = self.clone();
        let written = spawn_blocking(move || {
            directory.write(file, &bytes).map_err(|error| {
                io::Error::new(error.kind(), format!("{}: {error}", directory.path.display()))
            })
        });
        Box::pin(async { written.await? })
    }

    /// Each attempt writes a new file, since a sync that failed cannot be trusted if repeated.
    fn write(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        self.check.is_same()?;
        let next = self.path.join(format!("{name}.new"));
        let mut file = File::create(&next)?;
        file.write_all(bytes)?;
        file.sync_all()?;
        fs::rename(next, self.path.join(name))?;
        self.check.has_record.fetch_or(name == STATE, Relaxed);
        sync_directory(&self.path)
    }
}

/// Closing the file is not enough while a child process, just forked, has a copy of it.
impl Drop for DataDir {
    fn drop(&mut self) {
        let _ = FileExt::unlock(&self.lock);
    }
}

impl Storage for Arc<DataDir> {
    fn store(&mut self, record: Record) -> BoxFuture<'static, io::Result<()>> {
        self.replace(STATE, record.encode(&self.cluster, &self.node))
    }

    fn troubles(&self) -> BoxStream<'static, Option<String>> {
        let checks = stream::unfold(self.check.clone(), |check| async {
            tokio::time::sleep(CHECK_INTERVAL).await;
            let directory = check.clone();
            let checked = spawn_blocking(move || {
                let error = directory.is_usable().err()?;
                Some(format!("{}: {error}", directory.path.display()))
            });
            Some((checked.await.ok()?, check))
        });
        checks.fuse().boxed()
    }
}

/// The storage of a node that neither votes nor shares, and so has nothing to keep.
pub(super) struct Nowhere;

impl Storage for Nowhere {
    fn store(&mut self, _: Record) -> BoxFuture<'static, io::Result<()>> {
        Box::pin(future::ok(()))
    }
}

/// Creates `path` and its missing parents, so that they survive a power cut.
fn create(path: &Path) -> io::Result<()> {
    let missing = path.ancestors().take_while(|ancestor| !ancestor.exists()).count();
    fs::create_dir_all(path)?;
    path.ancestors().skip(1).take(missing).try_for_each(sync_directory)
}

/// Only Unix can open a directory as a file.
fn sync_directory(path: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(path)?.sync_all() } else { Ok(()) }
}

fn unusable(path: &Path) -> impl FnOnce(io::Error) -> Error + use<> {
    let path = path.to_owned();
    |error| Error::DataDir { path, reason: error.to_string() }
}
