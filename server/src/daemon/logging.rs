use std::io::{IsTerminal, stderr};

use tracing_subscriber::{
    Layer,
    filter::{LevelFilter, Targets},
    fmt::format::FmtSpan,
    layer::SubscriberExt,
    util::SubscriberInitExt,
};

use super::config::LogFormat;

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
        .with_targets(asked))
}

pub fn start(format: LogFormat, filter: Targets) {
    let shows_phases = filter.would_enable("proverd_protocols", &tracing::Level::DEBUG);
    let layer = tracing_subscriber::fmt::layer().with_writer(stderr).with_ansi(stderr().is_terminal());
    let layer = layer.with_span_events(if shows_phases { FmtSpan::CLOSE } else { FmtSpan::NONE });
    let layer = match format {
        LogFormat::Text => layer.with_target(false).boxed(),
        LogFormat::Json => layer.json().flatten_event(true).boxed(),
    };
    tracing_subscriber::registry().with(layer.with_filter(filter)).init();
}
