//! The `verify-batch` commands' input: a file with an item on each line, which is answered as a stream.

mod answers;
mod chunks;
mod layout;
mod line;

pub use self::{
    answers::{answer_lines, in_order},
    chunks::BatchFile,
    line::{broken_json, parse_json},
};
