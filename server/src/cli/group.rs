//! G1 or G2, as the value of a flag.

use clap::ValueEnum;
use proverd_proto::v1;
use proverd_protocols::operators::WhichGroup;

/// One of the two source groups of a pairing.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Group {
    G1,
    G2,
}

impl Group {
    /// The group that this one is paired with.
    pub fn other(self) -> Self {
        match self {
            Self::G1 => Self::G2,
            Self::G2 => Self::G1,
        }
    }

    /// The group as a field of a request.
    pub fn to_api(self) -> v1::Group {
        match self {
            Self::G1 => v1::Group::G1,
            Self::G2 => v1::Group::G2,
        }
    }
}

impl From<Group> for WhichGroup {
    fn from(group: Group) -> Self {
        match group {
            Group::G1 => Self::G1,
            Group::G2 => Self::G2,
        }
    }
}

impl From<WhichGroup> for Group {
    fn from(group: WhichGroup) -> Self {
        match group {
            WhichGroup::G1 => Self::G1,
            WhichGroup::G2 => Self::G2,
        }
    }
}
