//! Which of the node's environment variables are withheld from its command.

use std::ffi::OsString;

/// The names of this process's `HUSTINGS_` variables that may hold a secret.
///
/// The others pass, so that a command can call `hustings lock` with the node's own settings. Among
/// them are the paths of files with secrets, which only those who may read the files can use.
pub(super) fn variables() -> impl Iterator<Item = OsString> {
    std::env::vars_os()
        .filter(|(name, value)| may_hold_secret(&name.to_string_lossy(), &value.to_string_lossy()))
        .map(|(name, _)| name)
}

fn may_hold_secret(name: &str, value: &str) -> bool {
    match name.strip_prefix("HUSTINGS_") {
        Some("POSTGRES" | "ETCD") => may_hold_password(value),
        // A script can hold anything, such as `curl -u user:password`.
        Some("HEALTH_CHECK") => true,
        // No setting has such a name, but it is the first that an operator would try.
        Some(setting) => setting.ends_with("PASSWORD"),
        None => false,
    }
}

/// For URLs, and PostgreSQL's `key=value` form. It does not parse them, since a malformed one holds
/// its password all the same. In doubt it says yes.
fn may_hold_password(address: &str) -> bool {
    let address = address.to_lowercase();
    let after_scheme = address.split_once("://").map_or(&*address, |(_, rest)| rest);
    let in_login = after_scheme.rsplit_once('@').is_some_and(|(login, _)| login.contains(':'));
    // An escape could spell any parameter's name.
    let is_escaped = address.split_once('?').is_some_and(|(_, query)| query.contains('%'));
    // These end `password`, `sslpassword`, `oauth_client_secret` and `scram_client_key`.
    let is_secret = |name: &str| ["password", "secret", "_key"].iter().any(|it| name.ends_with(it));
    let in_parameter = address.rsplit('=').skip(1).any(|before| is_secret(before.trim_end()));
    in_login || is_escaped || in_parameter
}

#[cfg(test)]
mod tests {
    use super::may_hold_secret;

    #[test]
    fn every_spelling_of_a_password_is_kept_back() {
        for address in [
            "postgres://app:s3cret@db/shop",
            "postgres://app:s3/c@r?et@db/shop",
            "postgres://:s3cret@db",
            "app:s3cret@db",
            "postgres://db/shop?sslmode=require&password=s3cret",
            "postgres://db/shop?pass%77ord=s3cret",
            "postgres://db/shop?sslpassword=s3cret",
            "host=db PASSWORD = 's3 cret'",
            "host=db oauth_client_secret=s3cret",
            "host=db scram_client_key=s3cret",
            "http://one:2379,http://root:s3cret@two:2379",
        ] {
            assert!(may_hold_secret("HUSTINGS_POSTGRES", address), "{address}");
            assert!(may_hold_secret("HUSTINGS_ETCD", address), "{address}");
        }
    }

    #[test]
    fn other_settings_pass() {
        for (name, value) in [
            ("HUSTINGS_POSTGRES", "postgres://app@db:5432,standby:5432/passwords?sslmode=require"),
            ("HUSTINGS_POSTGRES", "postgres://app@%2Frun%2Fpostgresql/shop"),
            ("HUSTINGS_POSTGRES", "host=db user=app sslkey=/etc/app.key"),
            ("HUSTINGS_ETCD", "https://one:2379,https://two:2379"),
            ("HUSTINGS_ETCD_PASSWORD_FILE", "/run/secrets/password"),
            ("HUSTINGS_TLS_KEY", "a.key"),
            ("DATABASE_URL", "postgres://app:s3cret@db/shop"),
        ] {
            assert!(!may_hold_secret(name, value), "{name}={value}");
        }
    }
}
