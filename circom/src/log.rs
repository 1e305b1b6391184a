//! What a circuit passes to `log()`, in lines as snarkjs prints them.

/// A line that grows past this is shown in parts.
const MAX_LINE_BYTES: usize = 64 << 10;

pub type OnLine = Box<dyn FnMut(&str) + Send>;

pub(crate) struct Log {
    line: String,
    on_line: OnLine,
}

impl Log {
    pub fn new(on_line: OnLine) -> Self {
        Self { line: String::new(), on_line }
    }

    /// One argument of `log()`.
    pub fn add(&mut self, item: &str) {
        if self.line.len() > MAX_LINE_BYTES {
            self.end_line();
        }
        if !self.line.is_empty() {
            self.line.push(' ');
        }
        // A module must not steer the terminal.
        self.line.extend(item.chars().map(|c| if c.is_control() { ' ' } else { c }));
    }

    pub fn end_line(&mut self) {
        (self.on_line)(&self.line);
        self.line.clear();
    }
}
