-- What hustings keeps in PostgreSQL. A database has one set of these, which this script makes in the
-- first schema of the search path, or mends or upgrades wherever it is. It may run while nodes do,
-- and many may run it at once.
BEGIN ISOLATION LEVEL READ COMMITTED;
DO $install$
DECLARE
    this_version CONSTANT int := 3;
    found_version int;
    homes text[];
    home text;
    parts text[];
    functions CONSTANT text[] := '{hustings_version, hustings_durably, hustings_token,
        hustings_holds_off, hustings_turns, hustings_notify, hustings_claim, hustings_release,
        hustings_update}';
BEGIN
-- Look first without the lock, so that nodes connect side by side.
FOR look IN 1..2 LOOP
    homes := array(
        SELECT quote_ident(nspname) FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
        WHERE relname = 'hustings_claims' AND relkind = 'r' AND relpersistence <> 't'
        ORDER BY pg_class.oid);
    IF cardinality(homes) > 1 THEN
        RAISE 'the schemas % each have tables of hustings, so a key can have a holder in each. Stop '
            'the nodes that use those in %, and run `DROP TABLE %.hustings_claims, %.hustings_sessions`',
            array_to_string(homes, ' and '), homes[2], homes[2], homes[2];
    END IF;
    home := coalesce(homes[1], quote_ident(current_schema()));
    IF home IS NULL THEN
        RAISE insufficient_privilege USING MESSAGE = 'the search path has no schema for this role';
    END IF;
    -- Version 1 had no such function. Its text can be read without any right to the schema.
    SELECT substring(prosrc FROM '[0-9]+') INTO found_version FROM pg_proc
        WHERE proname = 'hustings_version' AND pronamespace = home::regnamespace;
    IF found_version > this_version THEN
        RAISE 'the tables in % are of version %, from a later release; upgrade this node',
            home, found_version;
    END IF;
    -- A function with another search path is from before its schema was renamed.
    parts := array(
        SELECT relname::text FROM pg_class WHERE relnamespace = home::regnamespace
            AND relname IN ('hustings_sessions', 'hustings_claims', 'hustings_tokens', 'hustings_failover')
        UNION SELECT proname::text FROM pg_proc WHERE pronamespace = home::regnamespace
            AND proname = ANY (functions::name[])
            AND (prosecdef OR proconfig = ARRAY[format('search_path=%s, pg_temp', home)]));
    IF found_version = this_version AND cardinality(parts) = 4 + cardinality(functions) THEN
        RETURN;
    END IF;
    PERFORM pg_advisory_xact_lock(1752527732, 0);
END LOOP;

-- Each function keeps this path, so it finds this set whatever the path of its caller.
PERFORM set_config('search_path', home || ', pg_temp', true);
PERFORM set_config('client_min_messages', 'warning', true);
-- While this waits to alter a table, so does every renewal.
PERFORM set_config('lock_timeout', '200ms', true);

-- Neither of these is of use without the other.
IF NOT parts @> '{hustings_sessions, hustings_claims}' THEN
    DROP TABLE IF EXISTS hustings_claims, hustings_sessions;

    -- A session is over once it has expired, but its keys pass on only when its row is deleted.
    -- The row's lock orders that against a renewal.
    CREATE TABLE hustings_sessions (
        id bigint PRIMARY KEY,
        expires timestamptz NOT NULL
    );

    -- A key's queue is its claims in order of place. A claim holds the key once it has a token.
    CREATE TABLE hustings_claims (
        session bigint REFERENCES hustings_sessions ON DELETE CASCADE,
        number bigint,
        cluster text NOT NULL,
        key bytea NOT NULL,
        place bigint GENERATED ALWAYS AS IDENTITY,
        holder text NOT NULL,
        value bytea NOT NULL,
        token bigint,
        PRIMARY KEY (session, number)
    );
    CREATE INDEX hustings_queues ON hustings_claims (cluster, key, place);
END IF;

-- A claim is granted when its place in the queue, counting the holders, is within its own
-- `max_holders` and that of every claim before it. Claims that come due together may ask for their
-- tokens in any order, so the first to ask sets one aside for each that is before it.
ALTER TABLE hustings_claims
    ADD COLUMN IF NOT EXISTS max_holders int NOT NULL DEFAULT 1,
    ADD COLUMN IF NOT EXISTS reserved_token bigint;
DROP INDEX IF EXISTS hustings_holders;
CREATE UNIQUE INDEX hustings_holders ON hustings_claims (cluster, key)
    WHERE token IS NOT NULL AND max_holders = 1;

-- With a cache, it would not be ordered across connections.
CREATE SEQUENCE IF NOT EXISTS hustings_tokens CACHE 1;

-- One row: the server's timeline, a time by which that had begun, how long no key is granted from
-- then, and the longest lease that a node has had.
CREATE TABLE IF NOT EXISTS hustings_failover (
    one boolean PRIMARY KEY CHECK (one),
    timeline text NOT NULL,
    since timestamptz NOT NULL,
    wait interval NOT NULL,
    longest_lease interval NOT NULL
);

EXECUTE format('CREATE OR REPLACE FUNCTION hustings_version() RETURNS int LANGUAGE sql
    SET search_path FROM CURRENT AS %L', 'SELECT ' || this_version);

-- A grant or a renewal must outlive a crash and reach any synchronous standby, whatever the
-- database's own setting.
CREATE OR REPLACE FUNCTION hustings_durably() RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$ BEGIN
    IF current_setting('synchronous_commit') NOT IN ('on', 'remote_apply') THEN
        SET LOCAL synchronous_commit = on;
    END IF;
END $$;

-- Tokens keep up with the clock, 2^21 a second in 16 steps, so that they rise even after a restore
-- from a backup. Nobody draws one while the sequence is moved, which could otherwise move it back.
-- One statement reads one time, so that it never needs the exclusive lock after it has the shared one.
CREATE OR REPLACE FUNCTION hustings_token(above bigint) RETURNS bigint
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$ BEGIN
    above := greatest(above, floor(16 * (extract(epoch FROM statement_timestamp()) - 1577836800))::bigint << 17);
    IF (SELECT last_value FROM hustings_tokens) >= above THEN
        PERFORM pg_advisory_xact_lock_shared(1752527732, 1);
    ELSE
        PERFORM pg_advisory_xact_lock(1752527732, 1);
        PERFORM setval('hustings_tokens', greatest(above, last_value)) FROM hustings_tokens;
    END IF;
    RETURN nextval('hustings_tokens');
END $$;

-- Records the caller's lease, and tells whether it is too soon after a promotion to grant it a key.
--
-- A standby that is promoted begins a new timeline, and may lack the last grants and renewals. Their
-- holders counted from before the old primary stopped, so all have stopped one lease after the
-- promotion. The standby may not know of their leases either, so the wait is the longest of those
-- on record, the caller's and the default. Nor need it have these tables, so a set that is made on
-- any timeline but the first waits too.
--
-- It runs with its owner's rights, so that a role needs none to the table. A caller can make the
-- wait longer, but not shorter.
EXECUTE format($function$
CREATE OR REPLACE FUNCTION hustings_holds_off(lease interval) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    known record;
    present text;
    began timestamptz := clock_timestamp();
BEGIN
    SELECT * INTO known FROM %1$s.hustings_failover;
    BEGIN
        present := left(pg_walfile_name(pg_current_wal_lsn()), 8);
        IF known.timeline IS DISTINCT FROM present THEN
            -- The promotion came before any checkpoint on its timeline, whose time is rounded down.
            began := least(began, (SELECT checkpoint_time + interval '1 s' FROM pg_control_checkpoint()
                WHERE timeline_id = ('x' || present)::bit(32)::int));
        END IF;
    EXCEPTION WHEN insufficient_privilege OR feature_not_supported OR undefined_function
        OR object_not_in_prerequisite_state THEN
        -- Where the timeline is hidden, any other start of a server may have been a promotion.
        present := 'started ' || extract(epoch FROM pg_postmaster_start_time());
    END;
    IF known.timeline IS DISTINCT FROM present OR known.longest_lease < lease THEN
        INSERT INTO %1$s.hustings_failover AS was
        SELECT true, present, CASE present WHEN '00000001' THEN '-infinity' ELSE began END, longest, longest
            FROM greatest(lease, interval '30 s') AS longest
        ON CONFLICT (one) DO UPDATE SET
            timeline = present,
            since = CASE was.timeline WHEN present THEN was.since ELSE began END,
            wait = CASE WHEN was.timeline = present AND was.since + was.wait <= clock_timestamp()
                THEN was.wait ELSE greatest(was.longest_lease, excluded.longest_lease) END,
            longest_lease = greatest(was.longest_lease, excluded.longest_lease)
        RETURNING * INTO known;
    END IF;
    RETURN clock_timestamp() < known.since + greatest(known.wait, lease);
END $$
$function$, home);

-- The claims that are due the key and have yet to take it, in order.
CREATE OR REPLACE FUNCTION hustings_turns(my_cluster text, my_key bytea) RETURNS SETOF bigint
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
DECLARE
    claim record;
    lowest int;
    ahead int := 0;
BEGIN
    IF NOT EXISTS (SELECT FROM hustings_claims WHERE cluster = my_cluster AND key = my_key AND token IS NULL) THEN
        RETURN;
    END IF;
    FOR claim IN SELECT place, token, max_holders FROM hustings_claims
        WHERE cluster = my_cluster AND key = my_key ORDER BY place LIMIT (
            SELECT coalesce(min(max_holders), 0) FROM (
                SELECT max_holders FROM hustings_claims
                WHERE cluster = my_cluster AND key = my_key ORDER BY place LIMIT 1) first)
    LOOP
        lowest := least(lowest, claim.max_holders);
        EXIT WHEN ahead >= lowest;
        ahead := ahead + 1;
        IF claim.token IS NULL THEN
            RETURN NEXT claim.place;
        END IF;
    END LOOP;
END $$;

-- Tells listeners that a queue has changed: whose turn it is, and the first byte of the key.
CREATE OR REPLACE FUNCTION hustings_notify(my_cluster text, my_key bytea) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$ BEGIN
    PERFORM pg_notify('hustings', concat_ws(' ', coalesce(turn, 0), get_byte(my_key, 0), my_cluster))
        FROM (SELECT) AS once LEFT JOIN hustings_turns(my_cluster, my_key) AS turn ON true;
END $$;

-- Returns the claim's place and token, if it has them, who is first, and whether only a promotion
-- keeps the key from it. All are null if the session is over. The place and the token are drawn
-- under the key's lock, and so in order. A node of version 1 gives no lease or limit, and reads three
-- columns.
DROP FUNCTION IF EXISTS hustings_claim(bigint, bigint, text, bytea, text, bytea, boolean, bigint),
    hustings_claim(bigint, bigint, text, bytea, text, bytea, boolean, bigint, interval),
    hustings_update(bigint, text, bigint, interval, int, bigint[], bytea[], text[], bytea[], boolean[]);
CREATE OR REPLACE FUNCTION hustings_claim(
    my_session bigint, my_number bigint, my_cluster text, my_key bytea, my_name text,
    my_value bytea, may_wait boolean, above bigint, my_lease interval DEFAULT NULL,
    my_limit int DEFAULT 1,
    OUT my_place bigint, OUT my_token bigint, OUT first_name text, OUT is_held_off boolean
) LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    remaining interval;
    reserved bigint;
    before record;
    is_due boolean;
    earlier bigint;
BEGIN
    PERFORM hustings_durably();
    PERFORM pg_advisory_xact_lock(1752527733, hashtext(my_cluster || encode(my_key, 'hex')));
    SELECT expires - clock_timestamp() INTO remaining FROM hustings_sessions
        WHERE id = my_session AND expires > clock_timestamp() FOR KEY SHARE;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    is_held_off := hustings_holds_off(coalesce(my_lease, remaining));
    SELECT place, token, reserved_token INTO my_place, my_token, reserved FROM hustings_claims
        WHERE session = my_session AND number = my_number;
    LOOP
        SELECT count(*) AS claims, min(max_holders) AS lowest, array_agg(session) AS sessions,
                array_agg(holder ORDER BY place) AS names
            INTO before FROM (
                SELECT * FROM hustings_claims WHERE cluster = my_cluster AND key = my_key
                    AND place < coalesce(my_place, 9223372036854775807) ORDER BY place LIMIT my_limit
            ) AS front;
        EXIT WHEN before.claims = 0;
        DELETE FROM hustings_sessions WHERE id IN (
            SELECT id FROM hustings_sessions
            WHERE id = ANY (before.sessions) AND id <> my_session AND expires <= clock_timestamp()
            FOR UPDATE SKIP LOCKED);
        EXIT WHEN NOT FOUND;
        PERFORM hustings_notify(my_cluster, my_key);
    END LOOP;
    first_name := before.names[1];
    is_due := before.claims < least(my_limit, before.lowest);
    is_held_off := is_held_off AND is_due AND my_token IS NULL;
    IF is_held_off THEN
        first_name := 'whoever held it before the failover';
    ELSIF is_due AND my_token IS NULL THEN
        IF before.claims > 0 THEN
            FOR earlier IN SELECT place FROM hustings_claims WHERE cluster = my_cluster AND key = my_key
                AND place < coalesce(my_place, 9223372036854775807)
                AND token IS NULL AND reserved_token IS NULL ORDER BY place
            LOOP
                UPDATE hustings_claims SET reserved_token = hustings_token(above)
                    WHERE cluster = my_cluster AND key = my_key AND place = earlier;
            END LOOP;
        END IF;
        my_token := coalesce(reserved, hustings_token(above));
    END IF;
    IF my_place IS NULL AND (may_wait OR my_token IS NOT NULL) THEN
        INSERT INTO hustings_claims (session, number, cluster, key, holder, value, max_holders, token)
            VALUES (my_session, my_number, my_cluster, my_key, my_name, my_value, my_limit, my_token)
            RETURNING place INTO my_place;
    ELSIF my_token IS NOT NULL THEN
        -- A token is written even again, since its first commit may not have reached the standby.
        UPDATE hustings_claims SET token = my_token WHERE session = my_session AND number = my_number
            RETURNING place, token INTO my_place, my_token;
    ELSE
        RETURN;
    END IF;
    -- A new claim or a grant gives no other its turn, so only watchers need to hear of it.
    PERFORM pg_notify('hustings', concat_ws(' ', 0, get_byte(my_key, 0), my_cluster));
END $$;

CREATE OR REPLACE FUNCTION hustings_release(my_session bigint, my_number bigint, my_cluster text, my_key bytea)
RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT AS $$ BEGIN
    PERFORM hustings_durably();
    PERFORM pg_advisory_xact_lock(1752527733, hashtext(my_cluster || encode(my_key, 'hex')));
    DELETE FROM hustings_claims WHERE session = my_session AND number = my_number;
    IF FOUND THEN
        PERFORM hustings_notify(my_cluster, my_key);
    END IF;
END $$;

-- Makes some releases and then some claims in one transaction, and returns a row for each claim. It
-- first locks the keys in order and then its session, so that two such batches cannot deadlock.
CREATE OR REPLACE FUNCTION hustings_update(
    my_session bigint, my_cluster text, above bigint, my_lease interval, releases int,
    numbers bigint[], keys bytea[], names text[], contents bytea[], may_wait boolean[],
    limits int[] DEFAULT NULL
) RETURNS TABLE (my_place bigint, my_token bigint, first_name text, is_held_off boolean)
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    key_lock int;
BEGIN
    FOR key_lock IN SELECT hashtext(my_cluster || encode(key, 'hex')) FROM unnest(keys) AS key ORDER BY 1 LOOP
        PERFORM pg_advisory_xact_lock(1752527733, key_lock);
    END LOOP;
    PERFORM FROM hustings_sessions WHERE id = my_session FOR KEY SHARE;
    FOR step IN 1..releases LOOP
        PERFORM hustings_release(my_session, numbers[step], my_cluster, keys[step]);
    END LOOP;
    FOR step IN releases + 1..cardinality(numbers) LOOP
        RETURN QUERY SELECT * FROM hustings_claim(my_session, numbers[step], my_cluster, keys[step],
            names[step], contents[step], may_wait[step], above, my_lease, coalesce(limits[step], 1));
    END LOOP;
END $$;

-- That is the default, but a database may have changed it, and an upgrade must take no right away.
GRANT EXECUTE ON FUNCTION hustings_holds_off, hustings_turns, hustings_claim, hustings_update TO PUBLIC;
PERFORM hustings_holds_off(max(expires) - clock_timestamp()) FROM hustings_sessions;

EXCEPTION WHEN insufficient_privilege THEN
    RAISE insufficient_privilege USING MESSAGE = SQLERRM || '; a role that may make or alter the '
        'tables must run the script that `hustings tables` prints';
WHEN lock_not_available THEN
    RAISE lock_not_available USING MESSAGE = 'the tables of hustings cannot be upgraded while a long '
        'transaction uses them, such as that of a backup; try again when it has ended';
END $install$;
COMMIT;
