//! `proverd serve`: runs the daemon. Its flags are in `config`, since the daemon reads them.

use std::path::Path;

use clap::Parser;
use futures::StreamExt;

use crate::{
    cli::{environment::bad_setting, signals::stop_signals},
    config::{self, ServeConfig},
    daemon::Daemon,
    problem::Result,
};

/// Parses the whole command line once more, with a config file's values as the defaults of `serve`.
pub fn parse_with_config_file<Cli: Parser>(path: &Path) -> Result<Cli> {
    let serve = Cli::command().find_subcommand("serve").cloned().unwrap_or_default();
    let serve = config::apply_file(serve, path)?;
    let parser = Cli::command().mut_subcommand("serve", |_| serve);
    // Flags and variables have passed, so whatever fails now is in the file.
    let refuse = |error| bad_setting(path.display(), &error);
    let matches = parser.try_get_matches().map_err(refuse)?;
    Cli::from_arg_matches(&matches).map_err(refuse)
}

/// Serves until a stop signal has come and the daemon has drained.
pub async fn run(config: &ServeConfig) -> Result<()> {
    let mut signals = stop_signals()?;
    config.logging.start();
    let daemon = tokio::select! {
        opened = Daemon::open(config) => opened?,
        _ = signals.next() => {
            tracing::info!("stopped while starting");
            return Ok(());
        }
    };
    daemon.run(signals).await
}
