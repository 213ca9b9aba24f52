env:
  PGDATA: ~/db
  PGHOST: localhost
  PGDATABASE: postgres
setup:
  # The test's registry is on the server's localhost, which npm would take for the sandbox's.
  - no_proxy= NO_PROXY= npm ci
  - initdb --no-sync
  - env > setup.env
services:
  db:
    run: env > /tmp/service.env; exec postgres -k /tmp
    ready: pg_isready
