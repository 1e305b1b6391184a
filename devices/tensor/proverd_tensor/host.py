"""What the worker asks of the machine that it runs on."""

import ctypes
import importlib.util
import os
import resource
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import jax

_M_PERTURB = -6
_PR_SET_DUMPABLE = 4


def protect_secrets() -> None:
    """Turns core dumps off, and has glibc overwrite blocks when they are freed."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    libc = ctypes.CDLL(None, use_errno=True)
    # The limit alone does not stop a dump that is piped to a handler.
    if libc.prctl(_PR_SET_DUMPABLE, ctypes.c_ulong(0)) != 0:
        raise OSError(ctypes.get_errno(), "core dumps could not be turned off")
    with suppress(AttributeError):
        libc.mallopt(_M_PERTURB, 0xFF)


def chips() -> list[jax.Device]:
    """JAX falls back to the CPU when it cannot open an accelerator, and a worker must not do that unasked."""
    try:
        devices: list[jax.Device] = jax.local_devices()
    except AssertionError:
        raise RuntimeError(f"this host has none of JAX_PLATFORMS={os.environ.get('JAX_PLATFORMS')}") from None
    has_plugin = any(map(importlib.util.find_spec, ("libtpu", "jax_plugins")))
    if devices[0].platform == "cpu" and has_plugin and os.environ.get("JAX_PLATFORMS") != "cpu":
        raise RuntimeError("its driver is installed, but it was not found; JAX_PLATFORMS=cpu runs without it")
    return devices


def usual_memory(devices: list[jax.Device]) -> int:
    """All of a chip's memory; or, for devices that have none of their own, their share of half the host's."""
    if own := (devices[0].memory_stats() or {}).get("bytes_limit"):
        return int(own)
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([installed, *cgroup_limits(Path("/"))]) // 2 // len(devices)


def cgroup_limits(root: Path) -> Iterator[int]:
    """The memory limits of this process's cgroups and their parents."""

    def read(path: Path) -> str:
        with suppress(OSError):
            return path.read_text(errors="surrogateescape").strip()
        return ""

    for line in read(root / "proc/self/cgroup").splitlines():
        _, controllers, name = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        mount, file = ("memory", "memory.limit_in_bytes") if controllers else ("", "memory.max")
        group = Path(name.lstrip("/"))
        limits = (read(root / "sys/fs/cgroup" / mount / each / file) for each in (group, *group.parents))
        yield from (int(limit) for limit in limits if limit.isdecimal())
