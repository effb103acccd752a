//! A server's own folder, and the programs that run in it.

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

#[derive(Debug)]
pub(crate) struct Folder(TempDir);

impl Folder {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, text: &str) -> PathBuf {
        std::fs::write(self.file(name), text).unwrap();
        self.file(name)
    }

    /// Without the user's variables, which could point it at another server.
    pub(crate) fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.current_dir(self.path());
        command
    }

    /// Makes `NAME.pem` and `NAME.key` for the authorities `ca` and `stranger`, and for each of
    /// `names` a certificate that `ca` has issued for 127.0.0.1.
    pub(crate) fn certify(&self, names: &[&str]) {
        let issued = "-CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 \
                      -addext basicConstraints=critical,CA:FALSE";
        let leaves = names.iter().map(|&name| (name, issued));
        for (name, options) in [("ca", ""), ("stranger", "")].into_iter().chain(leaves) {
            let request = format!(
                "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN={name} \
                 -keyout {name}.key -out {name}.pem {options}"
            );
            run(self.command("openssl").args(request.split_whitespace()));
        }
    }
}

/// What `command` prints. It must succeed.
pub(crate) fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let (stdout, stderr) = (&output.stdout, String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "{command:?}: {stderr}{}", String::from_utf8_lossy(stdout));
    String::from_utf8(output.stdout).unwrap()
}
