# shellcheck shell=bash
# Builds for machines other than this one: the oldest libraries that mobj supports, and AArch64.
# tests/platforms runs them. What they need lives under MOBJ_PLATFORMS, outside the checkout.

export MOBJ_PLATFORMS=${MOBJ_PLATFORMS:-${XDG_CACHE_HOME:-$HOME/.cache}/mobj/platforms}

# shellcheck disable=SC2034 # ./run uses the lists
{
    OLDEST_ENVIRONMENT="oldest:sysroot_linux-64=2.28 sqlite=3.34"
    PLATFORM_WANTS=(gcc-aarch64-linux-gnu:aarch64-linux-gnu-gcc libc6-dev-arm64-cross qemu-user:qemu-aarch64)
}

# Unpacks Debian's arm64 libraries into a folder. apt keeps its state there too, so the machine's
# own packages and architectures stay as they are.
want_aarch64_libraries() {
    local root=$MOBJ_PLATFORMS/aarch64 item packages=() package link log
    for item in "${BUILD_NEEDS[@]}" libcmocka-dev; do
        if [[ ${item%%:*} == *-dev ]]; then packages+=("${item%%:*}"); fi
    done
    [ "$(cat "$root/installed" 2>/dev/null)" != "${packages[*]}" ] || return 0
    command -v apt-get >/dev/null || return 0
    echo "Unpacking arm64 libraries into $root"
    rm -rf "$root"
    mkdir -p "$root"/apt/{lists,archives}/partial
    touch "$root/apt/status"
    local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures::=arm64
        -o "Dir::State=$root/apt" -o "Dir::State::status=$root/apt/status" -o "Dir::Cache=$root/apt"
        -o "APT::Sandbox::User=$(id -un)" -o Debug::NoLocking=1)
    "${apt[@]}" update >/dev/null 2>&1 || true # one source that fails leaves the others
    if ! log=$("${apt[@]}" install -y --download-only --no-install-recommends "${packages[@]}" 2>&1); then
        echo "$log" | tail -n 5 >&2
        echo "Going on without the arm64 libraries"
        return
    fi
    for package in "$root"/apt/archives/*.deb; do dpkg-deb -x "$package" "$root"; done
    rm -rf "$root/apt" "${root:?}/usr/share"
    while read -r link; do
        ln -sfn "$root$(readlink "$link")" "$link"
    done < <(find "$root" -lname '/*')
    echo "${packages[*]}" >"$root/installed"
}

# Usage: configure_for FOLDER CPU COMPILER FLAG... with more of the cross file on stdin.
# They are there to be tested and not to be fast, so they are built the quickest way.
configure_for() {
    local folder=$1 cpu=$2 compiler=$3 flags
    shift 3
    flags=$(printf "'%s', " "$@")
    cat - /dev/fd/3 >"$MOBJ_PLATFORMS/$folder.ini" 3<<END
[binaries]
c = ['$compiler', ${flags%, }]
pkgconfig = 'pkg-config'
[host_machine]
system = 'linux'
cpu_family = '$cpu'
cpu = '$cpu'
endian = 'little'
END
    configure "$folder" --cross-file "$MOBJ_PLATFORMS/$folder.ini" --buildtype=plain -Dwerror=true -Dtests=true
}

# This machine's other libraries are used, and need a newer glibc than the one that is linked.
configure_oldest() {
    local environment=$MOBJ_CONDA/oldest
    local root=$environment/x86_64-conda-linux-gnu/sysroot
    [ -f "$environment/installed" ] || return 0
    configure_for build-oldest x86_64 gcc "--sysroot=$root" "-B$root/usr/lib64" "-L$root/lib64" \
        -idirafter /usr/include -idirafter /usr/include/x86_64-linux-gnu -Wl,--allow-shlib-undefined <<END
[properties]
pkg_config_libdir = ['$MOBJ_PLATFORMS/oldest', $(pkg-config --variable pc_path pkg-config | sed "s/[^:]\+/'&'/g; s/:/, /g")]
END
}

configure_aarch64() {
    local root=$MOBJ_PLATFORMS/aarch64
    [ -f "$root/installed" ] && command -v aarch64-linux-gnu-gcc >/dev/null || return 0
    configure_for build-aarch64 aarch64 aarch64-linux-gnu-gcc "--sysroot=$root" <<END
[properties]
sys_root = '$root'
pkg_config_libdir = '$root/usr/lib/aarch64-linux-gnu/pkgconfig'
END
}

configure_platforms() {
    [ "$(uname -m)" = x86_64 ] || return 0
    want "${PLATFORM_WANTS[@]}"
    want_from_conda "$OLDEST_ENVIRONMENT"
    want_aarch64_libraries
    mkdir -p "$MOBJ_PLATFORMS/oldest"
    ln -sf "$MOBJ_CONDA/oldest/lib/pkgconfig/sqlite3.pc" "$MOBJ_PLATFORMS/oldest"
    configure_oldest
    configure_aarch64
}
