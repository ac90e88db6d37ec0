//! `[repos.NAME]`, `--repo`, and the working directory when there is neither.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use super::environment::{Environment, variable_name};
use super::keys::same_word;
use super::table::{Parsed, Table};
use super::values::{self, count, existing, flag, one_of, text};
use super::{ForgeConfig, GitAuthor, Origin, RepoConfig, access, remote};
use crate::domain::plan::Boundary;
use crate::domain::policy::{Mode, RepoPolicy};

type Repo = (RepoConfig, RepoPolicy);

/// As `on_accept` spells them.
pub const BOUNDARIES: [(&str, Boundary); 4] = [
    ("edit", Boundary::Edit),
    ("commit", Boundary::Commit),
    ("push", Boundary::Push),
    ("pr", Boundary::PullRequest),
];

/// The keys that hold secrets.
type Remote = (Option<Origin>, Option<ForgeConfig>);

/// The one that `--repo` names comes first, and the rest in the order of the file.
pub(super) fn read(
    root: &Table,
    env: &Environment,
    folder: &Path,
    state_dir: &Path,
    argument: Option<&Path>,
) -> (Vec<RepoConfig>, Vec<RepoPolicy>) {
    let tables = root.named_tables("repos");
    // All of these come first, so that no repository can hand another's token to commands.
    let remotes: Vec<Remote> = tables
        .iter()
        .map(|(_, table)| {
            (table.get("url", |url| remote::origin(url, env, folder)), remote::forge(table, env))
        })
        .collect();
    let described = tables.iter().zip(remotes);
    let mut repos: Vec<Repo> = described
        .filter_map(|((name, table), remote)| repo(name, table, remote, env, folder, state_dir))
        .collect();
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
        origin: None,
        boundary: Boundary::Commit,
        forge: None,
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

fn repo(
    name: &str,
    table: &Table,
    (origin, forge): Remote,
    env: &Environment,
    folder: &Path,
    state_dir: &Path,
) -> Option<Repo> {
    let (path, usual_boundary) = if table.has("url") {
        if table.has("path") {
            table.error("path", "a repository has either a `path` or a `url`");
        }
        (Some(state_dir.join("clones").join(RepoConfig::folder_name(name))), Boundary::Push)
    } else {
        (table.require("path", |value| repository_at(&values::path(value, folder)?)), Boundary::Commit)
    };
    let boundary = table.get("on_accept", |value| one_of(value, &BOUNDARIES)).unwrap_or(usual_boundary);
    let base = table.get("base", branch);
    let setup = table.list("setup", text).unwrap_or_default();
    let checks = table.list("checks", text).unwrap_or_default();
    let env = command_variables(table, env);
    let mounts = table.list("mounts", |value| mount(value, folder)).unwrap_or_default();
    let hosts = table.list("hosts", super::sandbox::host).unwrap_or_default();
    let git_author = table.get("git_author", author).unwrap_or_else(default_author);
    let policy = policy(name, table);
    let (name, path) = (name.to_owned(), path?);
    let repo = RepoConfig {
        name,
        path,
        origin,
        boundary,
        forge,
        base,
        setup,
        checks,
        env,
        mounts,
        hosts,
        git_author,
    };
    check_together(table, &repo, &policy);
    Some((repo, policy))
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
        modes: modes(table).unwrap_or(open.modes),
        name: open.name,
    }
}

fn modes(table: &Table) -> Option<Vec<Mode>> {
    let written =
        table.list("modes", |value| Ok(one_of(value, &Mode::ALL.map(|mode| (mode.name(), mode)))))?;
    if written.is_empty() {
        table.error("modes", "name at least one mode, such as \"governed\"");
    }
    let mut modes = Vec::new();
    for mode in written {
        match mode {
            Ok(mode) if modes.contains(&mode) => {}
            Ok(mode) => modes.push(mode),
            Err(message) => table.error("modes", message),
        }
    }
    Some(modes)
}

fn check_together(table: &Table, repo: &RepoConfig, policy: &RepoPolicy) {
    let lack = "needs working files, which a `url` or a bare repository does not have";
    if repo.boundary == Boundary::Edit && !repo.has_working_files() {
        table.error("on_accept", format!("\"edit\" {lack}"));
    }
    if repo.boundary == Boundary::PullRequest && !table.has("forge_token_env") {
        table.error("on_accept", "\"pr\" needs a token. Set `forge_token_env` to the name of its variable");
    }
    for name in policy.modes.iter().filter(|mode| mode.works_in_place()).map(|mode| mode.name()) {
        if !repo.has_working_files() {
            table.error("modes", format!("\"{name}\" {lack}"));
        } else if policy.approvals.get() > 1 {
            table.error(
                "modes",
                format!("\"{name}\" lets one person change files, but `approvals` is above 1"),
            );
        }
    }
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
