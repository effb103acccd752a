//! The example `replicas` on each store. `just test-all` builds it first.

use std::process::Command;

use testbed::{etcd, kubernetes, postgres};

fn replicas(store: &str) -> Command {
    let tests = std::env::current_exe().unwrap();
    let mut command = Command::new(tests.parent().unwrap().with_file_name("examples/replicas"));
    command.env_clear().env("STORE", store).env("LEASE", "8");
    command
}

#[track_caller]
fn survives_its_leader(replicas: &mut Command) {
    let output = replicas.output().unwrap();
    let said = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{said}{}", String::from_utf8_lossy(&output.stderr));
    println!("{said}");
    let counts = ["migrated with", "scheduled it", "tenants: ", "200 checkpoints"]
        .map(|it| said.matches(it).count());
    assert_eq!(counts, [1, 5, 2, 1]);
}

#[test]
fn on_etcd() {
    let server = etcd::Server::start(1);
    survives_its_leader(&mut replicas(&format!("etcd={}", server.urls()[0])));
}

#[test]
fn on_postgres() {
    let server = postgres::Server::start();
    survives_its_leader(&mut replicas(&format!("postgres={}", server.url())));
}

#[test]
fn on_kubernetes() {
    let server = kubernetes::Server::start();
    let kubeconfig = server.kubeconfig(server.address(), kubernetes::TOKEN);
    survives_its_leader(
        replicas("kubernetes=default").env("KUBECONFIG", kubeconfig).env("LEASE", "15"),
    );
}
