//! Makes a new copy. It counts as made only after the last step, so one cut short is made again from nothing.

use std::io;
use std::path::Path;

use cap_std::fs::Dir;
use tokio::fs;

use super::WritableCopy;
use super::folder::unless_missing;
use crate::workspace::error::{Result, WorkspaceError, failed_to};
use crate::workspace::git::{self, Git};
use crate::workspace::sandbox::Network;

impl WritableCopy {
    pub(super) async fn create(&self) -> Result<()> {
        self.folder.remove().await?;
        self.repo.init_borrower(&self.folder.git_dir(), Some(self.repo.upstream.objects())).await?;
        self.repo.init(&self.folder.tree().join(".git")).await?;
        fs::create_dir(self.folder.home()).await.map_err(failed_to("create the copy's home folder"))?;
        self.link_mounts_into_home()?;

        self.git("read-tree").arg(&self.base.0).run().await?;
        let hidden = self.committed_private_files().await?;
        self.update_index(&["--skip-worktree"], hidden.clone()).await?;
        self.git("checkout-index").args(["--all", "--index"]).run().await?;
        self.give_commands_a_repository(hidden).await?;
        self.set_up().await?;
        self.folder.record_work(&self.base, &self.base).await
    }

    async fn committed_private_files(&self) -> Result<Vec<u8>> {
        match self.repo.hidden_pathspecs() {
            pathspecs if pathspecs.is_empty() => Ok(Vec::new()),
            pathspecs => self.git("ls-files").args(["-z", "--"]).args(pathspecs).run().await,
        }
    }

    /// Commands expect `git status` and `git diff` to work, but the user's objects can hold stashes and our
    /// own files. So they get a repository whose only commit is the files that they can see anyway.
    async fn give_commands_a_repository(&self, hidden: Vec<u8>) -> Result<()> {
        let theirs = self.folder.tree().join(".git");
        let index = theirs.join("index");
        let copied = fs::copy(self.folder.git_dir().join("index"), &index).await;
        copied.map_err(failed_to("copy the index"))?;
        let on_their_index = |name| self.git(name).env("GIT_INDEX_FILE", &index);
        on_their_index("update-index").args(["--force-remove", "-z", "--stdin"]).input(hidden).run().await?;
        let tree = on_their_index("write-tree").text().await?;
        let commit = self.git("commit-tree").arg(tree).input(format!("The files of {}\n", self.base.0));
        let commit = commit.author(&self.repo.config.git_author).text().await?;

        let pack = self.git("pack-objects").args(["--quiet", "--revs", "--window=0"]);
        pack.arg(theirs.join("objects/pack/pack")).input(format!("{commit}\n")).run().await?;
        Git::new(&theirs, "update-ref").args(["--no-deref", "HEAD", &commit]).run().await?;
        Git::new(&theirs, "config").args(["core.bare", "false"]).run().await.map(drop)
    }

    /// Toolchains look for themselves in the home folder, as rustup does in `~/.rustup`.
    pub(super) fn link_mounts_into_home(&self) -> Result<()> {
        let Some(our_home) = dirs::home_dir() else { return Ok(()) };
        let home = Dir::open_ambient_dir(self.folder.home(), cap_std::ambient_authority());
        let home = home.map_err(failed_to("open the copy's home folder"))?;
        for mount in &self.repo.config.mounts {
            if let Ok(place) = mount.strip_prefix(&our_home) {
                // Whatever has the place already, such as the link from last time, may keep it.
                let _ = home.create_dir_all(place.parent().unwrap_or(Path::new("")));
                let _ = home.symlink_contents(mount, place);
            }
        }
        Ok(())
    }

    async fn set_up(&self) -> Result<()> {
        let commands = &self.repo.config.setup;
        for command in commands {
            let ran = self.confined(command, Network::On).await?;
            let ending = match ran.exit_code {
                Some(0) => continue,
                Some(code) => format!("failed with exit code {code}"),
                None => "ran past the time limit".to_owned(),
            };
            let ending = format!("{ending}\n{}", super::last_words(&ran.output)).trim_end().to_owned();
            return Err(WorkspaceError::Setup { command: command.clone(), ending });
        }
        if !commands.is_empty() {
            self.restore_tracked_files(&self.base).await?;
            self.ignore_what_setup_made().await?;
        }
        Ok(())
    }

    /// It stays for commands to use, but it is not the task's work.
    async fn ignore_what_setup_made(&self) -> Result<()> {
        let made = self.git("ls-files").args(["-z", "--others", "--exclude-standard", "--directory"]);
        let made = made.arg("--no-empty-directory").run().await?;
        let ours = self.folder.git_dir().join("info/exclude");
        let extend = async {
            let mut rules = unless_missing(fs::read(&ours).await)?.unwrap_or_default();
            rules.extend(git::items(&made).flat_map(ignore_rule));
            fs::write(&ours, &rules).await?;
            fs::write(self.folder.tree().join(".git/info/exclude"), &rules).await?;
            io::Result::Ok(())
        };
        extend.await.map_err(failed_to("note what setup made"))
    }
}

/// A line of an ignore file that matches this one path.
fn ignore_rule(path: &[u8]) -> Vec<u8> {
    let mut rule = b"\n/".to_vec();
    for &byte in path {
        match byte {
            b'*' | b'?' | b'[' | b'\\' | b' ' => rule.extend([b'\\', byte]),
            b'\n' | b'\r' => rule.push(b'?'),
            _ => rule.push(byte),
        }
    }
    rule
}
