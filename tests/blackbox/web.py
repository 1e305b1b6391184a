"""JSON calls over HTTP/1.1. Every answer is held to proto/openapi.yaml."""

import http.client
import json
import re
from contextlib import closing
from dataclasses import dataclass

import jsonschema
import yaml
from harness import ROOT

OPENAPI = yaml.safe_load((ROOT / "proto/openapi.yaml").read_text())
BINARY_BODY = {"Content-Type": "application/octet-stream"}


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: dict

    @property
    def failure(self):
        return self.status, self.body.get("reason")


def resolved(node):
    while "$ref" in node:
        path = node["$ref"].split("/")[1:]
        node = OPENAPI
        for name in path:
            node = node[name]
    return node


def operation_of(method, path):
    for template, operations in OPENAPI["paths"].items():
        if re.fullmatch(re.sub(r"\{\w+\}", "[^/]*", template), path.partition("?")[0]):
            return operations.get(method.lower())


def check_against_openapi(method, path, answer):
    operation = operation_of(method, path)
    assert operation or answer.status >= 400, f"{method} {path} is served, but not described"
    responses = operation["responses"] if operation else {"default": {"$ref": "#/components/responses/failure"}}
    response = resolved(responses.get(str(answer.status), responses["default"]))
    schema = resolved(response["content"][answer.headers["Content-Type"]]["schema"])
    jsonschema.validate(answer.body, schema | {"additionalProperties": False, "components": OPENAPI["components"]})
    assert ("Retry-After" in answer.headers) == (answer.status in (429, 503))


class Web:
    def __init__(self, daemon, token=None):
        self.address = daemon.address
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    def connect(self):
        return http.client.HTTPConnection(self.address, timeout=120)

    def start(self, method, path, body=None, headers=None):
        """Sends a request on a connection of its own, and leaves the answer unread."""
        connection = self.connect()
        body = json.dumps(body) if isinstance(body, dict) else body
        connection.request(method, path, body, self.headers | (headers or {}))
        return connection

    def call(self, method, path, body=None, headers=None):
        with closing(self.start(method, path, body, headers)) as connection:
            answer = answer_on(connection)
        check_against_openapi(method, path, answer)
        return answer

    def prove(self, name, body, headers=None):
        return self.call("POST", f"/v1/circuits/{name}:prove", body, headers)

    def verify(self, name, body, headers=None):
        return self.call("POST", f"/v1/circuits/{name}:verify", body, headers)

    def submit(self, name, body, headers=None):
        return self.call("POST", f"/v1/circuits/{name}/jobs", body, headers)

    def job(self, job_id, wait="2m"):
        return self.call("GET", f"/v1/jobs/{job_id}?wait={wait}")


def answer_on(connection):
    response = connection.getresponse()
    return Answer(response.status, response.headers, json.loads(response.read()))
