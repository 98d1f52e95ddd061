-- name: list
-- What is no longer listed is forgotten, so that listing it again fetches nothing from between.
WITH unlisted AS (DELETE FROM listings WHERE channel = $1 AND name <> ALL ($2::text[]))
INSERT INTO listings SELECT $1, unnest($2::text[]), $3 ON CONFLICT DO NOTHING;

-- name: heard_until
SELECT greatest(min(since), (SELECT heard FROM places WHERE session = $3))
FROM listings WHERE channel = $1 AND name = ANY ($2::text[]);

-- name: hear
INSERT INTO places (session, heard) VALUES ($1, $2)
ON CONFLICT (session) DO UPDATE SET heard = greatest(places.heard, $2);

-- name: recent_connections
WITH old AS (DELETE FROM connections WHERE channel = $1 AND time <= now() - interval '1 hour')
SELECT count(*) FROM connections WHERE channel = $1 AND time > now() - interval '1 hour';

-- name: count_connection
INSERT INTO connections VALUES ($1);

-- name: unfinished_outboxes
SELECT name FROM sessions s LEFT JOIN outboxes o ON o.session_id = s.id
WHERE starts_with(name, $1) AND (s.last_seq > coalesce(o.seq, 0) OR s.open_inputs > 0);

-- name: outbox
-- The next speech, if any. A reset after it may have cleared the taint that it was made under.
SELECT s.id, s.private, s.last_seq, coalesce(o.seq, 0) AS done_seq, e.seq, e.payload, e.hash,
    s.taint = '{}' AND NOT EXISTS (
        SELECT FROM events WHERE session_id = s.id AND seq > e.seq AND kind = 'session_reset')
    AS clean
FROM sessions s
LEFT JOIN outboxes o ON o.session_id = s.id
LEFT JOIN LATERAL (
    SELECT seq, payload, hash FROM events
    WHERE session_id = s.id AND seq > coalesce(o.seq, 0) AND kind IN ('spoke', 'relayed')
    ORDER BY seq LIMIT 1) e ON true
WHERE s.name = $1;

-- name: advance_outbox
-- Gives no row for a deleted session. The lock keeps a delete from leaving anything behind.
WITH done AS (DELETE FROM deliveries WHERE key = $3)
INSERT INTO outboxes SELECT id, $2 FROM sessions WHERE id = $1 AND name IS NOT NULL FOR KEY SHARE
ON CONFLICT (session_id) DO UPDATE SET seq = greatest(outboxes.seq, $2) RETURNING 1;

-- name: turn_runs
SELECT FROM attempts
WHERE is_open(state) AND state = 'running' AND reason = ''
    AND session_id = (SELECT id FROM sessions WHERE name = $1)
LIMIT 1;

-- name: delivery
SELECT parts_done, tried_at, follows FROM deliveries WHERE key = $1;

-- name: try_part
INSERT INTO deliveries VALUES ($1, $2, now(), coalesce((SELECT posted FROM places WHERE session = $3), 0))
ON CONFLICT (key) DO UPDATE SET tried_at = now(), follows = excluded.follows
WHERE deliveries.tried_at IS NULL;

-- name: finish_part
WITH part AS (UPDATE deliveries SET parts_done = $2 + 1, tried_at = NULL WHERE key = $1)
INSERT INTO places (session, posted) VALUES ($3, $4)
ON CONFLICT (session) DO UPDATE SET posted = greatest(places.posted, $4);

-- name: add_delivery_faults
INSERT INTO delivery_faults SELECT *, $3, $4 FROM unnest($1::text[], $2::integer[])
ON CONFLICT DO NOTHING;

-- name: delivery_faults
SELECT input_id, attempt, fault FROM delivery_faults WHERE input_id = ANY ($1::text[]);

-- name: take_inbox
-- $1 holds the reasons that must wait. A row that is locked is being replaced or removed.
WITH taken AS (
    SELECT position, i.id, s.name AS session, a.state::text, a.reason, a.detail, a.effect
    FROM inbox
    JOIN inputs i ON i.id = inbox.input_id
    JOIN attempts a ON a.input_id = i.id AND a.number = i.attempts
    JOIN sessions s ON s.id = i.session_id
    WHERE NOT alerted AND a.reason <> ALL ($1::text[])
    ORDER BY position LIMIT $2 FOR UPDATE OF inbox SKIP LOCKED),
marked AS (UPDATE inbox SET alerted = true WHERE position IN (SELECT position FROM taken))
SELECT * FROM taken WHERE state IN ('held', 'failed') AND reason <> 'cancelled' ORDER BY position;

-- name: take_notices
UPDATE notices SET alerted = true WHERE NOT alerted RETURNING text;

-- name: take_faults
-- A fault that comes and goes is news again only after ten minutes without it.
WITH mended AS (
    DELETE FROM alerted_faults
    WHERE fault <> ALL ($1::text[]) AND seen_at < now() - interval '10 minutes'),
standing AS (UPDATE alerted_faults SET seen_at = now() WHERE fault = ANY ($1::text[]))
INSERT INTO alerted_faults SELECT unnest($1::text[]) ON CONFLICT DO NOTHING RETURNING fault;

-- name: add_alert
INSERT INTO alerts (channel, key, text, quote, session, input_id, effect_key)
VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING;

-- name: next_alert
SELECT key, text, quote FROM alerts
WHERE channel = $1 AND due_at IS NOT NULL AND due_at <= now() ORDER BY id LIMIT 1;

-- name: put_off_alert
UPDATE alerts SET due_at = now() + interval '5 minutes' WHERE key = $1;

-- name: finish_alert
WITH done AS (DELETE FROM deliveries WHERE key = $1),
    told AS (DELETE FROM alerts WHERE key = $1 AND effect_key = '')
UPDATE alerts SET due_at = NULL, quote = '' WHERE key = $1 AND effect_key <> '';

-- name: asked_call
SELECT input_id, effect_key FROM alerts WHERE key = $1 AND effect_key <> '';
