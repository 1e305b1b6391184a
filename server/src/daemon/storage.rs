//! Where the state is, for the daemon and for the commands that change it directly.

use std::{
    env,
    fs::DirBuilder,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use clap::Args;
use proverd_scheduler::{Opener, Store, WitnessKeys, is_postgres};

use super::config::{invalid, path};
use crate::{problem::Result, stdio};

/// Not a flag, because other users can read a process's arguments.
const WITNESS_KEY_VARIABLE: &str = "PROVERD_WITNESS_KEY";

#[derive(Args, Clone)]
#[command(next_help_heading = "Storage")]
pub struct Storage {
    /// Where state is kept [default: $XDG_DATA_HOME/proverd, or ~/.local/share/proverd]
    #[arg(long, env = "PROVERD_DATA_DIR", value_name = "DIR", value_parser = path, global = true)]
    data_dir: Option<PathBuf>,

    /// sqlite://PATH, or postgres://USER@HOST/DATABASE for replicas [default: proverd.db in the data directory]
    #[arg(long, env = "PROVERD_DATABASE_URL", value_name = "URL", hide_env_values = true, global = true)]
    database_url: Option<String>,

    /// The key that seals witnesses, unless PROVERD_WITNESS_KEY holds it [default: witness.key in the data directory]
    #[arg(long, env = "PROVERD_WITNESS_KEY_FILE", value_name = "FILE", value_parser = path, global = true)]
    witness_key_file: Option<PathBuf>,
}

impl Storage {
    pub fn is_shared(&self) -> bool {
        self.database_url.as_deref().is_some_and(is_postgres)
    }

    pub fn problem(&self) -> Option<&'static str> {
        match (self.witness_key_file.is_some(), env::var_os(WITNESS_KEY_VARIABLE).is_some()) {
            (true, true) => Some("give either --witness-key-file or PROVERD_WITNESS_KEY"),
            (false, false) if self.is_shared() => {
                Some("replicas must share a witness key; give PROVERD_WITNESS_KEY or --witness-key-file")
            }
            _ => None,
        }
    }

    /// It is made if need be.
    pub fn data_dir(&self) -> Result<PathBuf> {
        let xdg = env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let usual =
            xdg.or_else(|| Some(env::home_dir()?.join(".local/share"))).map(|path| path.join("proverd"));
        let path = self
            .data_dir
            .clone()
            .or(usual)
            .ok_or_else(|| invalid("there is no home directory; give --data-dir"))?;
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&path);
        made.map_err(|error| invalid(format!("the data directory {}: {error}", path.display())))?;
        Ok(path)
    }

    pub async fn open(&self, opener: Opener) -> Result<Store> {
        Ok(match &self.database_url {
            Some(url) => Store::open_url(url, opener).await?,
            None => Store::open_file(&self.data_dir()?.join("proverd.db"), opener).await?,
        })
    }

    pub fn witness_keys(&self) -> Result<WitnessKeys> {
        self.problem().map_or(Ok(()), |problem| Err(invalid(problem)))?;
        match (env::var_os(WITNESS_KEY_VARIABLE), self.witness_key_file.as_deref()) {
            (Some(keys), _) => keys
                .to_string_lossy()
                .parse()
                .map_err(|error| invalid(format!("{WITNESS_KEY_VARIABLE}: {error}"))),
            (None, Some(path)) if stdio::is_dash(path) => {
                let keys = stdio::read_setting(path).map_err(|error| invalid(format!("-: {error}")))?;
                Ok(String::from_utf8_lossy(&keys).parse()?)
            }
            (None, Some(path)) if !Path::exists(path) => {
                Err(invalid(format!("{}: there is no such file", path.display())))
            }
            (None, Some(path)) => Ok(WitnessKeys::from_file(path)?),
            (None, None) => Ok(WitnessKeys::from_file(&self.data_dir()?.join("witness.key"))?),
        }
    }
}
