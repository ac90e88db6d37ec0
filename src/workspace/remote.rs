//! Git over the network. It works in a repository of our own, so the user's is never written to.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use secrecy::ExposeSecret;
use url::Url;

use super::error::{Result, WorkspaceError};
use super::git::Git;
use super::repository::Repository;
use crate::config::RepoConfig;
use crate::domain::plan::CommitId;

const PATIENCE: Duration = Duration::from_secs(2 * 60);
/// Hands Git the login through the environment, so that it is in no argument and no file.
const LOGIN_HELPER: &str =
    r#"!f() { printf 'username=%s\npassword=%s\n' "$LOGIN_USER" "$LOGIN_PASSWORD"; }; f"#;

/// Each with its newest commit.
pub type Branches = BTreeMap<String, CommitId>;

pub struct Remote<'a> {
    repo: &'a Repository,
    /// The name of one of the user's remotes, or a `url`.
    name: String,
    /// It may hold a password.
    address: String,
}

impl Repository {
    /// Where work that is meant for `branch` is pushed.
    pub async fn remote_of(&self, branch: &str) -> Result<Remote<'_>> {
        let name = match &self.config.origin {
            Some(origin) => {
                self.ensure_cloned().await?;
                origin.url.clone()
            }
            None => {
                let setting =
                    |key: String| self.git("config", None).args(["--default=", "--get", &key]).text();
                let name = setting(format!("branch.{branch}.remote")).await?;
                let name = if matches!(&*name, "" | ".") { "origin".to_owned() } else { name };
                if setting(format!("remote.{name}.url")).await?.is_empty() {
                    return Err(WorkspaceError::NoRemote(self.config.name.clone()));
                }
                name
            }
        };
        self.remote(name).await
    }

    pub async fn remote(&self, name: String) -> Result<Remote<'_>> {
        self.prepare_upstream().await?;
        let mut remote = Remote { repo: self, address: name.clone(), name };
        if self.config.origin.is_none() {
            remote.address = remote.git("ls-remote").args(["--get-url", "--", &remote.name]).text().await?;
        }
        Ok(remote)
    }
}

impl Remote<'_> {
    pub fn address(&self) -> &str {
        &self.address
    }

    pub async fn branches(&self) -> Result<Branches> {
        let listing = self.git("ls-remote").args(["--heads", "--", &self.name]).text().await?;
        let branches = listing.lines().filter_map(|line| line.split_once("\trefs/heads/"));
        Ok(branches.map(|(commit, name)| (name.to_owned(), CommitId(commit.to_owned()))).collect())
    }

    /// The newest commit of a branch, fetched. `None` if the remote has no such branch.
    pub async fn tip(&self, branch: &str) -> Result<Option<CommitId>> {
        let Some(tip) = self.branches().await?.remove(branch) else { return Ok(None) };
        self.download(branch, &tip).await?;
        Ok(Some(tip))
    }

    pub async fn download(&self, branch: &str, tip: &CommitId) -> Result<()> {
        if !self.repo.has_commit(tip).await? {
            self.fetch(&format!("refs/heads/{branch}")).run().await?;
        }
        Ok(())
    }

    pub fn fetch(&self, refspec: &str) -> Git {
        let narrowly = ["--no-tags", "--no-prune", "--no-filter", "--no-recurse-submodules", "--refmap="];
        self.git("fetch").args(narrowly).args(["--quiet", "--no-write-fetch-head", "--", &self.name, refspec])
    }

    /// Moves `branch` from `parent` to its child, or makes it if there is no `parent`. The remote refuses if the
    /// branch is anywhere else by then, so nothing that is there can be lost.
    pub async fn push(&self, branch: &str, parent: Option<&CommitId>, commit: &CommitId) -> Result<()> {
        let lease = format!("--force-with-lease=refs/heads/{branch}:{}", parent.map_or("", |id| &id.0));
        let push = self.git("push").args(["--quiet", "--no-follow-tags", "--recurse-submodules=no", &lease]);
        push.args(["--", &self.name, &format!("{}:refs/heads/{branch}", commit.0)]).run().await.map(drop)
    }

    fn git(&self, name: &'static str) -> Git {
        let repo = self.repo;
        // The user's remotes and credential helpers.
        let mut settings = vec![format!("include.path={}", repo.git_dir.join("config").display())];
        if repo.config.origin.is_none() {
            settings.push(format!("remote.{}.mirror=false", self.name));
        }
        let address = Url::parse(&self.address).ok().filter(|url| url.scheme().starts_with("http"));
        let written =
            address.as_ref().map_or("", |url| secret_part(url.username(), url.password().unwrap_or("")));
        online(&repo.config, &repo.root, settings, name)
            .concealing(written)
            .env("GIT_DIR", &repo.upstream.git_dir)
            .despite_broken_refs()
            .within(PATIENCE)
    }
}

/// Git with the operator's credentials, or with the login that the configuration has for the `url`'s host.
pub fn online(repo: &RepoConfig, folder: &Path, mut settings: Vec<String>, name: &'static str) -> Git {
    // A task may still stand on a commit that the remote has since dropped.
    settings.push("gc.pruneExpire=never".to_owned());
    let Some((site, user, password)) = login(repo) else { return Git::as_operator(folder, &settings, name) };
    // The empty value drops the operator's helpers, which would store the login.
    settings.extend(["", LOGIN_HELPER].map(|helper| format!("credential.{site}.helper={helper}")));
    let git =
        Git::as_operator(folder, &settings, name).env("LOGIN_USER", user).env("LOGIN_PASSWORD", password);
    git.concealing(secret_part(user, password))
}

/// A user with no password is a token.
fn secret_part<'a>(user: &'a str, password: &'a str) -> &'a str {
    if password.is_empty() { user } else { password }
}

fn login(repo: &RepoConfig) -> Option<(String, &str, &str)> {
    let origin = repo.origin.as_ref()?;
    let url = Url::parse(&origin.url).ok().filter(|url| url.scheme().starts_with("http"))?;
    let site = url.origin().ascii_serialization();
    let written =
        origin.login.as_ref().map(|login| (login.user.expose_secret(), login.password.expose_secret()));
    // Both forges take a token as the password of this user.
    let of_forge = repo.forge.as_ref().map(|forge| ("x-access-token", forge.token.expose_secret()));
    let (user, password) = written.filter(|(_, password)| !password.is_empty()).or(of_forge).or(written)?;
    Some((site, user, password))
}
