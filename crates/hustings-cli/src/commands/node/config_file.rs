//! Reading `--config`.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use hustings::Refusal;

use super::settings::Settings;
use crate::output::plain;

const MAX_BYTES: u64 = 1 << 20;

pub(super) fn read(path: &Path) -> anyhow::Result<Settings> {
    let (file, mut bytes) = (path.display(), Vec::new());
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {file}"))?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, "{file} is over 1 MiB; is it a file of settings?");
    let (text, _, garbled) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!garbled, "{file} is not UTF-8 text; save it as that");

    let mut settings: Settings = toml::from_str(&text).map_err(|error| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        let line = before.filter(|&byte| byte == b'\n').count() + 1;
        anyhow!("{file}:{line}: {}", plain(&explain(error.message())))
    })?;
    // The same file must mean the same votes, however it is reached. A pipe has no real path.
    let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = real.parent().unwrap_or(&real);
    for path in settings.paths() {
        let written = path.display();
        ensure!(!path.starts_with("~"), "{file}: only a shell knows `~`; write {written} in full");
        *path = folder.join(&*path);
    }
    Ok(settings)
}

/// Turns serde's list of all the keys into a suggestion of the nearest.
fn explain(message: &str) -> String {
    let unknown = message.strip_prefix("unknown field `");
    let Some((key, known)) = unknown.and_then(|rest| rest.rsplit_once("`, expected ")) else {
        return message.to_owned();
    };
    let known = known.split('`').skip(1).step_by(2).filter(|key| !key.contains('_'));
    Refusal::unknown("setting", key, known).to_string()
}
