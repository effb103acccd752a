//! The directory in which a node keeps its [`Record`].
//!
//! ```text
//! lock       empty, and locked for as long as the node runs
//! state      "hustings", version: u16, postcard of (cluster, node, record), CRC-32 of all that: u32
//! state.new  the next `state`, until it is synced and renamed
//! ```
//!
//! The two numbers are big-endian. Any change to a type that is stored needs a new [`VERSION`].

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fs4::fs_std::FileExt;
use futures::future::{self, BoxFuture};
use tokio::task::spawn_blocking;

use crate::Error;
use crate::machine::Record;
use crate::peer::Name;
use crate::seams::Storage;

const MAGIC: &[u8] = b"hustings";
const VERSION: u16 = 1;
const STATE: &str = "state";

/// A write under way shares it, so that the lock outlasts even one that the node gave up on.
#[derive(Debug)]
pub(super) struct DataDir {
    path: PathBuf,
    cluster: Name,
    node: Name,
    lock: File,
}

impl DataDir {
    /// Creates the directory if need be, locks it, and reads its record.
    pub(super) async fn open(
        path: PathBuf,
        cluster: Name,
        node: Name,
    ) -> Result<(Arc<Self>, Option<Record>), Error> {
        let failed = unusable(&path);
        let opened = spawn_blocking(move || {
            let directory = Self::lock(&path, cluster, node)?;
            directory.read().map(|record| (Arc::new(directory), record))
        });
        opened.await.map_err(|error| failed(error.into()))?
    }

    fn lock(path: &Path, cluster: Name, node: Name) -> Result<Self, Error> {
        // The process may change its working directory later.
        let path = std::path::absolute(path).map_err(unusable(path))?;
        create(&path).map_err(unusable(&path))?;
        let lock = File::create(path.join("lock")).map_err(unusable(&path))?;
        if !lock.try_lock_exclusive().map_err(unusable(&path))? {
            return Err(Error::DataDirInUse { path });
        }
        // The last run may have died between a rename and its sync. What is read must be durable.
        sync_directory(&path).map_err(unusable(&path))?;
        Ok(Self { path, cluster, node, lock })
    }

    fn read(&self) -> Result<Option<Record>, Error> {
        let path = self.path.join(STATE);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            read => read.map_err(unusable(&path))?,
        };
        let (cluster, node, record) = decode(&bytes, &path)?;
        if (&cluster, &node) != (&self.cluster, &self.node) {
            let (cluster, node) = (cluster.to_string(), node.to_string());
            return Err(Error::ForeignState { path, cluster, node });
        }
        Ok(Some(record))
    }

    /// Each attempt writes a new file, since a sync that failed cannot be trusted if repeated.
    fn write(&self, record: &Record) -> io::Result<()> {
        let header = [MAGIC, &VERSION.to_be_bytes()].concat();
        let bytes = postcard::to_extend(&(&self.cluster, &self.node, record), header);
        let mut bytes = bytes.map_err(io::Error::other)?;
        bytes.extend(crc32fast::hash(&bytes).to_be_bytes());

        let next = self.path.join("state.new");
        let mut file = File::create(&next)?;
        file.write_all(&bytes)?;
        file.sync_all()?;
        fs::rename(next, self.path.join(STATE))?;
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
        let directory = self.clone();
        let written = spawn_blocking(move || {
            directory.write(&record).map_err(|error| {
                io::Error::new(error.kind(), format!("{}: {error}", directory.path.display()))
            })
        });
        Box::pin(async { written.await? })
    }
}

/// The storage of a node that neither votes nor shares, and so has nothing to keep.
pub(super) struct Nowhere;

impl Storage for Nowhere {
    fn store(&mut self, _: Record) -> BoxFuture<'static, io::Result<()>> {
        Box::pin(future::ok(()))
    }
}

fn decode(bytes: &[u8], path: &Path) -> Result<(Name, Name, Record), Error> {
    let damaged = || Error::DamagedState { path: path.into() };
    let (summed, sum) = bytes.split_last_chunk().ok_or_else(damaged)?;
    let versioned = summed.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk);
    let (&version, body) = versioned.ok_or_else(damaged)?;
    // Every version ends with this sum, so that damage is never taken for a newer file.
    if crc32fast::hash(summed) != u32::from_be_bytes(*sum) {
        return Err(damaged());
    }
    match u16::from_be_bytes(version) {
        VERSION => postcard::from_bytes(body).map_err(|_| damaged()),
        version => Err(Error::NewerState { path: path.into(), version }),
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
