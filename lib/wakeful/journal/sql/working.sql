-- name: bury_dead
DELETE FROM workers WHERE place = $1 OR lease_until < now() - interval '1 day';

-- name: renew
INSERT INTO workers VALUES ($1, now() + make_interval(secs => $2), $3)
ON CONFLICT (id) DO UPDATE SET lease_until = excluded.lease_until
RETURNING ARRAY(SELECT id FROM staying_workers WHERE id <> $1 ORDER BY id);

-- name: leave
UPDATE workers SET leaving = true WHERE id = $1;

-- name: resign
DELETE FROM workers WHERE id = $1 RETURNING pg_notify('wakeful_work', '0');

-- name: sweep
-- Claims what has work and no live owner, and returns every session of this worker that has work.
WITH wanting AS (
    SELECT ARRAY(
        SELECT session_id FROM attempts
        WHERE is_open(state) AND state IN ('queued', 'running') AND NOT undecided
        UNION
        SELECT session_id FROM attempts
        WHERE is_open(state) AND state = 'held' AND reason = ANY ($2::text[])
        UNION
        SELECT id FROM sessions WHERE name IS NULL) AS ids
), living AS (
    SELECT ARRAY(SELECT id FROM workers WHERE lease_until > now()) AS ids
), ownerless AS (
    SELECT s.id FROM sessions s
    WHERE s.id = ANY ((SELECT ids FROM wanting)::bigint[])
        AND $1 = ANY ((SELECT ids FROM living)::uuid[])
        AND (s.worker_id IS NULL OR s.worker_id <> ALL ((SELECT ids FROM living)::uuid[]))
        -- The preferred worker may be frozen, so it has only a second's head start.
        AND (s.updated_at < now() - interval '1 second' OR preferred_worker(s.id) = $1)
    ORDER BY s.id LIMIT $3
    FOR UPDATE SKIP LOCKED
), claimed AS (
    UPDATE sessions s SET worker_id = $1, epoch = epoch + 1
    WHERE s.id = ANY (ARRAY(SELECT id FROM ownerless))
    RETURNING s.id, s.name, s.private, s.workspace, s.archived, s.epoch, s.last_seq
)
SELECT * FROM claimed
UNION ALL
SELECT id, name, private, workspace, archived, epoch, last_seq FROM sessions
WHERE id = ANY ((SELECT ids FROM wanting)::bigint[]) AND worker_id = $1;

-- name: strays
SELECT id FROM unnest($2::bigint[]) id WHERE preferred_worker(id) <> $1;

-- name: release
-- One with work gives its preferred worker the head start again, or this one would take it back.
UPDATE sessions s SET worker_id = NULL, updated_at = CASE
    WHEN EXISTS (SELECT FROM attempts WHERE session_id = s.id AND is_open(state) AND state <> 'held')
    THEN now() ELSE updated_at END
WHERE id IN (
    SELECT id FROM sessions WHERE id = ANY ($2::bigint[]) AND worker_id = $1
    ORDER BY id FOR UPDATE)
RETURNING CASE WHEN open_inputs > 0 THEN pg_notify('wakeful_work', id::text) END;

-- name: forget
DELETE FROM sessions WHERE id = $1 AND name IS NULL;

-- name: append
SELECT append_as_workers($1);

-- name: store_setup
INSERT INTO setups VALUES ($1, $2) ON CONFLICT DO NOTHING;
