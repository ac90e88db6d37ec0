//! The command line, with a file for each subcommand.

mod extract_text;
mod run;
mod validate;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};

use crate::config::{Config, ConfigError, Sources};
use crate::logging;

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    #[command(flatten)]
    options: Options,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Run the daemon (the default)
    Run,
    /// Check the configuration and show what it comes to, without connecting to anything
    Validate,
    #[command(hide = true)]
    ExtractText(extract_text::Files),
    #[command(hide = true, subcommand)]
    Sandbox(crate::workspace::SandboxRole),
}

/// Accepted before or after any subcommand.
#[derive(Args)]
struct Options {
    /// The configuration file [default: threadgate/threadgate.toml in the user's config folder]
    #[arg(long, global = true, env = "THREADGATE_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// A Git repository to serve [default: the file's, else the one around the working directory]
    #[arg(long, global = true, value_name = "PATH")]
    repo: Option<PathBuf>,
    #[command(flatten)]
    log: logging::Settings,
}

impl Options {
    fn load_config(&self) -> Result<Config, ConfigError> {
        Config::load(&Sources { file: self.config.clone(), repo: self.repo.clone() })
    }
}

pub fn main() -> ExitCode {
    let Cli { options, command } = Cli::parse();
    let outcome = match command.unwrap_or(Command::Run) {
        Command::Run => run::run(&options),
        Command::Validate => validate::run(&options),
        Command::ExtractText(files) => extract_text::run(&files),
        Command::Sandbox(role) => return role.play(),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            logging::report_failure(&format!("{error:#}"));
            ExitCode::FAILURE
        }
    }
}
