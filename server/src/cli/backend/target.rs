//! From the argument that names a circuit or a KZG setup to a backend that has it.

use std::path::Path;

use proverd_client::Client;
use proverd_proto::v1::{self, circuit_ref::Reference};
use proverd_protocols::{Format, KeyHeader, NamedHashes, TrustedValues};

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
    Files(Box<CircuitSources>),
}

/// A backend, and what its requests name the command's circuit by.
pub struct Target<B: ?Sized = dyn Backend> {
    pub backend: Box<B>,
    pub circuit: v1::CircuitRef,
    /// The format and the header of its key, if that was given as a file.
    pub key_file: Option<(Format, KeyHeader)>,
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
        Ok(Self::Files(sources.into()))
    }

    /// Reads the argument of `--setup`.
    pub fn setup(options: &Options, argument: &'a Path) -> Result<Self> {
        match files::circuit_name(options, argument) {
            Some(name) => Ok(Self::Name(name)),
            None => Ok(Self::Files(CircuitSources::open_setup(options, argument)?.into())),
        }
    }

    /// Readies the circuit on the backend that the flags choose. A name always means a daemon.
    pub async fn load(self, options: &Options) -> Result<Target> {
        let Self::Files(sources) = self else {
            let Target { backend, circuit, key_file } = self.load_on_daemon(options).await?;
            return Ok(Target { backend, circuit, key_file });
        };
        let mut backend = choice::open(options).await?;
        let key_file = Some((sources.key.format, sources.header.clone()));
        let circuit = backend.load_circuit(*sources).await?;
        Ok(Target { backend, circuit, key_file })
    }

    /// Readies the circuit on a daemon even without `--server`, as a durable job needs.
    pub async fn load_on_daemon(self, options: &Options) -> Result<Target<Client>> {
        let mut client = remote::connect(options).await?;
        let mut key_file = None;
        let circuit = match self {
            Self::Name(name) => {
                check_key_flags(options, &client, name).await?;
                v1::CircuitRef { reference: Some(Reference::Name(name.into())) }
            }
            Self::Files(sources) => {
                key_file = Some((sources.key.format, sources.header.clone()));
                client.load_circuit(*sources).await?
            }
        };
        Ok(Target { backend: Box::new(client), circuit, key_file })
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
    let trusted = options.trusted_values();
    if given == NamedHashes::default() && trusted == TrustedValues::default() && !options.allow_forgeable_key
    {
        return Ok(());
    }
    let circuit = client.get_circuit(name).await?;
    let files = circuit.files.unwrap_or_default();
    let registered = convert::given_hashes(&files)?;
    let is_forgeable = !circuit.warnings.is_empty();
    let mut values = trusted.by_field().into_iter().zip(convert::given_trusted_values(&files)?.by_field());
    let other_value = values.find(|((_, given), (_, registered))| given.is_some() && given != registered);
    let field = if let Some(((field, _), _)) = other_value {
        field
    } else if given.commitment.is_some() && given.commitment != registered.commitment {
        "hash"
    } else if given.transcript.is_some() && given.transcript != registered.transcript {
        "transcript"
    } else if options.allow_forgeable_key && is_forgeable && !files.allow_forgeable_key {
        "allow-forgeable-key"
    } else {
        return Ok(());
    };
    let flag = field.replace('_', "-");
    let message = format!(
        "the circuit {name} was not registered with that --{flag}; give the flag to `circuit add --replace`"
    );
    Err(Problem::bad_request(field, message))
}
