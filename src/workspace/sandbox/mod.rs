//! Runs commands confined, by a backend that is trusted only after a probe has seen it refuse.
//!
//! The daemon works out what a command may reach, and starts its own binary as the command's supervisor.
//! All that runs in that second process is in [`helper`].

mod bubblewrap;
mod caches;
pub mod helper;
mod output;
mod probe;
mod process;
mod profile;
mod proxy;
mod toolchains;

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use tokio::process::Command;
use tokio::sync::OnceCell;

pub use self::bubblewrap::TREE;
use self::caches::Caches;
use self::helper::{Orders, Route};
pub use self::profile::{Network, Profile};
use self::proxy::Proxy;
use self::toolchains::Toolchains;
use super::error::{Result, WorkspaceError, failed_to};
use super::path::PrivatePaths;
use crate::config::{Backend, Config, SandboxConfig};
use crate::domain::approval::{ConfirmedPlan, UnconfinedLeave};

const HOSTS_WITHHELD: &str = "\n[This command had no network. The sandbox here is Landlock, which cannot keep it to \
                              the granted hosts. An operator can install bubblewrap.]\n";
/// Linux takes no longer argument.
const COMMAND_BYTES: usize = (128 << 10) - 1;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommandOutput {
    /// `None` if it was ended at the time limit.
    pub exit_code: Option<i32>,
    /// Standard output and error as they came. Past the stored limit, the middle is left out.
    pub output: String,
}

#[derive(Debug)]
pub struct Sandbox {
    config: SandboxConfig,
    private: PrivatePaths,
    command_time: Duration,
    output_bytes: usize,
    toolchains: LazyLock<Toolchains>,
    caches: Caches,
    probed: OnceCell<Result<Backend, String>>,
}

/// Runs one task's commands.
#[derive(Clone, Debug)]
pub struct Shell {
    sandbox: Arc<Sandbox>,
    hosts: Vec<String>,
    leave: Option<UnconfinedLeave>,
    /// A follow-up's base is an earlier task's unmerged work.
    base_is_a_models: bool,
}

impl Shell {
    /// Dropping the future ends the command and all that it started.
    pub async fn run(&self, profile: &Profile<'_>, script: &str) -> Result<CommandOutput> {
        if script.len() > COMMAND_BYTES {
            let cause = format!("it is longer than {COMMAND_BYTES} bytes. Write it to a file and run that");
            return Err(WorkspaceError::CouldNotStart(cause));
        }
        let backend = match self.sandbox.backend().await {
            Err(_) if self.leave.as_ref().is_some_and(|leave| leave.covers(script)) => None,
            backend => Some(backend?),
        };
        let is_withheld = backend == Some(Backend::Landlock) && !self.sandbox.config.hosts_under_landlock;
        let hosts = if is_withheld { &[][..] } else { &self.hosts };
        let mut ran = self.sandbox.run(backend, profile, hosts, script, self.sandbox.command_time).await?;
        if hosts.len() < self.hosts.len()
            && ran.exit_code != Some(0)
            && matches!(profile.network, Network::Off)
        {
            ran.output += HOSTS_WITHHELD;
        }
        Ok(ran)
    }
}

impl Sandbox {
    pub fn new(private: PrivatePaths, config: &Config) -> Self {
        Self {
            config: config.sandbox.clone(),
            private,
            command_time: config.policy.limits.command_time,
            output_bytes: config.policy.limits.stored_result_bytes,
            toolchains: LazyLock::new(if config.sandbox.toolchains {
                Toolchains::find
            } else {
                Toolchains::default
            }),
            caches: Caches::new(config.state_dir.join("caches")),
            probed: OnceCell::new(),
        }
    }

    /// The first backend that passed the probe.
    pub async fn backend(&self) -> Result<Backend> {
        self.probed.get_or_init(|| self.choose_backend()).await.clone().map_err(WorkspaceError::NoSandbox)
    }

    pub fn shell(self: &Arc<Self>, plan: &ConfirmedPlan, leave: Option<&UnconfinedLeave>) -> Shell {
        Shell {
            sandbox: self.clone(),
            hosts: plan.terms().hosts.clone(),
            leave: leave.cloned(),
            base_is_a_models: plan.terms().continues.is_some(),
        }
    }

    async fn run(
        &self,
        backend: Option<Backend>,
        profile: &Profile<'_>,
        hosts: &[String],
        script: &str,
        patience: Duration,
    ) -> Result<CommandOutput> {
        let reach = profile.reach(&self.toolchains, &self.private)?;
        let open_proxy = || Proxy::open(hosts).map_err(failed_to("open the command's proxy"));
        let (proxy, otherwise) = match (backend, profile.network) {
            (None, _) | (_, Network::On) => (None, Route::Open),
            // Landlock opens a port to every address or to none, so it opens one only where it must.
            (Some(Backend::Landlock), Network::Off) if hosts.is_empty() => (None, Route::Closed),
            (Some(_), Network::Off) => (Some(open_proxy()?), Route::Closed),
        };
        let route = proxy.as_ref().map_or(otherwise, |proxy| Route::Proxy(proxy.socket()));

        let variables = profile.variables(&self.toolchains, &reach);
        let (memory_bytes, processes) = (self.config.memory_bytes, self.config.processes);
        let mut orders = Orders { backend, reach, route, memory_bytes, processes };
        let mut command = match backend {
            Some(Backend::Bubblewrap) => bubblewrap::around(&self.config.program, &mut orders)?,
            Some(Backend::Landlock | Backend::Seatbelt) | None => Command::new(&self.config.program),
        };
        // Cleared here and not by `--clearenv`, which leaves bubblewrap's own in /proc/1/environ.
        command.env_clear().env("HOME", &orders.reach.home);
        command.envs(proxy.as_ref().map(Proxy::exemptions).into_iter().flatten()).envs(variables);
        command.args(orders.to_supervise(script).map_err(failed_to("describe the command"))?);

        let running = process::run(command, patience, self.output_bytes);
        match proxy {
            Some(proxy) => proxy.serve_during(running).await,
            None => running.await,
        }
    }
}
