//! What a confined command can see, as bubblewrap's arguments. Whatever is not listed here is absent.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use tokio::process::Command;

use crate::workspace::error::{Result, WorkspaceError};
use crate::workspace::path::PrivatePaths;

/// Where commands find the copy.
pub const TREE: &str = "/threadgate/repo";
const HOME: &str = "/threadgate/home";

const SYSTEM: [&str; 6] = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"];
/// The parts of `/etc` that ordinary programs need and that hold no secret.
const SYSTEM_SETTINGS: [&str; 15] = [
    "alternatives",
    "ca-certificates",
    "group",
    "hosts",
    "ld.so.cache",
    "localtime",
    "nsswitch.conf",
    "os-release",
    "passwd",
    "pki/ca-trust",
    "pki/tls/certs",
    "resolv.conf",
    "ssl/cert.pem",
    "ssl/certs",
    "ssl/openssl.cnf",
];
const SYSTEM_PATH: [&str; 3] = ["/usr/local/bin", "/usr/bin", "/bin"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Network {
    Off,
    /// Only for `setup`, which runs before a model has changed anything.
    On,
}

pub struct Profile<'a> {
    pub tree: PathBuf,
    pub home: PathBuf,
    pub mounts: &'a [PathBuf],
    pub env: &'a [(String, String)],
    pub network: Network,
}

impl Profile<'_> {
    pub(super) fn command(&self, bwrap: &Path, private: &PrivatePaths) -> Result<Command> {
        let mut command = Command::new(bwrap);
        // Cleared here and not by `--clearenv`, which leaves bubblewrap's own in /proc/1/environ.
        command.env_clear().env("PATH", self.search_path()).envs([("HOME", HOME), ("LANG", "C.UTF-8")]);
        command.envs(self.env.iter().cloned());
        command.args(["--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"]);
        command.args(["--die-with-parent", "--new-session"]);
        command.args((self.network == Network::On).then_some("--share-net"));
        command.args(["--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]);

        let settings = SYSTEM_SETTINGS.map(|name| Path::new("/etc").join(name));
        let system = SYSTEM.map(PathBuf::from).into_iter().chain(settings).filter(|path| path.exists());
        let mut masked = Vec::new();
        for path in system.chain(self.mounts.iter().cloned()) {
            let real = mountable(&path, private)?;
            masked.extend(private.inside(&real).map(|inner| path.join(inner)));
            command.arg("--ro-bind").args([real, path]);
        }
        // Innermost first, since a masked folder has no place left to mask a file in.
        masked.sort_by(|a, b| b.cmp(a));
        for path in masked {
            if path.is_dir() {
                command.arg("--tmpfs").arg(&path).arg("--remount-ro").arg(&path);
            } else if path.exists() {
                command.args(["--ro-bind", "/dev/null"]).arg(&path);
            }
        }

        command.arg("--bind").arg(&self.home).arg(HOME);
        command.arg("--bind").arg(&self.tree).arg(TREE);
        command.arg("--ro-bind").arg(self.tree.join(".git")).arg(Path::new(TREE).join(".git"));
        command.args(["--remount-ro", "/", "--chdir", TREE, "--"]);
        Ok(command)
    }

    pub(super) fn unconfined(&self) -> Command {
        let mut command = Command::new("/usr/bin/env");
        command.env_clear().env("PATH", self.search_path()).env("HOME", &self.home).env("LANG", "C.UTF-8");
        command.envs(self.env.iter().cloned()).current_dir(&self.tree);
        command
    }

    /// Those folders of the daemon's `PATH` that are mounted, so that a mounted toolchain is found.
    fn search_path(&self) -> OsString {
        let is_visible = |folder: &PathBuf| {
            folder.starts_with("/usr") || self.mounts.iter().any(|mount| folder.starts_with(mount))
        };
        let ours = env::var_os("PATH").unwrap_or_default();
        let folders = env::split_paths(&ours).filter(is_visible).chain(SYSTEM_PATH.map(PathBuf::from));
        env::join_paths(folders).unwrap_or_default()
    }
}

fn mountable(path: &Path, private: &PrivatePaths) -> Result<PathBuf> {
    let refuse = |why: &str| WorkspaceError::CouldNotStart(format!("{} in `mounts` {why}", path.display()));
    match path.canonicalize() {
        Ok(real) if private.cover(&real) => Err(refuse("is threadgate's own configuration or state")),
        Ok(real) => Ok(real),
        Err(error) => Err(refuse(&format!("cannot be opened: {error}"))),
    }
}
