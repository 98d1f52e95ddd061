-- name: last_noted
SELECT coalesce(max(epoch), 0) FROM noted_epochs;

-- name: note
INSERT INTO noted_epochs VALUES ($1) ON CONFLICT DO NOTHING RETURNING epoch;

-- name: case_of_session
SELECT c.id, c.title FROM repairs r JOIN cases c ON c.id = r.case_id WHERE r.session = $1 LIMIT 1;

-- name: ignored_lately
SELECT f.input_id FROM failures f
JOIN inputs i ON i.id = f.input_id
JOIN attempts a ON a.input_id = i.id AND a.number = i.attempts AND a.reason = 'ignored'
WHERE f.expected IN ('decision', 'wake') AND f.expected <> '' AND f.time > now() - $1::interval
GROUP BY f.input_id ORDER BY max(f.time) DESC LIMIT $2;

-- name: mark_activated
-- A repair that has activated before, like a conversation, gets a row for each activation.
WITH first AS (
    UPDATE repairs SET outcome = $3, account = $4
    WHERE session = $2 AND case_id = $1 AND outcome <> $3 RETURNING id),
further AS (
    INSERT INTO repairs (case_id, session, outcome, account, started_at, ended_at)
    SELECT $1, $2, $3, $4, $5, $5 WHERE NOT EXISTS (SELECT FROM first) RETURNING id)
SELECT id FROM first UNION ALL SELECT id FROM further;

-- name: begin
INSERT INTO assessments (
    repair_id, epoch, release_id, parent_id, activated_at, approved, proof, paths, missed, verdict,
    carriers)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, ARRAY[$3]);

-- name: carry
UPDATE assessments SET carriers = carriers || $2::text
WHERE $1 = ANY (carriers) AND NOT paths && $3::text[] AND activated_at > now() - $4::interval;

-- name: lift_pauses
-- A decision that nothing should change was about the code as it stood.
UPDATE cases c SET paused_until = now()
WHERE paused_until > now() AND (
    SELECT outcome FROM repairs WHERE case_id = c.id ORDER BY id DESC LIMIT 1) = ANY ($1::smallint[]);

-- name: watched
SELECT a.*, r.case_id, c.kind, c.title, c.fingerprint,
    a.activated_at > now() - $2::interval AS on_probation
FROM assessments a JOIN repairs r ON r.id = a.repair_id JOIN cases c ON c.id = r.case_id
WHERE a.activated_at > now() - greatest($1::interval, $2) AND a.verdict <> $3;

-- name: undone
SELECT a.repair_id, r.case_id FROM assessments a JOIN repairs r ON r.id = a.repair_id
WHERE a.epoch = ANY ($1::integer[]) AND a.verdict <> $2;

-- name: restore
UPDATE assessments SET verdict = $3, evidence = '', assessed_at = NULL
WHERE epoch = ANY ($1::integer[]) AND verdict = $2;

-- name: set_aside
-- The latest $3 are kept.
UPDATE assessments SET untried = (untried || $2::text[])[
    greatest(cardinality(untried) + cardinality($2) - $3 + 1, 1):]
WHERE repair_id = $1;

-- name: take_trial
-- The first $2 need not wait.
UPDATE assessments SET trials = trials + 1, tried_at = now()
WHERE repair_id = $1 AND untried <> '{}' AND (trials < $2 OR tried_at <= now() - $3::interval)
RETURNING untried;

-- name: tried
UPDATE assessments SET untried = ARRAY(SELECT id FROM unnest(untried) id WHERE id <> ALL ($2::text[]))
WHERE repair_id = $1;

-- name: judge
-- The verdicts are numbered so that a graver one replaces a milder.
UPDATE assessments SET verdict = $2, evidence = $3, assessed_at = now()
WHERE repair_id = $1 AND verdict < $2 RETURNING repair_id;

-- name: any_unwanted
SELECT FROM failures WHERE expected = 'ignore' AND expected <> '' AND time > now() - $1::interval
LIMIT 1;

-- name: cells_naming
-- Those of these cells whose step has one of the words $3.
SELECT cell.position FROM unnest($1::bigint[], $2::integer[]) WITH ORDINALITY cell (id, seq, position),
    LATERAL (
        SELECT payload FROM events
        WHERE session_id = cell.id AND seq < cell.seq AND kind = 'model_responded'
        ORDER BY seq DESC LIMIT 1) step
WHERE EXISTS (SELECT FROM unnest($3::bytea[]) word WHERE position(word IN payload) > 0);
