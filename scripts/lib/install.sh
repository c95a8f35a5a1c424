# shellcheck shell=bash
# Installs what the tests and the demo need, and only what is missing. Source this file.

cache_dir=${XDG_CACHE_HOME:-$HOME/.cache}/slowlens
lib_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)

# Debian keeps servers in sbin, which an ordinary user's PATH lacks.
PATH=$PATH:/usr/sbin

have() { command -v "$1" >/dev/null; }

say() { printf '%s\n' "$*" >&2; }

# fail CAUSE NEXT_STEP
fail() {
  say "error: $1"
  say "hint: $2"
  exit 1
}

apt_install() {
  have apt-get || fail "missing: $*" "install that with this system's package manager, then run this again"
  local as_root=()
  if ((EUID != 0)); then
    have sudo || fail "missing: $*" "run as root: apt-get install $*"
    as_root=(sudo)
  fi
  say "Installing $*"
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@" >&2
}

# need PROGRAM:DEBIAN_PACKAGE...
need() {
  local pair missing=()
  for pair; do
    have "${pair%%:*}" || missing+=("${pair#*:}")
  done
  ((${#missing[@]} == 0)) || apt_install "${missing[@]}"
}

# python_env NAME REQUIREMENT...: makes a virtual environment in $cache_dir/NAME, once.
python_env() {
  local dir=$cache_dir/$1
  shift
  [[ -e $dir/.complete ]] && return
  python3 -c 'import ensurepip' 2>/dev/null || apt_install python3 python3-venv
  python3 -m venv --clear "$dir" && "$dir/bin/pip" install --quiet --disable-pip-version-check "$@" >&2 &&
    touch "$dir/.complete"
}

# conda_env NAME PACKAGE...: installs conda-forge packages in $cache_dir/NAME, once.
conda_env() {
  local dir=$cache_dir/$1 manager
  shift
  [[ -e $dir/.complete ]] && return
  say "Installing $* from conda-forge in $dir"
  # Whatever is there was left by an interrupted installation.
  rm -rf "$dir"
  mkdir -p "$cache_dir"
  if manager=$(command -v micromamba mamba conda | head -n 1) && [[ -n $manager ]]; then
    "$manager" create --quiet --yes --prefix "$dir" --override-channels --channel conda-forge "$@" >&2 || return
  else
    # Debian packages no conda client, but the conda project publishes its installer as a Python library.
    python_env rattler 'py-rattler==0.30.0' || return
    "$cache_dir/rattler/bin/python" "$lib_dir/conda_install.py" "$dir" "$@" || return
  fi
  touch "$dir/.complete"
}

need_cargo() {
  # rustup adds its folder to PATH only for login shells.
  PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
  have cargo || fail "cargo is missing" "install Rust with rustup, then run this again"
  need cc:build-essential
}

need_node() {
  have npm && node -e 'process.exit(parseInt(process.versions.node) >= 20 ? 0 : 1)' && return
  # Debian 12's Node.js is too old for Playwright.
  conda_env node-22 nodejs=22 || fail "cannot install Node.js" "put Node.js 20 or later and npm on PATH"
  PATH=$cache_dir/node-22/bin:$PATH
}
