//! Prepares a new copy for commands, by running the repository's `setup` on the base.

use std::path::Path;

use cap_std::fs::Dir;
use tokio::fs;

use super::WritableCopy;
use super::folder::unless_missing;
use crate::workspace::error::{Result, WorkspaceError, failed_to};
use crate::workspace::git;
use crate::workspace::sandbox::Network;

impl WritableCopy {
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

    pub(super) async fn set_up(&self) -> Result<()> {
        if self.repo.config.setup.is_empty() {
            return Ok(());
        }
        let home = self.folder.home();
        self.sandbox.with_cache(&self.repo.config.name, &self.base, &home, self.run_setup()).await?;
        self.tree.restore_tracked_files(&self.base).await?;
        self.ignore_what_setup_made().await
    }

    async fn run_setup(&self) -> Result<()> {
        for command in &self.repo.config.setup {
            let ran = self.confined(command, Network::On).await?;
            let ending = match ran.exit_code {
                Some(0) => continue,
                Some(code) => format!("failed with exit code {code}"),
                None => "ran past the time limit".to_owned(),
            };
            let ending = format!("{ending}\n{}", super::last_words(&ran.output)).trim_end().to_owned();
            return Err(WorkspaceError::Setup { command: command.clone(), ending });
        }
        Ok(())
    }

    /// It stays for commands to use, but it is not the task's work.
    async fn ignore_what_setup_made(&self) -> Result<()> {
        let made = self.tree.git("ls-files").args(["-z", "--others", "--exclude-standard", "--directory"]);
        let made = made.arg("--no-empty-directory").run().await?;
        let ours = self.folder.git_dir().join("info/exclude");
        let extend = async {
            let mut rules = unless_missing(fs::read(&ours).await)?.unwrap_or_default();
            rules.extend(git::items(&made).flat_map(ignore_rule));
            fs::write(&ours, &rules).await?;
            // Under Landlock, `setup` could have made this a link to any file.
            Dir::open_ambient_dir(self.folder.tree(), cap_std::ambient_authority())?
                .write(".git/info/exclude", &rules)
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
