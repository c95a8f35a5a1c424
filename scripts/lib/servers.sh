# shellcheck shell=bash
# Throwaway database servers. Source this file: servers stop, and their files go, when the shell exits.
#
# A kind of server is three functions. `install_KIND` fetches it, `run_KIND DIR PORT [OPTION...]` becomes the server
# process, and `probe_KIND PORT` succeeds once it answers. To add a kind, write those and name it in `with-servers`.

# shellcheck source=scripts/lib/install.sh
source "$(dirname "${BASH_SOURCE[0]}")/install.sh"
# shellcheck source=scripts/lib/clickhouse.sh
source "$lib_dir/clickhouse.sh"

# The data is thrown away, so durability would only cost time.
scratch_options=(--bind-address=127.0.0.1 --skip-log-bin --innodb-flush-log-at-trx-commit=0 --innodb-doublewrite=0)
# Both servers refuse to run as root unless told to.
user_options=()
((EUID != 0)) || user_options=(--user=root)

install_mariadb() { need mariadbd:mariadb-server mariadb:mariadb-client; }

run_mariadb() {
  local dir=$1 port=$2
  shift 2
  # A server that starts deletes the temporary tables in its tmpdir, whoever made them, so each has its own.
  local common=(--no-defaults "${user_options[@]}" --datadir="$dir/data" --tmpdir="$dir")
  mariadb-install-db "${common[@]}" --skip-test-db --auth-root-authentication-method=normal
  exec mariadbd "${common[@]}" "${scratch_options[@]}" --port="$port" --socket="$dir/socket" --performance-schema=ON "$@"
}

probe_mariadb() { sql "$1" --execute='DO 1'; }

mysql_home=${SLOWLENS_MYSQL_HOME:-$cache_dir/mysql-8.4}

install_mysql() {
  need mariadb:mariadb-client
  local hint='set SLOWLENS_MYSQL_HOME to a MySQL 8.4 installation: the folder that holds bin/mysqld'
  if [[ -z ${SLOWLENS_MYSQL_HOME:-} ]]; then
    conda_env mysql-8.4 mysql-server=8.4 mysql-client=8.4 || fail "cannot install MySQL 8.4" "$hint"
  fi
  [[ -x $mysql_home/bin/mysqld ]] || fail "no mysqld in $mysql_home/bin" "$hint"
}

run_mysql() { run_mysqld "$mysql_home" 0 "$@"; }

run_mysqld() {
  local home=$1 names=--lower-case-table-names=$2 dir=$3 port=$4
  shift 4
  local common=(--no-defaults "${user_options[@]}" "$names" --datadir="$dir/data" --tmpdir="$dir")
  "$home/bin/mysqld" "${common[@]}" --initialize-insecure
  exec "$home/bin/mysqld" "${common[@]}" "${scratch_options[@]}" --port="$port" --socket="$dir/socket" --loose-mysqlx=OFF "$@"
}

probe_mysql() { sql "$1" --execute='DO 1'; }

mysql9_home=${SLOWLENS_MYSQL9_HOME:-$cache_dir/mysql-9.6}

install_mysql9() {
  [[ -n ${SLOWLENS_MYSQL9_HOME:-} ]] || conda_env mysql-9.6 mysql-server=9.6 ||
    fail "cannot install MySQL 9.6" 'set SLOWLENS_MYSQL9_HOME to the folder that holds its bin/mysqld'
}

# It ignores the case of table names, as servers on Windows and many in the cloud do.
run_mysql9() { run_mysqld "$mysql9_home" 1 "$@"; }

probe_mysql9() { probe_mysql "$1"; }

mysql57_home=${SLOWLENS_MYSQL57_HOME:-$cache_dir/mysql-5.7}

install_mysql57() {
  need mariadb:mariadb-client openssl:openssl
  [[ -n ${SLOWLENS_MYSQL57_HOME:-} ]] || conda_env mysql-5.7 mysql=5.7.20 ||
    fail "cannot install MySQL 5.7" 'set SLOWLENS_MYSQL57_HOME to the folder that holds its bin/mysqld'
}

# Like Oracle's builds before 5.7.28, it has a certificate and no TLS newer than 1.1.
run_mysql57() {
  # Its yaSSL reads a key only in the traditional form.
  openssl genrsa -traditional -out "$1/key.pem" 2048
  openssl req -x509 -key "$1/key.pem" -subj /CN=localhost -out "$1/certificate.pem"
  # conda-forge's build does not find its error messages by itself.
  run_mysqld "$mysql57_home" 0 "$@" --ssl-cert="$1/certificate.pem" --ssl-key="$1/key.pem" --tls-version=TLSv1,TLSv1.1 \
    --lc-messages-dir="$(dirname "$(find "$mysql57_home/share" -name english -print -quit)")"
}

probe_mysql57() { sql "$1" --skip-ssl --execute='DO 1'; }

# sql PORT [CLIENT_OPTION...]: runs the statements on stdin as root. MariaDB's client serves for both servers.
sql() {
  local port=$1
  shift
  mariadb --no-defaults --host=127.0.0.1 --port="$port" --user=root "$@"
}

declare -A server_pid server_port
servers_dir=$(mktemp -d "${TMPDIR:-/tmp}/slowlens.XXXXXX")

free_port() {
  python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

# start_server KIND [OPTION...]: returns at once, so that several servers start side by side.
start_server() {
  local kind=$1
  shift
  need python3:python3
  "install_$kind"
  mkdir "$servers_dir/$kind"
  server_port[$kind]=$(free_port)
  # Job control gives the server and its set-up one process group, which `stop_servers` can end as a whole.
  set -m
  "run_$kind" "$servers_dir/$kind" "${server_port[$kind]}" "$@" </dev/null >"$servers_dir/$kind.log" 2>&1 &
  server_pid[$kind]=$!
  set +m
  disown "$!"
}

await_server() {
  local kind=$1 deadline=$((SECONDS + 180))
  until "probe_$kind" "${server_port[$kind]}" >/dev/null 2>&1; do
    if ! kill -0 "${server_pid[$kind]}" 2>/dev/null || ((SECONDS > deadline)); then
      tail -n 60 "$servers_dir/$kind.log" >&2
      fail "$kind did not start" "the end of its log is above"
    fi
    sleep 0.2
  done
}

stop_servers() {
  local pid
  for pid in "${server_pid[@]}"; do
    # A clean shutdown would spend seconds saving data that is about to be deleted.
    kill -KILL -- "-$pid" 2>/dev/null || continue
    while kill -0 "$pid" 2>/dev/null; do sleep 0.05; done
  done
  rm -rf "$servers_dir"
}

trap stop_servers EXIT
trap 'exit 130' INT
trap 'exit 143' TERM
