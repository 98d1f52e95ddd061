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
