//! Connecting to the daemon that the global flags describe.

use proverd_client::{Client, ClientBuilder, DEFAULT_SERVER, TlsFiles};

use crate::{cli::options::Options, problem::Result, tls};

/// Connects to `--server`, or else to the default address. The token never crosses a network in the clear.
pub async fn connect(options: &Options) -> Result<Client> {
    open(builder(options)).await
}

/// Connects to send a secret, such as "the file's key", which must not cross a network in the clear either.
pub async fn connect_for_secret(options: &Options, secret: &'static str) -> Result<Client> {
    open(builder(options).sends_secret(secret)).await
}

fn builder(options: &Options) -> ClientBuilder {
    let files = TlsFiles {
        authorities: options.server_ca.clone(),
        certificate: options.client_cert.clone(),
        key: options.client_key.clone(),
    };
    let builder = tls::client_builder()
        .server(options.server().unwrap_or(DEFAULT_SERVER))
        .tls(files)
        .allow_plaintext(options.allow_plaintext);
    match &options.token_file {
        Some(path) => builder.token_file(path),
        None => builder,
    }
}

async fn open(builder: ClientBuilder) -> Result<Client> {
    builder.connect().await.map_err(|error| tls::connect_problem("--server", error))
}
