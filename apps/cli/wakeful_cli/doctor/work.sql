-- name: schema
SELECT count(*) FROM migrations;

-- name: open_work
SELECT s.name, s.stopped, count(*) AS inputs,
    bool_or(a.state <> 'held') AS runnable,
    EXISTS (SELECT FROM workers w WHERE w.id = s.worker_id AND w.lease_until > now()) AS owned,
    EXISTS (SELECT FROM workers w WHERE w.lease_until > now()) AS any_worker,
    extract(epoch FROM now() - s.updated_at)::float AS quiet_seconds
FROM attempts a JOIN sessions s ON s.id = a.session_id
WHERE is_open(a.state) AND s.name IS NOT NULL
GROUP BY s.id ORDER BY s.updated_at;

-- name: reached_caps
-- The caps are numbered: money and tokens in all, then those of outsiders and repairs.
SELECT (ARRAY['spend.daily_usd', 'spend.daily_tokens'])[h.cap % 2 + 1] AS setting,
    h.cap >= 2 AS halved, count(*) AS inputs
FROM spend_holds h JOIN attempts a USING (input_id)
WHERE a.reason = 'spend_budget'
GROUP BY h.cap ORDER BY h.cap;
