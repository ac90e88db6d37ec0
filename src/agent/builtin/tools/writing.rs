//! The tools that only a confirmed task has.

use anyhow::ensure;
use serde::Deserialize;

use super::{FILES_PREFIX, activity, output_of};
use crate::domain::policy::Limits;
use crate::workspace::{CommandOutput, WritableCopy};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Writing {
    WriteFile { path: String, content: String },
    EditFile { path: String, old: String, new: String },
    RunCommand { command: String },
}

impl Writing {
    pub fn activity(&self) -> String {
        match self {
            Self::WriteFile { path, .. } => activity("writing", path),
            Self::EditFile { path, .. } => activity("editing", path),
            Self::RunCommand { command } => activity("running", command),
        }
    }

    pub async fn run(self, copy: &WritableCopy, limits: &Limits) -> String {
        output_of(self.try_run(copy, limits).await)
    }

    async fn try_run(self, copy: &WritableCopy, limits: &Limits) -> anyhow::Result<String> {
        Ok(match self {
            Self::WriteFile { path, content } => {
                copy.write_file(in_repository(&path)?, &content).await?;
                format!("Wrote {path}.")
            }
            Self::EditFile { path, old, new } => {
                copy.edit_file(in_repository(&path)?, &old, &new).await?;
                format!("Edited {path}.")
            }
            Self::RunCommand { command } => match copy.run_command(&command).await? {
                CommandOutput { exit_code: Some(code), output } => format!("[Exit code {code}.]\n{output}"),
                CommandOutput { exit_code: None, output } => {
                    format!(
                        "[Ended at the time limit of {} seconds.]\n{output}",
                        limits.command_time.as_secs()
                    )
                }
            },
        })
    }
}

fn in_repository(path: &str) -> anyhow::Result<&str> {
    ensure!(!path.starts_with(FILES_PREFIX), "a conversation's files cannot be changed; use save_artifact");
    Ok(path)
}
