//! What a circuit passes to `log()`, in lines as snarkjs prints them.

use crate::refusal::printable;

/// A line that grows past this is shown in parts.
const MAX_LINE_BYTES: usize = 64 << 10;

/// Receives each line that a circuit logs.
pub type OnLine = Box<dyn FnMut(&str) + Send>;

/// Joins the arguments of `log()` into lines.
pub(crate) struct Log {
    line: String,
    on_line: OnLine,
}

impl Log {
    /// Makes a log that gives each finished line to `on_line`.
    pub fn new(on_line: OnLine) -> Self {
        Self { line: String::new(), on_line }
    }

    /// Appends one argument of `log()` to the line.
    pub fn add(&mut self, item: &str) {
        if self.line.len() > MAX_LINE_BYTES {
            self.end_line();
        }
        if !self.line.is_empty() {
            self.line.push(' ');
        }
        self.line.extend(item.chars().map(printable));
    }

    /// Hands the line over, and starts the next.
    pub fn end_line(&mut self) {
        (self.on_line)(&self.line);
        self.line.clear();
    }
}
