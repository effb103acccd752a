-- What hustings keeps in PostgreSQL, in the first schema of the search path. Many may run this at
-- once: the first makes everything, and the others find it made.
BEGIN ISOLATION LEVEL READ COMMITTED;
DO $install$ BEGIN
PERFORM pg_advisory_xact_lock(1752527732, 0);
IF EXISTS (SELECT FROM pg_class WHERE relname = 'hustings_claims' AND pg_table_is_visible(oid)) THEN
    RETURN;
END IF;

-- A session is over once it has expired, but its keys pass on only when its row is deleted. The
-- row's lock orders that against a renewal.
CREATE TABLE hustings_sessions (
    id bigint PRIMARY KEY,
    expires timestamptz NOT NULL
);

-- The claim with the lowest place is first in its key's queue. It holds the key once it has a token.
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
CREATE UNIQUE INDEX hustings_holders ON hustings_claims (cluster, key) WHERE token IS NOT NULL;

-- With a cache, it would not be ordered across connections.
CREATE SEQUENCE hustings_tokens CACHE 1;

-- A grant or a renewal must outlive a crash, whatever the database's own setting.
CREATE FUNCTION hustings_durably() RETURNS void LANGUAGE plpgsql AS $$ BEGIN
    IF current_setting('synchronous_commit') = 'off' THEN
        SET LOCAL synchronous_commit = on;
    END IF;
END $$;

-- Tokens keep up with the clock, so that they rise even after a restore from a backup. Nobody draws
-- one while the sequence is moved, which could otherwise move it back.
CREATE FUNCTION hustings_token(above bigint) RETURNS bigint LANGUAGE plpgsql AS $$ BEGIN
    above := greatest(above, (floor(extract(epoch FROM clock_timestamp()))::bigint - 1577836800) << 21);
    IF (SELECT last_value FROM hustings_tokens) >= above THEN
        PERFORM pg_advisory_xact_lock_shared(1752527732, 1);
    ELSE
        PERFORM pg_advisory_xact_lock(1752527732, 1);
        PERFORM setval('hustings_tokens', greatest(above, last_value)) FROM hustings_tokens;
    END IF;
    RETURN nextval('hustings_tokens');
END $$;

-- Tells listeners that a queue has changed: whose turn it is, and the first byte of the key.
CREATE FUNCTION hustings_notify(my_cluster text, my_key bytea) RETURNS void LANGUAGE sql AS $$
    SELECT pg_notify('hustings', concat_ws(' ', coalesce((
        SELECT CASE WHEN token IS NULL THEN place END FROM hustings_claims
        WHERE cluster = my_cluster AND key = my_key ORDER BY place LIMIT 1
    ), 0), get_byte(my_key, 0), my_cluster))
$$;

-- Returns the claim's place and token, if it has them, and who is first. All are null if the
-- session is over. The place and the token are drawn under the key's lock, and so in order.
CREATE FUNCTION hustings_claim(
    my_session bigint, my_number bigint, my_cluster text, my_key bytea, my_name text,
    my_value bytea, may_wait boolean, above bigint,
    OUT my_place bigint, OUT my_token bigint, OUT first_name text
) LANGUAGE plpgsql AS $$
DECLARE
    first_place bigint;
BEGIN
    PERFORM hustings_durably();
    PERFORM pg_advisory_xact_lock(1752527733, hashtext(my_cluster || encode(my_key, 'hex')));
    PERFORM FROM hustings_sessions WHERE id = my_session AND expires > clock_timestamp() FOR KEY SHARE;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    DELETE FROM hustings_sessions WHERE id IN (
        SELECT id FROM hustings_sessions WHERE expires <= clock_timestamp() AND id <> my_session
        AND id IN (SELECT session FROM hustings_claims WHERE cluster = my_cluster AND key = my_key)
        FOR UPDATE SKIP LOCKED
    );
    SELECT place, holder INTO first_place, first_name FROM hustings_claims
        WHERE cluster = my_cluster AND key = my_key ORDER BY place LIMIT 1;
    SELECT place, token INTO my_place, my_token FROM hustings_claims
        WHERE session = my_session AND number = my_number;
    IF my_place IS NULL AND (may_wait OR first_place IS NULL) THEN
        INSERT INTO hustings_claims (session, number, cluster, key, holder, value, token)
            VALUES (my_session, my_number, my_cluster, my_key, my_name, my_value,
                    CASE WHEN first_place IS NULL THEN hustings_token(above) END)
            RETURNING place, token INTO my_place, my_token;
    ELSIF my_place = first_place AND my_token IS NULL THEN
        UPDATE hustings_claims SET token = hustings_token(above)
            WHERE session = my_session AND number = my_number RETURNING token INTO my_token;
    ELSE
        RETURN;
    END IF;
    PERFORM hustings_notify(my_cluster, my_key);
END $$;

CREATE FUNCTION hustings_release(my_session bigint, my_number bigint, my_cluster text, my_key bytea)
RETURNS void LANGUAGE plpgsql AS $$ BEGIN
    PERFORM hustings_durably();
    PERFORM pg_advisory_xact_lock(1752527733, hashtext(my_cluster || encode(my_key, 'hex')));
    DELETE FROM hustings_claims WHERE session = my_session AND number = my_number;
    IF FOUND THEN
        PERFORM hustings_notify(my_cluster, my_key);
    END IF;
END $$;

END $install$;
COMMIT;
