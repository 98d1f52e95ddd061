-- name: admit
SELECT * FROM admit_inputs($1, $2, $3);

-- name: lock_session
SELECT id, stopped FROM sessions WHERE name = $1 FOR UPDATE;

-- name: lock_session_of_input
SELECT id, stopped FROM sessions WHERE id = (SELECT session_id FROM inputs WHERE id = $1)
FOR UPDATE;

-- name: latest_attempt
SELECT a.number, a.state::text, a.reason, a.effect, i.seq, a.changed_seq, admitted.payload, EXISTS (
    SELECT FROM events e
    WHERE e.session_id = a.session_id AND e.seq BETWEEN a.started_seq AND a.changed_seq
        AND e.kind = 'cell_started') AS ran_cell,
    EXISTS (SELECT FROM attempts WHERE input_id = i.id AND attention_seq IS NOT NULL) AS attended
FROM inputs i
JOIN attempts a ON a.input_id = i.id AND a.number = i.attempts
JOIN events admitted ON admitted.session_id = i.session_id AND admitted.seq = i.seq
WHERE i.id = $1;

-- name: held_attempts
SELECT a.input_id, a.number
FROM attempts a JOIN inputs i ON i.id = a.input_id
WHERE is_open(a.state) AND a.session_id = $1 AND a.state = 'held' AND a.reason = $2
    AND a.changed_seq = coalesce($3, a.changed_seq)
ORDER BY i.seq;

-- name: begun_attempts
SELECT input_id, number FROM attempts
WHERE is_open(state) AND session_id = $1 AND started_seq IS NOT NULL ORDER BY started_seq;

-- name: effects_started
SELECT payload FROM events
WHERE session_id = $1 AND seq BETWEEN $2 AND $3 AND kind = 'effect_started';

-- name: latest_effect
SELECT payload FROM events
WHERE session_id = $1 AND seq > $2 AND kind IN ('effect_started', 'effect_finished')
ORDER BY seq DESC LIMIT 1;

-- name: start_clean
UPDATE sessions
SET archived = archived || workspace, workspace = new_workspace(name), taint = '{}'
WHERE id = $1 RETURNING workspace;

-- name: append
SELECT append_events(s, ARRAY[$2::new_event]), pg_notify('wakeful_work', s.id::text)
FROM sessions s WHERE id = $1;

-- name: count_attempt
UPDATE inputs SET attempts = attempts + 1 WHERE id = $1;

-- name: set_flag
UPDATE inputs SET flag = $2 WHERE id = $1;

-- name: set_stopped
UPDATE sessions SET stopped = $2 WHERE id = $1;

-- name: delete
WITH no_inputs AS (DELETE FROM inputs WHERE session_id = $1 RETURNING id),
    no_attempts AS (DELETE FROM attempts WHERE input_id IN (SELECT id FROM no_inputs)),
    no_files AS (DELETE FROM files WHERE session_id = $1),
    no_cursors AS (DELETE FROM cursors WHERE session_id = $1),
    no_events AS (DELETE FROM events WHERE session_id = $1)
UPDATE sessions old SET name = NULL, taint = '{}', epoch = epoch + 1 WHERE id = $1
RETURNING pg_notify('wakeful_work', id::text),
    pg_notify('wakeful_events', '!' || (SELECT name FROM sessions WHERE id = $1));

-- name: create_session
INSERT INTO sessions (name, workspace, private) VALUES ($1, new_workspace($1), $2)
ON CONFLICT (name) DO NOTHING RETURNING id;
