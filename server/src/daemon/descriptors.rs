//! The process's limit on open files, and each port's share of it.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// The most that the soft limit is raised to. Some container runtimes set the hard limit to a billion, and a
/// child process that closes every possible descriptor would then take minutes.
const MAX_OPEN_FILES: u64 = 1 << 18;
/// The gRPC port may have one connection for this much of the memory budget.
const BUDGET_BYTES_PER_CONNECTION: u64 = 256 << 10;
/// The connections that the gRPC port may have however small the memory budget is.
const MIN_GRPC_CONNECTIONS: u64 = 1024;
const MAX_HTTP_CONNECTIONS: u64 = 256;

/// Raises the soft limit on open files towards the hard one, and returns the limit that then holds.
fn raise_limit() -> u64 {
    let limit = getrlimit(Resource::Nofile);
    let current = limit.current.unwrap_or(u64::MAX);
    let wanted = limit.maximum.unwrap_or(u64::MAX).min(MAX_OPEN_FILES);
    let raised = Rlimit { current: Some(wanted), ..limit };
    if current < wanted && setrlimit(Resource::Nofile, raised).is_ok() { wanted } else { current }
}

/// Returns how many connections the gRPC port may have. A quarter of the files are left to the HTTP port,
/// storage and devices.
pub fn for_grpc(memory_budget: u64) -> usize {
    let within_memory = MIN_GRPC_CONNECTIONS.max(memory_budget / BUDGET_BYTES_PER_CONNECTION);
    within_memory.min(raise_limit() / 4 * 3) as usize
}

/// Returns how many connections the HTTP port may have.
pub fn for_http() -> usize {
    MAX_HTTP_CONNECTIONS.min(raise_limit().div_ceil(16)) as usize
}
