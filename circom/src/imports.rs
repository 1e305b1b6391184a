//! The functions that circom has a module import: for its errors, and for `log()`.

use proverd_algebra::lanes::Isa;
use proverd_protocols::{Reason, Refusal};
use ruint::aliases::U256;
use wasmtime::{Caller, Extern, InstancePre, Linker, Module};

use crate::{
    field,
    refusal::{GENERATOR, INPUT, failed_assertion, invalid_generator, refusal},
    sandbox::State,
};

/// The size of circom's buffer for a message.
const MAX_MESSAGE_BYTES: usize = 256;
/// The most templates and functions that a failed assertion's message names.
const MAX_PLACES: usize = 8;
/// The 32-bit words of a field element in the shared memory.
const ELEMENT_WORDS: u32 = 8;

// The codes of `exceptionHandler`.
const SIGNAL_NOT_FOUND: i32 = 1;
const TOO_MANY_SIGNALS: i32 = 2;
const SIGNAL_ALREADY_SET: i32 = 3;
const ASSERT_FAILED: i32 = 4;
const OUT_OF_MEMORY: i32 = 5;
const INDEX_PAST_END: i32 = 6;

/// Reads the place of a failure from circom's message: "template Num2Bits_1, line 38" from "Error in template
/// Num2Bits_1 line: 38". Any other text could hold a secret, and gives `None`.
fn parse_place(message: &str) -> Option<String> {
    let (kind, rest) = message.strip_prefix("Error in ")?.split_once(' ')?;
    let (name, line) = rest.split_once(" line: ")?;
    let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_$".contains(c));
    if !is_name || !matches!(kind, "template" | "function") {
        return None;
    }
    let line: u32 = line.parse().ok()?;
    Some(format!("{kind} {name}, line {line}"))
}

/// Reads the message that the module has ready, one character at a time.
fn read_message(caller: &mut Caller<State>) -> wasmtime::Result<String> {
    let Some(Extern::Func(next)) = caller.get_export("getMessageChar") else { return Ok(String::new()) };
    let next = next.typed::<(), u32>(&*caller)?;
    let mut message = Vec::new();
    while message.len() < MAX_MESSAGE_BYTES
        && let Ok(byte @ 1..) = u8::try_from(next.call(&mut *caller, ())?)
    {
        message.push(byte);
    }
    Ok(String::from_utf8_lossy(&message).into())
}

/// Logs the module's message. A lone newline ends the line.
fn log_text(mut caller: Caller<State>) -> wasmtime::Result<()> {
    let text = if caller.data().log.is_some() { read_message(&mut caller)? } else { String::new() };
    match &mut caller.data_mut().log {
        Some(log) if text == "\n" => log.end_line(),
        Some(log) => log.add(&text),
        None => {}
    }
    Ok(())
}

/// Logs the field element in the shared memory.
fn log_value(mut caller: Caller<State>, ends_line: bool) -> wasmtime::Result<()> {
    if caller.data().log.is_none() {
        return Ok(());
    }
    let Some(Extern::Func(read)) = caller.get_export("readSharedRWMemory") else { return Ok(()) };
    let read = read.typed::<u32, u32>(&caller)?;
    let mut value = U256::ZERO;
    for word in (0..ELEMENT_WORDS).rev() {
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

/// Records the place that the module's message names, for the message of a failed assertion.
fn record_place(caller: &mut Caller<State>) -> wasmtime::Result<()> {
    let message = read_message(caller)?;
    let places = &mut caller.data_mut().failed_at;
    if places.len() < MAX_PLACES
        && let Some(place) = parse_place(&message)
    {
        places.push(place);
    }
    Ok(())
}

/// Stops the module with the refusal that its error code stands for.
fn exception(mut caller: Caller<State>, code: i32) -> wasmtime::Result<()> {
    // Before 2.0.7 there is no `printErrorMessage`, and the message waits here.
    if code == ASSERT_FAILED && caller.data().failed_at.is_empty() {
        record_place(&mut caller)?;
    }
    let refused = match code {
        ASSERT_FAILED => failed_assertion(&caller.data().failed_at),
        SIGNAL_NOT_FOUND => {
            refusal(Reason::InputMismatch, INPUT, "the circuit lacks one of the input signals")
        }
        OUT_OF_MEMORY => {
            refusal(Reason::GeneratorOutOfMemory, GENERATOR, "the witness generator ran out of memory")
        }
        TOO_MANY_SIGNALS | SIGNAL_ALREADY_SET | INDEX_PAST_END => {
            refusal(Reason::InputMismatch, INPUT, "an input signal is set twice, or past its end")
        }
        _ => {
            refusal(Reason::GeneratorInvalid, GENERATOR, "the witness generator failed with an unknown error")
        }
    };
    Err(refused.into())
}

fn linker(module: &Module, isa: Isa) -> wasmtime::Result<Linker<State>> {
    let mut linker = Linker::new(module.engine());
    linker.func_wrap("runtime", "exceptionHandler", exception)?;
    linker
        .func_wrap("runtime", "printErrorMessage", |mut caller: Caller<State>| record_place(&mut caller))?;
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

/// Resolves a module's imports, and refuses one that imports anything else.
pub(crate) fn link(module: &Module, isa: Isa) -> Result<InstancePre<State>, Refusal> {
    let is_circom_1 = ["getFrLen", "getNVars"].iter().all(|name| module.get_export(name).is_some());
    if is_circom_1 {
        let message = "the witness generator was made by circom 1; compile the circuit with circom 2, or send a .wtns file";
        return Err(refusal(Reason::GeneratorInvalid, GENERATOR, message));
    }
    let linker = linker(module, isa).map_err(invalid_generator)?;
    linker.instantiate_pre(module).map_err(invalid_generator)
}
