-- name: store
-- The lock keeps a delete from leaving a file behind.
INSERT INTO files
SELECT s.id, given.* FROM unnest($2::text[], $3::bytea[]) given,
    (SELECT id FROM sessions WHERE name = $1 FOR SHARE) s
ON CONFLICT DO NOTHING;

-- name: load
SELECT data FROM files WHERE session_id = $1 AND sha256 = $2;

-- name: copy
INSERT INTO files SELECT $2, sha256, data FROM files WHERE session_id = $1 AND sha256 = ANY ($3);
