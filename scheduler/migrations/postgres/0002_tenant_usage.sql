-- Replicas of an earlier version may be running. Their writes wait until the first count is made, and the triggers
-- count them from then on. No table gains a column, which would break those replicas' prepared statements.
LOCK TABLE jobs, uploads IN SHARE ROW EXCLUSIVE MODE;

-- What each tenant holds of its quotas, as the sum of its rows. The SQLite schema explains the counters. A tenant has
-- about as many rows as it has had writers at one time, and a row may be negative.
CREATE TABLE tenant_usage (
    tenant TEXT COLLATE "C" NOT NULL,
    id BIGINT GENERATED ALWAYS AS IDENTITY,
    queued_jobs BIGINT NOT NULL,
    running_jobs BIGINT NOT NULL,
    stored_bytes BIGINT NOT NULL,
    PRIMARY KEY (tenant, id)
);

INSERT INTO tenant_usage (tenant, queued_jobs, running_jobs, stored_bytes)
SELECT tenant, SUM(queued::int), SUM(running::int), SUM(bytes) FROM (
    SELECT tenant, state = 'queued' AS queued, state = 'running' AS running, COALESCE(length(result), 0) AS bytes FROM jobs
    UNION ALL
    SELECT tenant, false, false, size FROM uploads
) AS held GROUP BY tenant;

-- Adds a change to a row of the tenant's that no other transaction holds, or else makes one. So counting never waits:
-- it takes part in no deadlock, and a tenant's commits can still share a write to the disk. OLD is null for an insert,
-- and NEW is null for a delete.
CREATE FUNCTION count_usage() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    tenant_name TEXT COLLATE "C" := COALESCE(NEW.tenant, OLD.tenant);
    queued INT := 0;
    running INT := 0;
    bytes BIGINT;
BEGIN
    IF TG_TABLE_NAME = 'jobs' THEN
        queued := ((NEW.state = 'queued') IS TRUE)::int - ((OLD.state = 'queued') IS TRUE)::int;
        running := ((NEW.state = 'running') IS TRUE)::int - ((OLD.state = 'running') IS TRUE)::int;
        bytes := COALESCE(length(NEW.result), 0) - COALESCE(length(OLD.result), 0);
    ELSE
        bytes := COALESCE(NEW.size, 0) - COALESCE(OLD.size, 0);
    END IF;
    IF queued = 0 AND running = 0 AND bytes = 0 THEN
        RETURN NULL;
    END IF;
    UPDATE tenant_usage
    SET queued_jobs = queued_jobs + queued, running_jobs = running_jobs + running, stored_bytes = stored_bytes + bytes
    WHERE tenant = tenant_name
      AND id = (SELECT id FROM tenant_usage WHERE tenant = tenant_name LIMIT 1 FOR UPDATE SKIP LOCKED);
    IF NOT FOUND THEN
        INSERT INTO tenant_usage (tenant, queued_jobs, running_jobs, stored_bytes)
        VALUES (tenant_name, queued, running, bytes);
    END IF;
    RETURN NULL;
END
$$;
CREATE TRIGGER jobs_count AFTER INSERT OR UPDATE OF state OR DELETE ON jobs
    FOR EACH ROW EXECUTE FUNCTION count_usage();
CREATE TRIGGER uploads_count AFTER INSERT OR UPDATE OF size OR DELETE ON uploads
    FOR EACH ROW EXECUTE FUNCTION count_usage();

-- Whether the tenant's queue has room for a job from each connection that the server allows. If so, the caller holds
-- the counter's lock in shared mode. All who hold it so cannot pass the quota between them, since each adds one job.
CREATE FUNCTION share_queue_lock(tenant_name TEXT, quota BIGINT) RETURNS boolean LANGUAGE plpgsql VOLATILE AS $$
DECLARE
    queued BIGINT;
BEGIN
    PERFORM pg_advisory_xact_lock_shared(hashtext(tenant_name), hashtext('queued_jobs'));
    SELECT COALESCE(SUM(queued_jobs), 0) INTO queued FROM tenant_usage WHERE tenant = tenant_name;
    IF queued + current_setting('max_connections')::BIGINT > quota THEN
        -- Only a rollback gives the lock up. Two who kept it would deadlock when they asked to hold it alone.
        RAISE EXCEPTION 'the queue is nearly full';
    END IF;
    RETURN true;
EXCEPTION WHEN raise_exception THEN
    RETURN false;
END
$$;

-- Whether one of the tenant's counters can grow by `adds` and stay within the quota. Statements that ask take turns,
-- each until its commit, except for submissions that are far from their quota. A statement's own snapshot is from
-- before its wait, and would miss the others' changes; each query of a volatile function takes a new one. With a null
-- quota it is not called, and gives null.
CREATE FUNCTION is_within_quota(tenant_name TEXT, counter TEXT, adds BIGINT, quota BIGINT) RETURNS boolean
LANGUAGE plpgsql VOLATILE STRICT AS $$
DECLARE
    held BIGINT;
BEGIN
    IF counter = 'queued_jobs' THEN
        IF share_queue_lock(tenant_name, quota) THEN
            RETURN true;
        END IF;
    END IF;
    PERFORM pg_advisory_xact_lock(hashtext(tenant_name), hashtext(counter));
    SELECT SUM(CASE counter WHEN 'queued_jobs' THEN queued_jobs
                            WHEN 'running_jobs' THEN running_jobs
                            WHEN 'stored_bytes' THEN stored_bytes END)
    INTO held FROM tenant_usage WHERE tenant = tenant_name;
    RETURN COALESCE(held, 0) + adds <= quota;
END
$$;
