-- Makes the tables and functions unless they are there, and answers with their format.
-- Every connection begins with this. database.h says what each function must do.
--
-- A request is one call, so no lock is held while the database waits for a server that may have
-- stopped. A function keeps its plans, even behind a transaction pooler. They may be made while the
-- log is tiny, so the functions turn off sequential scans.
DO $setup$ BEGIN

IF to_regclass('beanstalkd.format') IS NOT NULL THEN RETURN; END IF;
PERFORM pg_advisory_xact_lock(hashtext('beanstalkd'));
IF EXISTS (SELECT FROM pg_tables WHERE schemaname = 'beanstalkd' AND tablename = 'format') THEN
    RETURN;
END IF;
IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'beanstalkd') THEN
    CREATE SCHEMA beanstalkd;
END IF;

CREATE TABLE beanstalkd.format AS SELECT 1 AS version;

CREATE TABLE beanstalkd.queues (
    name   text COLLATE "C" PRIMARY KEY,
    key    bytea NOT NULL,
    epoch  bigint NOT NULL DEFAULT 0,
    writer bigint NOT NULL DEFAULT 0
);

CREATE TABLE beanstalkd.log (
    queue      text COLLATE "C",
    position   bigint,
    epoch      bigint NOT NULL,
    writer     bigint NOT NULL,
    previous   bigint NOT NULL,
    first      bigint NOT NULL,
    segment    bigint NOT NULL,
    next_id    bigint NOT NULL,
    instant    bigint NOT NULL,
    clock_skew bigint NOT NULL,
    flags      bigint NOT NULL,
    successor  bigint NOT NULL,
    checksum   bigint NOT NULL,
    data       bytea NOT NULL,
    PRIMARY KEY (queue, position)
) WITH (vacuum_truncate = false, toast.vacuum_truncate = false);

-- Compressing with lz4 takes less time than it saves. PostgreSQL's own method takes far more.
IF EXISTS (SELECT FROM pg_settings
           WHERE name = 'default_toast_compression' AND 'lz4' = ANY (enumvals)) THEN
    EXECUTE 'ALTER TABLE beanstalkd.log ALTER data SET STORAGE MAIN, ALTER data SET COMPRESSION lz4';
ELSE
    ALTER TABLE beanstalkd.log ALTER data SET STORAGE EXTERNAL, SET (toast_tuple_target = 8160);
END IF;

CREATE TABLE beanstalkd.servers (
    queue    text COLLATE "C",
    id       bigint,
    address  text COLLATE "C" NOT NULL,
    version  text NOT NULL,
    role     text NOT NULL,
    position bigint NOT NULL,
    lag      bigint NOT NULL,
    seen     timestamptz NOT NULL,
    PRIMARY KEY (queue, id)
);

CREATE FUNCTION beanstalkd.last_position(of_queue text, with_drafts boolean) RETURNS bigint
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_sort = off AS $$ BEGIN
    RETURN (SELECT position FROM beanstalkd.log
            WHERE queue = of_queue AND (with_drafts OR first > 0) ORDER BY position DESC LIMIT 1);
END $$;

-- `part` is 0 for the head, 1 for the tip, and 2 for a row that comes with its data.
CREATE FUNCTION beanstalkd.read(of_queue text, start bigint, bytes bigint)
RETURNS TABLE (part bigint, size bigint, "position" bigint, epoch bigint, writer bigint,
               previous bigint, first bigint, segment bigint, next_id bigint, instant bigint,
               clock_skew bigint, flags bigint, successor bigint, checksum bigint, data bytea)
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_sort = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    head bigint := beanstalkd.last_position(of_queue, true);
    tip bigint := beanstalkd.last_position(of_queue, false);
    low bigint;
    high bigint;
BEGIN
    IF start = 0 THEN
        SELECT l.first INTO start FROM beanstalkd.log l WHERE queue = of_queue AND l.position = tip;
    END IF;
    FOR p IN 0..2 LOOP
        low := CASE p WHEN 0 THEN head WHEN 1 THEN tip ELSE start END;
        high := CASE WHEN p < 2 THEN low ELSE least(coalesce(tip, 0), start + bytes - 1) END;
        RETURN QUERY
        SELECT p::bigint, octet_length(l.data)::bigint, l.position, l.epoch, l.writer, l.previous,
               l.first, l.segment, l.next_id, l.instant, l.clock_skew, l.flags, l.successor,
               l.checksum, CASE WHEN p = 2 THEN l.data END
        FROM beanstalkd.log l
        WHERE queue = of_queue AND l.position BETWEEN low AND high ORDER BY l.position;
    END LOOP;
END $$;

CREATE FUNCTION beanstalkd.append(r beanstalkd.log, previous_position bigint) RETURNS boolean
LANGUAGE plpgsql SET enable_seqscan = off SET plan_cache_mode = force_generic_plan AS $$ BEGIN
    IF current_setting('synchronous_commit') IN ('off', 'local') THEN
        SET LOCAL synchronous_commit = on;
    END IF;
    -- A commit that was cancelled before a standby had it differs only by a warning.
    IF current_setting('client_min_messages') = 'error' THEN
        SET LOCAL client_min_messages = warning;
    END IF;

    INSERT INTO beanstalkd.log AS l
    SELECT r.* FROM beanstalkd.queues q
    WHERE name = r.queue AND q.epoch = r.epoch AND q.writer = r.writer
      AND (r.previous = 0 OR EXISTS (
           SELECT FROM beanstalkd.log
           WHERE queue = r.queue AND position = previous_position AND checksum = r.previous))
    FOR SHARE OF q
    ON CONFLICT (queue, position) DO UPDATE SET checksum = l.checksum WHERE l.checksum = r.checksum;
    RETURN FOUND;
END $$;

-- After waiting for an append's lock, this must see that append's row. Only a later statement at
-- READ COMMITTED does. It is a procedure so that it can start a transaction at that level.
CREATE PROCEDURE beanstalkd.take(r beanstalkd.log, previous_position bigint, head bigint,
                                 INOUT is_appended boolean)
LANGUAGE plpgsql AS $$ BEGIN
    COMMIT;
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    PERFORM FROM beanstalkd.queues WHERE name = r.queue FOR UPDATE;
    IF NOT FOUND THEN
        RAISE 'the queue is missing from beanstalkd.queues';
    END IF;

    IF head = coalesce((SELECT checksum FROM beanstalkd.log WHERE queue = r.queue
                        AND position = (SELECT beanstalkd.last_position(r.queue, true))), 0) THEN
        DELETE FROM beanstalkd.log WHERE queue = r.queue
        AND position > (SELECT coalesce(beanstalkd.last_position(r.queue, false), 0));
        UPDATE beanstalkd.queues SET epoch = r.epoch, writer = r.writer WHERE name = r.queue;
    END IF;
    is_appended := beanstalkd.append(r, previous_position);
END $$;

-- It does not wait for a standby of the database, so it works while commits are held up.
CREATE FUNCTION beanstalkd.report(me beanstalkd.servers, new_key bytea, most bigint)
RETURNS TABLE (key bytea, clock bigint, id bigint, address text, version text, role text,
               "position" bigint, lag bigint, silence bigint)
LANGUAGE plpgsql AS $$
#variable_conflict use_column
BEGIN
    SET LOCAL synchronous_commit = off;
    IF me.role = 'fenced' THEN
        DELETE FROM beanstalkd.servers WHERE queue = me.queue AND id = me.id;
    ELSIF NOT EXISTS (SELECT FROM beanstalkd.queues WHERE name = me.queue) THEN
        INSERT INTO beanstalkd.queues VALUES (me.queue, new_key) ON CONFLICT DO NOTHING;
    END IF;
    IF me.role <> 'fenced' AND me.address <> '' THEN
        INSERT INTO beanstalkd.servers VALUES (me.*) ON CONFLICT (queue, id) DO UPDATE
        SET (address, role, position, lag, seen) = (me.address, me.role, me.position, me.lag, me.seen);
    END IF;
    IF me.role = 'active' THEN
        DELETE FROM beanstalkd.servers WHERE queue = me.queue AND seen < me.seen - interval '1 min';
    END IF;

    RETURN QUERY
    SELECT q.key, (extract(epoch FROM clock_timestamp()) * 1e9)::bigint, s.id, s.address, s.version,
           s.role, s.position, s.lag, (abs(extract(epoch FROM me.seen - s.seen)) * 1e9)::bigint
    FROM beanstalkd.queues q
    LEFT JOIN (SELECT * FROM beanstalkd.servers WHERE queue = me.queue
               ORDER BY id = me.id DESC, seen DESC LIMIT most) s ON true
    WHERE name = me.queue ORDER BY s.address, s.seen DESC;
END $$;

CREATE FUNCTION beanstalkd.sweep(of_queue text, before bigint) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off AS $$ BEGIN
    SET LOCAL synchronous_commit = local;
    DELETE FROM beanstalkd.log WHERE queue = of_queue AND position < before AND position < (
        SELECT first FROM beanstalkd.log
        WHERE queue = of_queue AND position = (SELECT beanstalkd.last_position(of_queue, false)));
END $$;

END $setup$;

SELECT version, pg_backend_pid() FROM beanstalkd.format;
