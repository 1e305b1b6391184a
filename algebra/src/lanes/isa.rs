//! The one place where an instruction set is detected and a backend is picked.

use std::{fmt, str::FromStr, sync::LazyLock};

use super::{backend::Kernel, portable::Portable};

/// An instruction set that this CPU has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Isa(Level);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Level {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Adx,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Ifma,
}

impl Isa {
    /// Every instruction set that works here, slowest first.
    pub fn available() -> Vec<Self> {
        #[cfg_attr(not(target_arch = "x86_64"), expect(unused_mut))]
        let mut found = vec![Self(Level::Portable)];
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("adx") && is_x86_feature_detected!("bmi2") {
            found.push(Self(Level::Adx));
            if is_x86_feature_detected!("avx2") {
                found.push(Self(Level::Avx2));
                if is_x86_feature_detected!("avx512f") {
                    found.push(Self(Level::Avx512));
                    if is_x86_feature_detected!("avx512ifma") {
                        found.push(Self(Level::Ifma));
                    }
                }
            }
        }
        found
    }

    /// The fastest instruction set that this CPU has.
    pub fn best() -> Self {
        static BEST: LazyLock<Isa> = LazyLock::new(|| Isa::available().pop().unwrap_or(Isa(Level::Portable)));
        *BEST
    }

    /// The name that users see and give.
    pub fn name(self) -> &'static str {
        match self.0 {
            Level::Portable => "portable",
            #[cfg(target_arch = "x86_64")]
            Level::Adx => "adx",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => "avx2",
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => "avx512",
            #[cfg(target_arch = "x86_64")]
            Level::Ifma => "ifma",
        }
    }

    /// The best choice for work that is too short to fill sixteen lanes.
    pub fn up_to_eight_lanes(self) -> Self {
        #[cfg(target_arch = "x86_64")]
        if self.0 == Level::Avx512 {
            return Self(Level::Avx2);
        }
        self
    }

    /// Runs a kernel on this instruction set's backend.
    pub fn run<K: Kernel>(self, kernel: K) -> K::Output {
        match self.0 {
            Level::Portable => kernel.run::<Portable>(),
            #[cfg(target_arch = "x86_64")]
            Level::Adx => kernel.run::<super::adx::Adx>(),
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => kernel.run::<super::limbs::Avx2>(),
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => kernel.run::<super::limbs::Avx512>(),
            #[cfg(target_arch = "x86_64")]
            Level::Ifma => kernel.run::<super::ifma::Ifma>(),
        }
    }

    /// Runs a kernel whose work is too short for sixteen lanes, and does not compile it for those.
    pub(crate) fn run_up_to_eight_lanes<K: Kernel>(self, kernel: K) -> K::Output {
        #[cfg(target_arch = "x86_64")]
        match self.0 {
            Level::Avx2 | Level::Avx512 => return kernel.run::<super::limbs::Avx2>(),
            Level::Ifma => return kernel.run::<super::ifma::Ifma>(),
            Level::Portable | Level::Adx => {}
        }
        self.run_single(kernel)
    }

    /// Runs a kernel that works on one element at a time.
    pub(crate) fn run_single<K: Kernel>(self, kernel: K) -> K::Output {
        match self.0 {
            Level::Portable => kernel.run::<Portable>(),
            #[cfg(target_arch = "x86_64")]
            Level::Adx | Level::Avx2 | Level::Avx512 | Level::Ifma => kernel.run::<super::adx::Adx>(),
        }
    }
}

impl fmt::Display for Isa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A name of no instruction set that this CPU has. It holds the names that would work.
#[derive(Debug, thiserror::Error)]
#[error("this CPU offers these kinds of arithmetic: {0}")]
pub struct IsaError(String);

impl FromStr for Isa {
    type Err = IsaError;

    fn from_str(name: &str) -> Result<Self, IsaError> {
        let available = Self::available();
        if let Some(isa) = available.iter().find(|isa| isa.name() == name) {
            return Ok(*isa);
        }
        let names: Vec<_> = available.iter().map(|isa| isa.name()).collect();
        Err(IsaError(names.join(", ")))
    }
}
