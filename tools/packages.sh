# shellcheck shell=bash disable=SC2034 # ./run uses the lists
# What each task needs, and how to get it. An item is DEBIAN_PACKAGE:PROOF, where the proof is a
# command, a header (NAME.h), a Python module (NAME.py), or left out to ask dpkg.

BUILD_NEEDS=(
    gcc:gcc libc6-dev:stdio.h meson:meson ninja-build:ninja pkg-config:pkg-config flex:flex bison:bison
    libsqlite3-dev:sqlite3.h libxxhash-dev:xxhash.h libelf-dev:libelf.h libdw-dev:elfutils/libdw.h
    libzstd-dev:zstd.h zlib1g-dev:zlib.h libhwloc-dev:hwloc.h libcapstone-dev:capstone/capstone.h
    libzydis-dev:Zydis/Zydis.h libpfm4-dev:perfmon/pfmlib.h libiberty-dev:libiberty/demangle.h
    libjansson-dev:jansson.h libedit-dev:histedit.h libmicrohttpd-dev:microhttpd.h
    libprotobuf-c-dev:protobuf-c/protobuf-c.h protobuf-c-compiler:protoc-c libncurses-dev:curses.h
    liblzma-dev:lzma.h libdebuginfod-dev:elfutils/debuginfod.h
    libicu-dev:unicode/ucsdet.h
)
SANITIZER_NEEDS=(libcmocka-dev:cmocka.h clang:clang libclang-rt-dev)
TEST_NEEDS=(
    "${SANITIZER_NEEDS[@]}" g++:g++ git:git clang-format:clang-format clang-tidy:clang-tidy
    shellcheck:shellcheck flake8:flake8.py mypy:mypy.py python3-pytest:pytest.py nodejs:node npm:npm
    golang-go:gofmt
)
# The tests that use these are skipped without them.
TEST_WANTS=(
    dwz:dwz llvm:llvm-dwp libomp-dev rustc:rustc
    sqlite3:sqlite3 xz-utils:xz zstd:zstd tmux:tmux chromium:chromium fonts-dejavu-core linux-perf:perf
    sysbench:sysbench memcached:memcached libc6-dbg libjemalloc2 binutils:objcopy groff-base:groff
    postgresql python3-markdown-it:markdown_it.py firefox-esr:firefox-esr
    default-jdk-headless:javac musl-tools:musl-gcc dpkg-dev:dpkg-shlibdeps
)
BENCH_NEEDS=(libcmocka-dev:cmocka.h python3:python3 time:/usr/bin/time)
BENCH_WANTS=(sqlite3:sqlite3 xz-utils:xz linux-perf:perf heaptrack:heaptrack
    postgresql memcached:memcached libmemcached-tools:memcaslap
    golang-go:go default-jdk-headless:javac)

# Debian's Python modules are for Debian's Python, which may not be the first on PATH.
system_python() {
    if [ -x /usr/bin/python3 ]; then echo /usr/bin/python3; else echo python3; fi
}

is_present() {
    local proof=${1#*:}
    case $1 in
    *:*.h) echo "#include <$proof>" | gcc -E - ;;
    *:*.py) "$(system_python)" -c "import ${proof%.py}" ;;
    *:*) command -v "$proof" ;;
    *) ! command -v dpkg-query || dpkg-query -W -f '${Status}' "$1" | grep ' installed$' ;;
    esac >/dev/null 2>&1
}

missing_packages() {
    local item
    for item; do is_present "$item" || echo "${item%%:*}"; done
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

can_install() {
    command -v apt-get >/dev/null && { [ "$(id -u)" = 0 ] || command -v sudo >/dev/null; }
}

apt_quietly() {
    local log
    log=$(as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@" 2>&1 </dev/null) ||
        { echo "$log" | tail -n 20 >&2 && return 1; }
}

refresh_package_lists() {
    [ -n "${LISTS_ARE_FRESH:-}" ] || apt_quietly update || true # old lists may still do
    LISTS_ARE_FRESH=1
}

install_packages() {
    echo "Installing with apt-get: $*"
    apt_quietly install -y --no-install-recommends "$@"
}

# Installs what is missing, or lists it and stops.
need() {
    local missing
    mapfile -t missing < <(missing_packages "$@")
    [ ${#missing[@]} -gt 0 ] || return 0
    can_install && refresh_package_lists && install_packages "${missing[@]}" && return
    echo "Install these packages (by their Debian names), and run this again: ${missing[*]}" >&2
    exit 1
}

# Installs what is missing and on offer, and goes on without the rest.
want() {
    local missing package offered=()
    mapfile -t missing < <(missing_packages "$@")
    [ ${#missing[@]} -gt 0 ] || return 0
    if can_install; then
        refresh_package_lists
        for package in "${missing[@]}"; do
            if [[ $(apt-cache policy "$package") =~ Candidate:\ [0-9] ]]; then offered+=("$package"); fi
        done
        [ ${#offered[@]} -eq 0 ] || install_packages "${offered[@]}" || true
    fi
    mapfile -t missing < <(missing_packages "$@")
    [ ${#missing[@]} -eq 0 ] || echo "Going on without: ${missing[*]}"
}
