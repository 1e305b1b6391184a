-- The keys that a circuit's name had before its present one. Triggers keep it, in the statement that binds the name.
CREATE TABLE earlier_keys (
    tenant TEXT NOT NULL,
    name TEXT NOT NULL,
    key_upload TEXT NOT NULL REFERENCES uploads (id) ON DELETE CASCADE,
    -- The circuit's message, as it was when the key was replaced.
    message BLOB NOT NULL,
    -- Counts the replacements of the name, so the highest is the latest.
    generation BIGINT NOT NULL,
    PRIMARY KEY (tenant, name, key_upload)
);
CREATE INDEX earlier_keys_by_upload ON earlier_keys (key_upload);

CREATE TRIGGER circuits_keep_key AFTER UPDATE OF key_upload ON circuits WHEN OLD.key_upload <> NEW.key_upload BEGIN
    DELETE FROM earlier_keys WHERE tenant = OLD.tenant AND name = OLD.name AND key_upload = NEW.key_upload;
    INSERT INTO earlier_keys (tenant, name, key_upload, message, generation)
    SELECT OLD.tenant, OLD.name, OLD.key_upload, OLD.message,
           (SELECT COALESCE(MAX(generation), 0) + 1 FROM earlier_keys WHERE tenant = OLD.tenant AND name = OLD.name)
    WHERE OLD.state = 'ready';
END;

CREATE TRIGGER circuits_forget_keys AFTER DELETE ON circuits BEGIN
    DELETE FROM earlier_keys WHERE tenant = OLD.tenant AND name = OLD.name;
END;
