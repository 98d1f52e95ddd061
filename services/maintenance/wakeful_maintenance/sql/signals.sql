-- name: messages
-- Each input as it was admitted, and its attention decision if it had one.
SELECT i.id, admitted.payload AS admitted, decided.payload AS decided
FROM inputs i
JOIN attempts a ON a.input_id = i.id AND a.number = 1
JOIN events admitted ON admitted.session_id = i.session_id AND admitted.seq = i.seq
LEFT JOIN events decided ON decided.session_id = i.session_id AND decided.seq = a.attention_seq
WHERE i.id = ANY ($1::text[]);

-- name: around_cell
-- The setup may lie far back, so it is looked for only if $3.
SELECT
    (SELECT max(seq) FROM events WHERE session_id = $1 AND seq < $2 AND kind = 'turn_ended')
        AS turn,
    ARRAY(SELECT payload FROM events WHERE session_id = $1 AND kind <> 'input_admitted'
        AND seq < $2 AND seq >= (
            SELECT max(seq) FROM events WHERE session_id = $1 AND seq < $2 AND kind = 'cell_started')
        ORDER BY seq) AS during,
    (SELECT payload FROM events WHERE session_id = $1 AND seq < $2 AND kind = 'inputs_shown'
        ORDER BY seq DESC LIMIT 1) AS shown,
    (SELECT payload FROM events WHERE session_id = $1 AND seq < $2 AND kind = 'setup_changed' AND $3
        ORDER BY seq DESC LIMIT 1) AS setup;
