-- The gate for the agent's own changes.

-- The candidates that the gate has passed, for the agent or the operator to activate.
CREATE TABLE judgements (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    session_id bigint NOT NULL,
    -- An encoded Judgement.
    body bytea NOT NULL,
    -- An encoded Release. Unless it is activated, it goes with the session that wrote it.
    candidate bytea NOT NULL
);

CREATE INDEX judgements_of_session ON judgements (session_id);

CREATE FUNCTION forget_judgements() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM judgements WHERE session_id = OLD.id;
    RETURN NULL;
END $$;

CREATE TRIGGER judgements_follow_deletions AFTER DELETE ON sessions
FOR EACH ROW EXECUTE FUNCTION forget_judgements();

ALTER TABLE activations
    ADD session text NOT NULL DEFAULT '',
    ADD proof text[] NOT NULL DEFAULT '{}',
    ADD approved boolean NOT NULL DEFAULT false;

-- The operator's own inputs are in neither.
CREATE INDEX decided_attempts ON attempts (session_id, attention_seq)
WHERE attention_seq IS NOT NULL;
CREATE INDEX flagged_inputs ON inputs (session_id, seq) WHERE flag <> 0;
