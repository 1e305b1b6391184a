-- The SQLite schema explains the table. A replica of 0.1.0 does not know it, and may erase such a key's upload.
CREATE TABLE earlier_keys (
    tenant TEXT COLLATE "C" NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    key_upload TEXT COLLATE "C" NOT NULL REFERENCES uploads (id) ON DELETE CASCADE,
    message BYTEA NOT NULL,
    generation BIGINT NOT NULL,
    PRIMARY KEY (tenant, name, key_upload)
);
CREATE INDEX earlier_keys_by_upload ON earlier_keys (key_upload);

CREATE FUNCTION keep_key() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM earlier_keys WHERE tenant = OLD.tenant AND name = OLD.name AND key_upload = NEW.key_upload;
    INSERT INTO earlier_keys (tenant, name, key_upload, message, generation)
    SELECT OLD.tenant, OLD.name, OLD.key_upload, OLD.message,
           (SELECT COALESCE(MAX(generation), 0) + 1 FROM earlier_keys WHERE tenant = OLD.tenant AND name = OLD.name)
    WHERE OLD.state = 'ready';
    RETURN NULL;
END
$$;
CREATE TRIGGER circuits_keep_key AFTER UPDATE OF key_upload ON circuits
    FOR EACH ROW WHEN (OLD.key_upload <> NEW.key_upload) EXECUTE FUNCTION keep_key();

CREATE FUNCTION forget_keys() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM earlier_keys WHERE tenant = OLD.tenant AND name = OLD.name;
    RETURN NULL;
END
$$;
CREATE TRIGGER circuits_forget_keys AFTER DELETE ON circuits FOR EACH ROW EXECUTE FUNCTION forget_keys();
