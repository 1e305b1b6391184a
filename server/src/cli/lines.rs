//! A file with an item on each line, which is read, checked and answered as a stream.

use std::{
    io::{BufRead, BufReader, Read},
    path::Path,
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use futures::StreamExt;
use indicatif::ProgressBar;
use proverd_proto::v1::{self, ErrorReason, Verdict};
use proverd_protocols::limits::MAX_LINE_BYTES;
use serde_json::json;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;

use super::{Exit, args::Options, files::unusable, print};
use crate::{
    problem::{Problem, Result},
    stdio,
};

/// A chunk is one request. It ends before it would pass either size, unless it is a single line.
const CHUNK_LINES: usize = 128;
/// Two bytes of a line can become a word of 32, and three an item of a list. Both must fit a request.
const CHUNK_BYTES: usize = 180 << 10;
/// Enough to keep sixteen cores busy.
const CHUNKS_IN_FLIGHT: usize = 32;

/// Lines by their numbers.
type Chunk<T> = Vec<(u64, Result<T>)>;

pub struct Lines {
    reader: BufReader<Box<dyn Read + Send>>,
    name: String,
    progress: ProgressBar,
    is_pipe: bool,
    chunk_bytes: usize,
}

impl Lines {
    /// `-` is the standard input.
    pub fn open(path: &Path) -> Result<Self> {
        let source = stdio::open(path).map_err(|error| unusable(path, error))?;
        let size =
            source.metadata().ok().filter(|metadata| metadata.is_file()).map(|metadata| metadata.len());
        let progress = print::lines_bar(size);
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).build(progress.wrap_read(source));
        Ok(Self {
            reader: BufReader::with_capacity(1 << 20, Box::new(text)),
            name: path.display().to_string(),
            progress,
            is_pipe: size.is_none(),
            chunk_bytes: CHUNK_BYTES,
        })
    }

    /// For long lines, whose `check` keeps its own requests within their limit.
    pub fn in_chunks_of(self, chunk_bytes: usize) -> Self {
        Self { chunk_bytes, ..self }
    }

    /// Nothing at the end of the file.
    fn next(&mut self) -> std::io::Result<Option<Result<String>>> {
        let mut line = Vec::new();
        if self.reader.by_ref().take(MAX_LINE_BYTES + 1).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        } else if line.len() as u64 > MAX_LINE_BYTES {
            if line.last() != Some(&b'\n') {
                self.reader.skip_until(b'\n')?;
            }
            let message = format!("the line is over the limit of {MAX_LINE_BYTES} bytes");
            return Ok(Some(Err(Problem::new(ErrorReason::LimitExceeded, message))));
        }
        Ok(Some(
            String::from_utf8(line).map_err(|_| {
                Problem::new(ErrorReason::Malformed, "the line is not JSON, nor any UTF-8 text")
            }),
        ))
    }

    fn send_chunks<T>(
        mut self,
        parse: impl Fn(&str) -> Result<T>,
        chunks: &mpsc::Sender<Result<Chunk<T>>>,
    ) -> Option<()> {
        let (mut chunk, mut bytes) = (Vec::new(), 0);
        let send = |chunk: &mut Chunk<T>| {
            if chunk.is_empty() { Some(()) } else { chunks.blocking_send(Ok(std::mem::take(chunk))).ok() }
        };
        for number in 1.. {
            // What has come is answered before the wait for more, so that a pipe can be a conversation.
            if chunk.len() == CHUNK_LINES || self.is_pipe && !self.reader.buffer().contains(&b'\n') {
                send(&mut chunk)?;
            }
            let line = match self.next() {
                Ok(Some(line)) => line,
                Ok(None) => break,
                Err(error) => return chunks.blocking_send(Err(unusable(Path::new(&self.name), error))).ok(),
            };
            let text =
                line.as_deref().map(|text| text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}'));
            if text == Ok("") {
                continue;
            }
            let (len, text) = (text.map_or(0, str::len), text.map_err(Clone::clone).and_then(one_object));
            if bytes + len > self.chunk_bytes {
                send(&mut chunk)?;
            }
            bytes = if chunk.is_empty() { len } else { bytes + len };
            chunk.push((number, text.and_then(&parse)));
        }
        send(&mut chunk)
    }

    /// Prints an answer for each line that is not blank, and returns the worst. `check` answers the
    /// items of one chunk, in order.
    pub async fn answer<T: Send + 'static>(
        self,
        options: &Options,
        parse: impl Fn(&str) -> Result<T> + Send + 'static,
        check: impl AsyncFn(Vec<T>) -> Result<Vec<Result<Verdict>>>,
    ) -> Result<Exit> {
        let (progress, name, (sender, chunks)) = (self.progress.clone(), self.name.clone(), mpsc::channel(1));
        std::thread::spawn(move || self.send_chunks(parse, &sender));
        let answered = ReceiverStream::new(chunks).map(async |chunk| {
            let mut items = Vec::new();
            let lines: Vec<_> = chunk?
                .into_iter()
                .map(|(number, item)| (number, item.map(|item| items.push(item))))
                .collect();
            let mut verdicts = if items.is_empty() { Vec::new() } else { check(items).await? }.into_iter();
            let lines = lines.into_iter().map(|(number, sent)| {
                (number, sent.and_then(|()| verdicts.next().unwrap_or_else(|| Err(no_verdict()))))
            });
            Ok::<_, Problem>(lines.collect::<Vec<_>>())
        });
        let (mut answered, mut worst, mut count) =
            (std::pin::pin!(answered.buffered(CHUNKS_IN_FLIGHT)), None, 0);
        while let Some(lines) = answered.next().await {
            let (exits, texts): (Vec<_>, Vec<_>) =
                lines?.into_iter().map(|(number, answer)| describe(options, number, answer)).unzip();
            (worst, count) = (exits.into_iter().max().max(worst), count + texts.len());
            progress.set_message(count.to_string());
            progress.suspend(|| print::line(texts.join("\n")))?;
        }
        worst.ok_or_else(|| {
            Problem::new(ErrorReason::WrongFileKind, format!("{name} is empty, so nothing was verified"))
        })
    }
}

/// Names the ways in which a whole file comes to be no run of lines.
fn one_object(line: &str) -> Result<&str> {
    let cause = if line.starts_with('{') && line.contains("}\r{") {
        "its lines end in CR alone; end them in LF or CRLF"
    } else if line.starts_with(['[', ']', '"', '}']) || line == "{" {
        "it is not a whole JSON object; the file needs one on each line, as `jq -c` writes them"
    } else {
        return Ok(line);
    };
    Err(Problem::new(ErrorReason::Malformed, cause))
}

pub fn no_verdict() -> Problem {
    Problem::new(ErrorReason::DeviceFault, "the daemon gave no verdict")
}

pub fn exit_for(verdict: Verdict) -> Result<Exit> {
    match verdict {
        Verdict::Valid => Ok(Exit::Done),
        Verdict::Invalid => Ok(Exit::Invalid),
        v1::Verdict::Unspecified => Err(no_verdict()),
    }
}

fn describe(options: &Options, number: u64, answer: Result<Verdict>) -> (Exit, String) {
    match answer.and_then(|verdict| Ok((exit_for(verdict)?, print::verdict_name(verdict)))) {
        Ok((exit, verdict)) if options.json => {
            (exit, json!({ "line": number, "verdict": verdict }).to_string())
        }
        Ok(answer) => answer,
        Err(problem) => {
            let (exit, verdict) =
                if problem.is_refusal() { (Exit::Refused, "refused") } else { (Exit::Fault, "fault") };
            let fields = json!({ "line": number, "verdict": verdict, "reason": problem.reason_name(), "message": problem.message });
            // One line for each, whatever a message quotes.
            let plain =
                format!("{verdict}: line {number}: {}", problem.message.replace(char::is_control, " "));
            (exit, if options.json { fields.to_string() } else { plain })
        }
    }
}
