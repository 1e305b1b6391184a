//! Progress bars on stderr. They show only on a terminal, and vanish when dropped.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use proverd_proto::v1::Phase;

use crate::convert::plain_name;

/// How often a spinner is redrawn.
const TICK: Duration = Duration::from_millis(100);

fn bar(len: u64, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(len).with_style(style.progress_chars("=> ")).with_finish(ProgressFinish::AndClear)
}

/// Keeps a bar moving between updates. A hidden one is spared the thread that this takes.
fn ticking(bar: ProgressBar) -> ProgressBar {
    if !bar.is_hidden() {
        bar.enable_steady_tick(TICK);
    }
    bar
}

/// A spinner for work of unknown length.
pub fn spinner(message: &'static str) -> ProgressBar {
    ticking(bar(0, "{spinner} {msg} ({elapsed})").with_message(message))
}

/// A bar for going through a file of this many bytes.
pub fn bytes_bar(message: String, bytes: u64) -> ProgressBar {
    bar(bytes, "{msg} [{bar:30}] {bytes}/{total_bytes}, {eta} left").with_message(message)
}

/// A bar whose message counts the lines of a file that are done. A pipe has no size, and gets a spinner.
pub fn lines_bar(activity: &'static str, bytes: Option<u64>) -> ProgressBar {
    let bar = match bytes {
        Some(bytes) => bar(bytes, "{prefix} [{bar:30}] {msg} done, {eta} left"),
        None => bar(0, "{spinner} {prefix}, {msg} done"),
    };
    bar.with_prefix(activity).with_message("0")
}

/// Whether a proof shows its own progress.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bars {
    Shown,
    /// It is one of many, which share a bar.
    Hidden,
}

/// A bar for the phases of a proof, which [`show_phase`] moves.
pub fn phase_bar() -> ProgressBar {
    ticking(bar(Phase::Check as u64, "{spinner} proving [{bar:30}] {msg} ({elapsed})"))
}

/// Moves a [`phase_bar`] to this phase.
pub fn show_phase(bar: &ProgressBar, phase: Phase) {
    bar.set_position(phase as u64);
    bar.set_message(phase_name(phase).unwrap_or_else(|| "queued".into()));
}

/// A phase's name, such as `load-key`. Work that has not begun has none.
pub fn phase_name(phase: Phase) -> Option<String> {
    (phase != Phase::Unspecified).then(|| plain_name(phase.as_str_name(), "PHASE_"))
}
