use std::io::{IsTerminal, stderr};

use tracing_subscriber::{
    Layer,
    filter::{LevelFilter, Targets},
    fmt::format::FmtSpan,
    layer::SubscriberExt,
    util::SubscriberInitExt,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Logging")]
pub struct Logging {
    #[arg(long, env = "PROVERD_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    pub log_format: LogFormat,

    /// error, warn, info or debug (which adds a span for each phase), or a list such as `warn,proverd=debug`
    #[arg(long, env = "PROVERD_LOG", value_name = "FILTER", default_value = "info", value_parser = filter)]
    pub log: Targets,
}

/// Libraries log at most warnings: below that, they print frames and statements, and so witnesses.
pub fn filter(text: &str) -> Result<Targets, String> {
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
    pub fn start(&self) {
        let (format, filter) = (self.log_format, self.log.clone());
        let shows_phases = filter.would_enable("proverd_protocols", &tracing::Level::DEBUG);
        let layer = tracing_subscriber::fmt::layer().with_writer(stderr).with_ansi(stderr().is_terminal());
        let layer = layer.with_span_events(if shows_phases { FmtSpan::CLOSE } else { FmtSpan::NONE });
        let layer = match format {
            LogFormat::Text => layer.with_target(false).boxed(),
            LogFormat::Json => layer.json().flatten_event(true).boxed(),
        };
        // As the layer's own filter, it would drop the event after each one that sqlx only asks about.
        tracing_subscriber::registry().with(layer).with(filter).init();
    }
}
