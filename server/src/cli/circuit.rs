use std::time::Duration;

use proverd_proto::v1::{self, CircuitState, circuit_ref::Reference};
use proverd_protocols::NamedHashes;

use super::{
    args::{CircuitCommand, Options, Replacing},
    client::{Client, StoredCopy, patiently},
    files::{self, CircuitFiles},
    print,
};
use crate::{
    convert,
    problem::{Problem, Result},
};

const LONGEST_POLL: Duration = Duration::from_millis(250);

pub async fn run(options: &Options, command: CircuitCommand) -> Result<()> {
    let connect = || Client::connect(options);
    match command {
        CircuitCommand::Add { name, key, companions, replacing } => {
            convert::check_name(&name)?;
            let files = files::open_circuit(options, &key, &companions)?;
            let circuit = add(&connect().await?, name, files, replacing).await?;
            print::warnings(&circuit.warnings);
            print::circuit(options, &circuit)
        }
        CircuitCommand::List => {
            let (mut service, mut circuits, mut page_token) =
                (connect().await?.circuits(), Vec::new(), String::new());
            loop {
                let page = service
                    .list_circuits(v1::ListCircuitsRequest { page_size: 1000, page_token })
                    .await?
                    .into_inner();
                circuits.extend(page.circuits);
                page_token = page.next_page_token;
                if page_token.is_empty() {
                    return print::circuits(options, &circuits);
                }
            }
        }
        CircuitCommand::Show { name } => {
            let circuit =
                connect().await?.circuits().get_circuit(v1::GetCircuitRequest { name }).await?.into_inner();
            print::warnings(&circuit.warnings);
            print::circuit(options, &circuit)
        }
        CircuitCommand::Export { name } => {
            let circuit = Some(v1::CircuitRef { reference: Some(Reference::Name(name)) });
            let mut chunks = connect()
                .await?
                .circuits()
                .export_verifying_key(v1::ExportVerifyingKeyRequest { circuit })
                .await?;
            let mut file = Vec::new();
            while let Some(chunk) = chunks.get_mut().message().await? {
                file.extend(chunk.data);
            }
            print::bytes(&file)
        }
        CircuitCommand::Remove { name } => Ok(connect()
            .await?
            .circuits()
            .delete_circuit(v1::DeleteCircuitRequest { name })
            .await
            .map(drop)?),
    }
}

/// Returns the circuit once it is ready. A refused one is not left behind.
pub async fn add(
    client: &Client,
    name: String,
    files: CircuitFiles,
    replacing: Replacing,
) -> Result<v1::Circuit> {
    let files = Some(client.upload_circuit(files, StoredCopy::Recheck).await?);
    let mut service = client.circuits();
    let _spinner = print::spinner("checking the key");
    if let Replacing { replace: true, drop_wasm, drop_r1cs } = replacing {
        let request = v1::ReplaceCircuitRequest { name, files, drop_r1cs, drop_witness_generator: drop_wasm };
        return patiently(async || Ok(service.replace_circuit(request.clone()).await?.into_inner())).await;
    }
    let mut circuit =
        service.create_circuit(v1::CreateCircuitRequest { name: name.clone(), files }).await?.into_inner();
    let mut pause = Duration::from_millis(4);
    while circuit.state() == CircuitState::Validating {
        tokio::time::sleep(pause).await;
        pause = LONGEST_POLL.min(pause * 3 / 2);
        circuit = service.get_circuit(v1::GetCircuitRequest { name: name.clone() }).await?.into_inner();
    }
    let Some(problem) = circuit.problem.take() else { return Ok(circuit) };
    if circuit.state() == CircuitState::Failed {
        // The refusal matters more than a failure to tidy up.
        let _ = service.delete_circuit(v1::DeleteCircuitRequest { name }).await;
    }
    Err(problem.into())
}

/// A registered circuit has its own flags, so those that come with its name can only agree with them.
pub async fn check_key_flags(options: &Options, client: &Client, name: &str) -> Result<()> {
    let given = options.hashes();
    if given == NamedHashes::default() && !options.allow_forgeable_key {
        return Ok(());
    }
    let circuit =
        client.circuits().get_circuit(v1::GetCircuitRequest { name: name.into() }).await?.into_inner();
    let files = circuit.files.unwrap_or_default();
    let registered = convert::given_hashes(&files)?;
    let is_forgeable = !circuit.warnings.is_empty();
    let disagreements = [
        ("hash", given.commitment.is_some() && given.commitment != registered.commitment),
        ("transcript", given.transcript.is_some() && given.transcript != registered.transcript),
        ("allow-forgeable-key", options.allow_forgeable_key && is_forgeable && !files.allow_forgeable_key),
    ];
    let Some((flag, _)) = disagreements.into_iter().find(|(_, disagrees)| *disagrees) else { return Ok(()) };
    let message = format!(
        "the circuit {name} was not registered with that --{flag}; give the flag to `circuit add --replace`"
    );
    Err(Problem::bad_request(flag, message))
}
