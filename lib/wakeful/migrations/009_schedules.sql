-- Admission's tables. Whoever locks both a session and a schedule locks the session first.

CREATE TABLE schedules (
    id text PRIMARY KEY,
    -- It exists for as long as this row does: see the trigger below.
    session text NOT NULL,
    prompt bytea NOT NULL,
    -- Empty for a timer.
    cron text NOT NULL,
    timezone text NOT NULL,
    -- NULL while paused, and once a timer has fired.
    next_at timestamptz,
    paused text NOT NULL DEFAULT '',
    creator text NOT NULL,
    taint text[] NOT NULL,
    -- How many timers in a row led to this one, itself included.
    depth integer NOT NULL,
    missed integer NOT NULL DEFAULT 0,
    skipped integer NOT NULL DEFAULT 0,
    -- The last run before it was resumed. Refusals up to there do not pause it again.
    forgiven_until timestamptz,
    last_input_id text NOT NULL DEFAULT '',
    CHECK (cron = '' OR (next_at IS NULL) = (paused <> ''))
);

CREATE INDEX ON schedules (next_at) WHERE next_at IS NOT NULL;
CREATE INDEX ON schedules (session);
CREATE INDEX ON schedules (id) WHERE cron <> '';

-- The latest runs of each. Older ones are known by their inputs.
CREATE TABLE schedule_runs (
    schedule_id text NOT NULL REFERENCES schedules ON DELETE CASCADE,
    due_at timestamptz NOT NULL,
    -- Empty if it was skipped.
    input_id text NOT NULL,
    missed integer NOT NULL,
    PRIMARY KEY (schedule_id, due_at)
);

-- A clean reset ends only the timers, which the agent set on its own and which carry its taint.
CREATE FUNCTION forget_schedules() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM schedules WHERE session = OLD.name AND (NEW.name IS NULL OR cron = '');
    RETURN NULL;
END $$;

CREATE TRIGGER schedules_follow_sessions AFTER UPDATE OF name, workspace ON sessions
FOR EACH ROW EXECUTE FUNCTION forget_schedules();
