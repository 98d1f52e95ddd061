-- name: missing
-- Among the next entries after $1: the last one, and those that this model has not embedded.
SELECT max(id), array_agg(id ORDER BY id) FILTER (
    WHERE (SELECT model FROM memory_vectors WHERE id = next.id) IS DISTINCT FROM $2)
FROM (SELECT id FROM memories WHERE id > $1 ORDER BY id LIMIT $3) next;

-- name: store
-- Unless the text has changed meanwhile.
INSERT INTO memory_vectors
SELECT m.id, $1, new.signs::bit(512), new.vector
FROM unnest($2::bigint[], $3::bytea[], $4::text[], $5::bytea[]) new (id, text, signs, vector),
    LATERAL (SELECT id, text FROM memories WHERE id = new.id FOR SHARE) m
WHERE coalesce(m.text, new.text) = new.text
ON CONFLICT (id) DO UPDATE
SET model = excluded.model, signs = excluded.signs, vector = excluded.vector;

-- name: closest_of_latest
SELECT v.id, v.vector
FROM (
    (SELECT m FROM memories m WHERE $6::bigint IS NULL ORDER BY id DESC LIMIT $7)
    UNION ALL
    (SELECT m FROM memories m WHERE session_id = ANY (ARRAY[$6])
        ORDER BY session_id DESC, id DESC LIMIT $7)) latest,
    LATERAL (SELECT * FROM memory_vectors WHERE id = (m).id LIMIT 1) v
WHERE v.model = $1 AND may_read(m, $3, $4)
ORDER BY bit_count(v.signs # $2::text::bit(512)) LIMIT $5;

-- name: look_widely
SELECT set_config('hnsw.ef_search', $1, true);

-- name: closest_of_all
SELECT v.id, v.vector
FROM (SELECT * FROM memory_vectors ORDER BY signs <~> $2::text::bit(512) LIMIT $5) v,
    LATERAL (SELECT m FROM memories m WHERE id = v.id LIMIT 1) entry
WHERE v.model = $1 AND may_read(m, $3, $4);

-- name: index
SELECT pg_advisory_xact_lock(hashtext('memory_vectors'));
CREATE EXTENSION IF NOT EXISTS vector;
CREATE INDEX IF NOT EXISTS memories_by_meaning ON memory_vectors
USING hnsw (signs bit_hamming_ops);
