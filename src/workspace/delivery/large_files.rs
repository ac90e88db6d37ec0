//! Git LFS. A copy holds pointers, and nothing stores content for them, so content in a pointer's place is refused:
//! it would break checkouts.

use super::changes::FileChange;
use crate::domain::plan::CommitId;
use crate::workspace::error::{Result, WorkspaceError};
use crate::workspace::repository::Repository;

const POINTER_START: &[u8] = b"version https://git-lfs.github.com/spec/";

pub async fn check(repo: &Repository, commit: &CommitId, changes: &[FileChange]) -> Result<()> {
    let files: Vec<_> = changes
        .iter()
        .filter_map(|change| Some((change, change.new.as_ref().filter(|new| new.is_file())?)))
        .collect();
    let paths: Vec<u8> = files.iter().flat_map(|(change, _)| [change.path_bytes(), b"\0"].concat()).collect();
    // Before Git 2.40, a commit's attributes can only be read through an index.
    let scratch = repo.upstream.scratch_folder()?;
    let git = |name| repo.upstream.git(name).env("GIT_INDEX_FILE", scratch.path().join("index"));
    git("read-tree").arg(&commit.0).run().await?;
    let answers = git("check-attr").args(["--cached", "-z", "--stdin", "filter"]).input(paths).run().await?;
    let filters = answers.split(|&byte| byte == 0).skip(2).step_by(3);
    let mut refused = Vec::new();
    for ((change, new), _) in files.iter().zip(filters).filter(|(_, filter)| filter == b"lfs") {
        let start = repo.git("cat-file", None).args(["blob", &new.object]).read(POINTER_START.len()).await?;
        if !start.bytes.is_empty() && start.bytes != POINTER_START {
            refused.push(change.path.clone());
        }
    }
    if refused.is_empty() { Ok(()) } else { Err(WorkspaceError::LargeFiles(refused.into())) }
}
