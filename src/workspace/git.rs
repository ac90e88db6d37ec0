//! One call of the `git` program: without hooks, prompts or the daemon's environment, and killed when dropped.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::LazyLock;
use std::time::Duration;
use std::{env, io};

use secrecy::{ExposeSecret, SecretString};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use super::error::{Result, WorkspaceError, failed_to};
use super::program;
use crate::config::GitAuthor;
use crate::domain::plan::CommitId;

/// Given only a name and an environment of its own, the standard library forks the whole daemon to start it.
static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| program::find("git").unwrap_or_else(|| "git".into()));

const SETTINGS: [&str; 7] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "core.fsync=added",
    "core.fsyncMethod=batch",
    "color.ui=never",
    "protocol.version=2",
];

/// What a parent Git sets, and would point ours at another repository.
const REDIRECTIONS: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"];

#[must_use]
pub struct Git {
    command: Command,
    name: &'static str,
    input: Vec<u8>,
    patience: Duration,
    secrets: Vec<SecretString>,
}

/// The start of what Git printed.
pub struct Printed {
    pub bytes: Vec<u8>,
    pub is_whole: bool,
    /// False if Git ended with 1 and no complaint, which is its way to say "no" or "none".
    pub found: bool,
}

impl Git {
    /// Reads no configuration but the repository's own, so no filter or driver of the machine's can run.
    pub fn new(git_dir: &Path, name: &'static str) -> Self {
        Self::in_tree(git_dir, git_dir, name)
    }

    /// The same, for working files. Any `.git` among them is disregarded.
    pub fn in_tree(git_dir: &Path, tree: &Path, name: &'static str) -> Self {
        let mut git = Self::start(tree, &[], name);
        git.command.env_clear().envs(env::var_os("PATH").map(|path| ("PATH", path)));
        // A partial clone would otherwise download objects into the user's repository.
        git.env("GIT_NO_LAZY_FETCH", "1")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("LC_ALL", "C.UTF-8")
            .env("GIT_DIR", git_dir)
    }

    /// Has the operator's own settings and credentials, so it must never be pointed at a copy.
    pub fn as_operator(folder: &Path, settings: &[String], name: &'static str) -> Self {
        let mut git = Self::start(folder, settings, name);
        for variable in REDIRECTIONS {
            git.command.env_remove(variable);
        }
        git.env("GIT_TERMINAL_PROMPT", "0")
    }

    fn start(folder: &Path, settings: &[String], name: &'static str) -> Self {
        let mut command = Command::new(&*PROGRAM);
        command.arg("-C").arg(folder);
        for setting in settings.iter().map(String::as_str).chain(SETTINGS) {
            command.args(["-c", setting]);
        }
        command.arg(name).kill_on_drop(true).stdout(Stdio::piped()).stderr(Stdio::piped());
        Self { command, name, input: Vec::new(), patience: Duration::from_secs(10 * 60), secrets: Vec::new() }
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Keeps a password out of errors, which quote what a server says.
    pub fn concealing(mut self, secret: &str) -> Self {
        self.secrets.extend((!secret.is_empty()).then(|| secret.into()));
        self
    }

    /// The user may have pruned an object that a ref of ours borrows, and that would fail every fetch.
    pub fn despite_broken_refs(self) -> Self {
        self.env("GIT_REF_PARANOIA", "0")
    }

    /// A later call replaces an earlier one.
    pub fn settings(self, settings: &[(&str, &str)]) -> Self {
        let counted = self.env("GIT_CONFIG_COUNT", settings.len().to_string());
        settings.iter().enumerate().fold(counted, |git, (n, (key, value))| {
            git.env(&format!("GIT_CONFIG_KEY_{n}"), key).env(&format!("GIT_CONFIG_VALUE_{n}"), value)
        })
    }

    pub fn author(self, author: &GitAuthor) -> Self {
        self.env("GIT_AUTHOR_NAME", &author.name)
            .env("GIT_AUTHOR_EMAIL", &author.email)
            .env("GIT_COMMITTER_NAME", &author.name)
            .env("GIT_COMMITTER_EMAIL", &author.email)
    }

    /// Also looks for objects in those of these stores that exist.
    pub fn borrowing(self, stores: &[PathBuf]) -> Self {
        self.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", quote_existing(stores).join(":"))
    }

    /// Makes a `fetch` take from another repository on this machine, and do nothing besides.
    pub fn locally_from(self, git_dir: &Path) -> Self {
        self.env("GIT_ALLOW_PROTOCOL", "file")
            .despite_broken_refs()
            .args([
                "--quiet",
                "--no-tags",
                "--no-write-fetch-head",
                "--no-auto-gc",
                "--no-recurse-submodules",
            ])
            .arg(git_dir)
    }

    pub fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    pub fn output_to(mut self, file: std::fs::File) -> Self {
        self.command.stdout(file);
        self
    }

    pub fn within(mut self, patience: Duration) -> Self {
        self.patience = patience;
        self
    }

    pub async fn run(self) -> Result<Vec<u8>> {
        let name = self.name;
        let printed = self.read(usize::MAX).await?;
        printed.found.then_some(printed.bytes).ok_or_else(|| failure(name, "it ended with status 1"))
    }

    pub async fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run().await?).trim_end_matches('\n').to_owned())
    }

    /// Makes a `rev-parse` look up one commit.
    pub async fn commit(self, revision: &str) -> Result<Option<CommitId>> {
        self.args(["--verify", "--quiet", "--end-of-options", &format!("{revision}^{{commit}}")])
            .printed_commit()
            .await
    }

    pub async fn printed_commit(self) -> Result<Option<CommitId>> {
        let printed = self.read(usize::MAX).await?;
        Ok(printed.found.then(|| CommitId(String::from_utf8_lossy(&printed.bytes).trim_end().to_owned())))
    }

    /// For commands that answer with their exit status.
    pub async fn holds(self) -> Result<bool> {
        Ok(self.read(usize::MAX).await?.found)
    }

    /// Ends Git once it has printed more than `most` bytes.
    pub async fn read(self, most: usize) -> Result<Printed> {
        let (name, patience) = (self.name, self.patience);
        let printed = tokio::time::timeout(patience, self.converse(most)).await;
        printed.map_err(|_| failure(name, &format!("it took more than {} seconds", patience.as_secs())))?
    }

    async fn converse(mut self, most: usize) -> Result<Printed> {
        let spawned = self.command.stdin(Stdio::piped()).spawn();
        let mut child = spawned.map_err(failed_to("start git, which must be installed and on the PATH"))?;
        let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (mut bytes, mut complaint) = (Vec::new(), Vec::new());
        let feed = async {
            // If Git stops reading, its exit status says why.
            let _ = stdin?.write_all(&self.input).await;
            Some(())
        };
        let listen = async { stderr?.read_to_end(&mut complaint).await.ok() };
        let collect = async {
            if let Some(stdout) = stdout {
                stdout.take((most as u64).saturating_add(1)).read_to_end(&mut bytes).await?;
            }
            if bytes.len() > most {
                child.start_kill()?;
            }
            io::Result::Ok(child.wait().await?.code())
        };
        let (_, _, code) = tokio::join!(feed, listen, collect);
        let code = code.map_err(failed_to("read from git"))?;
        let is_whole = bytes.len() <= most;
        bytes.truncate(most);
        let mut complaint = String::from_utf8_lossy(&complaint);
        for secret in &self.secrets {
            complaint = complaint.replace(secret.expose_secret(), "***").into();
        }
        let is_error = |line: &str| line.starts_with("error:") || line.starts_with("fatal:");
        match code {
            _ if !is_whole => Ok(Printed { bytes, is_whole, found: true }),
            Some(0) => Ok(Printed { bytes, is_whole, found: true }),
            Some(1) if !complaint.lines().any(is_error) => Ok(Printed { bytes, is_whole, found: false }),
            _ => Err(failure(self.name, &complaint)),
        }
    }
}

fn failure(command: &str, complaint: &str) -> WorkspaceError {
    let lines = complaint.lines().map(|line| line.trim().trim_start_matches("fatal: "));
    let is_noise =
        |line: &str| line.starts_with("hint:") || line.ends_with("does not point to a valid object!");
    let lines = lines.filter(|line| !line.is_empty() && !is_noise(line)).take(6);
    let cause = lines.flat_map(|line| line.split(' ')).map(without_login).collect::<Vec<_>>().join(" ");
    WorkspaceError::Git { command: command.to_owned(), cause }
}

/// Git quotes a remote's URL, whose user or password may be a token.
fn without_login(word: &str) -> String {
    let parts = word.split_once("://").and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once('@')?.1)));
    parts.map_or_else(|| word.to_owned(), |(scheme, place)| format!("{scheme}://{place}"))
}

/// For a ref or file that only we write, and in turns, so that a lock can only be left from a Git that was killed.
pub async fn unlock(git_dir: &Path, name: &str) {
    let _ = tokio::fs::remove_file(git_dir.join(format!("{name}.lock"))).await;
}

/// The items of a listing made with `-z`.
pub fn items(listing: &[u8]) -> impl Iterator<Item = &[u8]> {
    listing.split(|&byte| byte == 0).filter(|item| !item.is_empty())
}

/// Object stores in the quoting that lets their paths hold any separator.
pub fn quote_existing(stores: &[PathBuf]) -> Vec<String> {
    let escape = |&byte: &u8| match byte {
        b'"' | b'\\' | ..b' ' | 0x7f.. => format!("\\{byte:03o}"),
        _ => char::from(byte).to_string(),
    };
    let quote = |store: &PathBuf| store.as_os_str().as_encoded_bytes().iter().map(escape).collect::<String>();
    stores.iter().filter(|store| store.is_dir()).map(|store| format!("\"{}\"", quote(store))).collect()
}
