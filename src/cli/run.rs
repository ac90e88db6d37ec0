//! `threadgate run`: the daemon.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::sync::Arc;

use anyhow::{Context, anyhow};
use futures::TryFutureExt;
use jiff::Timestamp;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use super::Options;
use crate::agent::BuiltinAgent;
use crate::attachments::{Decoder, Transcriber};
use crate::config::Config;
use crate::engine::{self, Tools};
use crate::store::{Database, Store};
use crate::workspace::Workspaces;
use crate::{console, logging, platforms};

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
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(serve(&config));
    // All that matters is stored by now, so a blocking read that is under way need not be waited for.
    runtime.shutdown_background();
    outcome
}

async fn serve(config: &Config) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let state_dir = &config.state_dir;
    let created = DirBuilder::new().recursive(true).mode(0o700).create(state_dir);
    created.with_context(|| format!("cannot create state_dir {}", state_dir.display()))?;
    let database = config
        .database_url
        .clone()
        .map_or_else(|| Database::Sqlite(state_dir.join("threadgate.db")), Database::Postgres);
    let (opened, workspaces) = tokio::try_join!(
        Store::open(database, Timestamp::now, rand::random())
            .map_err(|error| anyhow!("cannot open the database: {error}")),
        Workspaces::open(config).map_err(|error| anyhow!("{error}")),
    )?;
    let listener = TcpListener::bind(config.listen).await;
    let listener =
        listener.with_context(|| format!("cannot listen on {} (set http.listen)", config.listen))?;

    let (store, workspaces) = (opened.0.clone(), Arc::new(workspaces));
    let transcriber = config.transcription.clone().map(|it| Transcriber::new(it.url, it.model, it.api_key));
    let tools = Tools {
        runtime: Box::new(BuiltinAgent::new(&config.models, &config.policy.limits)?),
        workspaces: workspaces.clone(),
        decoder: Decoder { program: std::env::current_exe()?, transcriber },
    };
    let loops = engine::start(config, opened, platforms::adapters(config)?, tools).await?;
    tracing::info!(address = %listener.local_addr()?, "listening");
    if let Some(code) = &loops.pairing_code {
        // Not in the log, which may be sent elsewhere.
        println!("There is no admin yet. To become one, DM the bot: /pair {code}  (on Slack: !pair {code})");
    }
    tokio::spawn(async move {
        if let Some(problem) = workspaces.sandbox_problem().await {
            tracing::warn!("tasks cannot run commands or checks: {problem}");
        }
    });

    let http = axum::serve(listener, console::router(store, loops.endpoints.clone()));
    let outcome = tokio::select! {
        error = loops.listen() => Err(error),
        served = http => served.context("the HTTP server failed"),
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
    };
    tracing::info!("shutting down");
    loops.shut_down().await;
    outcome
}
