//! The API's names for the engine's curves, kinds of device and counters.

use proverd_engine::{Clocked, Curve, DeviceInfo, DeviceKind, Operator};
use proverd_proto::v1;

/// Returns the API's name for a curve.
pub fn curve(curve: Curve) -> v1::Curve {
    match curve {
        Curve::Bn254 => v1::Curve::Bn254,
        Curve::Bls12_381 => v1::Curve::Bls12381,
        Curve::Bls12_377 => v1::Curve::Bls12377,
    }
}

/// Returns the curve with this name, or `None` for `Unspecified`.
pub fn curve_named(name: v1::Curve) -> Option<Curve> {
    Curve::ALL.into_iter().find(|&each| curve(each) == name)
}

/// Returns the API's name for a kind of device.
pub fn device_kind(kind: DeviceKind) -> v1::DeviceKind {
    match kind {
        DeviceKind::Cpu => v1::DeviceKind::Cpu,
        DeviceKind::Rtl => v1::DeviceKind::Rtl,
        DeviceKind::Fpga => v1::DeviceKind::Fpga,
        DeviceKind::Tensor => v1::DeviceKind::Tensor,
    }
}

/// Returns the kind of device with this name, or `None` for `Unspecified`.
pub fn device_kind_named(name: v1::DeviceKind) -> Option<DeviceKind> {
    DeviceKind::ALL.into_iter().find(|&each| device_kind(each) == name)
}

/// Makes a device's cycle counts into a message.
pub fn clock(clocked: &Clocked) -> v1::ClockCounts {
    v1::ClockCounts {
        cycles: clocked.cycles,
        pe_cycles: clocked.pe_cycles,
        busy_pe_cycles: clocked.busy_pe_cycles,
        memory_stall_cycles: clocked.memory_stalls,
        bucket_stall_cycles: clocked.bucket_stalls,
    }
}

/// Reads a device's cycle counts from a message.
pub fn clocked(clock: &v1::ClockCounts) -> Clocked {
    Clocked {
        cycles: clock.cycles,
        pe_cycles: clock.pe_cycles,
        busy_pe_cycles: clock.busy_pe_cycles,
        memory_stalls: clock.memory_stall_cycles,
        bucket_stalls: clock.bucket_stall_cycles,
    }
}

/// Describes a device: its kind, its memory, and the operators that it supports on each curve.
pub fn device(info: DeviceInfo, supports: impl Fn(Curve, Operator) -> bool) -> v1::Device {
    let capabilities = Curve::ALL.map(|on_curve| {
        let supported = Operator::ALL.into_iter().filter(|&operator| supports(on_curve, operator));
        v1::Capability {
            curve: curve(on_curve).into(),
            operators: supported.map(|operator| operator.name().into()).collect(),
        }
    });
    v1::Device {
        kind: device_kind(info.kind).into(),
        description: info.description,
        capabilities: capabilities.into(),
        memory_bytes: info.memory_bytes.unwrap_or(0),
        ..Default::default()
    }
}
