"""Drives `Client`, or with a third argument `AsyncClient`. README.md has the protocol."""

import asyncio
import inspect
import json
import sys
from pathlib import Path

from proverd import AsyncClient, Client, ProverdError, Refused

IS_ASYNC = len(sys.argv) > 3


def parse(line):
    return json.loads(line, object_hook=lambda fields: int(fields["big"]) if "big" in fields else fields)


def say(answer):
    print(json.dumps(answer), flush=True)


async def done(result):
    return await result if inspect.isawaitable(result) else result


def witness_of(command):
    [(kind, value)] = command["witness"].items()
    return Path(value).read_bytes() if kind == "bytes" else value


def job_options(command):
    options = {name: command[name] for name in ("request_id", "priority") if name in command}
    return options | ({"deadline": command["deadline_ms"] / 1000} if "deadline_ms" in command else {})


def line_of(proof):
    return {"proof": proof.proof, "public": proof.public}


def verify(client, circuit, item):
    if "public" not in item:
        return client.verify_receipt(circuit, item)
    return client.verify(circuit, item["proof"], item["public"], encoding=item.get("encoding"))


def read_item():
    return parse(sys.stdin.readline() or "null")


async def read_items():
    while (item := await asyncio.to_thread(read_item)) is not None:
        yield item


def say_verdict(verdict):
    say({"valid": bool(verdict), "key_sha256": verdict.key_sha256, "refusal": verdict.error and verdict.error.reason})


async def stream(client, circuit):
    if IS_ASYNC:
        async for verdict in client.verify_stream(circuit, read_items()):
            say_verdict(verdict)
    else:
        for verdict in client.verify_stream(circuit, iter(read_item, None)):
            say_verdict(verdict)


async def run(client, command):
    circuit = command.get("circuit")
    match command["call"]:
        case "add":
            return (await done(client.add_circuit(circuit, command["key"], **command["options"]))).key_sha256
        case "prove":
            return line_of(await done(client.prove(circuit, witness_of(command))))
        case "submit":
            return (await done(client.submit(circuit, witness_of(command), **job_options(command)))).id
        case "wait":
            job, seconds = client.job(command["job"]), command["timeout_ms"] / 1000
            return line_of(await asyncio.wait_for(job.wait(), seconds) if IS_ASYNC else job.wait(seconds))
        case "cancel":
            return await done(client.job(command["job"]).cancel())
        case "verify":
            return await done(verify(client, circuit, command["item"]))
        case "stream":
            return await stream(client, circuit)


async def main():
    kind, client = AsyncClient if IS_ASYNC else Client, None
    while command := read_item():
        try:
            client = client or kind(max_tries=int(sys.argv[1]), retry_delay=int(sys.argv[2]) / 1000)
            say({"ok": await run(client, command)})
        except ProverdError as error:
            kinds = {"refused": isinstance(error, Refused), "retryable": error.retryable}
            say({"error": {"reason": error.reason, "message": error.message} | kinds})
        except TimeoutError:
            say({"error": {"reason": "DEADLINE_EXCEEDED"}})
    if client:
        await done(client.close())


asyncio.run(main())
