-- The gateway's. A secret is 256 random bits, so a plain digest of it cannot be turned back.
CREATE TABLE api_tokens (
    name text PRIMARY KEY,
    digest bytea NOT NULL UNIQUE,
    sessions text[] NOT NULL,
    methods text[] NOT NULL,
    trusted boolean NOT NULL,
    create_time timestamptz NOT NULL DEFAULT now()
);
