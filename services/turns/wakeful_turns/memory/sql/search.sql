-- name: extent
-- The first and last ids of one session, or of all, and how closely the latest entries lie.
SELECT count(*), min(id), max(id), CASE WHEN $1::bigint IS NULL THEN (SELECT min(id) FROM memories)
    ELSE (SELECT id FROM memories WHERE (session_id, id) > ($1, 0) ORDER BY session_id, id LIMIT 1)
    END
FROM (
    (SELECT id FROM memories WHERE $1::bigint IS NULL ORDER BY id DESC LIMIT $2)
    UNION ALL
    (SELECT id FROM memories WHERE session_id = ANY (ARRAY[$1])
        ORDER BY session_id DESC, id DESC LIMIT $2)) latest;

-- name: matches
-- For each set of terms, the latest entries that have all of them. The volumes are read from the
-- last to the first, and only until there are enough.
SELECT ARRAY(
    SELECT found.id
    FROM generate_series(memory_volume($3), memory_volume($2), -1) volume, LATERAL (
        SELECT id FROM (
            SELECT m.id, m.taint, m.seq FROM memories m
            WHERE memory_keys(memory_volume(id), m.terms, memory_shelves(session_id, taint))
                    @> memory_keys(volume, wanted.terms::integer[], '{}')
                AND memory_keys(memory_volume(id), m.terms, memory_shelves(session_id, taint))
                    && memory_keys(volume, '{}', $4)
            OFFSET 0) in_volume
        WHERE taint = '' OR seq >= $5
        ORDER BY id DESC) found
    LIMIT $6)
FROM unnest($1::text[]) WITH ORDINALITY wanted (terms, position)
ORDER BY position;

-- name: passages
-- Each entry among those around it. A note stands alone.
SELECT ARRAY(
    SELECT ((m).id, (m).speaker, cardinality((m).terms),
        ARRAY(SELECT term FROM unnest($2::integer[]) term WHERE term = ANY ((m).terms)),
        $6::integer = ANY ((m).terms))
    FROM (
        (SELECT m FROM memories m WHERE (session_id, id) < (seed.session_id, seed.id)
            ORDER BY session_id DESC, id DESC LIMIT $5)
        UNION ALL
        (SELECT m FROM memories m WHERE (session_id, id) >= (seed.session_id, seed.id)
            ORDER BY session_id, id LIMIT $5 + 1)) near
    WHERE (m).session_id = seed.session_id AND (m).kind = seed.kind AND may_read(m, $3, $4)
        AND (seed.kind <> 'note' OR (m).id = seed.id)
    ORDER BY (m).id)
FROM memories seed WHERE seed.id = ANY ($1::bigint[]);
