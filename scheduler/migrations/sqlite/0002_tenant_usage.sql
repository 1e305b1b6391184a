-- What each tenant holds of its quotas. Triggers keep it, so no statement can forget to.
CREATE TABLE tenant_usage (
    tenant TEXT NOT NULL PRIMARY KEY,
    queued_jobs BIGINT NOT NULL DEFAULT 0,
    running_jobs BIGINT NOT NULL DEFAULT 0,
    -- The results of its jobs, and the stated sizes of its uploads.
    stored_bytes BIGINT NOT NULL DEFAULT 0
) WITHOUT ROWID;

INSERT INTO tenant_usage (tenant, queued_jobs, running_jobs, stored_bytes)
SELECT tenant, SUM(queued), SUM(running), SUM(bytes) FROM (
    SELECT tenant, state = 'queued' AS queued, state = 'running' AS running, COALESCE(length(result), 0) AS bytes FROM jobs
    UNION ALL
    SELECT tenant, 0, 0, size FROM uploads
) GROUP BY tenant;

CREATE TRIGGER jobs_count_insert AFTER INSERT ON jobs BEGIN
    INSERT INTO tenant_usage (tenant) VALUES (NEW.tenant) ON CONFLICT DO NOTHING;
    UPDATE tenant_usage SET
        queued_jobs = queued_jobs + (NEW.state = 'queued'),
        running_jobs = running_jobs + (NEW.state = 'running'),
        stored_bytes = stored_bytes + COALESCE(length(NEW.result), 0)
    WHERE tenant = NEW.tenant;
END;

CREATE TRIGGER jobs_count_update AFTER UPDATE OF state ON jobs BEGIN
    UPDATE tenant_usage SET
        queued_jobs = queued_jobs + (NEW.state = 'queued') - (OLD.state = 'queued'),
        running_jobs = running_jobs + (NEW.state = 'running') - (OLD.state = 'running'),
        stored_bytes = stored_bytes + COALESCE(length(NEW.result), 0) - COALESCE(length(OLD.result), 0)
    WHERE tenant = NEW.tenant;
END;

CREATE TRIGGER jobs_count_delete AFTER DELETE ON jobs BEGIN
    UPDATE tenant_usage SET
        queued_jobs = queued_jobs - (OLD.state = 'queued'),
        running_jobs = running_jobs - (OLD.state = 'running'),
        stored_bytes = stored_bytes - COALESCE(length(OLD.result), 0)
    WHERE tenant = OLD.tenant;
END;

CREATE TRIGGER uploads_count_insert AFTER INSERT ON uploads BEGIN
    INSERT INTO tenant_usage (tenant) VALUES (NEW.tenant) ON CONFLICT DO NOTHING;
    UPDATE tenant_usage SET stored_bytes = stored_bytes + NEW.size WHERE tenant = NEW.tenant;
END;

CREATE TRIGGER uploads_count_update AFTER UPDATE OF size ON uploads BEGIN
    UPDATE tenant_usage SET stored_bytes = stored_bytes + NEW.size - OLD.size WHERE tenant = OLD.tenant;
END;

CREATE TRIGGER uploads_count_delete AFTER DELETE ON uploads BEGIN
    UPDATE tenant_usage SET stored_bytes = stored_bytes - OLD.size WHERE tenant = OLD.tenant;
END;
