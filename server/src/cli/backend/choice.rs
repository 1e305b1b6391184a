//! Which backend the flags choose.

use super::{in_process::InProcess, interface::Backend};
use crate::{
    cli::{options::Options, remote},
    problem::Result,
};

/// The daemon of `--server` or `PROVERD_SERVER`, or else this process.
pub async fn open(options: &Options) -> Result<Box<dyn Backend>> {
    if options.server().is_some() {
        let client = remote::connect(options).await?;
        return Ok(Box::new(client));
    }
    Ok(Box::new(InProcess::new(options)?))
}

/// The backend for a request that holds a secret, such as "the file's key".
///
/// It is a daemon only with an explicit `--server`, and never one that the secret would reach in the clear.
pub async fn open_for_secret(options: &Options, secret: &'static str) -> Result<Box<dyn Backend>> {
    if options.server_from_flag().is_some() {
        let client = remote::connect_for_secret(options, secret).await?;
        return Ok(Box::new(client));
    }
    Ok(Box::new(InProcess::new(options)?))
}
