-- The gateway's tables for chat channels and notices. A position is a chat service's own number
-- for a message. Speech stays in the journal, so only `alerts.quote` holds a session's text.

-- Where hearing began for each entry of the settings. Nothing earlier is ever fetched.
CREATE TABLE listings (
    channel text NOT NULL,
    name text NOT NULL,
    since bigint NOT NULL,
    PRIMARY KEY (channel, name)
);

-- By name, so that a deleted session's messages are not fetched again.
CREATE TABLE places (
    session text PRIMARY KEY,
    heard bigint NOT NULL DEFAULT 0,
    posted bigint NOT NULL DEFAULT 0
);

-- The last hour's fresh connections, which chat services ration.
CREATE TABLE connections (
    channel text NOT NULL,
    time timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (channel, time)
);

-- All speech up to `seq` has been delivered, or has failed for good.
CREATE TABLE outboxes (
    session_id bigint PRIMARY KEY,
    seq integer NOT NULL
);

-- What is being delivered. While `tried_at` is set, the next part may or may not have arrived.
CREATE TABLE deliveries (
    key text PRIMARY KEY,
    parts_done integer NOT NULL DEFAULT 0,
    tried_at timestamptz,
    -- The place's latest post before that try, which may read the same.
    follows bigint NOT NULL
);

CREATE TABLE delivery_faults (
    input_id text NOT NULL,
    attempt integer NOT NULL,
    session text NOT NULL,
    fault text NOT NULL,
    PRIMARY KEY (input_id, attempt)
);

CREATE INDEX ON delivery_faults (session);

CREATE TABLE notices (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- What it is about. That raises no second notice until this one is dismissed.
    subject text NOT NULL UNIQUE,
    text text NOT NULL,
    session text NOT NULL,
    input_id text NOT NULL,
    time timestamptz NOT NULL DEFAULT now(),
    alerted boolean NOT NULL DEFAULT false
);

CREATE INDEX ON notices (id) WHERE NOT alerted;

ALTER TABLE inbox ADD COLUMN alerted boolean NOT NULL DEFAULT false;

CREATE INDEX ON inbox (position) WHERE NOT alerted;

CREATE TABLE alerted_faults (
    fault text PRIMARY KEY,
    seen_at timestamptz NOT NULL DEFAULT now()
);

-- Messages for the operator's DM. Once sent, only one that asks about a call is kept.
CREATE TABLE alerts (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    channel text NOT NULL,
    key text NOT NULL UNIQUE,
    -- The host's own words, and what it quotes from `session`.
    text text NOT NULL,
    quote bytea NOT NULL,
    session text NOT NULL,
    input_id text NOT NULL,
    effect_key text NOT NULL,
    -- NULL once sent.
    due_at timestamptz DEFAULT now()
);

CREATE INDEX ON alerts (channel, id) WHERE due_at IS NOT NULL;

CREATE FUNCTION forget_session() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM outboxes WHERE session_id = OLD.id;
    DELETE FROM delivery_faults WHERE session = OLD.name;
    DELETE FROM notices WHERE session = OLD.name;
    DELETE FROM alerts WHERE session = OLD.name AND effect_key <> '';
    -- These may speak of other sessions too.
    UPDATE alerts SET quote = '' WHERE session = OLD.name;
    RETURN NULL;
END $$;

CREATE TRIGGER channels_follow_deletions AFTER UPDATE OF name ON sessions
FOR EACH ROW WHEN (NEW.name IS NULL) EXECUTE FUNCTION forget_session();
