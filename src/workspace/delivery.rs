//! How a change leaves its copy: as a patch to look at, or as a branch once it is accepted.

use std::path::Path;

use tokio::fs;

use super::copy::CopyFolder;
use super::error::{Result, WorkspaceError, failed_to};
use super::git::Git;
use super::repository::Repository;
use crate::domain::approval::AcceptedChange;
use crate::domain::plan::CommitId;

const SLUG_CHARS: usize = 40;

pub async fn write_diff(
    repo: &Repository,
    folder: &CopyFolder,
    base: &CommitId,
    commit: &CommitId,
    to: &Path,
) -> Result<()> {
    // Run among the user's records, where no attribute set in the copy can pass text off as binary.
    let git = |name| repo.git(name, Some(folder.objects()));
    if !git("cat-file").args(["-e", &commit.0]).holds().await? {
        return Err(WorkspaceError::CopyGone);
    }
    let create = async {
        fs::create_dir_all(to.parent().unwrap_or(to)).await?;
        Ok(fs::File::create(to).await?.into_std().await)
    };
    let file = create.await.map_err(failed_to("create the diff's file"))?;
    let diff = git("diff-tree").args(["--patch", "--binary", "--find-renames", &base.0, &commit.0]);
    diff.output_to(file).run().await.map(drop)
}

pub async fn deliver(repo: &Repository, folder: &CopyFolder, change: &AcceptedChange) -> Result<String> {
    // Nothing is borrowed here: the repository must hold every object by itself.
    let git = |name| Git::new(&repo.git_dir, name);
    let commit = &change.commit().0;
    let wanted = format!("threadgate/{}-{}", change.plan().task(), slug(&change.plan().plan().title));
    let branches =
        || git("for-each-ref").arg("--format=%(refname:strip=2)").arg(format!("refs/heads/{wanted}*"));

    if git("cat-file").args(["-e", commit]).holds().await?
        && let Some(delivered) = branches().args(["--contains", commit]).text().await?.lines().next()
    {
        return Ok(delivered.to_owned());
    }
    if !folder.git_dir().is_dir() {
        return Err(WorkspaceError::CopyGone);
    }
    git("fetch")
        .env("GIT_ALLOW_PROTOCOL", "file")
        .args(["--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules"])
        .arg(folder.git_dir())
        .arg(commit)
        .run()
        .await?;

    let taken = branches().text().await?;
    let mut branch = wanted.clone();
    for number in 2.. {
        if !taken.lines().any(|name| name == branch) {
            break;
        }
        branch = format!("{wanted}-{number}");
    }
    // The empty old value makes Git refuse if the name has been taken since.
    let create =
        git("update-ref").args(["-m", "threadgate: accepted", &format!("refs/heads/{branch}"), commit, ""]);
    create.author(&repo.config.git_author).run().await?;
    Ok(branch)
}

/// The title's first words, in a form that is valid in a branch's name and easy to type.
fn slug(title: &str) -> String {
    let title = title.to_lowercase();
    let mut slug = String::new();
    for word in title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        if slug.is_empty() {
            slug.extend(word.chars().take(SLUG_CHARS));
        } else if slug.chars().count() + word.chars().count() < SLUG_CHARS {
            slug.extend(["-", word]);
        } else {
            break;
        }
    }
    if slug.is_empty() { "change".to_owned() } else { slug }
}
