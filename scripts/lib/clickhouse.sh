# shellcheck shell=bash
# The kinds of ClickHouse server, for servers.sh. Source that file.

install_clickhouse() { need clickhouse-server:clickhouse-server openssl:openssl curl:curl; }

run_clickhouse() {
  # shellcheck disable=SC2154 # install.sh sets lib_dir and cache_dir.
  exec "$lib_dir/clickhouse-node" "$1" "$2" "$(free_port)" "$(free_port)" "$(free_port)"
}

# clickhouse_sql PORT STATEMENT
clickhouse_sql() { curl --silent --fail --noproxy '*' --data-binary "$2" "http://127.0.0.1:$1/"; }

probe_clickhouse() { clickhouse_sql "$1" 'SELECT 1'; }

# Two nodes and ZooKeeper. The nodes are both the cluster `shards` and the cluster `replicas`.
install_cluster() {
  install_clickhouse
  need /usr/share/zookeeper/bin/zkServer.sh:zookeeper
}

run_cluster() {
  local dir=$1 port=$2 natives=("$(free_port)" "$(free_port)")
  ZOOKEEPER_PORT=$(free_port)
  export ZOOKEEPER_PORT
  # So that what starts here stays in this process group.
  set +m
  printf '%s\n' "dataDir=$dir/zookeeper" "clientPort=$ZOOKEEPER_PORT" clientPortAddress=127.0.0.1 tickTime=2000 \
    forceSync=no admin.enableServer=false >"$dir/zoo.cfg"
  java -Xmx512m -cp /usr/share/java/zookeeper.jar org.apache.zookeeper.server.ZooKeeperServerMain "$dir/zoo.cfg" &
  until (: <>"/dev/tcp/127.0.0.1/$ZOOKEEPER_PORT") 2>/dev/null; do
    kill -0 "$!"
    sleep 0.2
  done
  "$lib_dir/clickhouse-node" "$dir/2" "$(free_port)" "$(free_port)" "${natives[1]}" "$(free_port)" "${natives[@]}" &
  exec "$lib_dir/clickhouse-node" "$dir/1" "$port" "$(free_port)" "${natives[0]}" "$(free_port)" "${natives[@]}"
}

probe_cluster() { clickhouse_sql "$1" "SELECT count() FROM cluster('shards', system, one)"; }

install_chdb() {
  need curl:curl
  python_env chdb chdb-core || fail "cannot install chdb-core" "check that pip can reach its index"
}

# shellcheck disable=SC2154
run_chdb() { exec "$cache_dir/chdb/bin/python" "$lib_dir/chdb_http.py" "$1" "$2"; }

probe_chdb() { probe_clickhouse "$1"; }
