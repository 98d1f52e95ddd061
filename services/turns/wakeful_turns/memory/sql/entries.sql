-- name: keep_sessions
SELECT pg_advisory_xact_lock_shared(hashtext('memories'), hashint8(id))
FROM unnest($1::bigint[]) id;

-- name: add_messages
-- Gives the first new id, unless all their sessions have been deleted.
WITH added AS (
    INSERT INTO memories (session_id, time, seq, kind, terms, speaker, taint)
    SELECT session_id, time, seq, 'message', terms::integer[], speaker, taint
    FROM unnest($1::bigint[], $2::timestamptz[], $3::integer[], $4::text[], $5::text[], $6::text[])
        AS said (session_id, time, seq, terms, speaker, taint)
    WHERE (SELECT name FROM sessions WHERE id = session_id) IS NOT NULL
    RETURNING id)
SELECT id FROM added ORDER BY id LIMIT 1;

-- name: index_words
SELECT gin_clean_pending_list('memories_by_word');

-- name: set_reset
INSERT INTO memory_resets SELECT id, $2 FROM sessions WHERE id = $1 AND name IS NOT NULL
ON CONFLICT (session_id) DO UPDATE SET seq = excluded.seq;

-- name: reset
SELECT seq FROM memory_resets WHERE session_id = $1;

-- name: notes_alike
SELECT count(*), min(id) FILTER (WHERE text = $2 AND (taint = '' OR $3 <> '' AND seq >= $4))
FROM memories WHERE kind = 'note' AND session_id = $1;

-- name: add_note
INSERT INTO memories (session_id, time, seq, kind, terms, speaker, taint, text)
SELECT id, $2, last_seq, 'note', $3, $4, $5, $6 FROM sessions WHERE id = $1 AND name IS NOT NULL
RETURNING id;

-- name: add_records
-- A record that is unchanged keeps the trust that the operator has given it.
WITH written AS (
    INSERT INTO memories AS m (session_id, time, seq, kind, terms, speaker, taint, key, text)
    SELECT s.id, r.time, s.last_seq, 'imported', r.terms::integer[], r.speaker, $2, r.key, r.text
    FROM sessions s,
        unnest($3::timestamptz[], $4::text[], $5::text[], $6::text[], $7::bytea[]) WITH ORDINALITY
            AS r (time, terms, speaker, key, text, position)
    WHERE s.id = $1 AND s.name IS NOT NULL
    ORDER BY r.position
    ON CONFLICT (key, session_id) WHERE key IS NOT NULL DO UPDATE
    SET time = excluded.time, seq = excluded.seq, terms = excluded.terms,
        speaker = excluded.speaker, taint = excluded.taint, text = excluded.text
    WHERE (m.time, m.speaker, m.text) <> (excluded.time, excluded.speaker, excluded.text)
        OR m.taint <> '' AND (excluded.taint = '' OR m.seq < $8)
    RETURNING id
), stale AS (DELETE FROM memory_vectors WHERE id = ANY (ARRAY(SELECT id FROM written)))
SELECT id, (SELECT true FROM memories WHERE id = written.id) AS existed FROM written;

-- name: edit
WITH stale AS (DELETE FROM memory_vectors WHERE id = $1)
UPDATE memories SET text = $2, terms = $3 WHERE id = $1;

-- name: confirm
UPDATE memories SET taint = '' WHERE id = $1;

-- name: forget
DELETE FROM memories WHERE id = $1 AND (taint <> '' OR $2) RETURNING true;

-- name: find
SELECT id FROM memories m
WHERE (id = $1 AND kind <> 'imported' OR key = $2) AND may_read(m, $3, $4)
    AND (SELECT name FROM sessions WHERE id = session_id) IS NOT NULL
LIMIT 2;

-- name: notes_before
SELECT id FROM memories m WHERE kind = 'note' AND id < $1 AND may_read(m, $2, 0)
    AND (taint <> '' OR NOT $3)
ORDER BY id DESC LIMIT $4;

-- name: load
SELECT m.id, m.key, s.name AS session, m.kind::text, m.speaker, m.time, m.taint, m.text,
    (SELECT payload FROM events e
        WHERE m.kind = 'message' AND e.session_id = m.session_id AND e.seq = m.seq)
FROM memories m, LATERAL (SELECT name FROM sessions WHERE id = m.session_id LIMIT 1) s
WHERE m.id = ANY ($1::bigint[]) AND s.name IS NOT NULL AND may_read(m, $2, $3);
