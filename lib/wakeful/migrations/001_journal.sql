-- The journal. Whatever a person or a model wrote is bytea, since text refuses NUL.
-- Rows are written only under their session's lock, so foreign keys would add cost and no safety.

-- A turns replica. One lease covers all its sessions, so renewing it is one write.
CREATE TABLE workers (
    id uuid PRIMARY KEY,
    lease_until timestamptz NOT NULL,
    -- Its host and socket. Whoever runs there next knows that this one is dead.
    place text NOT NULL,
    -- It is handing its sessions over, and wants no more.
    leaving boolean NOT NULL DEFAULT false
);

CREATE VIEW staying_workers AS SELECT id FROM workers WHERE lease_until > now() AND NOT leaving;

-- Spreads sessions evenly, and moves the fewest when a worker comes or goes.
CREATE FUNCTION preferred_worker(session_id bigint) RETURNS uuid LANGUAGE sql STABLE
RETURN (
    SELECT id FROM staying_workers ORDER BY sha256(uuid_send(id) || int8send(session_id)) LIMIT 1);

CREATE TABLE sessions (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- NULL once deleted. The row stays until a worker has removed the kernel and the workspace.
    name text UNIQUE,
    workspace text NOT NULL,
    -- The workspaces that clean resets have put aside.
    archived text[] NOT NULL DEFAULT '{}',
    taint text[] NOT NULL DEFAULT '{}',
    title text NOT NULL DEFAULT '',
    -- How often bots have woken the agent since a person last did.
    bot_wakes integer NOT NULL DEFAULT 0,
    woke_at timestamptz,
    private boolean NOT NULL,
    stopped boolean NOT NULL DEFAULT false,
    last_seq integer NOT NULL DEFAULT 0,
    head bytea NOT NULL DEFAULT '',
    open_inputs integer NOT NULL DEFAULT 0 CHECK (open_inputs >= 0),
    open_bytes bigint NOT NULL DEFAULT 0,
    updated_at timestamptz NOT NULL DEFAULT now(),
    -- When it was last written to, so that followers need not look at idle sessions.
    era bigint NOT NULL DEFAULT 0,
    worker_id uuid,
    -- Rises with each claim, which fences off the worker before.
    epoch integer NOT NULL DEFAULT 0
) WITH (fillfactor = 50);

CREATE INDEX ON sessions (era);

-- Coarse, so that nearly every update of a busy session leaves the indexes alone.
CREATE FUNCTION era_of(transaction xid8) RETURNS bigint LANGUAGE sql STABLE
RETURN transaction::text::bigint / 256;

-- How far each follower has read each journal.
CREATE TABLE cursors (
    follower text NOT NULL,
    session_id bigint NOT NULL,
    seq integer NOT NULL,
    PRIMARY KEY (session_id, follower)
) WITH (fillfactor = 70);

-- The suffix keeps names apart where the file system ignores case, and after a delete.
CREATE FUNCTION new_workspace(session text) RETURNS text LANGUAGE sql
RETURN replace(session, ':', '_') || '.' || left(gen_random_uuid()::text, 8);

CREATE TABLE events (
    session_id bigint NOT NULL,
    seq integer NOT NULL,
    kind text NOT NULL,
    -- An encoded Event without its seq, hash and diagnostics.
    payload bytea NOT NULL,
    diagnostics bytea NOT NULL,
    hash bytea NOT NULL,
    PRIMARY KEY (session_id, seq)
);

CREATE TABLE setups (
    id text PRIMARY KEY,
    body bytea NOT NULL
);

-- The files that came with a session's inputs and speech.
CREATE TABLE files (
    session_id bigint NOT NULL,
    sha256 text NOT NULL,
    data bytea NOT NULL,
    PRIMARY KEY (session_id, sha256)
);

-- The text is in the event at `seq`.
CREATE TABLE inputs (
    session_id bigint NOT NULL,
    seq integer NOT NULL,
    size integer NOT NULL,
    attempts integer NOT NULL DEFAULT 1,
    flag smallint NOT NULL DEFAULT 0,
    id text PRIMARY KEY,
    request_id text NOT NULL,
    content_hash bytea NOT NULL,
    UNIQUE (session_id, request_id),
    UNIQUE (session_id, seq)
);

CREATE TYPE input_state AS ENUM ('queued', 'running', 'held', 'replied', 'no_reply', 'failed');

CREATE FUNCTION is_open(state input_state) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN state IN ('queued', 'running', 'held');

CREATE TABLE attempts (
    session_id bigint NOT NULL,
    changed_at timestamptz NOT NULL DEFAULT now(),
    number integer NOT NULL,
    state input_state NOT NULL DEFAULT 'queued',
    changed_seq integer NOT NULL,
    -- The event at which a turn first had it.
    started_seq integer,
    -- The event with its attention decision. While it is `undecided`, no worker is sent to it.
    attention_seq integer,
    undecided boolean NOT NULL,
    retryable boolean NOT NULL DEFAULT false,
    input_id text NOT NULL,
    reason text NOT NULL DEFAULT '',
    detail bytea NOT NULL DEFAULT '',
    unsent bytea NOT NULL DEFAULT '',
    -- The encoded Effect that it is held for.
    effect bytea NOT NULL DEFAULT '',
    -- The events that hold its speech.
    speech integer[] NOT NULL DEFAULT '{}',
    PRIMARY KEY (input_id, number),
    CHECK ((reason <> '') = (state IN ('held', 'no_reply', 'failed'))),
    CHECK (state <> 'replied' OR speech <> '{}')
) WITH (fillfactor = 90);

CREATE INDEX open_attempts ON attempts (state, reason, session_id) WHERE is_open(state);
CREATE INDEX undecided_attempts ON attempts (session_id, changed_seq) WHERE undecided;

CREATE TYPE speech_details AS (seq integer, payload bytea);

CREATE TYPE attempt_details AS (
    number integer, state text, reason text, detail bytea, retryable boolean, unsent bytea,
    changed_seq integer, speech speech_details[], effect bytea, attention bytea);

CREATE VIEW input_details AS
SELECT i.id, i.session_id, s.name AS session, i.request_id, i.seq, i.flag, admitted.payload,
    ARRAY(
        SELECT (a.number, a.state::text, a.reason, a.detail, a.retryable, a.unsent, a.changed_seq,
            ARRAY(
                SELECT (spoke.seq, spoke.payload)::speech_details
                FROM events spoke
                WHERE spoke.session_id = a.session_id AND spoke.seq = ANY (a.speech)
                ORDER BY spoke.seq),
            a.effect,
            (SELECT payload FROM events
                WHERE session_id = a.session_id AND seq = a.attention_seq))::attempt_details
        FROM attempts a
        WHERE a.input_id = i.id
        ORDER BY a.number) AS attempts
FROM inputs i
JOIN sessions s ON s.id = i.session_id
JOIN events admitted ON admitted.session_id = i.session_id AND admitted.seq = i.seq;

CREATE TYPE attempt_id AS (input_id text, number integer);

CREATE TYPE state_change AS (
    input_id text, number integer, state input_state,
    reason text, detail bytea, retryable boolean, unsent bytea, effect bytea);

CREATE TYPE new_event AS (
    kind text, payload bytea, diagnostics bytea, changes state_change[], answers attempt_id[],
    taint text[], awaits_attention boolean);

-- Every event is written here, with the state changes that it carries.
-- The caller holds the lock on `s`.
CREATE FUNCTION append_events(s sessions, new_events new_event[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    e new_event;
    c state_change;
    answer attempt_id;
    opened integer;
    settled boolean := false;
BEGIN
    FOREACH e IN ARRAY new_events LOOP
        s.last_seq := s.last_seq + 1;
        s.head := sha256(
            s.head || int4send(s.last_seq) || sha256(e.payload) || sha256(e.diagnostics));
        INSERT INTO events VALUES (s.id, s.last_seq, e.kind, e.payload, e.diagnostics, s.head);
        s.taint := s.taint || e.taint;

        FOREACH c IN ARRAY e.changes LOOP
            IF e.kind = 'input_admitted' THEN
                INSERT INTO attempts (session_id, input_id, number, changed_seq, undecided)
                VALUES (s.id, c.input_id, c.number, s.last_seq, e.awaits_attention);
                opened := 1;
            ELSE
                UPDATE attempts
                SET state = c.state, reason = c.reason, detail = c.detail,
                    retryable = c.retryable, unsent = c.unsent, effect = c.effect,
                    changed_seq = s.last_seq, changed_at = now(), undecided = false,
                    attention_seq = CASE e.kind WHEN 'attention_decided' THEN s.last_seq
                        ELSE attention_seq END,
                    started_seq = coalesce(
                        started_seq, CASE c.state WHEN 'running' THEN s.last_seq END)
                WHERE input_id = c.input_id AND number = c.number;
                opened := CASE WHEN is_open(c.state) THEN 0 ELSE -1 END;
            END IF;
            IF opened <> 0 THEN
                s.open_inputs := s.open_inputs + opened;
                s.open_bytes := s.open_bytes
                    + opened * (SELECT size FROM inputs WHERE id = c.input_id);
            END IF;
            settled := settled OR c.state NOT IN ('queued', 'running');
        END LOOP;

        FOREACH answer IN ARRAY e.answers LOOP
            UPDATE attempts SET speech = speech || s.last_seq
            WHERE input_id = answer.input_id AND number = answer.number;
        END LOOP;
    END LOOP;

    UPDATE sessions
    SET last_seq = s.last_seq, head = s.head, updated_at = now(), taint = s.taint,
        open_inputs = s.open_inputs, open_bytes = s.open_bytes, era = era_of(pg_current_xact_id())
    WHERE id = s.id;
    PERFORM pg_notify('wakeful_events', CASE WHEN settled THEN '!' ELSE '' END || s.name);
END $$;

CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'attempt % of input % has ended', OLD.number, OLD.input_id;
END $$;

CREATE TRIGGER ended_attempts_never_change BEFORE UPDATE ON attempts
FOR EACH ROW WHEN (NOT is_open(OLD.state)) EXECUTE FUNCTION refuse_change();

CREATE TYPE worker_append AS (
    session_id bigint, epoch integer, after_seq integer, events new_event[]);

-- Appends for each worker that still owns its session and has folded all of it, and returns
-- the positions of those. The caller sorts by session, so that two batches cannot deadlock.
CREATE FUNCTION append_as_workers(appends worker_append[]) RETURNS SETOF integer
LANGUAGE plpgsql AS $$
DECLARE
    a worker_append;
    s sessions;
BEGIN
    FOR position IN 1 .. cardinality(appends) LOOP
        a := appends[position];
        SELECT * INTO s FROM sessions WHERE id = a.session_id FOR UPDATE;
        IF s.epoch = a.epoch AND s.last_seq = a.after_seq THEN
            PERFORM append_events(s, a.events);
            RETURN NEXT position;
        END IF;
    END LOOP;
END $$;

CREATE TYPE new_input AS (
    session text, private boolean, id text, request_id text, content_hash bytea, size integer,
    title text, shared_only boolean, event new_event);

-- Gives each input's verdict, in order: admitted, repeated, conflict, private or full.
CREATE FUNCTION admit_inputs(new_inputs new_input[], max_open_inputs integer, max_open_bytes bigint)
RETURNS TABLE (verdict text, input_id text) LANGUAGE plpgsql AS $$
DECLARE
    n new_input;
    s sessions;
    earlier inputs;
BEGIN
    INSERT INTO sessions (name, workspace, private)
    SELECT DISTINCT ON (i.session) i.session, new_workspace(i.session), i.private
    FROM unnest(new_inputs) WITH ORDINALITY i
    WHERE max_open_inputs > 0 AND NOT EXISTS (SELECT FROM sessions WHERE name = i.session)
    ORDER BY i.session, i.ordinality
    ON CONFLICT (name) DO NOTHING;

    PERFORM FROM sessions WHERE name = ANY (ARRAY(SELECT i.session FROM unnest(new_inputs) i))
    ORDER BY id FOR UPDATE;

    FOREACH n IN ARRAY new_inputs LOOP
        SELECT * INTO s FROM sessions WHERE name = n.session FOR UPDATE;
        IF NOT FOUND AND max_open_inputs > 0 THEN
            RAISE serialization_failure USING MESSAGE = 'the session is being deleted';
        END IF;
        SELECT * INTO earlier FROM inputs WHERE session_id = s.id AND request_id = n.request_id;
        input_id := coalesce(earlier.id, n.id);
        IF n.shared_only AND s.private THEN
            verdict := 'private';
        ELSIF FOUND THEN
            verdict := CASE earlier.content_hash WHEN n.content_hash THEN 'repeated'
                ELSE 'conflict' END;
        ELSIF s.id IS NULL OR s.open_inputs >= max_open_inputs
            OR s.open_bytes + n.size > max_open_bytes THEN
            verdict := 'full';
        ELSE
            verdict := 'admitted';
            INSERT INTO inputs (session_id, seq, size, id, request_id, content_hash)
            VALUES (s.id, s.last_seq + 1, n.size, n.id, n.request_id, n.content_hash);
            PERFORM append_events(s, ARRAY[n.event]);
            IF n.title NOT IN ('', s.title) THEN
                UPDATE sessions SET title = n.title WHERE id = s.id;
            END IF;
            IF NOT (n.event).awaits_attention THEN
                PERFORM pg_notify('wakeful_work', s.id::text);
            END IF;
        END IF;
        RETURN NEXT;
    END LOOP;
END $$;
