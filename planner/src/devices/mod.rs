//! The devices of one replica, and what a program costs on each.

mod calibration;
mod cpu;
mod fleet;
mod host;
mod model;
mod processor;
mod tpu;
mod work;

pub use self::{
    calibration::Machine,
    cpu::Speeds,
    fleet::{Fleet, Group},
    host::HostShare,
    work::Work,
};
