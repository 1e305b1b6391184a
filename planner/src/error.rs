//! Why a plan is refused.

use std::collections::BTreeSet;

/// What is wrong with a plan, in words for its author.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub(crate) String);

/// The result of reading a plan.
pub type Result<T, E = Refusal> = std::result::Result<T, E>;

/// Refuses a name that occurs twice. `what` is the plural of what is named.
pub fn refuse_repeats<'a>(what: &str, names: impl IntoIterator<Item = &'a str>) -> Result<()> {
    let mut seen = BTreeSet::new();
    for name in names {
        if !seen.insert(name) {
            return Err(Refusal(format!("two {what} are named \"{name}\"")));
        }
    }
    Ok(())
}
