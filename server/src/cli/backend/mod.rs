//! Where a command's work is done: in this process, or on a daemon.
//!
//! A command is written once, against [`Backend`]. Only what a daemon alone has (jobs, registered circuits
//! and devices) is asked of the client directly.

mod choice;
mod daemon;
mod in_process;
mod interface;
mod target;

pub use self::{
    choice::{open, open_for_secret},
    interface::Backend,
    target::{CircuitArgument, Target},
};
