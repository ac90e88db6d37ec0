//! `threadgate run`: the daemon.

use anyhow::anyhow;

use super::Options;
use crate::logging;

pub(super) fn run(options: &Options) -> anyhow::Result<()> {
    let config = options.load_config()?;
    logging::init(&options.log, &config.secrets)?;
    // Some of the HTTP clients panic if they are built before the process has a crypto provider.
    #[expect(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but the platform crates bring it in"
    )]
    let provider = rustls::crypto::ring::default_provider();
    provider.install_default().map_err(|_| anyhow!("a crypto provider is already installed"))?;
    for warning in &config.warnings {
        tracing::warn!("{warning}");
    }
    Ok(())
}
