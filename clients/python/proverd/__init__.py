"""A client for the proverd daemon, which makes and verifies zero-knowledge proofs."""

from ._asyncio_client import AsyncClient, AsyncJob
from ._circuits import Circuit, KeyOptions
from ._client import Client, Job
from ._errors import Fault, ProverdError, Refused
from ._jobs import JobOptions
from ._proofs import Encoding, Proof, Verifiable
from ._settings import ClientOptions
from ._verifying import Verdict
from ._witness import Witness

__all__ = [
    "AsyncClient",
    "AsyncJob",
    "Circuit",
    "Client",
    "ClientOptions",
    "Encoding",
    "Fault",
    "Job",
    "JobOptions",
    "KeyOptions",
    "Proof",
    "ProverdError",
    "Refused",
    "Verdict",
    "Verifiable",
    "Witness",
]
