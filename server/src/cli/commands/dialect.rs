//! How `verify` and `verify-batch` read the proofs that do not say what they are.

use proverd_protocols::{Format, System};

use crate::{
    cli::{backend::Target, options::Options},
    convert,
    problem::Result,
};

/// What is needed to read a binary proof or calldata.
#[derive(Clone, Copy)]
pub struct Dialect {
    /// That of `--format`, or else the key's.
    pub format: Format,
    /// The key's.
    pub system: System,
}

impl Dialect {
    /// Asks the backend about the key. Refuses a KZG setup, and a key that `--curve` or `--system` contradicts.
    pub async fn of(options: &Options, target: &Target) -> Result<Self> {
        let key = target.backend.describe_circuit(&target.circuit).await?;
        if let Some(curve) = convert::given_curve(key.curve)? {
            options.check_curve(curve)?;
        }
        let system = match convert::given_system(key.system)? {
            Some(kind) => {
                let system = kind.system()?;
                check_system(options, system)?;
                system
            }
            None => System::IF_UNNAMED,
        };
        let format = match options.format {
            Some(toolchain) => toolchain.into(),
            None => convert::given_format(key.format)?,
        };
        Ok(Self { format, system })
    }
}

fn check_system(options: &Options, actual: System) -> Result<()> {
    match options.system {
        Some(given) if given != actual => Err(actual.instead_of("key", given).into()),
        _ => Ok(()),
    }
}
