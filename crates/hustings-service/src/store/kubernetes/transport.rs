//! The way to the API server, straight or through a proxy.
//!
//! The client's ready-made stack logs an error for every request that fails, and puts a proxy's
//! password in its errors. So this builds one from the client's parts.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use hyper::body::Incoming;
use hyper::header::{CONTENT_TYPE, DATE};
use hyper::rt::{Read, Write};
use hyper::{Response, Uri};
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connection, HttpConnector};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioExecutor;
use k8s_openapi::jiff::Timestamp;
use k8s_openapi::jiff::fmt::rfc2822::DateTimeParser;
use kube::client::{Body, ConfigExt};
use kube::{Client, Config};
use tower::{BoxError, Service, ServiceBuilder};

/// The API server's clock as of its latest answer, in seconds since 1970.
pub(super) type ServerClock = Arc<AtomicU64>;

/// The proxy that `kubectl` would use for `server`, if any. No error repeats a part of its URL.
pub(super) fn proxy(
    server: &Uri,
    proxy_url: Option<String>,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Option<Intercept>, String> {
    let either = |name: &str| {
        [name.to_owned(), name.to_lowercase()]
            .iter()
            .filter_map(|n| variable(n))
            .find(|v| !v.is_empty())
    };
    let (setting, url) = match (proxy_url, either("HTTPS_PROXY")) {
        (Some(url), _) => ("the kubeconfig's `proxy-url`", url),
        (None, Some(url)) if !is_exempt(server, &either("NO_PROXY").unwrap_or_default()) => {
            ("`HTTPS_PROXY`", url)
        }
        _ => return Ok(None),
    };
    let is_usable = |proxy: &Intercept| {
        // Otherwise a part of the password has been taken for the host.
        let is_whole =
            url.rsplit('@').next().is_some_and(|at| at.contains(proxy.uri().host().unwrap_or("@")));
        is_whole && matches!(proxy.uri().scheme_str(), Some("http" | "socks5" | "socks5h"))
    };
    match Matcher::builder().all(&*url).build().intercept(server).filter(is_usable) {
        Some(proxy) => Ok(Some(proxy)),
        None => Err(format!(
            "{setting} is not an `http://` or `socks5://` URL; give one, with any `@` or `/` in its \
             password escaped, or do without it and list the API server in `NO_PROXY`"
        )),
    }
}

/// Whether `server` is reached without `HTTPS_PROXY`.
fn is_exempt(server: &Uri, no_proxy: &str) -> bool {
    let host = server.host().unwrap_or_default();
    let is_loopback = host == "localhost"
        || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    // Go also takes `*.domain` and `host:port`, and `*` for addresses as well as names.
    let port = format!(":{}", server.port_u16().unwrap_or(443));
    let entries = no_proxy.split(',').map(|entry| match entry.trim() {
        "*" => host,
        entry => entry.strip_suffix(&port).unwrap_or(entry).trim_start_matches('*'),
    });
    let entries = Vec::from_iter(entries.map(|entry| entry.trim_matches(['[', ']']))).join(",");
    is_loopback || Matcher::builder().https("any").no(entries).build().intercept(server).is_none()
}

/// A client with no connection open yet. The credentials in `config` must be fixed ones.
pub(super) fn client(
    config: &Config,
    proxy: Option<&Intercept>,
    clock: ServerClock,
) -> kube::Result<Client> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    let Some(proxy) = proxy else { return client_over(tcp, config, clock) };
    if proxy.uri().scheme_str() == Some("http") {
        let tunnel = Tunnel::new(proxy.uri().clone(), tcp);
        let tunnel = proxy.basic_auth().cloned().into_iter().fold(tunnel, Tunnel::with_auth);
        return client_over(tunnel, config, clock);
    }
    let mut socks = SocksV5::new(proxy.uri().clone(), tcp);
    if let Some((user, password)) = proxy.raw_auth() {
        socks = socks.with_auth(user.into(), password.into());
    }
    client_over(socks, config, clock)
}

fn client_over<C>(connector: C, config: &Config, clock: ServerClock) -> kube::Result<Client>
where
    C: Service<Uri> + Clone + Send + Sync + 'static,
    C::Response: Connection + Read + Write + Send + Unpin + 'static,
    C::Future: Send + 'static,
    C::Error: Into<BoxError>,
{
    let https = config.rustls_https_connector_with_connector(connector)?;
    let http = hyper_util::client::legacy::Client::builder(TokioExecutor::new());
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_result(move |answer: Result<_, _>| checked(answer?, &clock))
        .service(http.build::<_, Body>(https));
    Ok(Client::new(service, &config.default_namespace))
}

/// Notes the server's time. A balancer's page of error stops here, as the client would log it whole.
fn checked(answer: Response<Incoming>, clock: &AtomicU64) -> Result<Response<Incoming>, BoxError> {
    let (status, header) = (answer.status(), |name| answer.headers().get(name)?.to_str().ok());
    if !status.is_success() && !header(CONTENT_TYPE).is_some_and(|kind| kind.contains("json")) {
        return Err(format!("it answers {status}").into());
    }
    let date = header(DATE).and_then(|date| DateTimeParser::new().parse_timestamp(date).ok());
    clock.fetch_max(date.unwrap_or_else(Timestamp::now).as_second().max(0) as u64, Relaxed);
    Ok(answer)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(server: &str, https_proxy: &str, no_proxy: &str) -> Result<Option<String>, String> {
        let variable = |name: &str| match name {
            "https_proxy" => Some(https_proxy.to_owned()),
            "NO_PROXY" => Some(no_proxy.to_owned()),
            _ => None,
        };
        Ok(proxy(&server.parse().unwrap(), None, variable)?.map(|proxy| proxy.uri().to_string()))
    }

    #[test]
    fn no_proxy_is_read_as_go_reads_it() {
        for (server, no_proxy, is_direct) in [
            ("https://api.corp.test:6443", "", false),
            ("https://api.corp.test:6443", "other, api.corp.test", true),
            ("https://api.corp.test:6443", ".corp.test", true),
            ("https://api.corp.test:6443", "*.corp.test", true),
            ("https://api.corp.test:6443", "orp.test", false),
            ("https://api.corp.test:6443", "api.corp.test:6443", true),
            ("https://api.corp.test:6443", "api.corp.test:443", false),
            ("https://192.0.2.1", "192.0.2.0/24", true),
            ("https://192.0.2.1", "*", true),
            ("https://[2001:db8::1]:6443", "[2001:db8::1]:6443", true),
            ("https://127.0.0.1:6443", "", true),
        ] {
            let proxy = chosen(server, "me:secret@proxy:3128", no_proxy).unwrap();
            assert_eq!(
                proxy.as_deref(),
                (!is_direct).then_some("http://proxy:3128/"),
                "{no_proxy}"
            );
        }
    }

    #[test]
    fn a_proxy_that_cannot_be_used_is_named_without_its_password() {
        for url in ["https://me:secret@p", "ftp://me:secret@p", "http://me:secret/@p", "a secret"] {
            let error = chosen("https://api.corp.test", url, "").unwrap_err();
            assert!(error.contains("`HTTPS_PROXY`") && !error.contains("secret"), "{error}");
            assert_eq!(chosen("https://api.corp.test", url, "corp.test"), Ok(None));
        }
    }
}
