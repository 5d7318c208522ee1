# shellcheck shell=bash
# Sourced by deploy/quickstart and tests/run: what they need from Debian 12, and how to get it.

BUILD_PACKAGES=(
  g++ cmake ninja-build ccache ca-certificates
  libgrpc++-dev protobuf-compiler protobuf-compiler-grpc libprotobuf-dev libabsl-dev libre2-dev
  libc-ares-dev libssl-dev zlib1g-dev libzstd-dev libboost-dev libspdlog-dev libfmt-dev
  libsqlitecpp-dev libsqlite3-dev libcli11-dev libiberty-dev rapidjson-dev libdw-dev libelf-dev
  libpqxx-dev libpq-dev libcurl4-openssl-dev libvulkan-dev opencl-c-headers spirv-tools
)
# A Node.js from elsewhere brings its own npm, and conflicts with Debian's.
command -v npm >/dev/null || BUILD_PACKAGES+=(nodejs npm)

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Installs those of the named packages that are missing, through sudo if need be.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian, so nothing is installed. It needs the equivalents of: $*" >&2
    return
  fi
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)) && ! command -v sudo >/dev/null; then
    echo "As root, run: apt-get install ${missing[*]}" >&2
    return 1
  fi
  echo "Installing ${missing[*]}" >&2
  as_root apt-get update -qq >&2
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Builds in directory $1; further arguments go to CMake. A compiler needs about 1.5 GiB here.
build_warpline() {
  local build=$1 root jobs
  shift
  root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
  jobs=$(awk -v cores="$(nproc)" '/^MemTotal/ {
    fit = int($2 / 1500000); print (fit < 1 ? 1 : fit < cores ? fit : cores) }' /proc/meminfo)
  [[ -f $build/CMakeCache.txt ]] || set -- -DWARPLINE_UNITY=ON "$@"
  cmake -S "$root" -B "$build" -G Ninja --log-level=WARNING "$@" >&2
  cmake --build "$build" --parallel "$jobs" >&2
}
