"""Registering a circuit."""

from dataclasses import dataclass
from functools import partial
from typing import Literal, TypedDict

from ._caller import Caller
from ._errors import Refused, from_problem, refusal
from ._files import FilePath, Source
from ._keywords import check_keywords
from ._uploads import CIRCUITS, upload_artifact
from ._values import to_bytes
from .v1 import circuits_pb2 as api
from .v1.common_pb2 import CircuitFiles, CommitmentHash, Curve, KeyFormat, ProofSystem, TranscriptHash

# The waits for a validation. Each is half as long again as the one before.
_FIRST_POLL_SECONDS = 0.004
_LONGEST_POLL_SECONDS = 0.25

# For each keyword that is a choice: its field in `CircuitFiles`, that field's values, and their prefix.
_CHOICES = {
    "format": ("format", dict(KeyFormat.items()), "KEY_FORMAT"),
    "system": ("system", dict(ProofSystem.items()), "PROOF_SYSTEM"),
    "curve": ("curve", dict(Curve.items()), "CURVE"),
    "hash": ("commitment_hash", dict(CommitmentHash.items()), "COMMITMENT_HASH"),
    "transcript": ("transcript_hash", dict(TranscriptHash.items()), "TRANSCRIPT_HASH"),
}
_TRUSTED_VALUES = ("program", "vk_root", "control_root", "control_id")


class KeyOptions(TypedDict, total=False):
    """The keywords of `add_circuit`. Each means what the flag of that name means to `proverd circuit add`."""

    wasm: FilePath
    r1cs: FilePath
    format: Literal["snarkjs", "gnark", "arkworks", "bellman", "sp1", "risc0", "eip4844-setup"]
    system: Literal["groth16", "plonk", "fflonk"]
    curve: Literal["bn254", "bls12-381", "bls12-377"]
    hash: Literal["rfc9380", "keccak256", "sha256"]
    transcript: Literal["sha256", "keccak256"]
    program: bytes | str
    vk_root: bytes | str
    control_root: bytes | str
    control_id: bytes | str
    allow_forgeable_key: bool
    replace: bool
    drop_wasm: bool
    drop_r1cs: bool


@dataclass(frozen=True)
class Circuit:
    """A registered circuit that is ready."""

    name: str
    key_sha256: str
    can_prove: bool
    """False if the key only verifies."""
    public_signals: int
    warnings: list[str]
    """What its owner should know, such as that anyone can forge the key's proofs."""


def _describe_key(options: KeyOptions) -> CircuitFiles:
    """Returns all of `CircuitFiles` but the digests."""
    files = CircuitFiles(allow_forgeable_key=options.get("allow_forgeable_key", False))
    for keyword, value in options.items():
        if keyword in _CHOICES:
            field, choices, prefix = _CHOICES[keyword]
            choice = choices.get(f"{prefix}_{str(value).upper().replace('-', '_')}")
            if choice is None:
                raise refusal("BAD_REQUEST", f"there is no {keyword} {value!r}")
            setattr(files, field, choice)
        elif keyword in _TRUSTED_VALUES:
            # The API would take an empty program for none, and trust them all.
            if not (word := to_bytes(value, keyword)):
                raise refusal("BAD_REQUEST", f"{keyword} is empty")
            setattr(files, keyword, word)
    return files


async def _upload_files(caller: Caller, key: FilePath, options: KeyOptions) -> CircuitFiles:
    files = _describe_key(options)
    paths = {"key_sha256": key, "witness_generator_sha256": options.get("wasm"), "r1cs_sha256": options.get("r1cs")}
    # A missing file is found before a large one is sent.
    sources = {field: Source(path) for field, path in paths.items() if path is not None}
    for field, source in sources.items():
        setattr(files, field, await upload_artifact(caller, source))
    return files


async def _poll(caller: Caller, request: api.CreateCircuitRequest) -> api.Circuit | None:
    """Returns nothing if another caller has seen the validation fail, and has freed the name."""
    try:
        circuit = await caller.call(f"{CIRCUITS}/GetCircuit", api.GetCircuitRequest(name=request.name), api.Circuit)
    except Refused as refused:
        if refused.reason != "NOT_FOUND":
            raise
        return None
    return circuit if circuit.files.key_sha256 == request.files.key_sha256 else None


async def _create(caller: Caller, name: str, files: CircuitFiles) -> api.Circuit:
    request = api.CreateCircuitRequest(name=name, files=files)
    create = partial(caller.call, f"{CIRCUITS}/CreateCircuit", request, api.Circuit)
    circuit = await create()
    pause = _FIRST_POLL_SECONDS
    while circuit.state == api.CIRCUIT_STATE_VALIDATING:
        await caller.transport.sleep(pause)
        pause = min(_LONGEST_POLL_SECONDS, pause * 1.5)
        circuit = await _poll(caller, request) or await create()
    if circuit.state == api.CIRCUIT_STATE_FAILED:
        await caller.tidy_up(f"{CIRCUITS}/DeleteCircuit", api.DeleteCircuitRequest(name=name))
    return circuit


async def add_circuit(caller: Caller, name: str, key: FilePath, options: KeyOptions) -> Circuit:
    check_keywords(options, KeyOptions)
    if (options.get("drop_wasm") or options.get("drop_r1cs")) and not options.get("replace"):
        raise refusal("BAD_REQUEST", "a file can be dropped only with replace")
    files = await _upload_files(caller, key, options)
    if options.get("replace"):
        request = api.ReplaceCircuitRequest(
            name=name,
            files=files,
            drop_r1cs=options.get("drop_r1cs", False),
            drop_witness_generator=options.get("drop_wasm", False),
        )
        circuit = await caller.call(f"{CIRCUITS}/ReplaceCircuit", request, api.Circuit)
    else:
        circuit = await _create(caller, name, files)
    if circuit.HasField("problem"):
        raise from_problem(circuit.problem)
    warnings = [warning.message for warning in circuit.warnings]
    return Circuit(circuit.name, circuit.files.key_sha256, circuit.can_prove, circuit.public_signals, warnings)
