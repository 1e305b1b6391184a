//! Checking the chunks of a batch side by side, and printing their answers in order.

use std::pin::pin;

use futures::StreamExt;
use proverd_proto::v1::{self, ErrorReason, Verdict};
use serde::Serialize;
use serde_json::{Map, Value, json, value::RawValue};

use super::chunks::{BatchFile, Chunk, Label};
use crate::{
    cli::{exit::Exit, fault::no_verdict, options::Options, print},
    convert::json::{statement, verdict_name},
    problem::{Problem, Result},
};

/// Enough to keep sixteen cores busy.
const CHUNKS_IN_FLIGHT: usize = 32;

/// The verdict on an item, and for a receipt what that is about.
pub struct Checked {
    verdict: Verdict,
    statement: Option<v1::ReceiptStatement>,
}

impl From<Verdict> for Checked {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, statement: None }
    }
}

impl From<v1::VerifyResponse> for Checked {
    fn from(response: v1::VerifyResponse) -> Self {
        Self { verdict: response.verdict(), statement: response.statement }
    }
}

/// Prints an answer for each line that is not blank, and returns the worst.
///
/// `parse` reads the item on a line. `check` gives the verdicts on the items of one chunk, in order.
pub async fn answer_lines<T: Send + 'static, V: Into<Checked>>(
    options: &Options,
    file: BatchFile,
    parse: impl Fn(&str) -> Result<T> + Send + 'static,
    check: impl AsyncFn(Vec<T>) -> Result<Vec<Result<V>>>,
) -> Result<Exit> {
    let progress = file.progress.clone();
    let path = file.path.clone();
    let check_unless_empty =
        async |items: Vec<T>| if items.is_empty() { Ok(Vec::new()) } else { check(items).await };
    let check_chunk = async |chunk: Result<Chunk<T>>| {
        let Chunk { labels, items } = chunk?;
        let verdicts = in_order(items, &check_unless_empty).await?;
        Ok::<_, Problem>(Chunk { labels, items: verdicts })
    };
    let mut checked = pin!(file.into_chunks(parse, options.json).map(check_chunk).buffered(CHUNKS_IN_FLIGHT));

    let mut worst = None;
    let mut count = 0;
    while let Some(chunk) = checked.next().await {
        let Chunk { labels, items: verdicts } = chunk?;
        let mut texts = Vec::with_capacity(labels.len());
        for (label, verdict) in labels.into_iter().zip(verdicts) {
            let answer = Answer::new(options, &label, verdict.map(V::into));
            worst = worst.max(Some(answer.exit));
            texts.push(answer.text);
        }
        count += texts.len();
        progress.set_message(count.to_string());
        progress.suspend(|| print::line(texts.join("\n")))?;
    }
    worst.ok_or_else(|| {
        let message = format!("{} is empty, so nothing was verified", path.display());
        Problem::new(ErrorReason::WrongFileKind, message)
    })
}

/// Checks the items that were not refused, and puts their verdicts back among the refusals.
pub async fn in_order<T, V>(
    items: Vec<Result<T>>,
    check: impl AsyncFnOnce(Vec<T>) -> Result<Vec<Result<V>>>,
) -> Result<Vec<Result<V>>> {
    let mut accepted = Vec::with_capacity(items.len());
    let mut refusals = Vec::with_capacity(items.len());
    for item in items {
        match item {
            Ok(item) => {
                accepted.push(item);
                refusals.push(None);
            }
            Err(refusal) => refusals.push(Some(refusal)),
        }
    }
    let mut verdicts = check(accepted).await?.into_iter();
    let answers = refusals.into_iter().map(|refusal| match refusal {
        Some(refusal) => Err(refusal),
        None => verdicts.next().unwrap_or_else(|| Err(no_verdict())),
    });
    Ok(answers.collect())
}

/// What is printed for a line, and the exit status that the line calls for.
struct Answer {
    text: String,
    exit: Exit,
}

impl Answer {
    fn new(options: &Options, label: &Label, checked: Result<Checked>) -> Self {
        checked
            .and_then(|checked| Self::for_verdict(options, label, &checked))
            .unwrap_or_else(|problem| Self::for_problem(options, label, &problem))
    }

    fn for_verdict(options: &Options, label: &Label, checked: &Checked) -> Result<Self> {
        let exit = Exit::for_verdict(checked.verdict)?;
        let name = verdict_name(checked.verdict);
        if !options.json {
            return Ok(Self { text: name, exit });
        }
        let mut fields = vec![("verdict", json!(name))];
        fields.extend(checked.statement.iter().flat_map(statement));
        Ok(Self { text: json_line(label, fields), exit })
    }

    fn for_problem(options: &Options, label: &Label, problem: &Problem) -> Self {
        let exit = if problem.is_refusal() { Exit::Refused } else { Exit::Fault };
        let name = if exit == Exit::Refused { "refused" } else { "fault" };
        let text = if options.json {
            let reason = json!(problem.reason_name());
            json_line(
                label,
                vec![("verdict", json!(name)), ("reason", reason), ("message", json!(problem.message))],
            )
        } else {
            // An answer takes one line, whatever its message quotes.
            let message = problem.message.replace(char::is_control, " ");
            format!("{name}: line {}: {message}", label.number)
        };
        Self { text, exit }
    }
}

/// An answer in JSON. The id is echoed as it was written, so that a long number keeps its digits.
fn json_line(label: &Label, fields: Vec<(&str, Value)>) -> String {
    #[derive(Serialize)]
    struct Line<'a> {
        line: u64,
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a RawValue>,
        #[serde(flatten)]
        fields: Map<String, Value>,
    }

    let fields = fields.into_iter().map(|(name, value)| (name.into(), value)).collect();
    let line = Line { line: label.number, id: label.id.as_deref(), fields };
    // JSON has these only as white space, which an id from an indented array may hold.
    serde_json::to_string(&line).expect("its keys are strings").replace(['\r', '\n'], " ")
}
