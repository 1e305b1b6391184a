//! The functions that circom has a module import: for its errors, and for `log()`.

use proverd_algebra::lanes::Isa;
use proverd_protocols::{Reason, Refusal};
use ruint::aliases::U256;
use wasmtime::{Caller, Extern, InstancePre, Linker, Module};

use crate::{GENERATOR, field, not_circoms, refusal, sandbox::State};

/// circom's buffer for a message is no longer.
const MAX_MESSAGE_BYTES: usize = 256;
const MAX_PLACES: usize = 8;

/// The codes of `exceptionHandler`.
const SIGNAL_NOT_FOUND: i32 = 1;
const ASSERT_FAILED: i32 = 4;
const OUT_OF_MEMORY: i32 = 5;

/// "Num2Bits_1, line 38" from "Error in template Num2Bits_1 line: 38". Any other text could hold a secret.
fn place(message: &str) -> Option<String> {
    let (kind, rest) = message.strip_prefix("Error in ")?.split_once(' ')?;
    let (name, line) = rest.split_once(" line: ")?;
    let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_$".contains(c));
    let line = line.parse::<u32>().ok().filter(|_| is_name && matches!(kind, "template" | "function"))?;
    Some(format!("{kind} {name}, line {line}"))
}

fn read_message(caller: &mut Caller<State>) -> wasmtime::Result<String> {
    let Some(Extern::Func(next)) = caller.get_export("getMessageChar") else { return Ok(String::new()) };
    let (next, mut message) = (next.typed::<(), u32>(&*caller)?, Vec::new());
    while message.len() < MAX_MESSAGE_BYTES
        && let Ok(byte @ 1..) = u8::try_from(next.call(&mut *caller, ())?)
    {
        message.push(byte);
    }
    Ok(String::from_utf8_lossy(&message).into())
}

fn log_text(mut caller: Caller<State>) -> wasmtime::Result<()> {
    let text = if caller.data().log.is_some() { read_message(&mut caller)? } else { String::new() };
    match &mut caller.data_mut().log {
        Some(log) if text == "\n" => log.end_line(),
        Some(log) => log.add(&text),
        None => {}
    }
    Ok(())
}

fn log_value(mut caller: Caller<State>, ends_line: bool) -> wasmtime::Result<()> {
    if caller.data().log.is_none() {
        return Ok(());
    }
    let Some(Extern::Func(read)) = caller.get_export("readSharedRWMemory") else { return Ok(()) };
    let (read, mut value) = (read.typed::<u32, u32>(&caller)?, U256::ZERO);
    for word in (0..8).rev() {
        value = value << 32 | U256::from(read.call(&mut caller, word)?);
    }
    if let Some(log) = &mut caller.data_mut().log {
        log.add(&value.to_string());
        if ends_line {
            log.end_line();
        }
    }
    Ok(())
}

fn note_place(caller: &mut Caller<State>) -> wasmtime::Result<()> {
    let message = read_message(caller)?;
    let places = &mut caller.data_mut().failed_at;
    places.extend(place(&message).filter(|_| places.len() < MAX_PLACES));
    Ok(())
}

pub(crate) fn failed_assertion(places: &[String]) -> Refusal {
    let place =
        if places.is_empty() { String::new() } else { format!(", in {}", places.join(", called from ")) };
    refusal(Reason::AssertionFailed, "input", format!("the inputs fail an assertion of the circuit{place}"))
}

fn exception(mut caller: Caller<State>, code: i32) -> wasmtime::Result<()> {
    // Before 2.0.7 there is no `printErrorMessage`, and the message waits here.
    if code == ASSERT_FAILED && caller.data().failed_at.is_empty() {
        note_place(&mut caller)?;
    }
    Err(match code {
        ASSERT_FAILED => failed_assertion(&caller.data().failed_at),
        SIGNAL_NOT_FOUND => {
            refusal(Reason::InputMismatch, "input", "the circuit lacks one of the input signals")
        }
        OUT_OF_MEMORY => {
            refusal(Reason::GeneratorOutOfMemory, GENERATOR, "the witness generator ran out of memory")
        }
        2 | 3 | 6 => refusal(Reason::InputMismatch, "input", "an input signal is set twice, or past its end"),
        _ => {
            refusal(Reason::GeneratorInvalid, GENERATOR, "the witness generator failed with an unknown error")
        }
    }
    .into())
}

fn linker(module: &Module, isa: Isa) -> wasmtime::Result<Linker<State>> {
    let mut linker = Linker::new(module.engine());
    linker.func_wrap("runtime", "exceptionHandler", exception)?;
    linker.func_wrap("runtime", "printErrorMessage", |mut caller: Caller<State>| note_place(&mut caller))?;
    linker.func_wrap("runtime", "writeBufferMessage", log_text)?;
    // Before 2.0.7, `log()` takes one value and no text.
    let logs_lines = module.imports().all(|import| import.name() != "writeBufferMessage");
    linker.func_wrap("runtime", "showSharedRWMemory", move |caller: Caller<State>| {
        log_value(caller, logs_lines)
    })?;
    linker.func_wrap("runtime", "printDebug", |_: i32| ())?;
    field::define_imports(&mut linker, isa)?;
    Ok(linker)
}

pub(crate) fn link(module: &Module, isa: Isa) -> Result<InstancePre<State>, Refusal> {
    if ["getFrLen", "getNVars"].iter().all(|name| module.get_export(name).is_some()) {
        let message = "the witness generator was made by circom 1; compile the circuit with circom 2, or send a .wtns file";
        return Err(refusal(Reason::GeneratorInvalid, GENERATOR, message));
    }
    linker(module, isa).and_then(|linker| linker.instantiate_pre(module)).map_err(not_circoms)
}
