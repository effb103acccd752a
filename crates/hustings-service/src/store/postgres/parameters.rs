//! The parameters of a connection, gathered as libpq gathers them: from a URL or a list of
//! `name=value`, then from a service file, and then from the environment.
//!
//! The client's own parser takes only some of libpq's parameters, and splits a URL differently.
//!
//! No error repeats a value: in a text that is malformed, any part may be the password.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::str::FromStr;

use percent_encoding::percent_decode_str;

/// Those of libpq 18 that are either followed or make no difference here, and their variables.
const KNOWN: &[(&str, &str)] = &[
    ("application_name", "PGAPPNAME"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("client_encoding", ""),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("dbname", "PGDATABASE"),
    ("fallback_application_name", ""),
    ("gssdelegation", ""),
    ("gssencmode", "PGGSSENCMODE"),
    ("gsslib", ""),
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("keepalives", ""),
    ("keepalives_count", ""),
    ("keepalives_idle", ""),
    ("keepalives_interval", ""),
    ("krbsrvname", ""),
    ("load_balance_hosts", ""),
    ("max_protocol_version", ""),
    ("min_protocol_version", ""),
    ("options", "PGOPTIONS"),
    ("passfile", "PGPASSFILE"),
    ("password", "PGPASSWORD"),
    ("port", "PGPORT"),
    ("service", "PGSERVICE"),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION"),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION"),
    ("sslcert", "PGSSLCERT"),
    ("sslcertmode", "PGSSLCERTMODE"),
    ("sslcompression", ""),
    ("sslcrl", "PGSSLCRL"),
    ("sslkey", "PGSSLKEY"),
    ("sslkeylogfile", ""),
    ("sslmode", "PGSSLMODE"),
    ("sslnegotiation", "PGSSLNEGOTIATION"),
    ("sslpassword", ""),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslsni", "PGSSLSNI"),
    ("target_session_attrs", ""),
    ("tcp_user_timeout", ""),
    ("user", "PGUSER"),
];

/// Those that ask for a check which the client cannot make, their variables, and what to do instead.
const UNSUPPORTED: &[(&str, &str, &str)] = &[
    ("require_auth", "PGREQUIREAUTH", "`channel_binding=require` insists on SCRAM, over TLS"),
    ("requirepeer", "PGREQUIREPEER", "keep the socket in a folder that only the server can write"),
    ("sslcrldir", "PGSSLCRLDIR", "join the lists in one file, and give that as `sslcrl`"),
];

/// Looks up a variable of the environment.
pub(super) type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(Default)]
pub(super) struct Parameters(BTreeMap<&'static str, String>);

impl Parameters {
    /// `password` comes after the one in `text`, and before any other.
    pub(super) fn gather(
        text: &str,
        password: Option<&str>,
        environment: Environment<'_>,
    ) -> Result<Self, String> {
        let mut all = Self::default();
        match ["postgres://", "postgresql://"].iter().find_map(|scheme| text.strip_prefix(scheme)) {
            Some(rest) => all.read_url(rest)?,
            None => all.read_list(text)?,
        }
        all.fill("password", password.map(String::from));
        all.fill("service", environment("PGSERVICE"));
        if let Some(service) = all.get("service") {
            for (name, value) in Self::of_service(service, environment)?.0 {
                all.fill(name, Some(value));
            }
        }
        for (name, variable) in all_names().filter(|(_, variable)| !variable.is_empty()) {
            all.fill(name, environment(variable));
        }
        match UNSUPPORTED.iter().find(|(name, ..)| all.get(name).is_some()) {
            Some((name, variable, way)) => {
                Err(format!("`{name}` (or `{variable}`) is not supported; instead, {way}"))
            }
            None => Ok(all),
        }
    }

    /// An empty value stands for the default.
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        debug_assert!(known(name).is_some(), "{name}");
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub(super) fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>, String> {
        let parsed = self.get(name).map(|value| value.trim().parse()).transpose();
        parsed.map_err(|_| format!("`{name}` must be a whole number"))
    }

    /// What the value of `name` stands for among `choices`.
    pub(super) fn choice<T: Copy>(
        &self,
        name: &str,
        choices: &[(&str, T)],
    ) -> Result<Option<T>, String> {
        let Some(value) = self.get(name) else { return Ok(None) };
        let chosen = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(value));
        chosen.map(|&(_, meaning)| Some(meaning)).ok_or_else(|| {
            let words = Vec::from_iter(choices.iter().map(|(word, _)| *word));
            format!("`{name}` must be one of `{}`", words.join("`, `"))
        })
    }

    /// The password for a server, a database and a user, from the first line of the password file
    /// that matches them.
    pub(super) fn password_on_file(
        &self,
        wanted: [&str; 4],
        environment: Environment<'_>,
    ) -> Option<String> {
        let file =
            self.get("passfile").map(PathBuf::from).or_else(|| home(".pgpass", environment))?;
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::mode(&file.metadata().ok()?) & 0o077 != 0 {
            let file = file.display();
            tracing::warn!(
                "the password file {file} is not used, as others can read it; `chmod 600` it"
            );
            return None;
        }
        let text = std::fs::read(file).ok()?;
        String::from_utf8_lossy(&text).lines().filter(|line| !line.starts_with('#')).find_map(
            |mut line| {
                for wanted in wanted {
                    let (is_any, field) =
                        (line.starts_with("*:"), unescape_until(&mut line, |c| c == ':'));
                    line = line.strip_prefix(':').filter(|_| is_any || field == wanted)?;
                }
                Some(unescape_until(&mut line, |c| c == ':'))
            },
        )
    }

    fn fill(&mut self, name: &'static str, value: Option<String>) {
        if let Some(value) = value {
            self.0.entry(name).or_insert(value);
        }
    }

    /// An unknown name is shown only if it `is_public`, and cannot be the rest of a password.
    fn set(&mut self, name: &str, value: String, is_public: bool) -> Result<(), String> {
        let (name, value) = match (name, &*value) {
            ("ssl", "true") | ("requiressl", "1") => ("sslmode", "require".into()),
            ("requiressl", _) => ("sslmode", "prefer".into()),
            ("keepalives_retries", _) => ("keepalives_count", value),
            _ => (name, value),
        };
        let is_word = name.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
        match known(name) {
            Some(name) => _ = self.0.insert(name, value),
            None if is_public && is_word => {
                return Err(format!(
                    "there is a parameter that is unknown here, `{name}`; leave it out"
                ));
            }
            None => return Err(malformed("there is a parameter that is unknown")),
        }
        Ok(())
    }

    /// Reads `user:password@host:port,host:port/dbname?name=value&…`, any part of which may be missing.
    fn read_url(&mut self, url: &str) -> Result<(), String> {
        // A password may have a bare `?`, and a parameter a bare `@`.
        let begins_query = |&at: &usize| {
            url[..at].contains(['@', '/'])
                || !url[at..].contains('@')
                || url[at + 1..].split_once('=').is_some_and(|(name, _)| known(name).is_some())
        };
        let query_at = url.match_indices('?').map(|(at, _)| at).find(begins_query);
        let (rest, query) = query_at.map_or((url, ""), |at| (&url[..at], &url[at + 1..]));
        let (login, rest) = rest.split_once('@').unwrap_or(("", rest));
        if rest.contains('@') {
            return Err(malformed("the URL has more than one `@`"));
        }
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let (servers, dbname) = rest.split_once('/').unwrap_or((rest, ""));
        let (hosts, ports): (Vec<_>, Vec<_>) = servers.split(',').map(host_and_port).unzip();
        let (host, port) = (&*hosts.join(","), &*ports.join(","));
        let parts = [user, password, host, port, dbname];
        for (name, value) in ["user", "password", "host", "port", "dbname"].into_iter().zip(parts) {
            self.fill(name, Some(decode(value)?).filter(|value| !value.is_empty()));
        }
        let mut is_public = !query.contains('@');
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            let (name, value) =
                parameter.split_once('=').ok_or_else(|| malformed("a parameter has no `=`"))?;
            self.set(&decode(name)?, decode(value)?, is_public)?;
            is_public &= !name.ends_with("password");
        }
        Ok(())
    }

    /// Reads `name=value name='a value'`.
    fn read_list(&mut self, mut text: &str) -> Result<(), String> {
        let not_a_list =
            || malformed("that is not a URL of PostgreSQL, nor a list of `name=value`");
        let mut is_public = true;
        loop {
            let (name, rest) = text.split_once('=').ok_or_else(not_a_list)?;
            if name.contains("://") {
                return Err(not_a_list());
            }
            text = rest.trim_start();
            let value = match text.strip_prefix('\'') {
                Some(mut quoted) => {
                    let value = unescape_until(&mut quoted, |c| c == '\'');
                    text = quoted.strip_prefix('\'').ok_or_else(not_a_list)?;
                    value
                }
                None => unescape_until(&mut text, char::is_whitespace),
            };
            self.set(name.trim(), value, is_public)?;
            is_public &= !name.contains("password");
            if text.trim().is_empty() {
                return Ok(());
            }
        }
    }

    /// Reads the section `[service]` of the user's service file, or else of the system's.
    fn of_service(service: &str, environment: Environment<'_>) -> Result<Self, String> {
        let own = environment("PGSERVICEFILE").map(PathBuf::from);
        let system = environment("PGSYSCONFDIR").unwrap_or("/etc/postgresql-common".into());
        let files = own.or_else(|| home(".pg_service.conf", environment)).into_iter();
        for file in files.chain([PathBuf::from(system).join("pg_service.conf")]) {
            let text = std::fs::read(&file).unwrap_or_default();
            let (text, heading) = (String::from_utf8_lossy(&text), format!("[{service}]"));
            let mut lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
            if !lines.any(|line| line.starts_with(&heading)) {
                continue;
            }
            let mut found = Self::default();
            let section = lines.take_while(|line| !line.starts_with('['));
            for line in section.filter(|line| !line.is_empty() && !line.starts_with('#')) {
                let (name, value) = line.split_once('=').unwrap_or_default();
                found.set(name.trim(), value.trim().into(), false).map_err(|_| {
                    format!(
                        "the service in {} has a line that is not a known `name=value`",
                        file.display()
                    )
                })?;
            }
            return Ok(found);
        }
        Err("`service` (or `PGSERVICE`) names no service in `~/.pg_service.conf`; set \
             `PGSERVICEFILE` to the file that has it"
            .into())
    }
}

/// A file under the user's home.
pub(super) fn home(file: &str, environment: Environment<'_>) -> Option<PathBuf> {
    Some(environment("HOME").map(PathBuf::from).or_else(std::env::home_dir)?.join(file))
}

fn all_names() -> impl Iterator<Item = (&'static str, &'static str)> {
    KNOWN.iter().copied().chain(UNSUPPORTED.iter().map(|&(name, variable, _)| (name, variable)))
}

fn known(name: &str) -> Option<&'static str> {
    all_names().map(|(known, _)| known).find(|&known| known == name)
}

fn host_and_port(server: &str) -> (&str, &str) {
    match server.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((address, port)) => (address, port.strip_prefix(':').unwrap_or(port)),
        None => server.split_once(':').unwrap_or((server, "")),
    }
}

fn decode(text: &str) -> Result<String, String> {
    let decoded = percent_decode_str(text).decode_utf8();
    decoded.map(String::from).map_err(|_| malformed("an escape in the URL is not UTF-8"))
}

/// Takes from `text` all before the first character that `ends` it and has no backslash before it.
fn unescape_until(text: &mut &str, ends: impl Fn(char) -> bool) -> String {
    let (mut taken, mut rest) = (String::new(), text.chars());
    while let Some(next) = rest.next().filter(|&next| !ends(next)) {
        taken.push(if next == '\\' { rest.next().unwrap_or(next) } else { next });
        *text = rest.as_str();
    }
    taken
}

pub(super) fn malformed(fault: &str) -> String {
    format!(
        "{fault}; give a URL such as `postgres://user:password@host:5432/database`, with any `@`, \
         `/`, `?`, `&` or `%` in the password escaped"
    )
}
