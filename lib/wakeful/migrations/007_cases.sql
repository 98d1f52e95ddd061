-- The maintenance service's tables. A failure only points into a journal, and a title holds only
-- the host's and the release's words, so deleting a session leaves none of its text here.

CREATE TABLE cases (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    fingerprint text NOT NULL UNIQUE,
    -- A CaseKind.
    kind smallint NOT NULL,
    title text NOT NULL,
    -- Whether it has enough open failures for a repair, or for a notice.
    due boolean NOT NULL DEFAULT false,
    -- Neither comes before this.
    paused_until timestamptz NOT NULL DEFAULT '-infinity',
    opened_at timestamptz NOT NULL,
    updated_at timestamptz NOT NULL
);

CREATE INDEX due_cases ON cases (paused_until) WHERE due;

CREATE TABLE failures (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    case_id integer NOT NULL REFERENCES cases,
    session_id bigint NOT NULL,
    seq integer NOT NULL,
    input_id text NOT NULL,
    time timestamptz NOT NULL,
    release_id text NOT NULL,
    -- For an attention decision, what would have been right.
    expected text NOT NULL CHECK (expected IN ('', 'decision', 'wake', 'directed', 'ignore')),
    -- Failures of a session that share this count as one.
    occasion integer NOT NULL,
    taint text[] NOT NULL,
    -- Whether nothing has answered it yet.
    open boolean NOT NULL DEFAULT true,
    UNIQUE (session_id, seq)
);

CREATE INDEX failures_of_case ON failures (case_id, time);
CREATE INDEX open_failures ON failures (case_id, id) WHERE open;
CREATE INDEX wrong_decisions ON failures (expected, time) WHERE expected <> '';
CREATE INDEX ON failures (input_id) WHERE expected <> '';

CREATE TABLE repairs (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    case_id integer NOT NULL REFERENCES cases,
    session text NOT NULL,
    -- Empty until its brief has been admitted.
    input_id text NOT NULL DEFAULT '',
    quotes_private boolean NOT NULL DEFAULT false,
    -- An Outcome, and the agent's words on it.
    outcome smallint NOT NULL DEFAULT 0,
    account text NOT NULL DEFAULT '',
    -- What the operator said in denying it.
    note text NOT NULL DEFAULT '',
    started_at timestamptz NOT NULL DEFAULT now(),
    ended_at timestamptz,
    steps integer NOT NULL DEFAULT 0,
    tokens bigint NOT NULL DEFAULT 0,
    cost_micro_usd bigint,
    CHECK (ended_at IS NULL OR outcome <> 0)
);

CREATE UNIQUE INDEX one_repair_for_each_case ON repairs (case_id) WHERE ended_at IS NULL;
CREATE INDEX ON repairs (case_id, id);
CREATE INDEX ON repairs (session);
CREATE INDEX ON repairs (started_at);

-- The session of the repair that ran last. No other runs while that one has work.
CREATE TABLE repair_slot (
    single boolean PRIMARY KEY DEFAULT true CHECK (single),
    holder bigint NOT NULL
);

-- One for each activation by the agent.
CREATE TABLE assessments (
    repair_id integer PRIMARY KEY REFERENCES repairs,
    epoch integer NOT NULL UNIQUE,
    release_id text NOT NULL,
    parent_id text NOT NULL,
    activated_at timestamptz NOT NULL,
    approved boolean NOT NULL,
    proof text[] NOT NULL,
    -- What it changed besides checks, and the releases that hold those files as it left them.
    paths text[] NOT NULL,
    carriers text[] NOT NULL,
    -- The ignored inputs that it would have woken for.
    missed text[] NOT NULL,
    -- The inputs that wait to be run through the hook before it, and how often that was done.
    untried text[] NOT NULL DEFAULT '{}',
    trials integer NOT NULL DEFAULT 0,
    tried_at timestamptz,
    -- An Assessment.
    verdict smallint NOT NULL,
    evidence text NOT NULL DEFAULT '',
    assessed_at timestamptz
);

CREATE INDEX ON assessments (activated_at);

-- The activations that maintenance has taken note of.
CREATE TABLE noted_epochs (epoch integer PRIMARY KEY);

CREATE FUNCTION forget_failures() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM failures WHERE session_id = OLD.id;
    UPDATE repairs SET account = '', note = '' WHERE session = OLD.name;
    RETURN NULL;
END $$;

CREATE TRIGGER cases_follow_deletions AFTER UPDATE OF name ON sessions
FOR EACH ROW WHEN (NEW.name IS NULL) EXECUTE FUNCTION forget_failures();
