-- The gate for the agent's own changes.

-- The candidates that the gate has passed, for the agent or the operator to activate.
CREATE TABLE judgements (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- An encoded Judgement. It holds no one's message, so it outlives its session.
    body bytea NOT NULL
);

ALTER TABLE activations
    ADD session text NOT NULL DEFAULT '',
    ADD proof text[] NOT NULL DEFAULT '{}',
    ADD approved boolean NOT NULL DEFAULT false;

-- The operator's own inputs are in neither.
CREATE INDEX decided_attempts ON attempts (session_id, attention_seq)
WHERE attention_seq IS NOT NULL;
CREATE INDEX flagged_inputs ON inputs (session_id, seq) WHERE flag <> 0;
