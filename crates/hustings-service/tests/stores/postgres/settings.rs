//! TLS, passwords, and URLs that cannot work.

use super::*;

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn tls_is_verified_and_no_fault_shows_the_password() {
    let server = Server::start();
    let trusting = |file| {
        format!("{}?sslmode=verify-full&sslrootcert={}", server.url(), server.file(file).display())
    };
    let a = at(trusting("ca.pem")).start().await.unwrap();
    drop(lead(&a).await);
    let sql = "SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE usename = 'billing'";
    assert_eq!(server.sql(sql), "t");
    for (url, reason) in [
        (trusting("stranger.pem"), "UnknownIssuer"),
        (format!("{}?sslmode=require", server.url()), "UnknownIssuer"),
        (server.url().replace(PASSWORD, "incorrect-horse"), "password authentication failed"),
    ] {
        let node = at(url);
        assert!(!format!("{node:?}").contains(PASSWORD));
        assert!(!trouble(&node.start().await.unwrap(), reason).await.contains(PASSWORD));
    }
    let plain = Server::pooled();
    let url = format!("{}?sslmode=require", plain.url());
    trouble(&at(url).start().await.unwrap(), "turn `ssl` on at the server").await;
    let apart = Postgres::new(server.url().replace(&format!(":{PASSWORD}"), "")).password(PASSWORD);
    drop(take(&Node::builder("b").postgres(apart).start().await.unwrap(), "job").await);
}

/// Has the server use a certificate for a new key, made by this run of `openssl`.
fn certify(server: &mut Server, recipe: &str) {
    server.openssl("genpkey -algorithm RSA -out new.key");
    server.openssl("req -new -key new.key -subj /CN=db.test -out new.csr");
    server.openssl(recipe);
    for (new, used) in [("new.key", "server.key"), ("new.crt", "server.pem")] {
        std::fs::rename(server.file(new), server.file(used)).unwrap();
    }
    // The server sends its issuer's certificate too.
    if let Some(issuer) = recipe.split(' ').skip_while(|&word| word != "-CA").nth(1) {
        let chain = ["server.pem", issuer].map(|name| std::fs::read(server.file(name)).unwrap());
        std::fs::write(server.file("server.pem"), chain.concat()).unwrap();
    }
    server.kill();
    Server::restart(server);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_certificate_is_accepted_exactly_if_psql_accepts_it() {
    let mut server = Server::start();
    for (root, options) in [
        ("root", ""),
        ("impostor", ""),
        ("fenced", "-addext nameConstraints=critical,permitted;DNS:other.test"),
    ] {
        server.openssl(&format!("req -x509 -newkey rsa:2048 -noenc -subj /CN=root -keyout {root}.key -out {root}.crt {options}"));
    }
    std::fs::write(server.file("named"), "subjectAltName=DNS:other.test").unwrap();
    std::fs::write(server.file("leaf"), "basicConstraints=CA:FALSE").unwrap();
    std::fs::write(server.file("client"), "extendedKeyUsage=clientAuth").unwrap();
    std::fs::write(server.file("authority"), "basicConstraints=critical,CA:TRUE").unwrap();
    for (name, options) in [
        ("middle", "-extfile authority"),
        ("lapsed", "-extfile authority -days -1"),
        ("user", "-extfile leaf"),
        ("bare", ""),
    ] {
        server.openssl(&format!(
            "req -new -newkey rsa:2048 -noenc -subj /CN={name} -keyout {name}.key -out {name}.csr"
        ));
        server.openssl(&format!(
            "x509 -req -in {name}.csr -CA root.crt -CAkey root.key -out {name}.crt {options}"
        ));
    }
    let own = "req -x509 -key new.key -subj /CN=db.test -out new.crt".to_owned();
    let by = |root, options| {
        format!("x509 -req -in new.csr -CA {root}.crt -CAkey {root}.key -out new.crt {options}")
    };
    for (recipe, trusted, is_good) in [
        (own.clone(), "server.pem", true),
        (own.clone(), "root.crt", false),
        (own.replace("db.test", "*.test"), "server.pem", true),
        (by("root", ""), "root.crt", true),
        (by("root", "-extfile leaf"), "root.crt", true),
        (by("root", "-extfile named"), "root.crt", false),
        (by("root", "-extfile client"), "root.crt", false),
        (by("root", "-days -1"), "root.crt", false),
        (by("middle", ""), "root.crt", true),
        (by("middle", "-extfile leaf"), "root.crt", true),
        (by("middle", ""), "impostor.crt", false),
        (by("lapsed", ""), "root.crt", false),
        (by("user", ""), "root.crt", false),
        (by("bare", ""), "root.crt", false),
        (by("impostor", ""), "root.crt", false),
        (by("fenced", ""), "fenced.crt", false),
    ] {
        certify(&mut server, &recipe);
        for (host, version) in [("db.test", 3), ("db.test", 2), ("db.wrong", 3)] {
            let url = format!(
                "{}?host={host}&hostaddr=127.0.0.1&sslmode=verify-full&sslrootcert={}&ssl_max_protocol_version=TLSv1.{version}",
                server.url(),
                server.file(trusted).display()
            );
            let psql = server.bare_psql().args(["-Xw", &url, "-c", "SELECT"]).output().unwrap();
            assert_eq!(psql.status.success(), is_good && host == "db.test", "{recipe}: {psql:?}");
            let a = at(url).start().await.unwrap();
            tokio::select! {
                _ = take(&a, "job") => assert!(psql.status.success(), "{recipe}, as {host}"),
                error = trouble(&a, "") => {
                    assert!(!psql.status.success() && error.contains("`sslrootcert` must"), "{recipe}: {error}");
                }
            }
            a.shutdown().await;
        }
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_client_certificate_made_as_in_postgresqls_manual_logs_in() {
    let mut server = Server::start();
    server
        .openssl("req -x509 -newkey rsa:2048 -noenc -subj /CN=root -keyout root.key -out root.crt");
    server.openssl("req -new -newkey rsa:2048 -noenc -subj /CN=billing -keyout me.key -out me.csr");
    server.openssl("x509 -req -in me.csr -CA root.crt -CAkey root.key -out me.crt");
    server.openssl("pkey -in me.key -aes256 -passout pass:secret -out locked.key");
    server.set("ssl_ca_file", "../root.crt");
    std::fs::write(server.file("data/pg_hba.conf"), "hostssl all all 127.0.0.1/32 cert").unwrap();
    server.kill();
    Server::restart(&mut server);
    let with = |key| {
        let [root, certificate, key] =
            ["ca.pem", "me.crt", key].map(|name| server.file(name).display().to_string());
        at(format!("{}?sslrootcert={root}&sslcert={certificate}&sslkey={key}", server.url()))
            .start()
    };
    trouble(&at(server.url()).start().await.unwrap(), "if the server insists on TLS").await;
    drop(lead(&with("me.key").await.unwrap()).await);
    for (key, reason) in [("locked.key", "`openssl pkey`"), ("absent.key", "absent.key")] {
        let error = with(key).await.unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
}

/// These are refused before anything is dialled. Were they not, they would reach only the relay.
#[tokio::test]
async fn a_url_that_cannot_work_stops_the_start() {
    let relay = Relay::unaimed();
    let (address, good) = (relay.address(), Server::url_at(relay.address()));
    for (url, reason) in [
        (good.replace("postgres:", "mysql:"), "not a URL of PostgreSQL"),
        (good.replace(PASSWORD, &format!("a@{PASSWORD}")), "more than one `@`"),
        (format!("{good}?password=a&{PASSWORD}"), "has no `=`"),
        (format!("{good}?pgbouncer=true"), "`pgbouncer`"),
        (format!("host=127.0.0.1 port={} password=a {PASSWORD}", address.port()), "nor a list"),
        (format!("{good}?gssencmode=require"), "encrypt with `sslmode=verify-full`"),
        (format!("{good}?require_auth=scram-sha-256"), "`channel_binding=require` insists"),
        (format!("{good}?{PASSWORD}=1"), "a parameter that is unknown"),
        (format!("postgres://{address}{PASSWORD}"), "a bad port"),
        (format!("{good}?sslmode={PASSWORD}"), "`sslmode` must be"),
        (format!("{good}?sslrootcert=/no/such.pem"), "/no/such.pem"),
        (format!("{good}?sslcert=client.pem&sslkey=/no/such.key"), "/no/such.key"),
    ] {
        let error = at(url).start().await.unwrap_err().to_string();
        assert!(error.contains(reason) && !error.contains(PASSWORD), "{error}");
    }
    assert_eq!(relay.connections(), 0);
}
