-- name: add_code
WITH swept AS (DELETE FROM sign_in_codes WHERE expires_at <= now())
INSERT INTO sign_in_codes VALUES ($1, now() + $2::interval);

-- name: redeem_code
WITH used AS (DELETE FROM sign_in_codes WHERE digest = $1 AND expires_at > now() RETURNING 1),
    swept AS (DELETE FROM browsers WHERE expires_at <= now())
INSERT INTO browsers SELECT $2, $3, now() + $4::interval FROM used RETURNING 1;

-- name: find_browser
SELECT FROM browsers WHERE key_digest = $1 AND cookie_digest = $2 AND expires_at > now();

-- name: remove_browser
DELETE FROM browsers WHERE key_digest = $1;

-- name: inbox_before
-- $3 bounds the bytes before the last input, so a page always holds one.
SELECT page.position, d.*
FROM (
    SELECT position, id, sum(size) OVER (ORDER BY position DESC) - size AS bytes_before
    FROM (SELECT * FROM inbox WHERE position < $1 ORDER BY position DESC LIMIT $2) latest
    JOIN inputs ON id = input_id) page
JOIN input_details d USING (id)
WHERE bytes_before < $3 ORDER BY page.position DESC;

-- name: inbox_extent
SELECT min(position), count(*) FROM (SELECT position FROM inbox ORDER BY position LIMIT $1) oldest;

-- name: dismiss
-- A row that is locked is being replaced or removed already.
DELETE FROM inbox WHERE position IN (
    SELECT position FROM inbox WHERE position BETWEEN $1 AND $2 AND NOT held
    FOR UPDATE SKIP LOCKED);

-- name: input_spans
-- The stretches of the journal in which an input's events lie.
SELECT session_id, seq AS first, seq AS last FROM inputs WHERE id = $1
UNION ALL
SELECT a.session_id, coalesce(a.started_seq, a.changed_seq),
    CASE a.state WHEN 'running' THEN s.last_seq ELSE a.changed_seq END
FROM attempts a JOIN sessions s ON s.id = a.session_id
WHERE a.input_id = $1
ORDER BY first;

-- name: notices
SELECT id::text, text, time, session, input_id FROM notices ORDER BY notices.id DESC LIMIT $1;

-- name: dismiss_notice
DELETE FROM notices WHERE id = $1;
