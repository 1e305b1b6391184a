//! Reading a batch on a thread of its own, in chunks that each make one request.

use std::{
    io::{BufReader, Read},
    mem,
    path::{Path, PathBuf},
    thread,
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use futures::{Stream, StreamExt, stream};
use indicatif::ProgressBar;
use proverd_protocols::formats::batch_layout::Layout;
use serde_json::value::RawValue;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;

use super::{content::Content, line};
use crate::{
    cli::{files::unusable, progress},
    problem::Result,
    stdio,
};

/// The most lines in a chunk.
const CHUNK_LINES: usize = 128;
/// The most bytes in a chunk of several lines. Two bytes of a line can become a word of 32, and three an item
/// of a list. Both must fit a request.
const CHUNK_BYTES: usize = 180 << 10;
const READ_BUFFER_BYTES: usize = 1 << 20;

/// What an answer names its line by.
pub struct Label {
    /// The number of the line in the file, or of the item in its array, from 1.
    pub number: u64,
    /// The line's own field `id`.
    pub id: Option<Box<RawValue>>,
}

/// What some lines hold, or why each was refused.
pub struct Chunk<T> {
    pub labels: Vec<Label>,
    pub items: Vec<Result<T>>,
}

impl<T> Default for Chunk<T> {
    fn default() -> Self {
        Self { labels: Vec::new(), items: Vec::new() }
    }
}

/// An open file with an item on each line, or with one JSON array of items.
pub struct BatchFile {
    /// The file's name, for messages.
    pub path: PathBuf,
    /// It counts the bytes of the file. For claims it moves as they are read, and for inputs the command moves it.
    pub progress: ProgressBar,
    content: Content,
    reader: BufReader<Box<dyn Read + Send>>,
    is_pipe: bool,
    max_chunk_bytes: usize,
}

impl BatchFile {
    /// Opens a file in UTF-8 or UTF-16. `-` is the standard input.
    pub fn open(path: &Path, content: Content) -> Result<Self> {
        let file = stdio::open(path).map_err(|error| unusable(path, error))?;
        let size = match file.metadata() {
            Ok(metadata) if metadata.is_file() => Some(metadata.len()),
            _ => None,
        };
        let progress = match content {
            Content::Proofs | Content::Claims => progress::lines_bar("verifying", size),
            Content::Inputs => progress::lines_bar("proving", size),
        };
        // A file of inputs is read far ahead of its proofs.
        let bytes: Box<dyn Read + Send> =
            if content == Content::Inputs { Box::new(file) } else { Box::new(progress.wrap_read(file)) };
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        Ok(Self {
            path: path.into(),
            progress,
            content,
            reader: BufReader::with_capacity(READ_BUFFER_BYTES, Box::new(text)),
            is_pipe: size.is_none(),
            max_chunk_bytes: CHUNK_BYTES,
        })
    }

    /// Allows larger chunks, for long lines whose checker keeps its own requests within their limit.
    pub fn in_chunks_of(self, max_chunk_bytes: usize) -> Self {
        Self { max_chunk_bytes, ..self }
    }

    /// Starts a thread that reads and parses the lines that are not blank. A failed read ends the stream.
    pub(super) fn into_chunks<T: Send + 'static>(
        self,
        parse: impl Fn(&str) -> Result<T> + Send + 'static,
        keeps_ids: bool,
    ) -> impl Stream<Item = Result<Chunk<T>>> {
        let (sender, receiver) = mpsc::channel(1);
        let chunks = ChunkSender { sender, chunk: Chunk::default(), bytes: 0 };
        thread::spawn(move || self.read_chunks(parse, keeps_ids, chunks));
        ReceiverStream::new(receiver)
    }

    /// Returns the number and the text of each line that is not blank, or why it was refused.
    pub fn into_lines(self) -> impl Stream<Item = Result<(u64, Result<String>)>> {
        self.into_chunks(|line| Ok(line.to_owned()), false).flat_map(|chunk| {
            let lines = match chunk {
                Ok(Chunk { labels, items }) => {
                    labels.iter().map(|label| label.number).zip(items).map(Ok).collect()
                }
                Err(problem) => vec![Err(problem)],
            };
            stream::iter(lines)
        })
    }

    /// Reads every item, for work that needs them all. Refuses the file for one bad line, or for too many items.
    ///
    /// A line may hold several items.
    pub async fn read_all<T: Send + 'static>(
        self,
        parse: impl Fn(&str) -> Result<Vec<T>> + Send + 'static,
        max_items: usize,
    ) -> Result<Vec<T>> {
        self.progress.finish_and_clear();
        let path = self.path.clone();
        let mut chunks = self.into_chunks(parse, false);
        let mut all = Vec::new();
        while let Some(chunk) = chunks.next().await {
            let Chunk { labels, items } = chunk?;
            for (Label { number, .. }, item) in labels.into_iter().zip(items) {
                all.extend(item.map_err(|mut problem| {
                    problem.message = format!("{}: line {number}: {}", path.display(), problem.message);
                    problem
                })?);
            }
            if all.len() > max_items {
                return Err(unusable(&path, format!("it has more than {max_items} items")));
            }
        }
        Ok(all)
    }

    fn read_chunks<T>(
        mut self,
        parse: impl Fn(&str) -> Result<T>,
        keeps_ids: bool,
        mut chunks: ChunkSender<T>,
    ) -> Result<(), Abandoned> {
        let mut layout = Layout::Unknown;
        for number in 1.. {
            // What has come is answered before the wait for more, so that a pipe can be a conversation.
            if chunks.is_full() || self.next_line_may_block() {
                chunks.flush()?;
            }
            let text = match layout.read_item(&mut self.reader, self.content.max_line_bytes()) {
                Ok(Some(Ok(text))) => text,
                Ok(Some(Err(refusal))) => {
                    chunks.make_room(0, self.max_chunk_bytes)?;
                    chunks.push(Label { number, id: None }, Err(refusal.into()));
                    continue;
                }
                Ok(None) => break,
                Err(error) => {
                    chunks.flush()?;
                    return chunks.send(Err(unusable(&self.path, error)));
                }
            };
            let text = line::trim(&text);
            if text.is_empty() {
                continue;
            }
            chunks.make_room(text.len(), self.max_chunk_bytes)?;
            let item = line::check_is_one_object(text, self.content).and_then(|()| parse(text));
            let id = if keeps_ids { line::id_of(text) } else { None };
            chunks.push(Label { number, id }, item);
        }
        chunks.flush()
    }

    fn next_line_may_block(&self) -> bool {
        self.is_pipe && !self.reader.buffer().contains(&b'\n')
    }
}

/// The command has ended, so nobody wants more chunks.
struct Abandoned;

/// Gathers lines into a chunk, and hands it to the command.
struct ChunkSender<T> {
    sender: mpsc::Sender<Result<Chunk<T>>>,
    chunk: Chunk<T>,
    /// The length of the chunk's lines.
    bytes: usize,
}

impl<T> ChunkSender<T> {
    fn is_full(&self) -> bool {
        self.chunk.items.len() == CHUNK_LINES
    }

    /// Counts the next line's bytes. First sends the chunk, if they would take it past `max_bytes`.
    fn make_room(&mut self, line_bytes: usize, max_bytes: usize) -> Result<(), Abandoned> {
        if self.bytes + line_bytes > max_bytes {
            self.flush()?;
        }
        self.bytes += line_bytes;
        Ok(())
    }

    fn push(&mut self, label: Label, item: Result<T>) {
        self.chunk.labels.push(label);
        self.chunk.items.push(item);
    }

    /// Sends the chunk unless it is empty.
    fn flush(&mut self) -> Result<(), Abandoned> {
        if self.chunk.items.is_empty() {
            return Ok(());
        }
        let chunk = mem::take(&mut self.chunk);
        self.bytes = 0;
        self.send(Ok(chunk))
    }

    /// Waits until the command has taken the chunk before this one.
    fn send(&self, chunk: Result<Chunk<T>>) -> Result<(), Abandoned> {
        self.sender.blocking_send(chunk).map_err(|_| Abandoned)
    }
}
