//! Where the state is, for the daemon and for the commands that change it directly.

use std::{
    env,
    fs::DirBuilder,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use clap::Args;
use proverd_scheduler::{Opener, Store, WitnessKeys, is_postgres};

use super::parsers::path;
use crate::{
    problem::{Problem, Result},
    stdio,
};

/// The variable with the witness key. No flag takes it, because other users can read a process's arguments.
const WITNESS_KEY_VARIABLE: &str = "PROVERD_WITNESS_KEY";

/// The data directory is for its owner alone, since it holds the witness key.
const DATA_DIR_MODE: u32 = 0o700;

/// The places of the database and of the witness key.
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
    /// Returns whether the database is one that replicas share.
    pub fn is_shared(&self) -> bool {
        self.database_url.as_deref().is_some_and(is_postgres)
    }

    /// Refuses two sources of the witness key, and replicas that would each make their own.
    pub(super) fn check(&self) -> Result<()> {
        let has_file = self.witness_key_file.is_some();
        let has_variable = env::var_os(WITNESS_KEY_VARIABLE).is_some();
        if has_file && has_variable {
            return Err(Problem::bad_config("give either --witness-key-file or PROVERD_WITNESS_KEY"));
        }
        if !has_file && !has_variable && self.is_shared() {
            return Err(Problem::bad_config(
                "replicas must share a witness key; give PROVERD_WITNESS_KEY or --witness-key-file",
            ));
        }
        Ok(())
    }

    /// Returns the data directory, which is made if need be.
    pub fn data_dir(&self) -> Result<PathBuf> {
        let Some(path) = self.data_dir.clone().or_else(default_data_dir) else {
            return Err(Problem::bad_config("there is no home directory; give --data-dir"));
        };
        let made = DirBuilder::new().recursive(true).mode(DATA_DIR_MODE).create(&path);
        made.map_err(|error| Problem::bad_config(format!("the data directory {}: {error}", path.display())))?;
        Ok(path)
    }

    /// Opens the database.
    pub async fn open(&self, opener: Opener) -> Result<Store> {
        let store = match &self.database_url {
            Some(url) => Store::open_url(url, opener).await?,
            None => Store::open_file(&self.data_dir()?.join("proverd.db"), opener).await?,
        };
        Ok(store)
    }

    /// Reads the keys that seal witnesses. Only the file in the data directory is made if it is missing.
    pub fn witness_keys(&self) -> Result<WitnessKeys> {
        self.check()?;
        if let Some(keys) = env::var_os(WITNESS_KEY_VARIABLE) {
            let parsed = keys.to_string_lossy().parse();
            return parsed.map_err(|error| Problem::bad_config(format!("{WITNESS_KEY_VARIABLE}: {error}")));
        }
        match &self.witness_key_file {
            Some(path) => witness_keys_in(path),
            None => Ok(WitnessKeys::from_file(&self.data_dir()?.join("witness.key"))?),
        }
    }
}

fn default_data_dir() -> Option<PathBuf> {
    let data_home = match env::var_os("XDG_DATA_HOME").map(PathBuf::from) {
        Some(path) if path.is_absolute() => path,
        _ => env::home_dir()?.join(".local/share"),
    };
    Some(data_home.join("proverd"))
}

fn witness_keys_in(path: &Path) -> Result<WitnessKeys> {
    if stdio::is_dash(path) {
        let keys = stdio::read_setting(path).map_err(|error| Problem::bad_config(format!("-: {error}")))?;
        return Ok(String::from_utf8_lossy(&keys).parse()?);
    }
    if !path.exists() {
        return Err(Problem::bad_config(format!("{}: there is no such file", path.display())));
    }
    Ok(WitnessKeys::from_file(path)?)
}
