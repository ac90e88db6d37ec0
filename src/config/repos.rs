//! `[repos.NAME]`, `--repo`, and the working directory when there is neither.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use super::environment::{Environment, variable_name};
use super::keys::same_word;
use super::table::{Parsed, Table};
use super::values::{self, count, existing, flag, one_of, text};
use super::{GitAuthor, RepoConfig, access};
use crate::domain::policy::RepoPolicy;

type Repo = (RepoConfig, RepoPolicy);

/// The one that `--repo` names comes first, and the rest in the order of the file.
pub(super) fn read(
    root: &Table,
    env: &Environment,
    folder: &Path,
    argument: Option<&Path>,
) -> (Vec<RepoConfig>, Vec<RepoPolicy>) {
    let tables = root.named_tables("repos");
    let mut repos: Vec<Repo> =
        tables.iter().filter_map(|(name, table)| repo(name, table, env, folder)).collect();
    if let Some(path) = argument {
        let added = repository_at(path).and_then(|path| put_first(&mut repos, path));
        root.report.check(None, added.map_err(|message| format!("--repo: {message}")));
    } else if tables.is_empty() {
        root.report.check(None, around_working_directory().and_then(|path| put_first(&mut repos, path)));
    }
    repos.into_iter().unzip()
}

/// A repository that the file describes keeps its rules: `--repo` is no way around them.
fn put_first(repos: &mut Vec<Repo>, path: PathBuf) -> Parsed<()> {
    if repos.iter().any(|(repo, _)| repo.path == path) {
        repos.sort_by_key(|(repo, _)| repo.path != path);
        return Ok(());
    }
    let folder_name = path.file_name().map_or("repo".into(), |name| name.to_string_lossy());
    let name = folder_name.trim_end_matches(".git").to_owned();
    if repos.iter().any(|(repo, _)| same_word(&repo.name, &name)) {
        return Err(format!("[repos.{name}] is another repository. Give this one a table of its own"));
    }
    let repo = RepoConfig {
        name: name.clone(),
        path,
        base: None,
        setup: Vec::new(),
        checks: Vec::new(),
        env: Vec::new(),
        mounts: Vec::new(),
        hosts: Vec::new(),
        git_author: default_author(),
    };
    repos.insert(0, (repo, RepoPolicy::open(name)));
    Ok(())
}

fn repo(name: &str, table: &Table, env: &Environment, folder: &Path) -> Option<Repo> {
    check_promises(table);
    let parse_path = |value: &str| repository_at(&values::path(value, folder)?);
    let path =
        if table.has("url") { table.get("path", parse_path) } else { table.require("path", parse_path) };
    let base = table.get("base", branch);
    let setup = table.list("setup", text).unwrap_or_default();
    let checks = table.list("checks", text).unwrap_or_default();
    let env = command_variables(table, env);
    let mounts = table.list("mounts", |value| mount(value, folder)).unwrap_or_default();
    let hosts = table.list("hosts", super::sandbox::host).unwrap_or_default();
    let git_author = table.get("git_author", author).unwrap_or_else(default_author);
    let policy = policy(name, table);
    Some((
        RepoConfig {
            name: name.to_owned(),
            path: path?,
            base,
            setup,
            checks,
            env,
            mounts,
            hosts,
            git_author,
        },
        policy,
    ))
}

fn policy(name: &str, table: &Table) -> RepoPolicy {
    let open = RepoPolicy::open(name);
    RepoPolicy {
        members: table.list("members", access::entry),
        approvers: table.list("approvers", access::entry),
        allowed_in: table.list("allowed_in", access::entry),
        default_in: table.list("default_in", access::entry).unwrap_or_default(),
        approvals: table.get("approvals", count).and_then(NonZeroUsize::new).unwrap_or(open.approvals),
        self_approval: table.get("self_approval", flag).unwrap_or(open.self_approval),
        modes: open.modes,
        name: open.name,
    }
}

/// A setting that this version lacks is an error if ignoring it would change what a button does.
fn check_promises(table: &Table) {
    if table.has("url") {
        table.error("url", "this version does not clone. Clone the repository yourself, and set `path`");
    }
    let boundaries = [("edit", false), ("commit", true), ("push", false), ("pr", false)];
    if table.get("on_accept", |value| one_of(value, &boundaries)) == Some(false) {
        table.error("on_accept", "this version has only \"commit\", where Accept leaves a local branch");
    }
    let modes = [("governed", true), ("ask", false), ("direct", false), ("auto", false)];
    match table.list("modes", |value| one_of(value, &modes)).as_deref() {
        Some([false, ..]) => {
            table.error("modes", "this version has only \"governed\", which must come first")
        }
        Some(all) if all.contains(&false) => {
            table.warn("modes", "ignored: this version has only \"governed\"")
        }
        Some(_) | None => {}
    }
    table.ignore(&["forge_url", "forge_token_env"], "this version opens no pull requests");
}

fn command_variables(table: &Table, env: &Environment) -> Vec<(String, String)> {
    let mut variables = Vec::new();
    for name in table.list("env", |value| variable_name(value).map(str::to_owned)).unwrap_or_default() {
        match env.get(&name) {
            Some(value) if env.is_secret(&value) => {
                table.error(
                    "env",
                    format!("{name} holds one of the daemon's secrets, which commands never get"),
                );
            }
            Some(value) => variables.push((name, value)),
            None => table.warn("env", format!("{name} is not set, so commands do not get it")),
        }
    }
    variables
}

/// Links are kept, since commands look for the folder under the name that was written.
fn mount(value: &str, folder: &Path) -> Parsed<PathBuf> {
    let path = values::path(value, folder)?;
    existing(&path).map(|_| path)
}

fn branch(value: &str) -> Parsed<String> {
    let is_forbidden = |c: char| c.is_whitespace() || c.is_control() || "~^:?*[\\".contains(c);
    if value.starts_with('-') || value.contains("..") || value.contains("@{") || value.contains(is_forbidden)
    {
        return Err(format!("\"{value}\" is not a branch name"));
    }
    Ok(value.to_owned())
}

fn author(value: &str) -> Parsed<GitAuthor> {
    let is_part = |part: &str| !part.trim().is_empty() && !part.contains(['<', '>', '\n']);
    match value.strip_suffix('>').and_then(|rest| rest.split_once('<')) {
        Some((name, email)) if is_part(name) && is_part(email) => {
            Ok(GitAuthor { name: name.trim().to_owned(), email: email.trim().to_owned() })
        }
        _ => Err(format!("expected a name and an address, as in \"Bot <bot@example.com>\", not \"{value}\"")),
    }
}

fn default_author() -> GitAuthor {
    GitAuthor { name: "threadgate".to_owned(), email: "threadgate@localhost".to_owned() }
}

/// A folder inside a repository is refused, since people would be shown far more than was named.
fn repository_at(path: &Path) -> Parsed<PathBuf> {
    let path = existing(path)?;
    match enclosing_repository(&path) {
        Some(top) if top == path => Ok(path),
        Some(top) => {
            Err(format!("{} is only part of a Git repository. Name {}", path.display(), top.display()))
        }
        None => Err(format!("{} is not a Git repository", path.display())),
    }
}

fn around_working_directory() -> Parsed<PathBuf> {
    let here = existing(Path::new("."))?;
    enclosing_repository(&here).map(Path::to_owned).ok_or_else(|| {
        format!(
            "no repository is set, and {} is not in one. Pass --repo PATH, or add [repos.NAME]",
            here.display()
        )
    })
}

/// Looks for Git's files, since asking Git would add a process to every start.
fn enclosing_repository(path: &Path) -> Option<&Path> {
    let is_bare = |folder: &Path| {
        !folder.ends_with(".git") && folder.join("HEAD").is_file() && folder.join("objects").is_dir()
    };
    path.ancestors().find(|folder| folder.join(".git").exists() || is_bare(folder))
}
