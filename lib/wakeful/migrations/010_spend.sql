-- The turns service's account of its requests to models. Days are UTC, and money is in millionths
-- of a US dollar. Deleting a session refunds nothing, so its rows stay, and hold none of its text.

-- The ledger: a row for each request.
CREATE TABLE spend_requests (
    ended timestamptz NOT NULL,
    session_id bigint NOT NULL,
    model text NOT NULL,
    purpose text NOT NULL,
    ending text NOT NULL,
    estimated boolean NOT NULL,
    priced boolean NOT NULL,
    input_tokens integer NOT NULL,
    cached_tokens integer NOT NULL,
    output_tokens integer NOT NULL,
    output_limit bigint NOT NULL,
    micro_usd bigint NOT NULL
);
CREATE INDEX ON spend_requests (ended);

-- Its sums, so that a report takes no longer for more requests.
CREATE TABLE spend (
    day date NOT NULL,
    session_id bigint NOT NULL,
    model text NOT NULL,
    purpose text NOT NULL,
    requests integer NOT NULL,
    failed integer NOT NULL,
    cancelled integer NOT NULL,
    estimated integer NOT NULL,
    unpriced integer NOT NULL,
    input_tokens bigint NOT NULL,
    cached_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    micro_usd bigint NOT NULL,
    PRIMARY KEY (day, session_id, model, purpose)
) WITH (fillfactor = 80);

-- One worker's part in a day's budget. An array has one amount for each cap: money and tokens in
-- all, then those of outsiders and repairs. What a dead worker had reserved counts as spent.
CREATE TABLE spend_shares (
    day date NOT NULL,
    worker_id uuid NOT NULL,
    -- How many batches it has added to `spend`, so that none is added twice.
    batches integer NOT NULL,
    spent bigint[] NOT NULL,
    reserved bigint[] NOT NULL,
    open_requests integer NOT NULL,
    PRIMARY KEY (day, worker_id)
);

-- The largest request that used more than the least that it could have reserved. Later ones
-- reserve as much.
CREATE TABLE spend_overruns (
    day date NOT NULL,
    model text NOT NULL,
    micro_usd bigint NOT NULL,
    tokens bigint NOT NULL,
    PRIMARY KEY (day, model)
);

-- The inputs that a daily cap held, and a digest of the settings under which it did.
CREATE TABLE spend_holds (
    input_id text PRIMARY KEY,
    day date NOT NULL,
    terms text NOT NULL,
    cap smallint NOT NULL
);
