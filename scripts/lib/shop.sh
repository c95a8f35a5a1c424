# shellcheck shell=bash
# The demo's shop, on a throwaway server. Source this file.

# shellcheck source=scripts/lib/servers.sh
source "$(dirname "${BASH_SOURCE[0]}")/servers.sh"

demo_dir=$(cd "$lib_dir/../../fixtures/demo" && pwd)

# start_shop [SERVER_OPTION...]: starts MariaDB, loads the database `shop`, and sets shop_port.
start_shop() {
  start_server mariadb "$@"
  await_server mariadb
  shop_port=${server_port[mariadb]}
  say "Loading the shop into a throwaway MariaDB"
  sql "$shop_port" --execute='CREATE DATABASE shop CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci'
  cat "$demo_dir/schema.sql" "$demo_dir/data.sql" | sql "$shop_port" shop >/dev/null
}
