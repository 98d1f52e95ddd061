-- name: active
SELECT epoch, release_id FROM activations ORDER BY epoch DESC LIMIT 1;

-- name: releases_starting
-- Ids are hex, so all that start with $1 sort before $1 || 'g'.
SELECT body FROM releases WHERE id >= $1 AND id < $1 || 'g' LIMIT 2;

-- name: add_release
INSERT INTO releases VALUES ($1, $2) ON CONFLICT DO NOTHING;

-- name: add_receipt
INSERT INTO receipts (release_id, passed, body) VALUES ($1, $2, $3) RETURNING id;

-- name: activate
-- Returns no row if another activation already follows epoch $1.
INSERT INTO activations (
    epoch, release_id, previous_id, receipt_id, author, summary, rollback, session, proof, approved)
VALUES (
    $1 + 1, $2, (SELECT release_id FROM activations WHERE epoch = $1), $3, $4, $5, $6, $7, $8, $9)
ON CONFLICT (epoch) DO NOTHING
RETURNING epoch;

-- name: activations
SELECT a.*, r.body AS receipt
FROM activations a LEFT JOIN receipts r ON r.id = a.receipt_id
WHERE a.epoch <= $1 ORDER BY a.epoch DESC LIMIT $2;

-- name: publication
-- The first time that a release became active. Going back by these can never cycle.
SELECT previous_id, receipt_id FROM activations
WHERE release_id = $1 AND NOT rollback ORDER BY epoch LIMIT 1;

-- name: rolled_back
-- What each rollback undid: all that came after its release was last active.
SELECT undone.release_id
FROM activations back
JOIN activations undone ON undone.epoch < back.epoch AND undone.epoch > (
    SELECT max(epoch) FROM activations WHERE release_id = back.release_id AND epoch < back.epoch)
WHERE back.rollback
GROUP BY undone.release_id ORDER BY max(undone.epoch) DESC LIMIT $1;

-- name: add_judgement
INSERT INTO judgements (session_id, body, candidate)
SELECT id, $2, $3 FROM sessions WHERE name = $1 RETURNING id;

-- name: judgement
SELECT body, candidate FROM judgements WHERE id = $1;
