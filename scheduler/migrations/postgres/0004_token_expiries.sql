-- When tokens stop working. It is no column of theirs, which would break the prepared statements of running replicas.
CREATE TABLE token_expiries (
    id TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    expires_at BIGINT NOT NULL
);
