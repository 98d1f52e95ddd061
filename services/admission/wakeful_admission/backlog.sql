-- name: queued
SELECT count(*), coalesce(extract(epoch FROM now() - min(changed_at)), 0)::float
FROM attempts WHERE is_open(state) AND state = 'queued';
