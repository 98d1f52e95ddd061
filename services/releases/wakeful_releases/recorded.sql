-- name: inputs
SELECT i.id, s.name AS session, i.flag, admitted.payload AS admitted, decided.payload AS decided
FROM unnest($1::text[]) WITH ORDINALITY wanted (id, position)
JOIN inputs i USING (id)
JOIN sessions s ON s.id = i.session_id AND s.name IS NOT NULL
JOIN attempts a ON a.input_id = i.id AND a.number = 1
JOIN events admitted ON admitted.session_id = s.id AND admitted.seq = i.seq
JOIN events decided ON decided.session_id = s.id AND decided.seq = a.attention_seq
ORDER BY position;

-- name: flagged
SELECT i.id FROM inputs i JOIN sessions s ON s.id = i.session_id
WHERE i.flag <> 0
ORDER BY row_number() OVER (PARTITION BY s.id ORDER BY i.seq DESC), s.updated_at DESC LIMIT $1;

-- name: recent
-- The newest of each session in turn, so that a flood in one hides no other.
SELECT a.input_id
FROM (
    SELECT id, updated_at FROM sessions s
    WHERE EXISTS (SELECT FROM attempts WHERE session_id = s.id AND attention_seq IS NOT NULL)
    ORDER BY updated_at DESC LIMIT $1) s,
    LATERAL (
        SELECT input_id, row_number() OVER (ORDER BY attention_seq DESC) AS place
        FROM attempts WHERE session_id = s.id AND attention_seq IS NOT NULL
        ORDER BY attention_seq DESC LIMIT $1) a
ORDER BY a.place, s.updated_at DESC LIMIT $1;

-- name: before_cell
-- The newest first, starting with the cell's own result.
SELECT e.payload FROM sessions s JOIN events e ON e.session_id = s.id
WHERE s.name = $1 AND e.seq BETWEEN $2::integer - $3::integer AND $2
    AND e.kind IN ('model_responded', 'cell_finished', 'turn_ended')
ORDER BY e.seq DESC;
