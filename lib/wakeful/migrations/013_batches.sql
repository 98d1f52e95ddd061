-- A batch of appends takes one statement for each table and one notification, whatever its size.
-- Every function keeps its arguments, since the version before runs on during a rolling upgrade.

-- Every event is written here, with the state changes that it carries. Returns the positions of the
-- appends that were made. One that names an epoch and a sequence number is made only if the worker
-- still owns the session and has folded all of it.
CREATE OR REPLACE FUNCTION append_as_workers(appends worker_append[]) RETURNS SETOF integer
LANGUAGE plpgsql AS $$
DECLARE
    ids bigint[];
    locked sessions[];
    slot integer;
    s sessions;
    a worker_append;
    e new_event;
    c state_change;
    answer attempt_id;
    input_size integer;
    written events[] := '{}';
    settled boolean;
    hints text := '';
BEGIN
    -- In order, so that two batches cannot deadlock.
    SELECT array_agg((whole).id), array_agg(whole) INTO ids, locked FROM (
        SELECT one AS whole FROM sessions one
        WHERE id = ANY (ARRAY(SELECT session_id FROM unnest(appends)))
        ORDER BY id FOR UPDATE) in_order;

    FOR position IN 1 .. cardinality(appends) LOOP
        a := appends[position];
        slot := array_position(ids, a.session_id);
        s := locked[slot];
        CONTINUE WHEN slot IS NULL OR s.epoch <> a.epoch OR s.last_seq <> a.after_seq;
        settled := false;

        FOREACH e IN ARRAY a.events LOOP
            s.last_seq := s.last_seq + 1;
            s.head := sha256(
                s.head || int4send(s.last_seq) || sha256(e.payload) || sha256(e.diagnostics));
            written := written
                || (s.id, s.last_seq, e.kind, e.payload, e.diagnostics, s.head)::events;
            IF e.taint <> '{}' THEN
                s.taint := s.taint || e.taint;
            END IF;

            FOREACH c IN ARRAY coalesce(e.changes, '{}') LOOP
                IF e.kind = 'input_admitted' THEN
                    INSERT INTO attempts (session_id, input_id, number, changed_seq, undecided)
                    VALUES (s.id, c.input_id, c.number, s.last_seq, e.awaits_attention)
                    RETURNING (SELECT size FROM inputs WHERE id = input_id) INTO input_size;
                    s.open_inputs := s.open_inputs + 1;
                    s.open_bytes := s.open_bytes + input_size;
                    CONTINUE;
                END IF;
                UPDATE attempts
                SET state = c.state, reason = c.reason, detail = c.detail,
                    retryable = c.retryable, unsent = c.unsent, effect = c.effect,
                    changed_seq = s.last_seq, changed_at = now(), undecided = false,
                    attention_seq = CASE e.kind WHEN 'attention_decided' THEN s.last_seq
                        ELSE attention_seq END,
                    started_seq = coalesce(
                        started_seq, CASE c.state WHEN 'running' THEN s.last_seq END)
                WHERE input_id = c.input_id AND number = c.number;
                settled := settled OR c.state NOT IN ('queued', 'running');
                IF NOT is_open(c.state) THEN
                    s.open_inputs := s.open_inputs - 1;
                    IF s.open_inputs = 0 THEN
                        s.open_bytes := 0;
                    ELSE
                        s.open_bytes := s.open_bytes
                            - (SELECT size FROM inputs WHERE id = c.input_id);
                    END IF;
                END IF;
            END LOOP;

            FOREACH answer IN ARRAY coalesce(e.answers, '{}') LOOP
                UPDATE attempts SET speech = speech || s.last_seq
                WHERE input_id = answer.input_id AND number = answer.number;
            END LOOP;
        END LOOP;

        locked[slot] := s;
        -- A notification holds under 8,000 bytes.
        IF octet_length(hints) > 7000 THEN
            PERFORM pg_notify('wakeful_events', hints);
            hints := '';
        END IF;
        hints := concat(hints, CASE WHEN settled THEN '!' END, s.name, ' ');
        RETURN NEXT position;
    END LOOP;

    WITH added AS (INSERT INTO events SELECT * FROM unnest(written))
    UPDATE sessions old
    SET last_seq = new.last_seq, head = new.head, updated_at = now(), taint = new.taint,
        open_inputs = new.open_inputs, open_bytes = new.open_bytes,
        era = era_of(pg_current_xact_id())
    FROM unnest(locked) new WHERE old.id = new.id AND old.last_seq <> new.last_seq;
    -- Whoever wants to hear of more than outcomes holds this lock, shared. One who comes for it
    -- now waits for this commit, and so misses nothing.
    IF hints LIKE '%!%' OR hints <> '' AND NOT pg_try_advisory_xact_lock(hashtext('watching')) THEN
        PERFORM pg_notify('wakeful_events', rtrim(hints));
    END IF;
END $$;

CREATE OR REPLACE FUNCTION append_events(s sessions, new_events new_event[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM append_as_workers(ARRAY[(s.id, NULL, NULL, new_events)::worker_append]);
END $$;

-- Gives each input's verdict, in order: admitted, repeated, conflict, private or full.
CREATE OR REPLACE FUNCTION admit_inputs(
    new_inputs new_input[], max_open_inputs integer, max_open_bytes bigint)
RETURNS TABLE (verdict text, input_id text) LANGUAGE plpgsql AS $$
DECLARE
    names text[];
    locked sessions[];
    slot integer;
    n new_input;
    s sessions;
    earlier inputs;
    appends worker_append[] := '{}';
BEGIN
    INSERT INTO sessions (name, workspace, private)
    SELECT DISTINCT ON (i.session) i.session, new_workspace(i.session), i.private
    FROM unnest(new_inputs) WITH ORDINALITY i
    WHERE max_open_inputs > 0 AND NOT EXISTS (SELECT FROM sessions WHERE name = i.session)
    ORDER BY i.session, i.ordinality
    ON CONFLICT (name) DO NOTHING;

    SELECT array_agg((whole).name), array_agg(whole) INTO names, locked FROM (
        SELECT one AS whole FROM sessions one
        WHERE name = ANY (ARRAY(SELECT i.session FROM unnest(new_inputs) i))
        ORDER BY id FOR UPDATE) in_order;

    FOREACH n IN ARRAY new_inputs LOOP
        slot := array_position(names, n.session);
        IF slot IS NULL AND max_open_inputs > 0 THEN
            RAISE serialization_failure USING MESSAGE = 'the session is being deleted';
        END IF;
        s := locked[slot];
        SELECT * INTO earlier FROM inputs WHERE session_id = s.id AND request_id = n.request_id;
        input_id := coalesce(earlier.id, n.id);
        IF n.shared_only AND s.private THEN
            verdict := 'private';
        ELSIF FOUND THEN
            verdict := CASE earlier.content_hash WHEN n.content_hash THEN 'repeated'
                ELSE 'conflict' END;
        ELSIF slot IS NULL OR s.open_inputs >= max_open_inputs
            OR s.open_bytes + n.size > max_open_bytes THEN
            verdict := 'full';
        ELSE
            verdict := 'admitted';
            -- As the append will leave it, for the session's next input in this batch.
            s.last_seq := s.last_seq + 1;
            s.open_inputs := s.open_inputs + 1;
            s.open_bytes := s.open_bytes + n.size;
            INSERT INTO inputs (session_id, seq, size, id, request_id, content_hash)
            VALUES (s.id, s.last_seq, n.size, n.id, n.request_id, n.content_hash);
            appends := appends || (s.id, NULL, NULL, ARRAY[n.event])::worker_append;
            IF n.title NOT IN ('', s.title) THEN
                s.title := n.title;
                UPDATE sessions SET title = n.title WHERE id = s.id;
            END IF;
            locked[slot] := s;
        END IF;
        RETURN NEXT;
    END LOOP;

    PERFORM append_as_workers(appends);
    PERFORM pg_notify('wakeful_work', string_agg(a.session_id::text, ' '))
    FROM unnest(appends) WITH ORDINALITY a WHERE NOT (a.events[1]).awaits_attention
    GROUP BY a.ordinality / 300;
END $$;

-- Postgres parses a trigger's condition for each statement, and would inline `is_open` each time.
CREATE OR REPLACE TRIGGER ended_attempts_never_change BEFORE UPDATE ON attempts
FOR EACH ROW WHEN (OLD.state > 'held') EXECUTE FUNCTION refuse_change();

-- All that the releases service shows outside gRPC. A worker reads it along with a journal, and
-- need not ask before each turn whether the release has changed.
CREATE VIEW active_release AS SELECT release_id FROM activations ORDER BY epoch DESC LIMIT 1;
