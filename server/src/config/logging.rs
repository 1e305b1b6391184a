//! The flags of the log, and the starting of it.

use std::io::{IsTerminal, stderr};

use tracing_subscriber::{
    Layer,
    filter::{LevelFilter, Targets},
    fmt::format::FmtSpan,
    layer::SubscriberExt,
    util::SubscriberInitExt,
};

/// The values of `--log-format`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

/// What a daemon or a worker logs, and in which form.
#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Logging")]
pub struct Logging {
    #[arg(long, env = "PROVERD_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,

    /// error, warn, info or debug (which adds a span for each phase), or a list such as `warn,proverd=debug`
    #[arg(long, env = "PROVERD_LOG", value_name = "FILTER", default_value = "info", value_parser = filter)]
    log: Targets,
}

/// Parses `--log`. Libraries log at most warnings: below that, they print frames and statements, and so
/// witnesses.
fn filter(text: &str) -> Result<Targets, String> {
    let asked: Targets = text.parse().map_err(|error| format!("{error}"))?;
    if asked.iter().any(|(target, _)| !target.starts_with("proverd")) {
        return Err("give a level, and any of proverd's own modules with theirs".into());
    }
    let level = asked.default_level().unwrap_or(LevelFilter::INFO);
    Ok(Targets::new()
        .with_default(level.min(LevelFilter::WARN))
        .with_target("proverd", level)
        // It quotes a line of ~/.pgpass that it cannot read, password and all.
        .with_target("sqlx_postgres::options", LevelFilter::OFF)
        .with_targets(asked))
}

impl Logging {
    /// Starts the log, on the standard error. A process can do this only once.
    pub fn start(&self) {
        let shows_phases = self.log.would_enable("proverd_protocols", &tracing::Level::DEBUG);
        let span_events = if shows_phases { FmtSpan::CLOSE } else { FmtSpan::NONE };
        let layer = tracing_subscriber::fmt::layer()
            .with_writer(stderr)
            .with_ansi(stderr().is_terminal())
            .with_span_events(span_events);
        let layer = match self.log_format {
            LogFormat::Text => layer.with_target(false).boxed(),
            LogFormat::Json => layer.json().flatten_event(true).boxed(),
        };
        // The filter is global. As the layer's own, it would drop the event after each one that sqlx only asks about.
        tracing_subscriber::registry().with(layer).with(self.log.clone()).init();
    }
}
