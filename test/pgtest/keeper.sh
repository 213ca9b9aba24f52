# Keeps a PostgreSQL server in the current folder for as long as standard input stays open.
# The kernel closes that pipe when the test process ends, even by SIGKILL.
set -eu
bin=$1

trap '' PIPE
trap 'exit 1' HUP INT TERM
trap '"$bin/pg_ctl" stop -D data -m immediate >/dev/null 2>&1 || true; rm -rf "$PWD"' EXIT

"$bin/initdb" -D data --username=parley --auth=trust --encoding=UTF8 --no-locale --no-sync >/dev/null
cat >>data/postgresql.conf <<CONF
listen_addresses = ''
unix_socket_directories = '$PWD'
max_connections = 300
fsync = off
full_page_writes = off
CONF
"$bin/pg_ctl" start -D data --log=log --silent --wait || { cat log; exit 1; }

echo ready
read -r _ || true
