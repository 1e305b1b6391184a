//! One program, since each would compile its dependencies' generic code again.

mod admission;
mod coalescer;
mod common;
mod damage;
mod pool;
mod queue;
mod store;
mod uploads;
