//! The tools that only a confirmed task has.

use anyhow::ensure;
use serde::Deserialize;

use super::{FILES_PREFIX, activity, output_of};
use crate::agent::Leave;
use crate::domain::permission::Ask;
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

    /// What a person must allow first, if anything. The error is the result of a write that would fail
    /// or change nothing, which is not worth their time.
    pub async fn ask(&self, leave: Leave, copy: &WritableCopy) -> Result<Option<Ask>, String> {
        self.try_ask(leave, copy).await.map_err(|error| output_of(Err(error)))
    }

    async fn try_ask(&self, leave: Leave, copy: &WritableCopy) -> anyhow::Result<Option<Ask>> {
        let (path, diff) = match self {
            Self::RunCommand { command } => {
                return Ok(leave.ask_before_commands.then(|| Ask::Command(command.clone())));
            }
            Self::WriteFile { .. } | Self::EditFile { .. } if !leave.ask_before_writes => return Ok(None),
            Self::WriteFile { path, content } => {
                (path, copy.preview_write(in_repository(path)?, content).await?)
            }
            Self::EditFile { path, old, new } => {
                (path, copy.preview_edit(in_repository(path)?, old, new).await?)
            }
        };
        ensure!(!diff.is_empty(), "{path} is already like that, so nothing was written");
        Ok(Some(Ask::Write { path: path.clone(), diff }))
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
