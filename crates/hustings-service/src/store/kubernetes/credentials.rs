//! Credentials that change: those of a plugin, and a token in a file.
//!
//! The Kubernetes client library could get these itself. But it runs a plugin three times for each
//! connection, blocking its thread, and holds up every request while it runs one again. A renewal
//! cannot wait that long.

use std::io::IsTerminal;
use std::process::Stdio;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use k8s_openapi::jiff::Timestamp;
use k8s_openapi::serde_json::{self, Value, json};
use kube::config::{AuthInfo, ExecConfig, ExecInteractiveMode};
use secrecy::ExposeSecret;
use tokio::process::Command;
use tokio::time::Instant;

use crate::store::seam::{Failure, within};

/// How long a plugin may take by itself, and with a person who logs in.
const PLUGIN_LIMIT: Duration = Duration::from_secs(30);
const INTERACTIVE_LIMIT: Duration = Duration::from_secs(300);
/// How often a file is read again, and how long before their expiry a plugin's credentials are.
const MINUTE: Duration = Duration::from_secs(60);

pub(super) const PROVIDER_ADVICE: &str = "of an `auth-provider` only the `id-token` is used, and it \
    is never renewed; put an `exec` plugin in its place";

pub(super) struct Credentials {
    /// With no plugin, provider or token file.
    pub(super) user: AuthInfo,
    /// When to get the next, if ever.
    pub(super) stale_at: Option<Instant>,
}

impl Credentials {
    /// As `kubectl` does, this prefers a token file to a token, and either to a plugin.
    pub(super) async fn get(user: &AuthInfo) -> Result<Self, Failure> {
        let mut user = user.clone();
        let (file, plugin) = (user.token_file.take(), user.exec.take());
        let mut token = user.token.take().map(|token| token.expose_secret().to_owned());
        token.take_if(|token| token.is_empty());
        let mut fresh_for = None;
        if let Some(mut provider) = user.auth_provider.take() {
            let unusable = || Failure::broken(PROVIDER_ADVICE);
            token = Some(provider.config.remove("id-token").ok_or_else(unusable)?);
        } else if let Some(file) = file.filter(|file| !file.is_empty()) {
            let read = std::fs::read_to_string(&file).or_else(|error| token.ok_or(error));
            let unreadable =
                |error| Failure::broken(format!("cannot read the token in {file}: {error}"));
            (token, fresh_for) = (Some(read.map_err(unreadable)?), Some(MINUTE));
        } else if let Some(plugin) = plugin.filter(|_| token.is_none()) {
            let status = status_from(&plugin).await?;
            let field = |name: &str| status[name].as_str().filter(|text| !text.is_empty());
            if let Some((certificate, key)) =
                field("clientCertificateData").zip(field("clientKeyData"))
            {
                user.client_certificate_data = Some(BASE64_STANDARD.encode(certificate));
                user.client_key_data = Some(BASE64_STANDARD.encode(key).into());
            }
            token = field("token").map(String::from);
            fresh_for = field("expirationTimestamp")
                .and_then(|time| time.parse().ok())
                .map(time_to_refresh);
        }
        let token = token.as_deref().map(str::trim);
        // The client would panic.
        if token.is_some_and(|token| token.contains(char::is_control)) {
            return Err(Failure::broken(
                "the token has a line break or the like in it; give it as one line",
            ));
        }
        user.token = token.map(Into::into);
        Ok(Self { user, stale_at: fresh_for.and_then(|span| Instant::now().checked_add(span)) })
    }
}

/// Some plugins give the same credentials until those have expired, so the last waits are halved.
fn time_to_refresh(expiry: Timestamp) -> Duration {
    let left = Duration::try_from(expiry.duration_since(Timestamp::now())).unwrap_or_default();
    left.saturating_sub(MINUTE).max(left / 2).max(Duration::from_secs(1))
}

/// The `status` of the `ExecCredential` that the plugin prints. No error repeats what it was given
/// or has printed, which may be secret.
async fn status_from(plugin: &ExecConfig) -> Result<Value, Failure> {
    let command = plugin.command.as_deref().unwrap_or_default();
    // Any other input is meant for the program itself.
    let is_interactive = plugin.interactive_mode != Some(ExecInteractiveMode::Never)
        && std::io::stdin().is_terminal();
    let limit = if is_interactive { INTERACTIVE_LIMIT } else { PLUGIN_LIMIT };
    within(limit, run(command, plugin, is_interactive)).await.map_err(|Failure { reason, .. }| {
        Failure::broken(format_args!(
            "cannot get the credentials from `{command}`: {reason}; see whether `kubectl get leases` can"
        ))
    })
}

async fn run(command: &str, plugin: &ExecConfig, is_interactive: bool) -> Result<Value, Failure> {
    let terminal = || if is_interactive { Stdio::inherit() } else { Stdio::null() };
    let mut request = json!({
        "apiVersion": plugin.api_version,
        "kind": "ExecCredential",
        "spec": { "interactive": is_interactive },
    });
    if let Some(cluster) = &plugin.cluster {
        request["spec"]["cluster"] = json!(cluster);
    }
    let variables = plugin.env.iter().flatten();
    let child = Command::new(command)
        .args(plugin.args.iter().flatten())
        .envs(variables.filter_map(|variable| variable.get("name").zip(variable.get("value"))))
        .env("KUBERNETES_EXEC_INFO", request.to_string())
        .stdin(terminal())
        .stdout(Stdio::piped())
        .stderr(terminal())
        .kill_on_drop(true)
        .spawn();
    let output =
        child.map_err(Failure::broken)?.wait_with_output().await.map_err(Failure::broken)?;
    if !output.status.success() {
        return Err(Failure::broken(format_args!("it ended with {}", output.status)));
    }
    let printed: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let status = printed.get("status").cloned();
    status.ok_or_else(|| Failure::broken("it printed no `ExecCredential` in JSON"))
}
