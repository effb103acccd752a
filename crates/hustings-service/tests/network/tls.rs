//! Mutual TLS, with certificates made by the manual's own recipe.

use std::process::Command;

use hustings_service::{Remote, Tls, status, status_tls};

use super::*;

/// A certificate authority, and what it has issued to `a`, `b` and `c`.
struct Issuer(TempDir);

impl Issuer {
    fn new() -> Self {
        let page = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/cluster.md");
        let page = std::fs::read_to_string(page).unwrap();
        let mut blocks = page.split("```").filter_map(|block| block.strip_prefix("sh\n"));
        let recipe = blocks.find(|block| block.contains("openssl")).unwrap();
        let directory = TempDir::new().unwrap();
        let ran =
            Command::new("sh").args(["-ec", recipe]).current_dir(&directory).output().unwrap();
        assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
        Self(directory)
    }

    fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn tls(&self, name: &str) -> Tls {
        self.tls_trusting(self, name)
    }

    fn tls_trusting(&self, trusted: &Self, name: &str) -> Tls {
        let [certificate, key] = ["pem", "key"].map(|kind| self.file(&format!("{name}.{kind}")));
        Tls::from_pem_files(trusted.file("ca.pem"), certificate, key).unwrap()
    }
}

#[tokio::test]
async fn nodes_with_certificates_elect_and_all_others_are_turned_away() {
    let (site, ours, other) = (Site::founded().await, Issuer::new(), Issuer::new());
    let a = start(site.node("a", &[]).tls(ours.tls("a")).lease(STEADY)).await;
    let b = start(site.node("b", &[&a]).tls(ours.tls("b"))).await;
    let lease = lead(&a).await;
    follows(&b, "a", &lease).await;
    assert_eq!(status_tls(address(&b), &ours.tls("c")).await.unwrap().name(), "b");

    let outsider = other.tls_trusting(&ours, "c");
    assert!(status(address(&a)).await.is_err());
    assert!(status_tls(address(&a), &outsider).await.is_err());
    let c = || Node::builder("c").voters(["a", "b", "c"]).peer("a", address(&a));
    for (at, (node, words)) in [
        (c(), "only one end uses TLS"),
        (c().tls(outsider), "received fatal alert"),
        (c().tls(ours.tls_trusting(&other, "c")), "invalid peer certificate"),
    ]
    .into_iter()
    .enumerate()
    {
        let node = start(node.data_dir(site.path(&format!("c{at}")))).await;
        complains(&node, words).await;
        node.shutdown().await;
    }
    stays(&lease).await;
    linked(&a, &["b"]).await;
}

#[tokio::test]
async fn any_certificate_takes_keys_but_only_a_voter_s_changes_the_voters() {
    let (site, issuer) = (Site::new(), Issuer::new());
    let a = start(site.node("a", &[]).voters(["a"]).tls(issuer.tls("a"))).await;
    let b = start(site.joining("b", &a).lease(STEADY).tls(issuer.tls("b"))).await;
    until(&b, "b has joined", Snapshot::has_quorum).await;
    let client = |name| Node::builder(name).client(true).join([address(&a)]).tls(issuer.tls("c"));
    let guest = start(client("anyone")).await;
    drop(soon("the client has a key", guest.acquire("report")).await.unwrap());
    complains(&start(client("b")).await, r#"the certificate does not name "b""#).await;

    assert_eq!(b.add_voters(["b"]).await, Err(Error::NotAVoter));
    for node in [&a, &b] {
        let refused = Remote::new(address(node)).tls(issuer.tls("b")).add_voters(["b"]).await;
        assert!(refused.unwrap_err().to_string().contains("the certificate is not a voter's"));
    }
    assert!(a.snapshot().voters().eq(["a"]));
    // Nobody may be left with `a` alone as its founders.
    a.shutdown().await;
    let a = start(site.node("a", &[&b]).voters(["a", "b"]).tls(issuer.tls("a"))).await;
    until(&b, "a is back", Snapshot::has_quorum).await;
    until(&a, "a is ready", |seen| seen.reachable().count() == 2).await;
    Remote::new(address(&b)).tls(issuer.tls("a")).add_voters(["b"]).await.unwrap();
    b.remove_voters(["a"]).await.unwrap();
}

/// No node starts with another's certificate, so this one is a plain node behind a TLS tunnel.
#[tokio::test]
async fn a_certificate_for_one_name_does_not_admit_another() {
    use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
    use tokio_rustls::rustls::{ClientConfig, RootCertStore};

    let (site, issuer) = (Site::new(), Issuer::new());
    let a = start(site.node("a", &[]).tls(issuer.tls("a"))).await;
    let certificate = |file| CertificateDer::from_pem_file(issuer.file(file)).unwrap();
    let mut roots = RootCertStore::empty();
    roots.add(certificate("ca.pem")).unwrap();
    let key = PrivateKeyDer::from_pem_file(issuer.file("c.key")).unwrap();
    #[allow(deprecated, reason = "ring is the only provider that is built")]
    let config = ClientConfig::builder().with_root_certificates(roots);
    let config = config.with_client_auth_cert(vec![certificate("c.pem")], key).unwrap();
    let connector = tokio_rustls::TlsConnector::from(std::sync::Arc::new(config));

    let entrance = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let b = start(site.node("b", &[]).peer("a", entrance.local_addr().unwrap())).await;
    let tunnel = async {
        loop {
            let (mut plain, _) = entrance.accept().await.unwrap();
            let tcp = tokio::net::TcpStream::connect(address(&a)).await.unwrap();
            let mut secure = connector.connect("a".try_into().unwrap(), tcp).await.unwrap();
            let _ = tokio::io::copy_bidirectional(&mut plain, &mut secure).await;
        }
    };
    tokio::select! {
        () = tunnel => {}
        () = complains(&b, r#"the certificate does not name "b""#) => {}
    }
    assert_eq!(a.snapshot().neighbours().count(), 0);
}

#[tokio::test]
async fn files_that_cannot_work_are_named_at_the_start() {
    let (site, issuer) = (Site::new(), Issuer::new());
    let error = site.node("a", &[]).tls(issuer.tls("b")).start().await.unwrap_err();
    assert!(error.to_string().contains("does not name `a`"), "{error}");
    for (files, words) in [
        (["ca.pem", "a.pem", "absent.key"], "absent.key"),
        (["ca.pem", "a.pem", "b.key"], "the certificate with this key"),
        (["ca.key", "a.pem", "a.key"], "the authority's certificate"),
        (["ca.pem", "a.pem", "a.pem"], "the private key"),
    ] {
        let [authority, certificate, key] = files.map(|file| issuer.file(file));
        let error = Tls::from_pem_files(authority, certificate, key).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[tokio::test]
async fn new_files_are_used_without_a_restart_once_they_fit_together() {
    let (site, old, new) = (Site::new(), Issuer::new(), Issuer::new());
    let a = start(site.node("a", &[]).tls(old.tls("a"))).await;
    let read = |file| std::fs::read(old.file(file)).unwrap();
    let old_caller = Tls::from_pem(&read("ca.pem"), &read("c.pem"), &read("c.key")).unwrap();
    let answers = async |tls: &Tls| status_tls(address(&a), tls).await.is_ok();
    let replace = |file| std::fs::copy(new.file(file), old.file(file)).unwrap();

    replace("a.key");
    assert_eq!((answers(&old_caller).await, answers(&new.tls("c")).await), (true, false));
    _ = ["a.pem", "ca.pem"].map(replace);
    assert_eq!((answers(&old_caller).await, answers(&new.tls("c")).await), (false, true));
}

#[tokio::test]
async fn a_name_that_no_certificate_could_bear_is_refused_with_that_reason() {
    let (site, issuer) = (Site::new(), Issuer::new());
    let voter = site.node("a", &[]).voters(["a", "web.1"]);
    for node in [site.node("1", &[]), site.node("web.1", &[]), voter] {
        let error = node.tls(issuer.tls("a")).start().await.unwrap_err();
        assert!(error.to_string().contains("DNS name, and this cannot be one"), "{error}");
    }
}
