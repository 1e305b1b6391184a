//! The command line. Results go to stdout; progress, warnings and errors to stderr.

mod admin;
mod args;
mod bench;
mod bls;
mod circuit;
mod client;
mod compute;
mod demo;
mod files;
mod ibe;
mod ipe;
mod job;
mod kzg;
mod lines;
mod mul;
mod plan;
mod print;
mod prove;
mod rtl;
mod secrets;
mod sign;
mod tensor;
mod verify;
mod witness;

use std::{io::BufWriter, path::Path, process::ExitCode, sync::Arc, thread, time::Duration};

use clap::{Args, CommandFactory, FromArgMatches, parser::ValueSource};
use futures::{Stream, StreamExt, stream};
use proverd_engine::DeviceKind;
use proverd_proto::v1::{self, ErrorReason};
use proverd_protocols::{Format, formats::calldata, groth16};
use proverd_scheduler::{Metrics, Tenant};
use tokio::{
    runtime::Builder,
    signal::unix::{SignalKind, signal},
    sync::oneshot,
};

use self::{
    args::{Cli, ClientCommand, Command, Companions, Options, RtlCommand},
    client::{Client, StoredCopy},
    files::{CircuitFiles, Output},
};
use crate::{
    daemon::{self, Config, Daemon, countermeasures::Hardening, devices::Timeouts},
    problem::{Problem, Result},
    workshop::{Circuit, GeneratorFile, Settings, Workshop},
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Done = 0,
    Invalid = 1,
    Refused = 2,
    Fault = 3,
    /// What a shell reports for a command that Ctrl-C ended.
    Interrupted = 130,
}

pub fn main() -> ExitCode {
    let result = parse().and_then(|cli| {
        let serves = matches!(
            cli.command,
            Command::Serve(_) | Command::Worker(_) | Command::Client(ClientCommand::Demo)
        );
        // A client starts faster without worker threads.
        let mut builder = if serves { Builder::new_multi_thread() } else { Builder::new_current_thread() };
        let runtime = builder.enable_all().build().map_err(system_fault)?;
        let result = runtime.block_on(run(cli));
        runtime.shutdown_background();
        result
    });
    let exit = result.unwrap_or_else(|problem| {
        print::error(&problem.to_string());
        if problem.is_refusal() || problem.reason == ErrorReason::Cancelled {
            Exit::Refused
        } else {
            Exit::Fault
        }
    });
    ExitCode::from(exit as u8)
}

fn system_fault(error: impl std::fmt::Display) -> Problem {
    Problem::new(ErrorReason::DeviceFault, error)
}

fn parse() -> Result<Cli> {
    let matches = Cli::command().get_matches();
    let mut cli =
        Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.format(&mut Cli::command()).exit());
    cli.options.names_server = matches.value_source("server") == Some(ValueSource::CommandLine);
    let Command::Serve(config) = &cli.command else { return Ok(cli) };
    let Some(path) = &config.config else { return Ok(cli) };
    let serve =
        Config::apply_file(Cli::command().find_subcommand("serve").cloned().unwrap_or_default(), path)?;
    // Flags and variables have passed, so whatever fails now is in the file.
    let matches = Cli::command().mut_subcommand("serve", |_| serve).try_get_matches();
    matches
        .and_then(|matches| Cli::from_arg_matches(&matches))
        .map_err(|error| bad_setting(&path.display(), &error))
}

fn bad_setting(place: &dyn std::fmt::Display, error: &clap::Error) -> Problem {
    let report = error.to_string();
    let first_line = report.lines().next().unwrap_or_default().trim_start_matches("error: ");
    Problem::bad_request("config", format!("in {place}: {first_line}"))
}

/// Reads a group of `serve` flags from these arguments and the environment.
fn parse_group<Group: Args>(command: clap::Command, arguments: &[&std::ffi::OsStr]) -> Result<Group> {
    let matches = command.no_binary_name(true).try_get_matches_from(arguments);
    matches
        .and_then(|matches| Group::from_arg_matches(&matches))
        .map_err(|error| bad_setting(&"a PROVERD_ variable", &error))
}

fn stop_signals() -> Result<impl Stream<Item = ()> + Unpin> {
    let signals =
        |kind| signal(kind).map(|mut signal| stream::poll_fn(move |context| signal.poll_recv(context)));
    Ok(stream::select(
        signals(SignalKind::terminate()).map_err(system_fault)?,
        signals(SignalKind::interrupt()).map_err(system_fault)?,
    ))
}

/// Completes on a stop signal. A command that does not react, being blocked on a pipe, is ended.
fn interruption() -> Result<oneshot::Receiver<()>> {
    let (runtime, (notify, notified)) =
        (Builder::new_current_thread().enable_all().build().map_err(system_fault)?, oneshot::channel());
    let watch = move || {
        if runtime.block_on(async { stop_signals().ok()?.next().await }).is_some() {
            let _ = notify.send(());
            thread::sleep(Duration::from_secs(1));
            std::process::exit(Exit::Interrupted as i32);
        }
    };
    thread::Builder::new().spawn(watch).map_err(system_fault)?;
    Ok(notified)
}

async fn run(Cli { options, command }: Cli) -> Result<Exit> {
    let command = match command {
        Command::Serve(config) => return serve(&config).await,
        Command::Worker(config) => {
            if options.pin()? == Some(DeviceKind::Tensor) {
                let advice =
                    "a tensor worker is `proverd-tensor`, whose path `proverd tensor install` prints";
                return Err(Problem::bad_request("device", advice));
            }
            let device =
                daemon::devices::local(options.pin()?, &config.hardening)?.map(|recruit| recruit.device);
            config.hardening.check(device.is_some())?;
            config.logging.start();
            return daemon::worker::run(&config, options.allow_plaintext, device, stop_signals()?)
                .await
                .map(|()| Exit::Done);
        }
        Command::Client(command) => command,
    };
    let interrupted = interruption()?;
    // Dropping the work cancels it, and removes its unfinished files.
    tokio::select! {
        result = run_client(&options, command) => result,
        Ok(()) = interrupted => Ok(Exit::Interrupted),
    }
}

async fn run_client(options: &Options, command: ClientCommand) -> Result<Exit> {
    match command {
        ClientCommand::Demo => demo::run(options).await?,
        ClientCommand::Circuit(command) => circuit::run(options, command).await?,
        ClientCommand::Prove(arguments) => prove::run(options, arguments).await?,
        ClientCommand::Witness(arguments) => witness::run(options, arguments).await?,
        ClientCommand::Verify(arguments) => return verify::run(options, arguments).await,
        ClientCommand::Calldata { public, proof } => {
            print::calldata(options, &calldata::from_json(&files::read_proof(&proof, &public)?)?)?;
        }
        ClientCommand::VerifyBatch(arguments) => return verify::run_batch(options, arguments).await,
        ClientCommand::Pairing { operands, value } => compute::pairing(options, operands, value).await?,
        ClientCommand::Msm { operands, group } => compute::msm(options, operands, group).await?,
        ClientCommand::Mul(arguments) => mul::run(options, arguments).await?,
        ClientCommand::Ibe(command) => ibe::run(options, command).await?,
        ClientCommand::Ipe(command) => ipe::run(options, command).await?,
        ClientCommand::Bls(command) => return bls::run(options, command).await,
        ClientCommand::Kzg(command) => return kzg::run(options, command).await,
        ClientCommand::Job(command) => job::run(options, command).await?,
        ClientCommand::Devices { drain, resume } => {
            let client = Client::connect(options).await?;
            if let Some(name) = drain.or(resume.clone()) {
                client
                    .devices()
                    .drain_device(v1::DrainDeviceRequest { name, resume: resume.is_some() })
                    .await?;
            }
            let all = client
                .devices()
                .list_devices(v1::ListDevicesRequest { page_size: 1000, ..Default::default() })
                .await?;
            print::devices(options, &all.get_ref().devices)?;
        }
        ClientCommand::Token(command) => admin::token(options, command).await?,
        ClientCommand::Tenant(command) => admin::tenant(options, command).await?,
        ClientCommand::RotateWitnessKey(arguments) => admin::rotate_witness_key(options, &arguments).await?,
        ClientCommand::Setup { r1cs, zkey } => setup(&r1cs, &zkey).await?,
        ClientCommand::Bench(arguments) => bench::run(options, arguments).await?,
        ClientCommand::Plan(arguments) => plan::run(options, arguments).await?,
        ClientCommand::Rtl(RtlCommand::Build) => rtl::build(options).await?,
        ClientCommand::Rtl(RtlCommand::Schedule(arguments)) => rtl::schedule(options, arguments).await?,
        ClientCommand::Tensor(command) => tensor::run(options, command).await?,
        ClientCommand::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "proverd", &mut script);
            print::line(String::from_utf8_lossy(&script).trim_end())?;
        }
    }
    Ok(Exit::Done)
}

async fn serve(config: &Config) -> Result<Exit> {
    let signals = stop_signals()?;
    config.logging.start();
    Daemon::open(config).await?.run(signals).await.map(|()| Exit::Done)
}

async fn setup(r1cs: &Path, zkey: &Path) -> Result<()> {
    let (r1cs, output) = (files::open(r1cs)?, Output::new(zkey)?);
    let (_spinner, file) = (print::spinner("making the key"), output.file()?);
    let write = move || {
        let mut out = BufWriter::new(file);
        groth16::setup(&*r1cs, &mut out)?;
        Ok::<_, proverd_protocols::Error>(std::io::Write::flush(&mut out)?)
    };
    tokio::task::spawn_blocking(write).await.map_err(system_fault)??;
    output.keep()?;
    print::warning("one party made this key and could forge its proofs; use it for development only");
    Ok(())
}

/// It has the CPU, and the device that the work is pinned to.
fn local_workshop(options: &Options) -> Result<Workshop> {
    let settings: Settings = parse_group(Settings::augment_args(clap::Command::new("proverd")), &[])?;
    let patience: Timeouts = parse_group(Timeouts::augment_args(clap::Command::new("proverd")), &[])?;
    let hardening: Hardening = parse_group(Hardening::augment_args(clap::Command::new("proverd")), &[])?;
    let registry = prometheus::Registry::new();
    let devices = daemon::devices::local(options.pin()?, &hardening)?.into_iter().collect();
    let mut workshop =
        Workshop::new(&settings, devices, patience.watchdog(), &registry, &Metrics::new(&registry))?;
    workshop.module_cache = daemon::devices::cache_folder().ok().map(|folder| folder.join("generators"));
    Ok(workshop)
}

/// Where a proof is made or verified.
enum Place {
    InProcess(Box<Workshop>, Arc<Circuit>),
    Daemon(Client, v1::CircuitRef),
}

impl Place {
    async fn find(
        options: &Options,
        circuit: &Path,
        companions: &Companions,
        needs_daemon: bool,
    ) -> Result<Self> {
        if let Some(name) = files::circuit_name(options, circuit) {
            let given = [("r1cs", &companions.r1cs), ("wasm", &companions.wasm)];
            if let Some((flag, _)) = given.into_iter().find(|(_, path)| path.is_some()) {
                return Err(Problem::bad_request(
                    flag,
                    format!(
                        "--{flag} goes with a key file; give a named circuit its {flag} in `circuit add`"
                    ),
                ));
            }
            return Self::named(options, name).await;
        }
        let files = files::open_circuit(options, circuit, companions)?;
        if files.sources.format == Format::Eip4844 {
            return Err(proverd_protocols::kzg::setup_instead_of_key().into());
        }
        Self::of_files(options, files, needs_daemon).await
    }

    fn on_daemon(client: Client, reference: v1::circuit_ref::Reference) -> Self {
        Self::Daemon(client, v1::CircuitRef { reference: Some(reference) })
    }

    async fn named(options: &Options, name: &str) -> Result<Self> {
        let client = Client::connect(options).await?;
        circuit::check_key_flags(options, &client, name).await?;
        Ok(Self::on_daemon(client, v1::circuit_ref::Reference::Name(name.into())))
    }

    async fn of_files(options: &Options, files: CircuitFiles, needs_daemon: bool) -> Result<Self> {
        if needs_daemon || options.server().is_some() {
            let client = Client::connect(options).await?;
            let files = client.upload_circuit(files, StoredCopy::Keep).await?;
            return Ok(Self::on_daemon(client, v1::circuit_ref::Reference::Files(files)));
        }
        let workshop = local_workshop(options)?;
        let key = workshop.open_key(files.sources.clone()).await?;
        Ok(Self::InProcess(
            Box::new(workshop),
            Arc::new(Circuit {
                tenant: Tenant::named(Tenant::DEFAULT),
                cache_key: String::new(),
                key_sha256: files::digest_of_setup(&files.sources)?,
                allows_forgeable_key: files.allows_forgeable_key,
                key,
                sources: files.sources,
                generator: files
                    .generator
                    .map(|source| GeneratorFile { cache_key: "generator".into(), source }),
            }),
        ))
    }
}
