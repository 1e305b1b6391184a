//! How much of the machine the work may take.

use std::{fs, num::NonZeroUsize, path::Path, time::Duration};

use bytesize::ByteSize;
use clap::{Args, builder::BoolishValueParser};
use proverd_algebra::lanes::Isa;

use crate::daemon::at_least_a_second;

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Computing")]
pub struct Machine {
    /// Threads for arithmetic [default: the cores that the process may use]
    #[arg(long, env = "PROVERD_THREADS", value_name = "N", value_parser = count)]
    pub threads: Option<NonZeroUsize>,

    /// Memory for the process, such as 8GiB [default: 80% of the machine's or the cgroup's]
    #[arg(long, env = "PROVERD_MEMORY_BUDGET", value_name = "SIZE", value_parser = budget)]
    pub memory_budget: Option<ByteSize>,

    /// portable, adx, avx2, avx512 or ifma [default: the fastest that the CPU has]
    #[arg(long, env = "PROVERD_CPU_ARITHMETIC", value_name = "KIND")]
    pub cpu_arithmetic: Option<Isa>,
}

/// A command that runs in-process reads these from the environment.
#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Computing")]
pub struct Settings {
    #[command(flatten)]
    pub machine: Machine,

    /// Proofs that share the threads at one time. As many witnesses may be generated beside them
    /// [default: one for every 4 threads, and at least 2]
    #[arg(long, env = "PROVERD_CONCURRENT_PROOFS", value_name = "N", value_parser = count)]
    concurrent_proofs: Option<NonZeroUsize>,

    /// The most memory that a circuit's .wasm may take for one witness
    #[arg(long, env = "PROVERD_GENERATOR_MEMORY", value_name = "SIZE", default_value = "2GiB", value_parser = generator_memory)]
    pub generator_memory: ByteSize,

    /// The most processor time that it may take
    #[arg(long, env = "PROVERD_GENERATOR_TIMEOUT", value_name = "TIME", default_value = "60s", value_parser = at_least_a_second)]
    pub generator_timeout: Duration,

    /// Verify under any key, even one whose proofs anyone can forge. For development only
    #[arg(long, env = "PROVERD_ALLOW_FORGEABLE_KEY", value_name = "BOOL", value_parser = BoolishValueParser::new())]
    #[arg(num_args = 0..=1, default_value = "false", default_missing_value = "true", action = clap::ArgAction::Set)]
    pub allow_forgeable_key: bool,

    /// Refuse a key whose proofs anyone can forge, even for proving and whatever its owner allows
    #[arg(long, env = "PROVERD_REQUIRE_CONTRIBUTION", value_name = "BOOL", value_parser = BoolishValueParser::new())]
    #[arg(num_args = 0..=1, default_value = "false", default_missing_value = "true", action = clap::ArgAction::Set)]
    pub require_contribution: bool,
}

fn count(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().ok().filter(|count: &NonZeroUsize| count.get() <= 1024).ok_or("it must be from 1 to 1024")
}

fn budget(text: &str) -> Result<ByteSize, &'static str> {
    text.parse()
        .ok()
        .filter(|&size| size >= ByteSize::mib(128))
        .ok_or("it must be 128MiB or more, with its unit")
}

fn generator_memory(text: &str) -> Result<ByteSize, &'static str> {
    let allowed = ByteSize::mib(1)..=ByteSize::gib(4);
    text.parse()
        .ok()
        .filter(|size| allowed.contains(size))
        .ok_or("it must be from 1MiB to 4GiB, with its unit")
}

impl Settings {
    pub fn concurrent_proofs(&self) -> usize {
        // A proof has stretches that use one thread, and a witness takes up to a quarter of a proof's processor time.
        let by_threads = (self.machine.threads().get() / 4).max(2);
        self.concurrent_proofs.map_or(by_threads, NonZeroUsize::get)
    }
}

impl Machine {
    pub fn threads(&self) -> NonZeroUsize {
        // The standard library follows the cgroup's CPU quota.
        self.threads.or(std::thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN)
    }

    pub fn memory_budget(&self) -> u64 {
        let found = || memory_limit(Path::new("/")).map_or(u64::MAX >> 8, |limit| limit / 5 * 4);
        self.memory_budget.map_or_else(found, |size| size.as_u64())
    }
}

/// The least of the machine's memory and the limits of this process's cgroups and their parents.
fn memory_limit(root: &Path) -> Option<u64> {
    let read = |path: &Path| fs::read_to_string(root.join(path)).unwrap_or_default();
    let total = read(Path::new("proc/meminfo")).lines().find_map(|line| {
        line.strip_prefix("MemTotal:")?.trim().strip_suffix(" kB")?.parse::<u64>().ok().map(|kib| kib << 10)
    });
    let mut limits = Vec::from_iter(total);
    for line in read(Path::new("proc/self/cgroup")).lines() {
        let (mount, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            ["0", "", group] => ("sys/fs/cgroup", "memory.max", group),
            [_, controllers, group] if controllers.split(',').any(|name| name == "memory") => {
                ("sys/fs/cgroup/memory", "memory.limit_in_bytes", group)
            }
            _ => continue,
        };
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        limits.extend(
            groups.filter_map(|group| {
                read(&Path::new(mount).join(group).join(file)).trim().parse::<u64>().ok()
            }),
        );
    }
    limits.into_iter().min()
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
