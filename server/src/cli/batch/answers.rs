//! Checking the chunks of a batch side by side, and printing their answers in order.

use std::pin::pin;

use futures::StreamExt;
use proverd_proto::v1::{ErrorReason, Verdict};
use serde_json::json;

use super::chunks::{BatchFile, Chunk};
use crate::{
    cli::{exit::Exit, fault::no_verdict, options::Options, print},
    problem::{Problem, Result},
};

/// Enough to keep sixteen cores busy.
const CHUNKS_IN_FLIGHT: usize = 32;

/// Prints an answer for each line that is not blank, and returns the worst.
///
/// `parse` reads the item on a line. `check` gives the verdicts on the items of one chunk, in order.
pub async fn answer_lines<T: Send + 'static>(
    options: &Options,
    file: BatchFile,
    parse: impl Fn(&str) -> Result<T> + Send + 'static,
    check: impl AsyncFn(Vec<T>) -> Result<Vec<Result<Verdict>>>,
) -> Result<Exit> {
    let progress = file.progress.clone();
    let path = file.path.clone();
    let check_unless_empty =
        async |items: Vec<T>| if items.is_empty() { Ok(Vec::new()) } else { check(items).await };
    let check_chunk = async |chunk: Result<Chunk<T>>| {
        let Chunk { numbers, items } = chunk?;
        let verdicts = in_order(items, &check_unless_empty).await?;
        Ok::<_, Problem>(Chunk { numbers, items: verdicts })
    };
    let mut checked = pin!(file.into_chunks(parse).map(check_chunk).buffered(CHUNKS_IN_FLIGHT));

    let mut worst = None;
    let mut count = 0;
    while let Some(chunk) = checked.next().await {
        let Chunk { numbers, items: verdicts } = chunk?;
        let mut texts = Vec::with_capacity(numbers.len());
        for (number, verdict) in numbers.into_iter().zip(verdicts) {
            let answer = Answer::new(options, number, verdict);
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
pub async fn in_order<T>(
    items: Vec<Result<T>>,
    check: impl AsyncFnOnce(Vec<T>) -> Result<Vec<Result<Verdict>>>,
) -> Result<Vec<Result<Verdict>>> {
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
    fn new(options: &Options, number: u64, verdict: Result<Verdict>) -> Self {
        verdict
            .and_then(|verdict| Self::for_verdict(options, number, verdict))
            .unwrap_or_else(|problem| Self::for_problem(options, number, &problem))
    }

    fn for_verdict(options: &Options, number: u64, verdict: Verdict) -> Result<Self> {
        let exit = Exit::for_verdict(verdict)?;
        let name = print::verdict_name(verdict);
        let text = if options.json { json!({ "line": number, "verdict": name }).to_string() } else { name };
        Ok(Self { text, exit })
    }

    fn for_problem(options: &Options, number: u64, problem: &Problem) -> Self {
        let exit = if problem.is_refusal() { Exit::Refused } else { Exit::Fault };
        let name = if exit == Exit::Refused { "refused" } else { "fault" };
        let text = if options.json {
            let reason = problem.reason_name();
            json!({ "line": number, "verdict": name, "reason": reason, "message": problem.message })
                .to_string()
        } else {
            // An answer takes one line, whatever its message quotes.
            let message = problem.message.replace(char::is_control, " ");
            format!("{name}: line {number}: {message}")
        };
        Self { text, exit }
    }
}
