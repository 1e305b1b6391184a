-- Times are milliseconds since 1970. Messages are encoded protobuf, which the store never reads.

CREATE TABLE uploads (
    id TEXT NOT NULL PRIMARY KEY,
    tenant TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('open', 'complete', 'erasing')),
    -- An artifact has a digest, and a witness the sealed key of its parts. Erasing clears both.
    sha256 TEXT,
    sealed_key BLOB,
    size BIGINT NOT NULL,
    committed BIGINT NOT NULL CHECK (committed BETWEEN 0 AND size),
    used_at BIGINT NOT NULL,
    CHECK ((state = 'erasing') = (sha256 IS NULL AND sealed_key IS NULL)),
    CHECK (sha256 IS NULL OR sealed_key IS NULL),
    UNIQUE (tenant, sha256, size)
);

CREATE TABLE circuits (
    tenant TEXT NOT NULL,
    name TEXT NOT NULL,
    key_upload TEXT NOT NULL REFERENCES uploads (id),
    r1cs_upload TEXT REFERENCES uploads (id),
    generator_upload TEXT REFERENCES uploads (id),
    state TEXT NOT NULL CHECK (state IN ('validating', 'ready', 'failed')),
    message BLOB NOT NULL,
    -- New for each binding of the name, so that a late validation cannot touch a later one.
    binding TEXT NOT NULL,
    -- While it is validating: until when a daemon has taken that on.
    lease_until BIGINT NOT NULL,
    PRIMARY KEY (tenant, name)
);
CREATE INDEX circuits_by_key ON circuits (key_upload);
CREATE INDEX circuits_by_r1cs ON circuits (r1cs_upload);
CREATE INDEX circuits_by_generator ON circuits (generator_upload);
CREATE INDEX circuits_to_validate ON circuits (lease_until) WHERE state = 'validating';

CREATE TABLE jobs (
    id TEXT NOT NULL PRIMARY KEY,
    tenant TEXT NOT NULL,
    request_id TEXT,
    -- Keyed hashes of the request and of its witness, kept only with a request id.
    request_fingerprint BLOB,
    witness_fingerprint BLOB,
    spec BLOB NOT NULL,
    -- A key, or the operands of a computation.
    key_upload TEXT,
    r1cs_upload TEXT,
    generator_upload TEXT,
    witness_upload TEXT UNIQUE,
    priority BIGINT NOT NULL,
    deadline BIGINT,
    -- What a worker must offer to claim it: a kind of device or nothing, then "+generator" for a job from inputs.
    needs TEXT NOT NULL,
    -- Its modelled time in microseconds, for the backlog.
    cost BIGINT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('queued', 'running', 'succeeded', 'failed', 'cancelled')),
    -- Only ever grows, and so fences off an earlier attempt.
    attempt BIGINT NOT NULL DEFAULT 0,
    attempts_left BIGINT NOT NULL,
    not_before BIGINT NOT NULL DEFAULT 0,
    lease_until BIGINT,
    -- The executor's own number, for other replicas to show.
    phase BIGINT NOT NULL DEFAULT 0,
    result BLOB,
    result_upload TEXT,
    failure_reason TEXT,
    failure_message TEXT,
    failure_field TEXT,
    created_at BIGINT NOT NULL,
    started_at BIGINT,
    ended_at BIGINT,
    CHECK ((state IN ('queued', 'running')) = (ended_at IS NULL)),
    CHECK ((state = 'running') = (lease_until IS NOT NULL)),
    CHECK ((state = 'succeeded') = (result IS NOT NULL)),
    CHECK (state <> 'failed' OR failure_reason IS NOT NULL),
    UNIQUE (tenant, request_id)
);
CREATE INDEX jobs_to_claim ON jobs (state, tenant, needs, priority DESC, id, cost) WHERE state = 'queued';
CREATE INDEX jobs_by_lease ON jobs (lease_until) WHERE lease_until IS NOT NULL;
CREATE INDEX jobs_by_deadline ON jobs (deadline) WHERE ended_at IS NULL AND deadline IS NOT NULL;
CREATE INDEX jobs_by_end ON jobs (ended_at) WHERE ended_at IS NOT NULL;
CREATE INDEX jobs_by_tenant ON jobs (tenant, id);
CREATE INDEX jobs_by_state ON jobs (state, tenant, id);
CREATE INDEX jobs_by_key ON jobs (key_upload) WHERE ended_at IS NULL;
CREATE INDEX jobs_by_r1cs ON jobs (r1cs_upload) WHERE ended_at IS NULL;
CREATE INDEX jobs_by_generator ON jobs (generator_upload) WHERE ended_at IS NULL;
CREATE INDEX jobs_by_result ON jobs (result_upload) WHERE result_upload IS NOT NULL;

-- Only for a tenant with settings of its own. A null quota is no limit.
CREATE TABLE tenants (
    name TEXT NOT NULL PRIMARY KEY,
    share BIGINT NOT NULL CHECK (share > 0),
    max_queued_jobs BIGINT,
    max_running_jobs BIGINT,
    max_stored_bytes BIGINT
);

CREATE TABLE tokens (
    id TEXT NOT NULL PRIMARY KEY,
    tenant TEXT NOT NULL,
    role TEXT NOT NULL CHECK (role IN ('verify', 'prove', 'admin')),
    label TEXT NOT NULL,
    -- The SHA-256 of the whole token.
    hash BLOB NOT NULL UNIQUE,
    created_at BIGINT NOT NULL,
    revoked_at BIGINT
);

-- Keys that are sealed under the witness key.
CREATE TABLE secrets (
    name TEXT NOT NULL PRIMARY KEY,
    sealed BLOB NOT NULL
);
