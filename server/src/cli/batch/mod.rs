//! The input of `prove-batch` and of the `verify-batch` commands: a file with an item on each line, which is answered as a stream.

mod answers;
mod chunks;
mod content;
mod line;

pub use self::{
    answers::{answer_lines, in_order},
    chunks::BatchFile,
    content::Content,
    line::{broken_json, parse_json},
};
