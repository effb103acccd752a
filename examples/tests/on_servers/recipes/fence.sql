INSERT INTO fences (key, token)
SELECT $1, $2 FROM set_config('idle_in_transaction_session_timeout', '5s', true)
ON CONFLICT (key) DO UPDATE SET token = excluded.token WHERE fences.token <= excluded.token
RETURNING token;
