-- The turns service's tables: what the agent can look up.

CREATE TYPE memory_kind AS ENUM ('message', 'note', 'imported');

CREATE TABLE memories (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    session_id bigint NOT NULL,
    time timestamptz NOT NULL,
    -- A message's event, which holds its text. For the rest, the session's latest event then.
    seq integer NOT NULL,
    kind memory_kind NOT NULL,
    -- A hash of each distinct word.
    terms integer[] NOT NULL,
    speaker text NOT NULL,
    -- The outside source that may have shaped it. Empty if it is trusted.
    taint text NOT NULL,
    -- The id that its file gave it.
    key text CHECK ((key IS NOT NULL) = (kind = 'imported')),
    text bytea CHECK ((text IS NULL) = (kind = 'message'))
);

CREATE INDEX memories_in_order ON memories (session_id, id);
CREATE UNIQUE INDEX imported_memories ON memories (key, session_id) WHERE key IS NOT NULL;
CREATE INDEX notes_in_order ON memories (id) WHERE kind = 'note';
CREATE INDEX notes_by_session ON memories (session_id) WHERE kind = 'note';

-- An entry is on two shelves: its session's, and -1 if it is trusted or else -2.
CREATE FUNCTION memory_shelves(session_id bigint, taint text) RETURNS bigint[]
LANGUAGE sql IMMUTABLE
RETURN ARRAY[session_id, CASE taint WHEN '' THEN -1 ELSE -2 END];

-- Whether a reader of these shelves may have it, given the reader's last clean reset.
CREATE FUNCTION may_read(m memories, shelves bigint[], clean_seq integer) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN memory_shelves(m.session_id, m.taint) && shelves AND (m.taint = '' OR m.seq >= clean_seq);

-- GIN returns all of a key's rows or none. So each volume of 8,192 entries has keys of its own,
-- and a search for a common word stops after the latest volumes.
CREATE FUNCTION memory_volume(id bigint) RETURNS bigint LANGUAGE sql IMMUTABLE RETURN id >> 13;

CREATE FUNCTION memory_keys(volume bigint, terms integer[], shelves bigint[]) RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    keys bigint[] := terms;
BEGIN
    FOR i IN 1 .. cardinality(shelves) LOOP
        keys := keys || shelves[i] + (1::bigint << 32);
    END LOOP;
    FOR i IN 1 .. cardinality(keys) LOOP
        keys[i] := keys[i] + (volume << 40);
    END LOOP;
    RETURN keys;
END $$;

-- A pending list would be read in full for each volume.
CREATE INDEX memories_by_word ON memories
USING gin (memory_keys(memory_volume(id), terms, memory_shelves(session_id, taint)))
WITH (fastupdate = off);

-- In plain types, so that a backup fits any Postgres. pgvector only adds an index.
CREATE TABLE memory_vectors (
    id bigint PRIMARY KEY REFERENCES memories ON DELETE CASCADE,
    -- A hash of the embedder's name.
    model integer NOT NULL,
    -- The signs of its first dimensions, to find candidates by.
    signs bit(512) NOT NULL,
    -- A byte for each dimension.
    vector bytea NOT NULL
);

-- Each session's last clean reset.
CREATE TABLE memory_resets (
    session_id bigint PRIMARY KEY,
    seq integer NOT NULL
);

-- Writers share this lock and then look for the session, so nothing outlives a delete.
CREATE FUNCTION forget_memories() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('memories'), hashint8(OLD.id));
    DELETE FROM memories WHERE session_id = OLD.id;
    DELETE FROM memory_resets WHERE session_id = OLD.id;
    RETURN NULL;
END $$;

CREATE TRIGGER memory_follows_deletions AFTER DELETE ON sessions
FOR EACH ROW EXECUTE FUNCTION forget_memories();
