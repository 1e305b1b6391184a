"""The client whose methods block."""

from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from typing import Self, Unpack

import grpc

from . import _circuits, _jobs, _proving, _read_ahead, _verifying
from ._caller import Caller, Retries
from ._circuits import Circuit, KeyOptions
from ._files import FilePath
from ._jobs import JobOptions
from ._proofs import Encoding, Proof, Verifiable, proof_message, receipt_message
from ._settings import ClientOptions, Metadata, read_settings
from ._transport import BlockingTransport, run_blocking
from ._verifying import Verdict
from ._witness import Witness


class Client:
    """A connection to a daemon, which threads may share. `server` defaults to `PROVERD_SERVER`.

    A method raises `Refused` or `Fault`. A `timeout` is in seconds, covers all tries, and ends in `TimeoutError`.
    """

    channel: grpc.Channel
    """For the other calls of the API, whose stubs are in `proverd.v1`."""
    metadata: Metadata
    """The token, which each of those calls must be given."""

    def __init__(self, server: str | None = None, **options: Unpack[ClientOptions]) -> None:
        settings = read_settings(server, options)
        self.channel = settings.blocking_channel()
        self.metadata = settings.metadata
        self._retries = Retries(settings, options)

    def _caller(self, timeout: float | None = None) -> Caller:
        return Caller(BlockingTransport(self.channel, self.metadata, timeout), self._retries)

    def add_circuit(
        self, name: str, key: FilePath, *, timeout: float | None = None, **options: Unpack[KeyOptions]
    ) -> Circuit:
        """Uploads what the daemon lacks of a key, and waits until the circuit is ready. It is safe to repeat."""
        return run_blocking(_circuits.add_circuit(self._caller(timeout), name, key, options))

    def prove(self, circuit: str, witness: Witness, *, timeout: float | None = None) -> Proof:
        """Makes a proof, and waits for it. The daemon keeps the witness in memory alone."""
        return run_blocking(_proving.prove(self._caller(timeout), circuit, witness))

    def submit(
        self, circuit: str, witness: Witness, *, timeout: float | None = None, **options: Unpack[JobOptions]
    ) -> "Job":
        """Stores a proof as a job, which outlasts restarts of the daemon and of this program."""
        return Job(self, run_blocking(_jobs.submit(self._caller(timeout), circuit, witness, options)))

    def job(self, job_id: str) -> "Job":
        """Returns a job that was submitted before."""
        return Job(self, job_id)

    def verify(
        self,
        circuit: str,
        proof: Mapping[str, object] | bytes | str,
        public: Sequence[int | str] | bytes | str,
        *,
        encoding: Encoding | None = None,
        timeout: float | None = None,
    ) -> bool:
        """Returns whether a proof is true. It is snarkjs's object, or bytes in the given `encoding`."""
        return run_blocking(_verifying.verify(self._caller(timeout), circuit, proof_message(proof, public, encoding)))

    def verify_receipt(self, circuit: str, receipt: Mapping[str, object], *, timeout: float | None = None) -> bool:
        """Returns whether a receipt of SP1 or RISC Zero is true. Its values are bytes or hex."""
        return run_blocking(_verifying.verify(self._caller(timeout), circuit, receipt_message(receipt)))

    def verify_stream(self, circuit: str, items: Iterable[Verifiable]) -> Generator[Verdict, None, None]:
        """Yields a verdict for each item, in order and as the items come. They are read on another thread."""
        requests = (_verifying.prepare(circuit, item) for item in items)
        with closing(_read_ahead.groups(requests)) as groups:
            for group in groups:
                for batch in _verifying.split_into_batches(group):
                    yield from run_blocking(_verifying.verify_batch(self._caller(), batch))

    def close(self) -> None:
        """Closes the connection, and ends the calls that are under way. Jobs go on."""
        self._retries.is_closed = True
        self.channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Job:
    """A proof that the daemon has stored."""

    id: str
    """With it, `Client.job` finds the job again."""

    def __init__(self, client: Client, job_id: str) -> None:
        self._client = client
        self.id = job_id

    def wait(self, timeout: float | None = None) -> Proof:
        """Returns the proof, or raises the job's failure. After a timeout the job goes on."""
        return run_blocking(_jobs.wait(self._client._caller(timeout), self.id))

    def cancel(self, timeout: float | None = None) -> None:
        """Ends the job, unless it has ended."""
        run_blocking(_jobs.cancel(self._client._caller(timeout), self.id))
