-- name: cases
-- A page of them, from $1 down. One whose failures were all withdrawn or deleted is left out.
SELECT c.*, c.paused_until > now() AS paused, counts.*
FROM cases c, LATERAL (
    SELECT count(*) AS failures, count(DISTINCT session_id) AS sessions,
        count(DISTINCT (session_id, occasion))
            FILTER (WHERE open AND time > now() - $3::interval) AS open_occasions
    FROM failures WHERE case_id = c.id) counts
WHERE c.id <= $1 AND (failures > 0 OR EXISTS (SELECT FROM repairs WHERE case_id = c.id))
ORDER BY c.id DESC LIMIT $2;

-- name: repairs
SELECT r.*, a.*, held.reason AS hold, ARRAY(
    SELECT i.id FROM unnest(a.missed) WITH ORDINALITY missed (id, position)
    JOIN inputs i USING (id) WHERE i.attempts = 1 ORDER BY position) AS unanswered,
    (SELECT count(*) FROM failures WHERE case_id = r.case_id AND time > a.activated_at)
        AS failures_since
FROM repairs r
LEFT JOIN assessments a ON a.repair_id = r.id
LEFT JOIN attempts held ON held.input_id = r.input_id AND held.state = 'held'
WHERE r.case_id = ANY ($1::integer[]) ORDER BY r.id;

-- name: failures
SELECT f.*, s.name AS session, e.payload
FROM failures f
JOIN sessions s ON s.id = f.session_id
JOIN events e ON e.session_id = f.session_id AND e.seq = f.seq
WHERE f.case_id = $1 ORDER BY f.time DESC LIMIT $2;

-- name: span
SELECT least(min(time), (SELECT opened_at FROM cases WHERE id = $1)), now()
FROM failures WHERE case_id = $1;

-- name: bars
SELECT date_bin($2, time, $3), count(*) FROM failures WHERE case_id = $1 GROUP BY 1;
