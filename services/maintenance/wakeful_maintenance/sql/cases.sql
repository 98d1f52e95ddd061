-- name: touch
UPDATE cases SET updated_at = greatest(updated_at, $2) WHERE fingerprint = $1 RETURNING id;

-- name: open
INSERT INTO cases (fingerprint, kind, title, opened_at, updated_at) VALUES ($1, $2, $3, $4, $4)
RETURNING id;

-- name: add_failures
INSERT INTO failures (
    case_id, session_id, seq, input_id, time, release_id, expected, occasion, taint)
SELECT $1, f.* FROM jsonb_to_recordset($2::jsonb) f (
    session_id bigint, seq integer, input_id text, time timestamptz, release_id text,
    expected text, occasion integer, taint text[])
ON CONFLICT DO NOTHING RETURNING id;

-- name: overrule
DELETE FROM failures f USING cases c
WHERE f.input_id = $1 AND f.expected <> '' AND c.id = f.case_id AND c.kind = ANY ($2::smallint[])
RETURNING c.id;

-- name: reconsider
-- $2 holds the threshold of each kind.
UPDATE cases c SET due = (
    SELECT count(*) >= ($2::integer[])[c.kind] FROM (
        SELECT DISTINCT session_id, occasion FROM failures
        WHERE case_id = c.id AND open
        LIMIT ($2::integer[])[c.kind]) occasions)
WHERE id = $1 RETURNING due, paused_until > now() AS paused;

-- name: open_failures
SELECT f.*, s.name AS session, s.private, e.payload
FROM failures f
JOIN sessions s ON s.id = f.session_id
JOIN events e ON e.session_id = f.session_id AND e.seq = f.seq
WHERE f.case_id = $1 AND f.open ORDER BY f.id DESC LIMIT $2;

-- name: close
-- Those up to $2, but for $3.
UPDATE failures SET open = false
WHERE case_id = $1 AND open AND id <= $2 AND id <> ALL ($3::bigint[]);

-- name: close_old
UPDATE failures SET open = false WHERE case_id = $1 AND open AND time <= now() - $2::interval;

-- name: reopen
UPDATE failures SET open = true WHERE case_id = $1 AND NOT open AND time > now() - $2::interval;

-- name: pause
UPDATE cases SET paused_until = now() + $2::interval WHERE id = $1;

-- name: told_of
SELECT id, fingerprint, updated_at FROM cases
WHERE fingerprint = ANY ($1::text[]) AND paused_until > '-infinity';

-- name: recover
UPDATE cases SET paused_until = '-infinity' WHERE id = $1;

-- name: back_off
-- Four times as long for each earlier repair of the last month.
UPDATE cases SET updated_at = now(), paused_until = now() + $2::interval * 4 ^ least(5, (
    SELECT greatest(count(*) - 1, 0) FROM repairs
    WHERE case_id = $1 AND started_at > now() - interval '30 days'))
WHERE id = $1 RETURNING paused_until;
