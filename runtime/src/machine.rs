//! The threads, memory and instructions that the process may use, as given or as found.

use std::{fs, num::NonZeroUsize, path::Path};

use proverd_algebra::lanes::Isa;

/// The budget on a machine that states no limit. Sums and small multiples of it cannot overflow.
const UNLIMITED_BYTES: u64 = u64::MAX >> 8;

/// The share of the machine that the work may take. What is not given is found out.
#[derive(Clone, Debug, Default)]
pub struct Machine {
    /// The number of threads for arithmetic.
    pub threads: Option<NonZeroUsize>,
    /// The memory for the whole process, in bytes.
    pub memory_budget: Option<u64>,
    /// The instructions that field arithmetic uses.
    pub cpu_arithmetic: Option<Isa>,
}

impl Machine {
    /// Returns the number of threads: by default, the cores that the process may use.
    pub fn threads(&self) -> NonZeroUsize {
        // The standard library follows the cgroup's CPU quota.
        self.threads.unwrap_or_else(|| std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN))
    }

    /// Returns the memory budget in bytes: by default, 80% of the machine's or the cgroup's memory.
    pub fn memory_budget(&self) -> u64 {
        if let Some(bytes) = self.memory_budget {
            return bytes;
        }
        memory_limit(Path::new("/")).map_or(UNLIMITED_BYTES, |limit| limit / 5 * 4)
    }

    /// Returns the instructions to use: by default, the fastest that the CPU has.
    pub fn isa(&self) -> Isa {
        self.cpu_arithmetic.unwrap_or_else(Isa::best)
    }
}

/// Returns the least of the machine's memory and the limits of this process's cgroups and their parents.
fn memory_limit(root: &Path) -> Option<u64> {
    let mut limits = Vec::from_iter(physical_memory(root));
    for line in read_or_empty(&root.join("proc/self/cgroup")).lines() {
        limits.extend(cgroup_limits(root, line));
    }
    limits.into_iter().min()
}

fn physical_memory(root: &Path) -> Option<u64> {
    let meminfo = read_or_empty(&root.join("proc/meminfo"));
    let total = meminfo.lines().find_map(|line| line.strip_prefix("MemTotal:"))?;
    let kibibytes: u64 = total.trim().strip_suffix(" kB")?.parse().ok()?;
    Some(kibibytes << 10)
}

/// Returns the memory limits of the group on one line of `/proc/self/cgroup`, and of its parents.
fn cgroup_limits(root: &Path, line: &str) -> Vec<u64> {
    let fields: Vec<&str> = line.splitn(3, ':').collect();
    let (mount, file, group) = match fields[..] {
        // Version 2 has one hierarchy, and version 1 has one for each set of controllers.
        ["0", "", group] => ("sys/fs/cgroup", "memory.max", group),
        [_, controllers, group] if controllers.split(',').any(|name| name == "memory") => {
            ("sys/fs/cgroup/memory", "memory.limit_in_bytes", group)
        }
        _ => return Vec::new(),
    };
    let mut limits = Vec::new();
    for group in Path::new(group.trim_start_matches('/')).ancestors() {
        let text = read_or_empty(&root.join(mount).join(group).join(file));
        if let Ok(limit) = text.trim().parse() {
            limits.push(limit);
        }
    }
    limits
}

fn read_or_empty(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit_with(files: &[(&str, &str)]) -> Option<u64> {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in [("proc/meminfo", "MemTotal:    1000 kB\nMemFree: 1 kB\n")].iter().chain(files) {
            fs::create_dir_all(root.path().join(path).parent().unwrap()).unwrap();
            fs::write(root.path().join(path), text).unwrap();
        }
        memory_limit(root.path())
    }

    #[test]
    fn the_tightest_limit_counts() {
        assert_eq!(limit_with(&[]), Some(1_024_000));
        let nested = [
            ("proc/self/cgroup", "0::/pod/container\n"),
            ("sys/fs/cgroup/pod/container/memory.max", "max\n"),
            ("sys/fs/cgroup/pod/memory.max", "5000\n"),
        ];
        assert_eq!(limit_with(&nested), Some(5000));
        // Inside a container, version 1 mounts the group at the root but names its path on the host.
        let version_1 = [
            ("proc/self/cgroup", "4:cpu:/\n3:memory:/docker/a\n"),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "7000\n"),
        ];
        assert_eq!(limit_with(&version_1), Some(7000));
    }
}
