//! Reads certificates and keys again when their files change.
//!
//! The files' contents are compared, and not their times, so that every way to replace them is noticed:
//! writing in place, renaming, or moving a link as Kubernetes does.

use std::{fs, path::PathBuf, thread, time::Duration};

use tokio::sync::watch;

use crate::problem::Result;

const CHECK_INTERVAL: Duration = Duration::from_secs(1);

/// The bytes of each file, if it could be read.
type Contents = Vec<Option<Vec<u8>>>;

/// Returns what `load` makes of the files, now and after each change to them that leaves them usable.
pub fn follow<T: Send + Sync + 'static>(
    paths: Vec<PathBuf>,
    load: impl Fn() -> Result<T> + Send + 'static,
) -> Result<watch::Receiver<T>> {
    // A pipe cannot be read twice.
    let can_change = !paths.is_empty() && paths.iter().all(|path| path.is_file());
    // They are read before they are loaded, so that a change in between is not missed.
    let followed = can_change.then(|| Files::read(paths));
    let (sender, receiver) = watch::channel(load()?);
    if let Some(mut files) = followed {
        thread::spawn(move || {
            while !sender.is_closed() {
                thread::sleep(CHECK_INTERVAL);
                if let Some(renewed) = files.reload(&load) {
                    sender.send_replace(renewed);
                    tracing::info!(files = ?files.paths, "the TLS files were read again");
                }
            }
        });
    }
    Ok(receiver)
}

/// Files that belong together, and what they have held.
struct Files {
    paths: Vec<PathBuf>,
    in_use: Contents,
    /// The unusable contents that were last logged.
    refused: Contents,
}

impl Files {
    fn read(paths: Vec<PathBuf>) -> Self {
        Self { in_use: contents_of(&paths), refused: Contents::new(), paths }
    }

    /// Loads the files if they differ from those in use. Returns nothing if they do not, or are unusable.
    fn reload<T>(&mut self, load: impl Fn() -> Result<T>) -> Option<T> {
        let contents = contents_of(&self.paths);
        if contents == self.in_use {
            self.refused.clear();
            return None;
        }
        match load() {
            Ok(renewed) => {
                self.in_use = contents;
                Some(renewed)
            }
            Err(problem) => {
                if contents != self.refused {
                    tracing::warn!(
                        files = ?self.paths,
                        %problem,
                        "the changed TLS files are unusable; the old ones stay in use"
                    );
                }
                self.refused = contents;
                None
            }
        }
    }
}

fn contents_of(paths: &[PathBuf]) -> Contents {
    paths.iter().map(|path| fs::read(path).ok()).collect()
}
