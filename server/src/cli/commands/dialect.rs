//! How `verify` and `verify-batch` learn what they need to read the proofs that do not say what they are.

use proverd_engine::Curve;
use proverd_proto::v1::{self, circuit_ref::Reference};
use proverd_protocols::{Format, System, formats::Dialect};

use crate::{
    cli::{backend::Target, options::Options},
    convert,
    problem::{Problem, Result},
};

/// Finds out about the key. Refuses a KZG setup, and a key that `--curve` or `--system` contradicts.
pub async fn dialect_of(options: &Options, target: &Target) -> Result<Dialect> {
    let key = match (&target.key_file, &target.circuit.reference) {
        (Some((format, header)), _) => Dialect::of(*format, header.circuit()?),
        (None, Some(Reference::Name(name))) => {
            of_registered(options, target.backend.registered_circuit(name).await?)?
        }
        (None, _) => return Err(Problem::missing("circuit")),
    };
    options.check_curve(key.curve)?;
    if let Some(given) = options.system
        && given != key.system
    {
        return Err(key.system.instead_of("key", given).into());
    }
    let format = options.format.map_or(key.format, Format::from);
    // Another format would read a line's bare proof, and pass over the receipt beside it.
    if let Some(zkvm) = key.format.zkvm()
        && format != key.format
    {
        let message = format!("the circuit takes the receipts of {}; leave out --format", zkvm.title());
        return Err(Problem::bad_request("format", message));
    }
    Ok(Dialect { format, ..key })
}

/// A circuit that is not ready may lack its system and its curve. The daemon then refuses each proof itself.
fn of_registered(options: &Options, circuit: v1::Circuit) -> Result<Dialect> {
    let files = circuit.files.unwrap_or_default();
    let system = match convert::given_system(files.system)? {
        Some(kind) => kind.system()?,
        None => options.system.unwrap_or(System::IF_UNNAMED),
    };
    Ok(Dialect {
        format: convert::given_format(files.format)?,
        system,
        curve: convert::given_curve(files.curve)?.or(options.curve).unwrap_or(Curve::Bn254),
        public_signals: circuit.public_signals as u32,
    })
}
