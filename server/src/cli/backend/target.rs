//! From the argument that names a circuit or a KZG setup to a backend that has it.

use std::path::Path;

use proverd_client::Client;
use proverd_proto::v1::{self, circuit_ref::Reference};
use proverd_protocols::NamedHashes;

use super::{choice, interface::Backend};
use crate::{
    cli::{
        files::{self, CircuitSources, Companions},
        options::Options,
        remote,
    },
    convert,
    problem::{Problem, Result},
};

/// A circuit or a KZG setup, as the user gave it.
pub enum CircuitArgument<'a> {
    /// The name that it is registered under, which only a daemon knows.
    Name(&'a str),
    /// Its files, which any backend can load.
    Files(CircuitSources),
}

/// A backend, and what its requests name the command's circuit by.
pub struct Target<B: ?Sized = dyn Backend> {
    pub backend: Box<B>,
    pub circuit: v1::CircuitRef,
}

impl<'a> CircuitArgument<'a> {
    /// Reads the argument of a command that proves or verifies. A file that is a KZG setup is refused.
    pub fn circuit(options: &Options, argument: &'a Path, companions: &Companions) -> Result<Self> {
        if let Some(name) = files::circuit_name(options, argument) {
            check_no_companions(companions)?;
            return Ok(Self::Name(name));
        }
        let sources = CircuitSources::open(options, argument, companions)?;
        sources.key.format.require_circuit()?;
        Ok(Self::Files(sources))
    }

    /// Reads the argument of `--setup`.
    pub fn setup(options: &Options, argument: &'a Path) -> Result<Self> {
        match files::circuit_name(options, argument) {
            Some(name) => Ok(Self::Name(name)),
            None => Ok(Self::Files(CircuitSources::open_setup(options, argument)?)),
        }
    }

    /// Readies the circuit on the backend that the flags choose. A name always means a daemon.
    pub async fn load(self, options: &Options) -> Result<Target> {
        let Self::Files(sources) = self else {
            let Target { backend, circuit } = self.load_on_daemon(options).await?;
            return Ok(Target { backend, circuit });
        };
        let mut backend = choice::open(options).await?;
        let circuit = backend.load_circuit(sources).await?;
        Ok(Target { backend, circuit })
    }

    /// Readies the circuit on a daemon even without `--server`, as a durable job needs.
    pub async fn load_on_daemon(self, options: &Options) -> Result<Target<Client>> {
        let mut client = remote::connect(options).await?;
        let circuit = match self {
            Self::Name(name) => {
                check_key_flags(options, &client, name).await?;
                v1::CircuitRef { reference: Some(Reference::Name(name.into())) }
            }
            Self::Files(sources) => client.load_circuit(sources).await?,
        };
        Ok(Target { backend: Box::new(client), circuit })
    }
}

/// Refuses files beside a name, since a registered circuit has its own.
fn check_no_companions(companions: &Companions) -> Result<()> {
    for (flag, path) in [("r1cs", &companions.r1cs), ("wasm", &companions.wasm)] {
        if path.is_some() {
            let message =
                format!("--{flag} goes with a key file; give a named circuit its {flag} in `circuit add`");
            return Err(Problem::bad_request(flag, message));
        }
    }
    Ok(())
}

/// Refuses flags beside a name that disagree with those that the circuit was registered with.
async fn check_key_flags(options: &Options, client: &Client, name: &str) -> Result<()> {
    let given = options.hashes();
    if given == NamedHashes::default() && !options.allow_forgeable_key {
        return Ok(());
    }
    let circuit = client.get_circuit(name).await?;
    let files = circuit.files.unwrap_or_default();
    let registered = convert::given_hashes(&files)?;
    let is_forgeable = !circuit.warnings.is_empty();
    let flag = if given.commitment.is_some() && given.commitment != registered.commitment {
        "hash"
    } else if given.transcript.is_some() && given.transcript != registered.transcript {
        "transcript"
    } else if options.allow_forgeable_key && is_forgeable && !files.allow_forgeable_key {
        "allow-forgeable-key"
    } else {
        return Ok(());
    };
    let message = format!(
        "the circuit {name} was not registered with that --{flag}; give the flag to `circuit add --replace`"
    );
    Err(Problem::bad_request(flag, message))
}
