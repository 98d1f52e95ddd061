-- name: lock_session
SELECT private, taint FROM sessions WHERE name = $1 FOR UPDATE;

-- name: session_taint
SELECT taint FROM sessions WHERE name = $1;

-- name: lock_book
SELECT pg_advisory_xact_lock(hashtext('wakeful schedules'));

-- name: count_recurring
SELECT count(*) FROM schedules WHERE cron <> '' AND id <> $1;

-- name: add
INSERT INTO schedules (id, session, prompt, cron, timezone, next_at, creator, taint, depth)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT DO NOTHING;

-- name: forget_ended_timers
DELETE FROM schedules s
WHERE session = $1 AND cron = '' AND next_at IS NULL
    AND NOT EXISTS (SELECT FROM attempts WHERE input_id = s.last_input_id AND is_open(state));

-- name: open_timers
-- How many wait or are being served, and the greatest depth of those that the turn is serving.
SELECT count(*), coalesce(max(depth) FILTER (WHERE EXISTS (
    SELECT FROM attempts WHERE input_id = s.last_input_id AND state = 'running')), 0)
FROM schedules s WHERE session = $1 AND cron = '';

-- name: deepen_timers
UPDATE schedules SET depth = $2 WHERE session = $1 AND cron = '' AND depth < $2;

-- name: recurring
SELECT * FROM schedules WHERE cron <> '' ORDER BY next_at, id;

-- name: timers
SELECT * FROM schedules WHERE cron = '' AND next_at IS NOT NULL ORDER BY next_at LIMIT $1;

-- name: timers_of
SELECT * FROM schedules WHERE session = $1 AND cron = '' AND next_at IS NOT NULL ORDER BY next_at;

-- name: lock
SELECT * FROM schedules WHERE id = $1 AND (cron <> '' OR next_at IS NOT NULL) FOR UPDATE;

-- name: runs
SELECT r.*, a.state::text, a.reason
FROM schedule_runs r
LEFT JOIN inputs i ON i.id = r.input_id
LEFT JOIN attempts a ON a.input_id = i.id AND a.number = i.attempts
WHERE r.schedule_id = ANY ($1::text[]) ORDER BY r.due_at DESC;

-- name: cancel
DELETE FROM schedules WHERE id = $1 RETURNING *;

-- name: pause
UPDATE schedules SET next_at = NULL, paused = $2 WHERE id = $1 RETURNING *;

-- name: resume
UPDATE schedules SET next_at = $2, paused = '', forgiven_until = (
    SELECT max(due_at) FROM schedule_runs WHERE schedule_id = $1)
WHERE id = $1 RETURNING *;

-- name: first_time
SELECT min(next_at) FROM schedules WHERE next_at IS NOT NULL;

-- name: due
SELECT id, session FROM schedules WHERE next_at <= $1 ORDER BY next_at LIMIT $2;

-- name: is_open
SELECT FROM attempts WHERE input_id = $1 AND is_open(state);

-- name: record_run
-- $4 is empty for a skipped run.
WITH run AS (INSERT INTO schedule_runs VALUES ($1, $2, $4, $5) ON CONFLICT DO NOTHING),
old AS (
    DELETE FROM schedule_runs WHERE schedule_id = $1 AND due_at <= (
        SELECT due_at FROM schedule_runs WHERE schedule_id = $1
        ORDER BY due_at DESC OFFSET $6 - 1 LIMIT 1))
UPDATE schedules
SET next_at = $3, missed = missed + $5, skipped = skipped + ($4 = '')::integer,
    last_input_id = coalesce(nullif($4, ''), last_input_id)
WHERE id = $1;
