-- name: all
SELECT * FROM api_tokens ORDER BY name;

-- name: create
INSERT INTO api_tokens (name, digest, sessions, methods, trusted) VALUES ($1, $2, $3, $4, $5)
ON CONFLICT (name) DO NOTHING RETURNING *;

-- name: revoke
DELETE FROM api_tokens WHERE name = $1 RETURNING name;
