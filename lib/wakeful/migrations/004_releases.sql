-- The agent's behavior. Rows are only ever added.

CREATE TABLE releases (
    -- The SHA-256 of its files.
    id text COLLATE "C" PRIMARY KEY,
    -- An encoded Release.
    body bytea NOT NULL
);

-- One for each run of a candidate's checks, passed or not.
CREATE TABLE receipts (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    release_id text COLLATE "C" NOT NULL REFERENCES releases,
    passed boolean NOT NULL,
    -- An encoded Receipt.
    body bytea NOT NULL
);

-- The highest epoch is in force. Its key is the compare-and-swap: of two that follow the same
-- epoch, only one can be inserted.
CREATE TABLE activations (
    epoch integer PRIMARY KEY CHECK (epoch > 0),
    release_id text COLLATE "C" NOT NULL REFERENCES releases,
    previous_id text COLLATE "C" REFERENCES releases,
    receipt_id bigint REFERENCES receipts,
    author text NOT NULL,
    summary bytea NOT NULL,
    rollback boolean NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    CHECK ((epoch = 1) = (previous_id IS NULL))
);

CREATE INDEX activations_of_release ON activations (release_id, epoch);
