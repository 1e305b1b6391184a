//! Compiled modules in the user's cache, for commands that run without a daemon.
//!
//! An entry is machine code that will be run, so it counts only if no one but the user could have written it, and
//! only with a checksum that covers its name. Whatever fails here, the module is simply compiled.

use std::{
    fs::{self, DirBuilder, File, Metadata},
    io::{self, Read, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
    time::SystemTime,
};

use blake3::{Hash, Hasher};
use rustix::fs::{Mode, OFlags};
use tempfile::NamedTempFile;

/// The size of the cache. Beyond it, the entries that were used longest ago are removed.
const MAX_BYTES: u64 = 512 << 20;

/// The place of one module's machine code in the cache. The file holds a checksum and then the code.
pub(crate) struct Entry<'a> {
    folder: &'a Path,
    name: Hash,
}

/// Fails unless this user owns the file or folder, and no one else may write to it.
fn require_private(metadata: &Metadata) -> io::Result<()> {
    const WRITABLE_BY_OTHERS: u32 = 0o022;

    let is_owned = metadata.uid() == rustix::process::geteuid().as_raw();
    if !is_owned || metadata.mode() & WRITABLE_BY_OTHERS != 0 {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    Ok(())
}

impl<'a> Entry<'a> {
    /// The entry for a module, as this build of the program compiles it.
    pub fn new(folder: &'a Path, program: &Path, module: &[u8]) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        require_private(&fs::metadata(folder)?)?;
        let program = fs::metadata(program)?;
        let build = format!("{} {} {:?}\n", env!("CARGO_PKG_VERSION"), program.len(), program.modified()?);
        let name = Hasher::new().update(build.as_bytes()).update(module).finalize();
        Ok(Self { folder, name })
    }

    fn path(&self) -> PathBuf {
        self.folder.join(self.name.to_string())
    }

    fn checksum(&self, code: &[u8]) -> Hash {
        blake3::keyed_hash(self.name.as_bytes(), code)
    }

    /// Reads the code if it can be trusted, and marks the entry as just used.
    pub fn read(&self) -> io::Result<Vec<u8>> {
        let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NOFOLLOW | OFlags::NONBLOCK;
        let mut file = File::from(rustix::fs::open(self.path(), flags, Mode::empty())?);
        require_private(&file.metadata()?)?;
        let mut checksum = [0; blake3::OUT_LEN];
        let mut code = Vec::new();
        file.read_exact(&mut checksum)?;
        file.read_to_end(&mut code)?;
        if self.checksum(&code) != checksum {
            return Err(io::ErrorKind::InvalidData.into());
        }
        // This fails on a read-only disk, where no entry is evicted either.
        let _ = file.set_modified(SystemTime::now());
        Ok(code)
    }

    /// Stores the code atomically, and evicts old entries to make room.
    pub fn write(&self, code: &[u8]) -> io::Result<()> {
        let mut draft = NamedTempFile::new_in(self.folder)?;
        draft.write_all(self.checksum(code).as_bytes())?;
        draft.write_all(code)?;
        draft.persist(self.path())?;
        evict_oldest(self.folder, MAX_BYTES)
    }
}

/// Removes the entries that were used longest ago, until the rest fit `max_bytes`.
fn evict_oldest(folder: &Path, max_bytes: u64) -> io::Result<()> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        // Another command may have just removed it.
        let Ok(metadata) = entry.metadata() else { continue };
        files.push((metadata.modified()?, metadata.len(), entry.path()));
    }
    files.sort();
    let mut kept_bytes = 0;
    for (_, bytes, path) in files.into_iter().rev() {
        kept_bytes += bytes;
        if kept_bytes > max_bytes {
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::{fs::Permissions, os::unix::fs::PermissionsExt, time::Duration};

    use super::*;

    fn entry<'a>(folder: &'a Path, module: &str) -> io::Result<Entry<'a>> {
        Entry::new(folder, &std::env::current_exe()?, module.as_bytes())
    }

    #[test]
    fn an_entry_that_is_damaged_renamed_or_open_to_others_is_not_read() {
        let home = tempfile::tempdir().unwrap();
        let folder = home.path().join("modules");
        let first = entry(&folder, "first").unwrap();
        let second = entry(&folder, "second").unwrap();
        first.write(b"code").unwrap();
        assert_eq!(first.read().unwrap(), b"code");

        fs::copy(first.path(), second.path()).unwrap();
        assert!(second.read().is_err());
        fs::set_permissions(first.path(), Permissions::from_mode(0o620)).unwrap();
        assert!(first.read().is_err());
        first.write(b"code").unwrap();
        File::options().append(true).open(first.path()).unwrap().write_all(b"!").unwrap();
        assert!(first.read().is_err());
        fs::set_permissions(&folder, Permissions::from_mode(0o702)).unwrap();
        assert!(entry(&folder, "first").is_err());
    }

    #[test]
    fn the_entries_used_longest_ago_make_room() {
        let home = tempfile::tempdir().unwrap();
        let folder = home.path().join("modules");
        let entries = ["a", "b", "c"].map(|module| entry(&folder, module).unwrap());
        for (seconds, entry) in (1..).zip(&entries) {
            entry.write(&[0; 68]).unwrap();
            let file = File::open(entry.path()).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)).unwrap();
        }
        entries[0].read().unwrap();
        evict_oldest(&folder, 200).unwrap();
        assert_eq!(entries.map(|entry| entry.read().is_ok()), [true, false, true]);
    }
}
