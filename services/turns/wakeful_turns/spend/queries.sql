-- name: lock
SELECT pg_advisory_xact_lock(hashtext('wakeful spend'));

-- name: add_batch
WITH added AS (
    INSERT INTO spend_requests
    SELECT * FROM unnest(
        $2::timestamptz[], $3::bigint[], $4::text[], $5::text[], $6::text[], $7::boolean[],
        $8::boolean[], $9::integer[], $10::integer[], $11::integer[], $12::bigint[], $13::bigint[])
    RETURNING *)
INSERT INTO spend AS s
SELECT $1, session_id, model, purpose, count(*), count(*) FILTER (WHERE ending = 'failed'),
    count(*) FILTER (WHERE ending = 'cancelled'), count(*) FILTER (WHERE estimated),
    count(*) FILTER (WHERE NOT priced AND input_tokens > 0),
    sum(input_tokens), sum(cached_tokens), sum(output_tokens), sum(micro_usd)
FROM added GROUP BY session_id, model, purpose
ON CONFLICT (day, session_id, model, purpose) DO UPDATE
SET requests = s.requests + excluded.requests,
    failed = s.failed + excluded.failed,
    cancelled = s.cancelled + excluded.cancelled,
    estimated = s.estimated + excluded.estimated,
    unpriced = s.unpriced + excluded.unpriced,
    input_tokens = s.input_tokens + excluded.input_tokens,
    cached_tokens = s.cached_tokens + excluded.cached_tokens,
    output_tokens = s.output_tokens + excluded.output_tokens,
    micro_usd = s.micro_usd + excluded.micro_usd;

-- name: requests
SELECT ended AS time, coalesce(s.name, '') AS session, model, purpose, ending, estimated, priced,
    input_tokens, cached_tokens, output_tokens, output_limit, (micro_usd / 1e6)::float8 AS usd
FROM spend_requests LEFT JOIN sessions s ON s.id = session_id
WHERE ended >= $1::date::timestamp AT TIME ZONE 'UTC'
ORDER BY ended DESC LIMIT $2;

-- name: shares
SELECT worker_id, batches, spent, reserved,
    EXISTS (SELECT FROM workers WHERE id = worker_id AND lease_until > now()) AS living
FROM spend_shares WHERE day = $1;

-- name: store_share
INSERT INTO spend_shares VALUES ($1, $2, $3, $4, $5, $6)
ON CONFLICT (day, worker_id) DO UPDATE
SET batches = $3, spent = $4, reserved = $5, open_requests = $6;

-- name: overruns
SELECT model, micro_usd, tokens FROM spend_overruns WHERE day = $1;

-- name: store_overrun
INSERT INTO spend_overruns VALUES ($1, $2, $3, $4)
ON CONFLICT (day, model) DO UPDATE SET micro_usd = $3, tokens = $4;

-- name: hold
-- Returns whether this cap has held anything before.
WITH held AS (
    INSERT INTO spend_holds SELECT unnest($1::text[]), $2, $3, $4
    ON CONFLICT (input_id) DO UPDATE SET day = $2, terms = $3, cap = $4)
SELECT EXISTS (SELECT FROM spend_holds WHERE day = $2 AND terms = $3 AND cap = $4);

-- name: lapsed_holds
-- An input that is still running may be about to be held, so it is left for next time.
SELECT h.input_id, h.day, h.terms, coalesce(a.reason = $3, false) AS held
FROM spend_holds h
LEFT JOIN inputs i ON i.id = h.input_id
LEFT JOIN attempts a ON a.input_id = i.id AND a.number = i.attempts
WHERE (h.day < $1 OR h.terms <> $2) AND a.state IS DISTINCT FROM 'running'
ORDER BY i.session_id, i.seq;

-- name: forget_hold
DELETE FROM spend_holds WHERE input_id = $1 AND day = $2 AND terms = $3;

-- name: held_inputs
SELECT count(*) FROM spend_holds h JOIN attempts a USING (input_id) WHERE a.reason = $1;

-- name: sums
-- By day, by model, by purpose and by session. A row's other three keys are NULL.
WITH lines AS (
    SELECT day, model, purpose, coalesce(s.name, '') AS session, requests, failed, cancelled,
        0 AS lost, estimated, unpriced, input_tokens, cached_tokens, output_tokens,
        input_tokens + output_tokens AS tokens, micro_usd
    FROM spend LEFT JOIN sessions s ON s.id = session_id
    WHERE day >= $1
    UNION ALL
    SELECT day, '', 'lost', '', open_requests, 0, 0, open_requests, open_requests, 0, 0, 0, 0,
        reserved[2], reserved[1]
    FROM spend_shares
    WHERE day >= $1 AND reserved[2] > 0
        AND NOT EXISTS (SELECT FROM workers WHERE id = worker_id AND lease_until > now())
), sums AS (
    SELECT day::text, model, purpose, session,
        sum(requests)::integer AS requests, sum(failed)::integer AS failed,
        sum(cancelled)::integer AS cancelled, sum(lost)::integer AS lost,
        sum(estimated)::integer AS estimated, sum(unpriced)::integer AS unpriced,
        sum(input_tokens)::bigint AS input_tokens, sum(cached_tokens)::bigint AS cached_tokens,
        sum(output_tokens)::bigint AS output_tokens, sum(tokens)::bigint AS tokens,
        (sum(micro_usd) / 1e6)::float8 AS usd,
        row_number() OVER (
            PARTITION BY GROUPING(day, model, purpose, session)
            ORDER BY sum(micro_usd) DESC, sum(tokens) DESC) AS rank
    FROM lines GROUP BY GROUPING SETS (day, model, purpose, session, ())
)
SELECT * FROM sums WHERE session IS NULL OR rank <= $2 ORDER BY rank;
