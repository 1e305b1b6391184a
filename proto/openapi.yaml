openapi: 3.1.0
info:
  title: proverd
  version: v1
  summary: Makes and verifies zero-knowledge proofs
  description: >-
    The JSON calls that the daemon serves on its gRPC port. Circuits are registered over gRPC, with `proverd circuit add`.
    Later releases may add fields to any answer.
  license: { name: Apache-2.0 OR MIT, identifier: Apache-2.0 OR MIT }
servers:
  - url: http://127.0.0.1:50051
security:
  - {}
  - token: []

paths:
  /v1/circuits/{circuit}:prove:
    post:
      operationId: prove
      summary: Make a proof
      description: The witness stays in memory, and a disconnect cancels the work. A token needs the role `prove`.
      parameters:
        - $ref: "#/components/parameters/circuit"
      requestBody:
        $ref: "#/components/requestBodies/witness"
      responses:
        "200":
          description: A proof that the daemon has verified.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Proved" }
        default: { $ref: "#/components/responses/failure" }

  /v1/circuits/{circuit}:verify:
    post:
      operationId: verify
      summary: Verify a proof or a receipt
      description: A false proof is an answer, not a failure. A token needs the role `verify`.
      parameters:
        - $ref: "#/components/parameters/circuit"
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Claim" }
      responses:
        "200":
          description: The verdict.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Verified" }
        default: { $ref: "#/components/responses/failure" }

  /v1/circuits/{circuit}/jobs:
    post:
      operationId: submitJob
      summary: Submit a proof as a durable job
      description: The job is on the disk before the call returns. A token needs the role `prove`.
      parameters:
        - $ref: "#/components/parameters/circuit"
        - name: Idempotency-Key
          in: header
          description: The request id. A repeat returns the first job, and another body under the same key gets 409.
          schema: { type: string, maxLength: 128 }
      requestBody:
        $ref: "#/components/requestBodies/witness"
      responses:
        "200": { $ref: "#/components/responses/job" }
        default: { $ref: "#/components/responses/failure" }

  /v1/jobs/{id}:
    get:
      operationId: getJob
      summary: Get a job, or wait for its end
      description: A token needs the role `prove`.
      parameters:
        - name: id
          in: path
          required: true
          schema: { type: string }
        - name: wait
          in: query
          description: How long to wait for the job's end, up to `10m`. After that the job is returned as it is.
          schema: { type: string, examples: [30s] }
      responses:
        "200": { $ref: "#/components/responses/job" }
        default: { $ref: "#/components/responses/failure" }

components:
  securitySchemes:
    token: { type: http, scheme: bearer, description: "For a daemon that runs with `--auth tokens`." }

  parameters:
    circuit:
      name: circuit
      in: path
      required: true
      description: The name of a registered circuit. To verify, `NAME@DIGEST` names one of its earlier keys.
      schema: { type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9._-]{0,127}(@[0-9a-fA-F]{64})?$" }

  requestBodies:
    witness:
      required: true
      content:
        application/json:
          schema:
            type: object
            description: circom's `input.json`, for a circuit with a `.wasm`. Write large numbers as strings.
            additionalProperties: true
        application/octet-stream:
          schema: { type: string, format: binary, description: A `.wtns` file. }

  responses:
    job:
      description: The job as it is now.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Job" }
    failure:
      description: The call was refused, or the service failed. Repeat it only after 429 or 503.
      headers:
        Retry-After:
          description: With 429 and 503, the seconds to wait.
          schema: { type: integer }
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Problem" }

  schemas:
    Proof:
      description: snarkjs's `proof.json`, or the hex of another encoding.
      oneOf: [{ type: object, additionalProperties: true }, { type: string }]
    Public:
      description: snarkjs's `public.json`, or the hex of another encoding.
      oneOf: [{ type: array, items: { type: string } }, { type: string }]
    KeyDigest: { type: string, pattern: "^[0-9a-f]{64}$", description: The SHA-256 of the key that was used. }
    Warnings:
      type: array
      items: { type: string }
      description: What is wrong with the key, if anything. `NO_CONTRIBUTION` means that anyone can forge its proofs.
    Reason: { type: string, description: "The stable cause, from `errors.proto`.", examples: [INPUT_MISMATCH] }
    Message: { type: string, description: "The cause and the remedy, for people. It may change." }

    Proved:
      type: object
      required: [proof, public, key_sha256]
      properties:
        proof: { $ref: "#/components/schemas/Proof" }
        public: { $ref: "#/components/schemas/Public" }
        key_sha256: { $ref: "#/components/schemas/KeyDigest" }
        warnings: { $ref: "#/components/schemas/Warnings" }

    Claim:
      description: A line of `proverd verify-batch`. Byte strings are hex.
      anyOf:
        - title: A proof
          type: object
          required: [proof, public]
          properties:
            proof: { $ref: "#/components/schemas/Proof" }
            public: { $ref: "#/components/schemas/Public" }
        - title: A call to a Solidity verifier
          type: object
          required: [calldata]
          properties: { calldata: { type: string } }
        - title: A receipt of SP1
          type: object
          required: [vkey, publicValues, proof]
          properties: { vkey: { type: string }, publicValues: { type: string }, proof: { type: string } }
        - title: A receipt of RISC Zero
          type: object
          required: [seal, image_id, journal]
          properties: { seal: { type: string }, image_id: { type: string }, journal: { type: string } }

    Verified:
      type: object
      required: [verdict, key_sha256]
      properties:
        verdict: { type: string, enum: [valid, invalid] }
        key_sha256: { $ref: "#/components/schemas/KeyDigest" }
        warnings: { $ref: "#/components/schemas/Warnings" }
        program: { type: string, description: "For a receipt, the program that the verdict is about." }
        public_values_digest: { type: string, description: "For a receipt, the digest of its public values." }

    Job:
      type: object
      description: A job that has succeeded has its proof, and one that has failed has a reason and a message.
      required: [id, state]
      properties:
        id: { type: string }
        state: { type: string, enum: [queued, running, succeeded, failed, cancelled] }
        proof: { $ref: "#/components/schemas/Proof" }
        public: { $ref: "#/components/schemas/Public" }
        key_sha256: { $ref: "#/components/schemas/KeyDigest" }
        warnings: { $ref: "#/components/schemas/Warnings" }
        reason: { $ref: "#/components/schemas/Reason" }
        message: { $ref: "#/components/schemas/Message" }

    Problem:
      type: object
      required: [reason, message]
      properties:
        reason: { $ref: "#/components/schemas/Reason" }
        message: { $ref: "#/components/schemas/Message" }
