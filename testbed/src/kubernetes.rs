//! A real Kubernetes API server on loopback, and `curl` to look into it.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Command;

use crate::folder::{Folder, run};
use crate::{Process, Relay, etcd, free_address, until};

/// The token of the service account `billing`, which has the role that the manual gives.
pub const TOKEN: &str = "billing-secret";
/// Where the Leases of its namespace, `default`, are.
pub const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/default/leases";
const ADMIN: &str = "admin-secret";

/// Dropping it ends its processes.
#[derive(Debug)]
pub struct Server {
    process: Option<Process>,
    relay: Relay,
    etcd: etcd::Server,
    folder: Folder,
}

impl Server {
    /// It demands TLS and a token.
    pub fn start() -> Self {
        let folder = Folder::new();
        folder.certify(&["server"]);
        let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -CA ca.pem \
                       -CAkey ca.key -subj /O=system:masters/CN=client -keyout client.key -out client.pem";
        run(folder.command("openssl").args(request.split_whitespace()));
        let users = format!(
            "{ADMIN},admin,1,system:masters\n{TOKEN},system:serviceaccount:default:billing,2\n"
        );
        folder.write("tokens.csv", &users);
        let (relay, etcd) = (Relay::unaimed(), etcd::Server::start(1));
        let mut server = Self { process: None, relay, etcd, folder };
        server.restart();
        server.grant_role();
        server
    }

    fn grant_role(&self) {
        let manual = include_str!("../../docs/stores.md");
        let yaml = manual.split("```yaml\n").nth(1).and_then(|rest| rest.split("```").next());
        for (kind, object) in ["roles", "rolebindings"].iter().zip(yaml.unwrap().split("---\n")) {
            let path = format!("/apis/rbac.authorization.k8s.io/v1/namespaces/default/{kind}");
            self.send("POST", &path, "application/yaml", object);
        }
        until("the role is in force", || self.answers(TOKEN, LEASES));
    }

    /// A file in its folder. `ca.pem` is the authority of the server, and of `client.pem`, whose
    /// key is `client.key` and whose user may do anything.
    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.file(name)
    }

    /// Where clients connect.
    pub fn address(&self) -> SocketAddr {
        self.relay.address()
    }

    /// Writes a kubeconfig that leads to `address` with `token`.
    pub fn kubeconfig(&self, address: SocketAddr, token: &str) -> PathBuf {
        self.kubeconfig_with(&format!("server: 'https://{address}'"), &format!("token: {token}"))
    }

    /// Writes a kubeconfig with these fields of the cluster, beside its authority, and of the user.
    pub fn kubeconfig_with(&self, cluster: &str, user: &str) -> PathBuf {
        let authority = self.folder.file("ca.pem");
        let text = format!(
            "apiVersion: v1\nkind: Config\ncurrent-context: c\n\
             clusters: [{{name: c, cluster: {{{cluster}, certificate-authority: {authority:?}}}}}]\n\
             users: [{{name: u, user: {{{user}}}}}]\n\
             contexts: [{{name: c, context: {{cluster: c, user: u}}}}]\n"
        );
        self.folder.write(&format!("kubeconfig-{:x}", rand::random::<u64>()), &text)
    }

    /// Ends the API server as `kill -9` does.
    pub fn kill(&mut self) {
        self.relay.point_nowhere();
        self.process = None;
    }

    /// Starts it again, on the same etcd.
    pub fn restart(&mut self) {
        let at = free_address();
        let options = format!(
            "--etcd-servers={} --bind-address=127.0.0.1 --secure-port={} --cert-dir=. \
             --tls-cert-file=server.pem --tls-private-key-file=server.key \
             --advertise-address=127.0.0.1 --endpoint-reconciler-type=none \
             --service-cluster-ip-range=10.96.0.0/24 --service-account-issuer=https://{at} \
             --service-account-key-file=server.pem --service-account-signing-key-file=server.key \
             --client-ca-file=ca.pem --token-auth-file=tokens.csv --authorization-mode=RBAC",
            self.etcd.urls()[0],
            at.port(),
        );
        let mut command = self.folder.command("kube-apiserver");
        let process = Process::start(command.args(options.split_whitespace()));
        process.says("Serving securely");
        self.relay.point_at(at);
        self.process = Some(process);
        until("the API server is ready", || self.answers(ADMIN, "/readyz"));
    }

    /// Saves a snapshot of its etcd, for [`restore`](Self::restore).
    pub fn back_up(&self) {
        self.etcd.back_up();
    }

    /// Starts a killed server again, from the last snapshot.
    pub fn restore(&mut self) {
        self.etcd.kill(0);
        self.etcd.restore();
        self.restart();
    }

    /// Starts a killed server again, with nothing but the manual's role.
    pub fn wipe(&mut self) {
        self.etcd.kill(0);
        self.etcd.wipe(0);
        self.restart();
        self.grant_role();
    }

    /// Changes the Lease `name` by a JSON merge patch.
    pub fn patch(&self, name: &str, patch: &str) {
        self.send("PATCH", &format!("{LEASES}/{name}"), "application/merge-patch+json", patch);
    }

    fn send(&self, method: &str, path: &str, kind: &str, body: &str) {
        let kind = format!("Content-Type: {kind}");
        run(self.curl(ADMIN, path).args(["-X", method, "-H", &kind, "--data-binary", body]));
    }

    /// What the server answers an administrator.
    pub fn request(&self, method: &str, path: &str) -> String {
        run(self.curl(ADMIN, path).args(["-X", method]))
    }

    /// Runs `kube-scheduler`, which campaigns by client-go for the Lease `name`, of 6 s.
    pub fn scheduler(&self, name: &str) -> Process {
        let options = format!(
            "--secure-port=0 --leader-elect --leader-elect-resource-namespace=default \
             --leader-elect-resource-name={name} --leader-elect-lease-duration=6s \
             --leader-elect-renew-deadline=5s --leader-elect-retry-period=500ms --kubeconfig"
        );
        let mut command = self.folder.command("kube-scheduler");
        command.args(options.split_whitespace()).arg(self.kubeconfig(self.address(), ADMIN));
        Process::start(&mut command)
    }

    fn answers(&self, token: &str, path: &str) -> bool {
        self.curl(token, path).output().unwrap().status.success()
    }

    fn curl(&self, token: &str, path: &str) -> Command {
        let mut curl = self.folder.command("curl");
        curl.args(["-qsS", "--fail-with-body", "--cacert", "ca.pem", "--oauth2-bearer", token]);
        curl.arg(format!("https://{}{path}", self.address()));
        curl
    }
}
