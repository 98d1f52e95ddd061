-- The gateway's tables. Secrets are stored as digests keyed with the operator's token, so a copy
-- of the database signs nobody in, and a new token signs everybody out.

CREATE TABLE sign_in_codes (
    digest bytea PRIMARY KEY,
    expires_at timestamptz NOT NULL
);

CREATE TABLE browsers (
    key_digest bytea PRIMARY KEY,
    cookie_digest bytea NOT NULL,
    expires_at timestamptz NOT NULL
);

-- The inputs that need the operator. Triggers keep it, so no crash can leave one out, and reading
-- it costs the same however many have been dismissed. An input that is replied to never runs them.
CREATE TABLE inbox (
    position bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    input_id text NOT NULL UNIQUE,
    held boolean NOT NULL
);

INSERT INTO inbox (input_id, held)
SELECT i.id, a.state = 'held'
FROM inputs i JOIN attempts a ON a.input_id = i.id AND a.number = i.attempts
WHERE a.reason NOT IN ('', 'ignored') ORDER BY a.session_id, a.changed_seq;

-- An attempt has a reason if, and only if, it is held, failed or got no reply.
CREATE FUNCTION keep_inbox() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM inbox WHERE input_id = coalesce(NEW.input_id, OLD.input_id);
    -- A scheduled check that found nothing to say needs nobody.
    IF NEW.reason NOT IN ('', 'ignored') AND NOT (NEW.reason = 'waited' AND EXISTS (
        SELECT FROM inputs WHERE id = NEW.input_id AND starts_with(request_id, 'schedule:')))
    THEN
        INSERT INTO inbox (input_id, held) VALUES (NEW.input_id, NEW.state = 'held');
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER inbox_follows_changes AFTER UPDATE ON attempts
FOR EACH ROW WHEN (OLD.reason <> NEW.reason AND NEW.reason <> 'ignored')
 EXECUTE FUNCTION keep_inbox();

CREATE TRIGGER inbox_follows_retries AFTER INSERT ON attempts
FOR EACH ROW WHEN (NEW.number > 1) EXECUTE FUNCTION keep_inbox();

CREATE TRIGGER inbox_follows_deletions AFTER DELETE ON attempts
FOR EACH ROW WHEN (OLD.reason <> '') EXECUTE FUNCTION keep_inbox();
