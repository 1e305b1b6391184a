"""A client of proverd. docs/clients.md shows how to generate its stubs and run it."""

import errno
import signal
import sys
import traceback
import uuid
from pathlib import Path

import grpc
from connection import Daemon
from failure import Exit, Failure
from job import prove_durably
from prove import prove, save
from register import register
from verify import verify

USAGE = """usage: client register NAME KEY
       client prove NAME WITNESS PROOF PUBLIC
       client verify NAME PROOFS.jsonl
       client job NAME WITNESS PROOF PUBLIC [REQUEST_ID]"""


def run(words: list[str]) -> Exit:
    daemon = Daemon()
    match words:
        case ["register", name, key]:
            register(daemon, name, Path(key))
        case ["prove", name, witness, proof, public]:
            save(prove(daemon, name, Path(witness)), Path(proof), Path(public))
        case ["verify", name, proofs]:
            return verify(daemon, name, Path(proofs))
        case ["job", name, witness, proof, public, *given] if len(given) <= 1:
            # Made once, outside every retry: a new id would make a new job.
            request_id = "".join(given) or str(uuid.uuid4())
            save(prove_durably(daemon, name, Path(witness), request_id), Path(proof), Path(public))
        case _:
            print(USAGE, file=sys.stderr)
            return Exit.REFUSED
    return Exit.DONE


def main() -> Exit:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        return run(sys.argv[1:])
    except (Failure, grpc.RpcError) as error:
        failure = Failure.of(error)
        print(f"error: {failure}", file=sys.stderr)
        return failure.exit
    except OSError as error:
        print(f"error: {error}", file=sys.stderr)
        return Exit.FAULT if error.errno == errno.ENOSPC else Exit.REFUSED
    except Exception:
        # Python would exit with 1, which means "invalid".
        traceback.print_exc()
        return Exit.FAULT


if __name__ == "__main__":
    sys.exit(main())
