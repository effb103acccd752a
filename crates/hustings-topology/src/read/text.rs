//! From a path to text, within the limit on size.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;

use super::decode_text;
use super::error::Fault;

/// The largest file that is read. Offsets into its text, three times as long at most, fit a `u32`.
pub(super) const MAX_BYTES: u64 = 1 << 30;

pub(super) fn open(path: &Path) -> Result<File, Fault> {
    let metadata = path.metadata().map_err(unreadable)?;
    if metadata.is_dir() {
        return Err(Fault::new("this is a directory", "name a file in it"));
    }
    check_size(metadata.len(), "is")?;
    File::open(path).map_err(unreadable)
}

pub(super) fn read(file: File) -> Result<Vec<u8>, Fault> {
    let mut bytes = Vec::with_capacity(file.metadata().map_or(0, |of| of.len() as usize));
    // A pipe has no size to check beforehand.
    file.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    Ok(bytes)
}

/// The text of a file, with bare line feeds, and whether some bytes could not be decoded.
pub(super) fn decode(mut bytes: Vec<u8>, is_gzip: bool) -> Result<(String, bool), Fault> {
    check_size(bytes.len() as u64, "is")?;
    if is_gzip {
        bytes = unpack(&bytes)?;
    }

    // All is done in place where it can be, so that the largest file is in memory only once.
    let (text, garbled) = decode_text(&bytes);
    if text.trim().is_empty() {
        return Err(Fault::new("the file is empty", "give a file that holds a network"));
    }
    if text.contains('\0') {
        let fix = "unpack it if it is compressed, or save it as UTF-8";
        return Err(Fault::new("the file is not text", fix));
    }
    match text {
        Cow::Owned(text) => bytes = text.into_bytes(),
        Cow::Borrowed(text) => drop(bytes.drain(..bytes.len() - text.len())),
    }
    if bytes.contains(&b'\r') {
        let mut previous = 0;
        bytes.retain_mut(|byte| {
            let keep = (previous, *byte) != (b'\r', b'\n');
            previous = *byte;
            if *byte == b'\r' {
                *byte = b'\n';
            }
            keep
        });
    }
    Ok((String::from_utf8(bytes).expect("only ASCII was changed"), garbled))
}

/// Unpacks twice: first only to measure, so that too large a file is refused without being held.
fn unpack(packed: &[u8]) -> Result<Vec<u8>, Fault> {
    let broken = |error| {
        let fix = "get the whole file, or drop the `.gz` from its name if it is not compressed";
        Fault::new(format!("cannot unpack the file: {error}"), fix)
    };
    let mut limited = MultiGzDecoder::new(packed).take(MAX_BYTES + 1);
    let size = io::copy(&mut limited, &mut io::sink()).map_err(broken)?;
    check_size(size, "unpacks to something")?;
    let mut bytes = vec![0; size as usize];
    MultiGzDecoder::new(packed).read_exact(&mut bytes).map_err(broken)?;
    Ok(bytes)
}

fn check_size(bytes: u64, verb: &str) -> Result<(), Fault> {
    if bytes > MAX_BYTES {
        let cause = format!("the file {verb} larger than {} GiB", MAX_BYTES >> 30);
        return Err(Fault::new(cause, "use a smaller network"));
    }
    Ok(())
}

fn unreadable(error: io::Error) -> Fault {
    match error.kind() {
        io::ErrorKind::NotFound => Fault::new("there is no such file", "check the path"),
        _ => Fault::new(
            format!("cannot read the file: {error}"),
            "check the path and its permissions",
        ),
    }
}
