//! What can go wrong, in words fit for a person or a model.

use std::path::PathBuf;
use std::{fmt, io};

use crate::domain::ids::TaskId;
use crate::domain::plan::CommitId;

pub(super) type Result<T, E = WorkspaceError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum WorkspaceError {
    #[error("no repository named \"{0}\" is configured")]
    UnknownRepo(String),
    #[error("cannot use {} as the repository \"{repo}\": {cause}", path.display())]
    UnusableRepo { repo: String, path: PathBuf, cause: String },
    #[error("the repository \"{repo}\" has no branch \"{branch}\". Correct `base` in [repos.{repo}]")]
    NoSuchBase { repo: String, branch: String },
    #[error("the repository \"{0}\" is empty. Make a first commit, and push it if the repository is a `url`")]
    EmptyRepo(String),
    #[error("the repository \"{0}\" has no default branch. Set `base` in [repos.{0}]")]
    NoDefaultBranch(String),
    #[error("the repository \"{repo}\" could not be cloned: {cause}")]
    CouldNotClone { repo: String, cause: String },
    #[error("the repository \"{0}\" has no remote to push to. Add one named origin")]
    NoRemote(String),
    #[error("the repository \"{0}\" has no working files to edit")]
    NoWorkingFiles(String),
    #[error("nothing was written, because these working files differ from the task's base: {0}")]
    FilesChanged(Paths),
    #[error("nothing was written, because a submodule cannot be changed in the working files: {0}")]
    ChangesSubmodules(Paths),
    #[error(
        "these files belong in Git LFS, where threadgate cannot store them. Take them out of the change: {0}"
    )]
    LargeFiles(Paths),
    #[error("nothing was pushed, because {0} has moved since this work began. Rebase it and check again")]
    BranchMoved(String),
    #[error("the pull request that this work continues is {ending}: {url}. Rebase the work and check again")]
    PullEnded { url: String, ending: &'static str },
    #[error(
        "nothing was pushed, because that would also publish {commits} commit(s) of {branch} that the remote lacks. \
         Push {branch} first, or rebase the work if they were dropped"
    )]
    BaseNotPushed { branch: String, commits: usize },
    #[error("{branch} is pushed, but its pull request could not be opened: {cause}")]
    PushedOnly { branch: String, cause: String },
    #[error("it is not clear where the pull requests of \"{repo}\" go. {advice}")]
    UnknownForge { repo: String, advice: &'static str },
    #[error("{forge} {problem}")]
    Forge { forge: &'static str, problem: String },
    #[error("\"{0}\" is not a branch, tag or commit of this repository")]
    UnknownRef(String),
    #[error("\"{path}\" {problem}")]
    Path { path: String, problem: PathProblem },
    #[error("the pattern is not a valid regular expression: {0}")]
    BadPattern(String),
    #[error("commands and checks cannot run, because {0}")]
    NoSandbox(String),
    #[error("the command could not start: {0}")]
    CouldNotStart(String),
    #[error("the setup command `{command}` {ending}")]
    Setup { command: String, ending: String },
    #[error("the change would remove threadgate's own configuration or state from the repository")]
    RemovesPrivateFiles,
    #[error("the task's copy is gone, and its change with it")]
    CopyGone,
    #[error("the task's work stands on {}, and is yet to be moved to its new base", .0.short())]
    OtherBase(CommitId),
    #[error("the change of {0} is gone from this machine, so this task cannot start from it")]
    EarlierWorkGone(TaskId),
    #[error("the change of {task} conflicts with the base in {files}")]
    CannotApply { task: TaskId, files: Paths },
    #[error("the change of {task} cannot be undone, because later changes conflict with it in {files}")]
    CannotUndo { task: TaskId, files: Paths },
    #[error("the base does not hold the change of {0}, so there is nothing to undo")]
    NothingToUndo(TaskId),
    #[error("that needs a copy, and this task works in the repository's own files")]
    NeedsCopy,
    #[error("git {command} failed: {cause}")]
    Git { command: String, cause: String },
    #[error("could not {action}: {cause}")]
    Io { action: String, cause: io::Error },
}

/// Shown as a list that is short enough for a message.
#[derive(Debug)]
pub struct Paths(Vec<PathBuf>);

impl<P: Into<PathBuf>> From<Vec<P>> for Paths {
    fn from(paths: Vec<P>) -> Self {
        let mut paths: Vec<_> = paths.into_iter().map(P::into).collect();
        paths.sort();
        Self(paths)
    }
}

impl fmt::Display for Paths {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named: Vec<_> = self.0.iter().take(20).map(|path| path.to_string_lossy()).collect();
        f.write_str(&named.join(", "))?;
        match self.0.len() - named.len() {
            0 => Ok(()),
            more => write!(f, " and {more} more"),
        }
    }
}

/// Each completes a sentence that starts with the path.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum PathProblem {
    #[error("is not inside the repository. Give a path from its root, without \"..\"")]
    Outside,
    #[error("holds a control character")]
    ControlCharacter,
    #[error("is part of Git's own records, which cannot be read or changed")]
    GitRecords,
    #[error("is threadgate's own configuration or state, which cannot be read or changed")]
    Private,
    #[error("does not exist, or Git ignores it")]
    Missing,
    #[error("is ignored by Git, so it could not be part of the change")]
    Ignored,
    #[error("is a folder, not a file")]
    Folder,
    #[error("is a submodule, whose files are in another repository")]
    Submodule,
    #[error("is kept in Git LFS, and only its pointer is here")]
    Lfs,
    #[error("is a symbolic link to \"{0}\", and links are not followed")]
    Link(String),
    #[error("is not a text file")]
    NotText,
    #[error("is larger than the limit of {0} bytes for one file")]
    TooLarge(usize),
    #[error("cannot be edited with an empty `old`. Give the text to replace")]
    NothingToReplace,
    #[error("does not hold the `old` text. Read the file and copy the text exactly")]
    NoMatch,
    #[error("holds the `old` text more than once. Include more of the lines around it")]
    ManyMatches,
    #[error("is saved as Windows-1252, which cannot hold some of the new characters")]
    Unencodable,
}

impl PathProblem {
    pub(super) fn at(self, path: impl ToString) -> WorkspaceError {
        WorkspaceError::Path { path: path.to_string(), problem: self }
    }
}

/// For `map_err`: names what was being done when I/O failed.
pub(super) fn failed_to(action: impl Into<String>) -> impl FnOnce(io::Error) -> WorkspaceError {
    |cause| WorkspaceError::Io { action: action.into(), cause }
}
