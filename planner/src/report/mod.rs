//! A plan's figures: how they are found, and how they are shown.

mod build;
mod chart;
mod contents;
mod notes;
mod numbers;
mod text;

pub use self::contents::{Latency, Report};
