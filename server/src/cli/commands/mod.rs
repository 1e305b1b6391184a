//! The list of commands, and the dispatch to their modules. Each module owns its command's arguments.
//!
//! Commands and flags are a contract with users' scripts, and their doc comments are the text of `--help`.

mod bench;
mod bls;
mod calldata;
mod circuit;
mod completions;
mod demo;
mod devices;
mod dialect;
mod ibe;
mod ipe;
mod job;
mod kzg;
mod msm;
mod mul;
mod operands;
mod pairing;
mod plan;
mod prove;
mod prove_batch;
mod rotate_witness_key;
mod rtl;
mod serve;
mod setup;
mod tenant;
mod tensor;
mod token;
mod verify;
mod verify_batch;
mod witness;
mod worker;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand, parser::ValueSource};

use super::{exit::Exit, options::Options, signals};
use crate::{
    config::{ServeConfig, WorkerConfig},
    problem::Result,
};

/// Makes and verifies zero-knowledge proofs, as a gRPC daemon or by itself.
#[derive(Parser)]
#[command(
    name = "proverd",
    version,
    after_help = "In place of a file, - is the standard input or output.\nExit status: 0 done or valid, 1 invalid, 2 refused input or usage, 3 service fault."
)]
pub struct Cli {
    #[command(flatten)]
    options: Options,
    #[command(subcommand)]
    command: Command,
}

/// The two servers, which drain on a stop signal, and then all other commands.
#[derive(Subcommand)]
enum Command {
    /// Run the daemon
    Serve(Box<ServeConfig>),
    /// Offer this machine's device to daemons elsewhere
    Worker(Box<WorkerConfig>),
    #[command(flatten)]
    Client(ClientCommand),
}

/// The commands that a stop signal interrupts, in the order of `--help`.
#[derive(Subcommand)]
enum ClientCommand {
    /// Start a daemon, then prove and verify a built-in circuit over gRPC
    Demo,
    /// Register circuits with the daemon
    #[command(subcommand)]
    Circuit(circuit::CircuitCommand),
    /// Make a proof; takes the arguments of rapidsnark and of `snarkjs groth16 prove` or `plonk prove`
    Prove(prove::Prove),
    /// Make a proof from the inputs on each line of a file, and print lines that verify-batch reads
    ProveBatch(prove_batch::ProveBatch),
    /// Compute a witness here, and show the circuit's log(); takes the arguments of `snarkjs wtns calculate`
    Witness(witness::Witness),
    /// Print whether a proof is valid or invalid; takes the arguments of `snarkjs groth16 verify` or `plonk verify`
    Verify(verify::Verify),
    /// Verify the proof on each line of a file, and print an answer for each
    VerifyBatch(verify_batch::VerifyBatch),
    /// Print whether a product of pairings is 1, as EIP-197 and EIP-2537 do
    Pairing(pairing::Pairing),
    /// Print the sum of points times scalars, as EIP-196 and EIP-2537 do
    Msm(msm::Msm),
    /// Print a point times a secret scalar, in constant time
    Mul(mul::Mul),
    /// Make, verify and aggregate BLS signatures on BLS12-381
    #[command(subcommand)]
    Bls(bls::BlsCommand),
    /// Commit to blobs, and prove and verify their openings, as in EIP-4844
    #[command(subcommand)]
    Kzg(kzg::KzgCommand),
    /// Encrypt files to an identity, or until a round of drand
    #[command(subcommand)]
    Ibe(ibe::IbeCommand),
    /// Encrypt vectors so that a key reveals only an inner product
    #[command(subcommand)]
    Ipe(ipe::IpeCommand),
    /// Print the arguments of snarkjs's Solidity verifier
    Calldata(calldata::Calldata),
    /// Follow the daemon's durable jobs
    #[command(subcommand)]
    Job(job::JobCommand),
    /// List the daemon's devices
    Devices(devices::Devices),
    /// Issue and revoke API tokens, in the daemon's database
    Token(token::TokenArguments),
    /// Set tenants' shares and quotas, in the daemon's database
    Tenant(tenant::TenantArguments),
    /// Seal all stored witnesses under the first of the witness keys
    RotateWitnessKey(rotate_witness_key::RotateWitnessKey),
    /// Make a single-party key, for development only
    Setup(setup::Setup),
    /// Time one operator in-process, and check its result
    Bench(bench::Bench),
    /// Predict what a fleet would deliver under a workload
    Plan(plan::Plan),
    /// Build the crypto-processor's simulator, or try its compiler
    #[command(subcommand)]
    Rtl(rtl::RtlCommand),
    /// Install the worker for TPUs
    #[command(subcommand)]
    Tensor(tensor::TensorCommand),
    /// Print a script that completes these commands in a shell
    Completions(completions::Completions),
}

impl Cli {
    /// Reads the process's arguments and variables, and the config file of `serve`.
    ///
    /// For `--help` or a mistake in usage, clap prints its text and ends the process.
    pub fn from_process() -> Result<Self> {
        let matches = Self::command().get_matches();
        let mut cli = Self::from_arg_matches(&matches)
            .unwrap_or_else(|error| error.format(&mut Self::command()).exit());
        cli.options.server_is_from_flag = matches.value_source("server") == Some(ValueSource::CommandLine);
        if let Command::Serve(config) = &cli.command
            && let Some(path) = &config.config
        {
            return serve::parse_with_config_file(path);
        }
        Ok(cli)
    }

    /// Whether the command runs a gRPC server, which needs worker threads.
    pub fn serves(&self) -> bool {
        matches!(self.command, Command::Serve(_) | Command::Worker(_) | Command::Client(ClientCommand::Demo))
    }

    /// Runs the command to its end.
    pub async fn run(self) -> Result<Exit> {
        match self.command {
            Command::Serve(config) => serve::run(&config).await?,
            Command::Worker(config) => worker::run(&self.options, &config).await?,
            Command::Client(command) => {
                return signals::interruptible(dispatch(&self.options, command)).await;
            }
        }
        Ok(Exit::Done)
    }
}

/// A command that gives verdicts or answers lines returns its own exit status. Any other is done unless it fails.
async fn dispatch(options: &Options, command: ClientCommand) -> Result<Exit> {
    match command {
        ClientCommand::Demo => demo::run(options).await?,
        ClientCommand::Circuit(command) => circuit::run(options, command).await?,
        ClientCommand::Prove(arguments) => prove::run(options, arguments).await?,
        ClientCommand::ProveBatch(arguments) => return prove_batch::run(options, arguments).await,
        ClientCommand::Witness(arguments) => witness::run(options, arguments).await?,
        ClientCommand::Verify(arguments) => return verify::run(options, arguments).await,
        ClientCommand::VerifyBatch(arguments) => return verify_batch::run(options, arguments).await,
        ClientCommand::Pairing(arguments) => pairing::run(options, arguments).await?,
        ClientCommand::Msm(arguments) => msm::run(options, arguments).await?,
        ClientCommand::Mul(arguments) => mul::run(options, arguments).await?,
        ClientCommand::Bls(command) => return bls::run(options, command).await,
        ClientCommand::Kzg(command) => return kzg::run(options, command).await,
        ClientCommand::Ibe(command) => ibe::run(options, command).await?,
        ClientCommand::Ipe(command) => ipe::run(options, command).await?,
        ClientCommand::Calldata(arguments) => calldata::run(options, arguments)?,
        ClientCommand::Job(command) => job::run(options, command).await?,
        ClientCommand::Devices(arguments) => devices::run(options, arguments).await?,
        ClientCommand::Token(arguments) => token::run(options, arguments).await?,
        ClientCommand::Tenant(arguments) => tenant::run(options, arguments).await?,
        ClientCommand::RotateWitnessKey(arguments) => rotate_witness_key::run(options, arguments).await?,
        ClientCommand::Setup(arguments) => setup::run(arguments).await?,
        ClientCommand::Bench(arguments) => bench::run(options, arguments).await?,
        ClientCommand::Plan(arguments) => plan::run(options, arguments).await?,
        ClientCommand::Rtl(command) => rtl::run(options, command).await?,
        ClientCommand::Tensor(command) => tensor::run(options, command).await?,
        ClientCommand::Completions(arguments) => completions::run(Cli::command(), arguments)?,
    }
    Ok(Exit::Done)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_commands_and_flags_are_consistent() {
        Cli::command().debug_assert();
    }

    /// clap also takes a summary from the doc comment of each type that holds arguments.
    #[test]
    fn a_summary_comes_from_the_list_of_commands() {
        let cli = Cli::command();
        let summary = |command: &clap::Command| command.get_about().unwrap().to_string();
        assert!(summary(&cli).starts_with("Makes and verifies"));
        assert_eq!(summary(cli.find_subcommand("devices").unwrap()), "List the daemon's devices");

        let mut commands = vec![&cli];
        while let Some(command) = commands.pop() {
            assert!(command.get_long_about().is_none(), "{}", command.get_name());
            commands.extend(command.get_subcommands());
        }
    }
}
