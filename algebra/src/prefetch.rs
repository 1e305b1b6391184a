//! Asking for memory before it is needed.

const CACHE_LINE_BYTES: usize = 64;

/// Starts to bring a value into the cache.
#[inline(always)]
#[allow(unsafe_code)]
pub fn prefetch<T: ?Sized>(value: &T) {
    for offset in (0..size_of_val(value)).step_by(CACHE_LINE_BYTES) {
        let line = std::ptr::from_ref(value).cast::<i8>().wrapping_add(offset);
        // SAFETY: every x86-64 and AArch64 CPU has the instruction, and it has no effect that a program can see.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(line);
            #[cfg(target_arch = "aarch64")]
            std::arch::asm!("prfm pldl1keep, [{}]", in(reg) line, options(nostack, readonly, preserves_flags));
        }
    }
}
