-- name: unread
-- The sessions that are ahead of the follower's cursor, each with its next events of some kinds.
-- A transaction that this snapshot cannot see has an id of at least its xmin, so whatever
-- commits late will be found in the era `horizon` or after it.
SELECT era_of(pg_snapshot_xmin(pg_current_snapshot())) AS horizon, ARRAY(
    SELECT (id, name, private, era, after_seq, until_seq, ARRAY(
        SELECT (seq, payload) FROM (
            SELECT seq, payload, sum(length(payload)) OVER (ORDER BY seq) AS bytes
            FROM events
            WHERE session_id = behind.id AND seq > after_seq AND seq <= until_seq
                AND kind = ANY ($3::text[])) page
        WHERE bytes - length(payload) < $6 ORDER BY seq))
    FROM (
        SELECT s.id, s.name, s.private, s.era, coalesce(c.seq, 0) AS after_seq,
            least(s.last_seq, coalesce(c.seq, 0) + $5) AS until_seq
        FROM sessions s
        LEFT JOIN LATERAL (
            SELECT seq FROM cursors WHERE follower = $1 AND session_id = s.id LIMIT 1) c ON true
        WHERE s.era >= $2 AND s.name IS NOT NULL AND s.last_seq > coalesce(c.seq, 0)
        ORDER BY s.era LIMIT $4) behind) AS sessions;

-- name: bring_back
-- A database that came from another server has eras that this one has yet to reach.
UPDATE sessions SET era = era_of(pg_current_xact_id()) WHERE id IN (
    SELECT id FROM sessions WHERE era > era_of(pg_snapshot_xmax(pg_current_snapshot()))
    FOR UPDATE SKIP LOCKED);

-- name: lock
SELECT pg_advisory_xact_lock(hashtext('cursors'), hashtext($1));

-- name: advance
WITH given AS (
    SELECT * FROM unnest($2::bigint[], $3::integer[], $4::integer[]) g (id, after_seq, until_seq)),
moved AS (
    UPDATE cursors c SET seq = until_seq FROM given
    WHERE c.follower = $1 AND c.session_id = ANY ($2) AND c.session_id = given.id
        AND c.seq = after_seq
    RETURNING c.session_id),
begun AS (
    INSERT INTO cursors SELECT $1, id, until_seq FROM given WHERE after_seq = 0
    ON CONFLICT DO NOTHING RETURNING session_id)
SELECT * FROM moved UNION ALL SELECT * FROM begun;
