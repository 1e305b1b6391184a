//! How this crate words a refusal.

use proverd_protocols::{Reason, Refusal};

/// The name by which a refusal blames the module.
pub(crate) const GENERATOR: &str = "witness_generator";
/// The name by which a refusal blames the circuit's inputs.
pub(crate) const INPUT: &str = "input";

const MAX_CAUSE_CHARS: usize = 200;

/// A refusal that blames [`GENERATOR`] or [`INPUT`].
pub(crate) fn refusal(reason: Reason, input: &'static str, message: impl Into<String>) -> Refusal {
    Refusal { reason, input, message: message.into() }
}

/// Refuses a module that does something which no generator of circom 2 does.
pub(crate) fn invalid_generator(cause: impl std::fmt::Display) -> Refusal {
    // The cause may quote the module's own names.
    let cause: String = cause.to_string().chars().take(MAX_CAUSE_CHARS).map(printable).collect();
    let message = format!("the .wasm is no witness generator of circom 2: {cause}");
    refusal(Reason::GeneratorInvalid, GENERATOR, message)
}

/// Refuses inputs that fail an assertion. `places` is the stack of templates and functions, innermost first.
pub(crate) fn failed_assertion(places: &[String]) -> Refusal {
    let mut message = String::from("the inputs fail an assertion of the circuit");
    if !places.is_empty() {
        message += ", in ";
        message += &places.join(", called from ");
    }
    refusal(Reason::AssertionFailed, INPUT, message)
}

/// A character of a module's text, or a space for a control character. A module must not steer the terminal.
pub(crate) fn printable(character: char) -> char {
    if character.is_control() { ' ' } else { character }
}
