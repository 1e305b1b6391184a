-- The tables of the SQLite schema, which explains them. Names and ids are ordered by their bytes.

CREATE TABLE uploads (
    id TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    tenant TEXT COLLATE "C" NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('open', 'complete', 'erasing')),
    sha256 TEXT,
    sealed_key BYTEA,
    size BIGINT NOT NULL,
    committed BIGINT NOT NULL CHECK (committed BETWEEN 0 AND size),
    used_at BIGINT NOT NULL,
    CHECK ((state = 'erasing') = (sha256 IS NULL AND sealed_key IS NULL)),
    CHECK (sha256 IS NULL OR sealed_key IS NULL),
    UNIQUE (tenant, sha256, size)
);

CREATE TABLE circuits (
    tenant TEXT COLLATE "C" NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    key_upload TEXT COLLATE "C" NOT NULL REFERENCES uploads (id),
    r1cs_upload TEXT COLLATE "C" REFERENCES uploads (id),
    generator_upload TEXT COLLATE "C" REFERENCES uploads (id),
    state TEXT NOT NULL CHECK (state IN ('validating', 'ready', 'failed')),
    message BYTEA NOT NULL,
    binding TEXT NOT NULL,
    lease_until BIGINT NOT NULL,
    PRIMARY KEY (tenant, name)
);
CREATE INDEX circuits_by_key ON circuits (key_upload);
CREATE INDEX circuits_by_r1cs ON circuits (r1cs_upload);
CREATE INDEX circuits_by_generator ON circuits (generator_upload);
CREATE INDEX circuits_to_validate ON circuits (lease_until) WHERE state = 'validating';

CREATE TABLE jobs (
    id TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    tenant TEXT COLLATE "C" NOT NULL,
    request_id TEXT,
    request_fingerprint BYTEA,
    witness_fingerprint BYTEA,
    spec BYTEA NOT NULL,
    key_upload TEXT COLLATE "C",
    r1cs_upload TEXT COLLATE "C",
    generator_upload TEXT COLLATE "C",
    witness_upload TEXT COLLATE "C" UNIQUE,
    priority BIGINT NOT NULL,
    deadline BIGINT,
    needs TEXT COLLATE "C" NOT NULL,
    cost BIGINT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('queued', 'running', 'succeeded', 'failed', 'cancelled')),
    attempt BIGINT NOT NULL DEFAULT 0,
    attempts_left BIGINT NOT NULL,
    not_before BIGINT NOT NULL DEFAULT 0,
    lease_until BIGINT,
    phase BIGINT NOT NULL DEFAULT 0,
    result BYTEA,
    result_upload TEXT COLLATE "C",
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
    UNIQUE (request_id, tenant)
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

CREATE TABLE tenants (
    name TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    share BIGINT NOT NULL CHECK (share > 0),
    max_queued_jobs BIGINT,
    max_running_jobs BIGINT,
    max_stored_bytes BIGINT
);

CREATE TABLE tokens (
    id TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    tenant TEXT COLLATE "C" NOT NULL,
    role TEXT NOT NULL CHECK (role IN ('verify', 'prove', 'admin')),
    label TEXT NOT NULL,
    hash BYTEA NOT NULL UNIQUE,
    created_at BIGINT NOT NULL,
    revoked_at BIGINT
);

CREATE TABLE secrets (
    name TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    sealed BYTEA NOT NULL
);

-- The queue is the busiest part of a large table, so its dead rows are cleared by count, not by share.
ALTER TABLE jobs SET (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000);

-- Wakes the workers and the watchers of every replica. Renewing a lease sends nothing.
CREATE FUNCTION notify_of_job() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify('proverd_jobs', NEW.state || ' ' || NEW.id);
    RETURN NULL;
END
$$;
CREATE TRIGGER jobs_notify AFTER INSERT OR UPDATE OF state, phase ON jobs
    FOR EACH ROW EXECUTE FUNCTION notify_of_job();
