-- name: tables
-- Every table of Wakeful's schema, with the columns that can be written.
SELECT c.relname::text AS name, c.oid::regclass::text AS quoted,
    ARRAY(
        SELECT attname::text FROM pg_attribute
        WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
        ORDER BY attnum) AS columns
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE n.nspname = current_schema() AND c.relkind = 'r'
    AND NOT EXISTS (
        SELECT FROM pg_depend
        WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
ORDER BY c.relname;

-- name: sequences
SELECT sequencename::text, last_value FROM pg_sequences
WHERE schemaname = current_schema() AND last_value IS NOT NULL;

-- name: set_sequence
SELECT setval(to_regclass(quote_ident($1)), $2);

-- name: objects
-- All that the schema holds, but for extensions and their members.
SELECT o.type, o.identity
FROM pg_depend d
JOIN pg_namespace n ON n.oid = d.refobjid AND d.refclassid = 'pg_namespace'::regclass,
    pg_identify_object(d.classid, d.objid, 0) o
WHERE n.nspname = current_schema() AND d.deptype = 'n' AND o.type <> 'extension'
    AND NOT EXISTS (
        SELECT FROM pg_depend
        WHERE classid = d.classid AND objid = d.objid AND deptype = 'e');

-- name: checks
-- How to lift, and to put back, each trigger and foreign key of the given tables.
SELECT format('ALTER TABLE %s DISABLE TRIGGER %I', tgrelid::regclass, tgname) AS lift,
    format('ALTER TABLE %s ENABLE TRIGGER %I', tgrelid::regclass, tgname) AS put_back
FROM pg_trigger
WHERE tgrelid = ANY ($1::text[]::regclass[]) AND NOT tgisinternal AND tgenabled = 'O'
UNION ALL
SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
    format('ALTER TABLE %s ADD CONSTRAINT %I %s',
        conrelid::regclass, conname, pg_get_constraintdef(oid))
FROM pg_constraint
WHERE conrelid = ANY ($1::text[]::regclass[]) AND contype = 'f' AND conparentid = 0;

-- name: services_connected
SELECT EXISTS (
    SELECT FROM pg_stat_activity
    WHERE datname = current_database() AND application_name = 'wakeful');

-- name: workers
SELECT id, place, lease_until > now() AS living FROM workers;

-- name: sessions
SELECT id, last_seq, archived || workspace AS workspaces
FROM sessions WHERE name IS NOT NULL ORDER BY id;

-- name: workspaces_touched
-- Whether any of these sessions has been deleted, or has run a cell after the given event.
SELECT EXISTS (
    SELECT FROM unnest($1::bigint[], $2::integer[]) AS seen (id, last_seq)
    WHERE NOT EXISTS (SELECT FROM sessions WHERE id = seen.id AND name IS NOT NULL)
        OR EXISTS (
            SELECT FROM events
            WHERE session_id = seen.id AND seq > seen.last_seq
                AND kind IN ('cell_started', 'cell_finished')));

-- name: any_session
SELECT EXISTS (SELECT FROM sessions WHERE name IS NOT NULL);

-- name: any_publication
-- The first activation is the packaged default, which any start makes.
SELECT EXISTS (SELECT FROM activations WHERE epoch > 1);

-- name: any_permission
SELECT EXISTS (SELECT FROM permissions);
