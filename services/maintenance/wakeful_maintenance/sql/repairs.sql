-- name: unfinished
SELECT r.*, c.kind, c.title, a.state::text, a.reason, a.detail, i.session_id,
    EXISTS (SELECT FROM failures WHERE case_id = r.case_id AND open) AS wanted
FROM repairs r
JOIN cases c ON c.id = r.case_id
LEFT JOIN inputs i ON i.id = r.input_id
LEFT JOIN attempts a ON a.input_id = i.id AND a.number = i.attempts
WHERE r.ended_at IS NULL;

-- name: due
-- What the operator asked for comes first.
SELECT id, kind FROM cases c
WHERE due AND paused_until <= now() AND ($1 OR kind = $2)
    AND NOT EXISTS (SELECT FROM repairs WHERE case_id = c.id AND ended_at IS NULL)
ORDER BY kind <> $2, kind <> $3, id LIMIT 1;

-- name: capped_for
-- How long it is until fewer than $1 repairs have started by themselves within a day.
SELECT r.started_at + interval '1 day' - now() FROM repairs r JOIN cases c ON c.id = r.case_id
WHERE r.started_at > now() - interval '1 day' AND c.kind <> $2
ORDER BY r.started_at DESC OFFSET $1::integer - 1 LIMIT 1;

-- name: begin
INSERT INTO repairs (id, case_id, session) OVERRIDING SYSTEM VALUE
SELECT id, $1, 'repair.' || id FROM nextval(pg_get_serial_sequence('repairs', 'id')) id;

-- name: earlier
SELECT r.outcome, a.verdict FROM repairs r LEFT JOIN assessments a ON a.repair_id = r.id
WHERE r.case_id = $1 AND r.id < $2 ORDER BY r.id DESC LIMIT 3;

-- name: set_private
UPDATE repairs SET quotes_private = quotes_private OR $2 WHERE id = $1;

-- name: set_input
UPDATE repairs SET input_id = $2 WHERE id = $1;

-- name: responses
SELECT payload FROM events WHERE session_id = $1 AND kind IN ('model_responded', 'model_failed');

-- name: holds
SELECT payload FROM events WHERE session_id = $1 AND kind IN ('effect_held', 'effect_decided')
ORDER BY seq;

-- name: deny
UPDATE repairs SET outcome = $2, note = $3 WHERE id = $1 AND outcome <> $4 AND ended_at IS NULL;

-- name: end
UPDATE repairs SET ended_at = now(), steps = $4, tokens = $5, cost_micro_usd = $6,
    account = CASE outcome WHEN 0 THEN $3 ELSE account END,
    outcome = CASE outcome WHEN 0 THEN $2 ELSE outcome END
WHERE id = $1 AND ended_at IS NULL RETURNING outcome, account, note;

-- name: of_session
SELECT r.*, c.kind FROM repairs r JOIN cases c ON c.id = r.case_id
WHERE r.session = $1 ORDER BY r.id LIMIT 1;

-- name: leave
UPDATE repairs SET outcome = $2, account = $3 WHERE id = $1 AND outcome <> $4;
