//! What a command may reach, in terms that every backend enforces. Whatever is not listed here is refused.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::{Deserialize, Serialize};

use super::toolchains::Toolchains;
use crate::workspace::error::{Result, WorkspaceError, failed_to};
use crate::workspace::path::PrivatePaths;

pub(super) const SYSTEM: [&str; 7] = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"];
/// The parts of `/etc` that ordinary programs need and that hold no secret.
const SYSTEM_SETTINGS: [&str; 21] = [
    "alternatives",
    "ca-certificates",
    "debian_version",
    "group",
    "hosts",
    "ld.so.cache",
    "localtime",
    "lsb-release",
    "mime.types",
    "nsswitch.conf",
    "os-release",
    "passwd",
    "pki/ca-trust",
    "pki/tls/certs",
    "protocols",
    "resolv.conf",
    "services",
    "ssl/cert.pem",
    "ssl/certs",
    "ssl/openssl.cnf",
    "timezone",
];
/// How the folders start in which distributions keep part of a runtime, such as `/etc/java-17-openjdk`.
const RUNTIME_SETTINGS: [&str; 2] = ["java", "python3"];
const SYSTEM_PATH: [&str; 3] = ["/usr/local/bin", "/usr/bin", "/bin"];
/// Where package managers keep a registry's token, from the root of an installation.
const CREDENTIALS: [&str; 9] = [
    ".condarc",
    ".netrc",
    ".npmrc",
    ".pypirc",
    "credentials",
    "credentials.toml",
    "etc/npmrc",
    "local/etc/npmrc",
    "pip.conf",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Network {
    /// Nothing but the plan's hosts, through the proxy.
    Off,
    /// Only for `setup`, which runs before a model has changed anything.
    On,
}

pub struct Profile<'a> {
    pub tree: PathBuf,
    /// The repository that commands see: a copy's own `.git`, or a stand-in for the user's.
    pub git: PathBuf,
    pub home: PathBuf,
    pub mounts: &'a [PathBuf],
    pub env: &'a [(String, String)],
    pub network: Network,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Reach {
    pub tree: PathBuf,
    pub git: PathBuf,
    pub home: PathBuf,
    pub readable: Vec<Mount>,
    /// Real paths that exist inside those above, and that must not be opened.
    pub hidden: Vec<PathBuf>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Mount {
    /// As commands know it.
    pub name: PathBuf,
    pub real: PathBuf,
}

impl Profile<'_> {
    pub(super) fn reach(&self, toolchains: &Toolchains, private: &PrivatePaths) -> Result<Reach> {
        let real = |path: &Path| path.canonicalize().map_err(failed_to("open the task's folders"));
        let (tree, home) = (real(&self.tree)?, real(&self.home)?);
        // Under Landlock a command can swap a copy's `.git` for a link, so that name is never resolved.
        let git =
            self.git.strip_prefix(&self.tree).map_or_else(|_| real(&self.git), |name| Ok(tree.join(name)))?;
        let mut reach = Reach { tree, git, home, ..Reach::default() };

        for name in system_paths().chain(toolchains.paths.iter().cloned()) {
            let is_known = reach.readable.iter().any(|mount| name.starts_with(&mount.name));
            if let (false, Ok(mount)) = (is_known, Mount::of(name, private)) {
                reach.hidden.extend(CREDENTIALS.map(|file| mount.real.join(file)));
                reach.readable.push(mount);
            }
        }
        for name in self.mounts {
            reach.readable.push(Mount::of(name.clone(), private)?);
        }
        let users_tree = reach.is_users_tree().then_some(&reach.tree);
        for folder in reach.readable.iter().map(|mount| &mount.real).chain(users_tree) {
            reach.hidden.extend(private.inside(folder).map(|inner| folder.join(inner)));
        }
        // It can hold tokens and stashes, and the user's Git obeys it.
        reach.hidden.extend(users_tree.map(|tree| tree.join(".git")));
        reach.hidden.retain(|path| path.canonicalize().is_ok_and(|real| real == *path));
        // Innermost first, since a masked folder has no place left to mask a file in.
        reach.hidden.sort_by(|a, b| b.cmp(a));
        reach.hidden.dedup();
        Ok(reach)
    }

    /// `PATH` keeps those of the daemon's folders that the command can read.
    pub(super) fn variables(&self, toolchains: &Toolchains, reach: &Reach) -> Vec<(String, OsString)> {
        let is_visible = |folder: &PathBuf| {
            let mut names = reach.readable.iter().map(|mount| &mount.name);
            names.any(|name| folder.starts_with(name) || name.parent() == Some(folder))
        };
        let ours = env::var_os("PATH").unwrap_or_default();
        let folders = env::split_paths(&ours).filter(is_visible).chain(SYSTEM_PATH.map(PathBuf::from));
        let basics = [
            ("PATH", env::join_paths(folders).unwrap_or_default()),
            ("LANG", "C.UTF-8".into()),
            // Git gives up on a system file that it can see but not read.
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            // Looking for their own updates would only add a refusal to the output.
            ("NPM_CONFIG_UPDATE_NOTIFIER", "false".into()),
            ("PIP_DISABLE_PIP_VERSION_CHECK", "1".into()),
        ];
        let found = basics.into_iter().chain(toolchains.variables.iter().cloned());
        let configured = self.env.iter().map(|(name, value)| (name.clone(), value.into()));
        found.map(|(name, value)| (name.to_owned(), value)).chain(configured).collect()
    }
}

impl Reach {
    pub fn is_users_tree(&self) -> bool {
        // The stand-in lies inside the tree too, if `state_dir` does.
        self.git != self.tree.join(".git")
    }
}

impl Mount {
    fn of(name: PathBuf, private: &PrivatePaths) -> Result<Self> {
        let refuse =
            |why: &str| WorkspaceError::CouldNotStart(format!("{} in `mounts` {why}", name.display()));
        match name.canonicalize() {
            Ok(real) if private.cover(&real) => Err(refuse("is threadgate's own configuration or state")),
            Ok(real) => Ok(Self { name, real }),
            Err(error) => Err(refuse(&format!("cannot be opened: {error}"))),
        }
    }
}

fn system_paths() -> impl Iterator<Item = PathBuf> {
    let names = fs::read_dir("/etc").into_iter().flatten().flatten().map(|entry| entry.file_name());
    let runtimes =
        names.filter(|name| RUNTIME_SETTINGS.iter().any(|start| name.to_string_lossy().starts_with(start)));
    let settings = SYSTEM_SETTINGS.map(OsString::from).into_iter().chain(runtimes);
    SYSTEM.map(PathBuf::from).into_iter().chain(settings.map(|name| Path::new("/etc").join(name)))
}
