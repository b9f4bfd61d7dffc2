# shellcheck shell=bash
# Programs that Debian lacks, or has too old, come from conda-forge by way of micromamba. Each
# environment is a folder under MOBJ_CONDA, outside the checkout. Tests find it with conda_tool().

export MOBJ_CONDA=${MOBJ_CONDA:-${XDG_CACHE_HOME:-$HOME/.cache}/mobj/conda}

# An item is NAME:PACKAGES.
# shellcheck disable=SC2034 # ./run uses the lists
{
    DATAFRAMES="dataframes:python=3.12 pip meson-python pandas polars pyarrow python-duckdb"
    TEST_ENVIRONMENTS=(
        "$DATAFRAMES"
        "spark:python=3.12 pyspark>=4 pyarrow pandas openjdk=21"
        "go:go-nocgo"
        "java:openjdk=25"
    )
    BENCH_ENVIRONMENTS=("$DATAFRAMES" "duckdb:duckdb-cli")
}

# Makes the environments that are missing or whose packages have changed, and goes on without those
# that cannot be had.
want_from_conda() {
    local item folder packages log
    for item; do
        folder=$MOBJ_CONDA/${item%%:*}
        read -ra packages <<<"${item#*:}"
        [ "$(cat "$folder/installed" 2>/dev/null)" != "$item" ] || continue
        if ! command -v micromamba >/dev/null; then
            echo "Going on without ${item%%:*}: it needs micromamba"
            continue
        fi
        echo "Installing from conda-forge into $folder: ${packages[*]}"
        rm -rf "$folder"
        if log=$(micromamba create -y -q -r "$MOBJ_CONDA/.root" -p "$folder" --override-channels \
            -c conda-forge "${packages[@]}" 2>&1 </dev/null); then
            echo "$item" >"$folder/installed"
        else
            echo "$log" | tail -n 5 >&2
            echo "Going on without ${item%%:*}"
        fi
    done
}
