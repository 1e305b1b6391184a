//! What a job needs of the worker that claims it.

use std::collections::BTreeSet;

use proverd_engine::DeviceKind;

use crate::stage::Stage;

/// The end of the text for a job that generates its witness.
const GENERATOR: &str = "+generator";

/// What a worker must offer to claim a job. The default is what any replica's workers for witnesses offer.
///
/// It holds the stored text: a kind of device or nothing, and then "+generator" for a job from inputs. The
/// text is never parsed, so a job for a kind that only a newer replica knows can still be read.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Needs(String);

impl Needs {
    /// The needs of a job with this pin, which starts with this stage.
    pub(crate) fn new(pin: Option<DeviceKind>, first_stage: Stage) -> Self {
        let device = match pin {
            // Every replica has a CPU.
            None | Some(DeviceKind::Cpu) => "",
            Some(kind) => kind.name(),
        };
        let generator = if first_stage == Stage::Generate { GENERATOR } else { "" };
        Self([device, generator].concat())
    }

    /// The needs of the jobs that start with this stage, and that these devices can run.
    pub(crate) fn met_by(kinds: impl Iterator<Item = DeviceKind>, first_stage: Stage) -> Vec<Self> {
        let pins = kinds.map(Some).chain([None]);
        let distinct: BTreeSet<_> = pins.map(|pin| Self::new(pin, first_stage)).collect();
        distinct.into_iter().collect()
    }

    /// The stage that the job starts with.
    pub(crate) fn first_stage(&self) -> Stage {
        if self.0.ends_with(GENERATOR) { Stage::Generate } else { Stage::Compute }
    }

    /// Wraps the stored text.
    pub(crate) fn from_column(text: String) -> Self {
        Self(text)
    }

    /// The text that is stored.
    pub(super) fn as_column(&self) -> &str {
        &self.0
    }
}
