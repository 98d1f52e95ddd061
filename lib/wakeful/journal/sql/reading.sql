-- name: inputs_by_id
SELECT * FROM input_details WHERE id = ANY ($1::text[]);

-- name: inputs_after
-- $4 bounds the bytes before the last input, so a page always holds one.
SELECT d.*
FROM (
    SELECT id, seq, sum(size) OVER (ORDER BY seq) - size AS bytes_before
    FROM inputs WHERE session_id = $1 AND seq > $2 ORDER BY seq LIMIT $3) page
JOIN input_details d USING (id)
WHERE bytes_before < $4 ORDER BY page.seq;

-- name: inputs_before
SELECT d.*
FROM (
    SELECT id, seq, sum(size) OVER (ORDER BY seq DESC) - size AS bytes_before
    FROM inputs WHERE session_id = $1 AND seq < $2 ORDER BY seq DESC LIMIT $3) page
JOIN input_details d USING (id)
WHERE bytes_before < $4 ORDER BY page.seq DESC;

-- name: input_range
SELECT min(seq), max(seq) FROM inputs WHERE session_id = $1;

-- name: event_pages
SELECT s.name, s.last_seq, s.epoch, (SELECT release_id FROM active_release), ARRAY(
    SELECT (seq, payload, diagnostics, hash)
    FROM (
        SELECT *, sum(length(payload) + length(diagnostics))
            OVER (ORDER BY seq ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS bytes_before
        FROM events e
        WHERE e.session_id = s.id AND e.seq > wanted.after_seq
        ORDER BY seq LIMIT wanted.most) page
    WHERE coalesce(bytes_before, 0) < $4
    ORDER BY seq) AS events
FROM unnest($1::bigint[], $2::integer[], $3::integer[]) WITH ORDINALITY
    AS wanted (session_id, after_seq, most, position)
LEFT JOIN sessions s ON s.id = wanted.session_id
ORDER BY position;

-- name: checkpoint
SELECT seq FROM events WHERE session_id = $1 AND seq <= $2 AND kind = 'compacted'
ORDER BY seq DESC LIMIT 1;

-- name: latest
-- It looks no further back than a fixed number of events.
SELECT seq, payload, diagnostics, hash FROM events
WHERE session_id = $1 AND kind = $2 AND seq > (SELECT last_seq FROM sessions WHERE id = $1) - $4
ORDER BY seq DESC LIMIT $3;

-- name: setup
SELECT body FROM setups WHERE id = $1;

-- name: session
SELECT * FROM sessions WHERE name = $1;

-- name: session_exists
SELECT FROM sessions WHERE id = $1;

-- name: sessions_before
SELECT * FROM sessions WHERE name IS NOT NULL AND (updated_at, id) < ($1, $2)
ORDER BY updated_at DESC, id DESC LIMIT $3;

-- name: open_counts
SELECT state::text, count(*) FROM attempts WHERE is_open(state) GROUP BY state;
