//! Reading `--config`.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use hustings::Refusal;
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, Deserializer};

use super::settings::Settings;
use crate::output::plain;
use crate::store::{self, StoreSettings};

const MAX_BYTES: u64 = 1 << 20;

pub(super) fn read(path: &Path) -> anyhow::Result<Settings> {
    let (file, mut bytes) = (path.display(), Vec::new());
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {file}"))?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, "{file} is over 1 MiB; is it a file of settings?");
    let (text, _, garbled) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!garbled, "{file} is not UTF-8 text; save it as that");

    let mut settings = parse(&text).map_err(|error| {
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

fn parse(text: &str) -> Result<Settings, toml::de::Error> {
    let mut file = DeTable::parse(text)?;
    let of_stores = store::FLAGS.iter().filter_map(|&key| file.get_mut().remove_entry(key));
    let of_stores: DeTable<'_> = of_stores.collect();
    let of_stores = Spanned::new(file.span(), of_stores);
    let mut settings = Settings::deserialize(Deserializer::from(file))?;
    settings.store = StoreSettings::deserialize(Deserializer::from(of_stores))?;
    Ok(settings)
}

/// Turns serde's list of all the keys into a suggestion of the nearest.
fn explain(message: &str) -> String {
    let unknown = message.strip_prefix("unknown field `");
    let Some((key, known)) = unknown.and_then(|rest| rest.rsplit_once("`, expected ")) else {
        return message.to_owned();
    };
    let mut known: Vec<_> =
        known.split('`').skip(1).step_by(2).filter(|key| !key.contains('_')).collect();
    // The stores' keys stand beside `tls`, but serde has not seen them there.
    if let Some(at) = known.iter().position(|&key| key == "tls") {
        known.splice(at + 1..at + 1, store::FLAGS);
    }
    Refusal::unknown("setting", key, known).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stores_keys_are_read_located_and_suggested_like_any_others() {
        let mut settings = parse("id = 'a'\n[etcd]\nca = 'ca.pem'").unwrap();
        assert_eq!(Vec::from_iter(settings.paths()), [Path::new("ca.pem")]);

        let error = |text| parse(text).err().unwrap();
        assert_eq!(error("id = 'a'\npostgres = 5").span(), Some(20..21));
        assert!(explain(error("postgress = 'x'").message()).contains("`postgres`"));
        assert!(!explain(error("[etcd]\npostgress = 'x'").message()).contains("`postgres`"));
    }
}
