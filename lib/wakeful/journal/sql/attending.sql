-- name: undecided
-- The oldest few of each session, so that a flood in one holds up no other.
WITH RECURSIVE waiting AS (
    SELECT min(session_id) AS id FROM attempts WHERE undecided
    UNION ALL
    SELECT (SELECT min(session_id) FROM attempts WHERE undecided AND session_id > waiting.id)
    FROM waiting WHERE id IS NOT NULL)
SELECT s.id, s.name, e.payload
FROM (SELECT id FROM waiting LIMIT $1) first JOIN sessions s USING (id),
    LATERAL (
        SELECT changed_seq, row_number() OVER (ORDER BY changed_seq) AS place
        FROM attempts WHERE undecided AND session_id = s.id ORDER BY changed_seq LIMIT $1) a
JOIN events e ON e.seq = a.changed_seq
WHERE e.session_id = s.id
ORDER BY a.place, s.id LIMIT $1;

-- name: lock
-- A bot that speaks now and then is no loop, so the count lapses.
SELECT id, CASE WHEN woke_at > now() - interval '10 minutes' THEN bot_wakes ELSE 0 END
FROM sessions WHERE id = ANY ($1::bigint[]) ORDER BY id FOR UPDATE;

-- name: still_undecided
SELECT input_id FROM attempts WHERE input_id = ANY ($1::text[]) AND undecided;

-- name: append
SELECT append_as_workers($1);

-- name: woke
UPDATE sessions s SET bot_wakes = given.wakes, woke_at = now()
FROM unnest($1::bigint[], $2::integer[]) given (id, wakes) WHERE s.id = given.id
RETURNING pg_notify('wakeful_work', s.id::text);
