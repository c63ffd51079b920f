-- Leases are timed by the server's clock alone. Each connection brings the length of its own.

CREATE FUNCTION lease_from(moment timestamptz) RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT (extract(epoch FROM moment) * 1000)::bigint + current_setting('paddock.lease')::bigint
$$;

CREATE FUNCTION new_lease() RETURNS bigint LANGUAGE sql AS $$
    SELECT lease_from(clock_timestamp())
$$;

-- Nobody can renew while the server is down, so after a restart every lease gets a fresh term.
CREATE FUNCTION unexpired(lease bigint) RETURNS bigint LANGUAGE sql AS $$
    SELECT CASE WHEN greatest(lease, lease_from(pg_postmaster_start_time()))
                     > extract(epoch FROM clock_timestamp()) * 1000 THEN lease END
$$;
