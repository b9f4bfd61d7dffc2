#!/bin/sh
# Records the named members of samples.tar.xz anew, with their source and code, and keeps the rest.
# Needs mobj on PATH, root, and two idle CPUs. Usage: samples.sh NAME...
set -eu
here=$(cd "$(dirname "$0")" && pwd)
cd "$(mktemp -d)"
tar -xJf "$here/samples.tar.xz" --no-same-owner
cp -R "$here"/../../samples/* "$here"/../programs/*.c .

# Usage: record_c SOURCE ARGUMENT...
record_c() {
    cc -O2 -g -pthread -fopenmp -D_GNU_SOURCE "$1" -o "$name"
    shift
    mobj record --source clock --archive --force -o "$name.mobj" -- "./$name" "$@"
}

for name; do
    case $name in
    true_sharing) record_c sharing_cases.c counter 0.3 ;;
    shared_memory) record_c sharing_cases.c shared-memory 0.3 ;;
    deadlock) record_c cause_cases.c deadlock 1.2 ;;
    uneven_loop) record_c openmp/uneven_loop.c --seconds 0.4 ;;
    stall) record_c stall.c --seconds 0.9 ;;
    go_mutex) # not archived, as that would copy the source of Go's runtime
        go build -o contention go/contention.go
        mobj record --source clock --force -o go_mutex.mobj -- ./contention mutex 0.5
        ;;
    *) record_c "$name.c" --seconds 0.4 ;;
    esac
done
tar -cf - -- *.mobj | xz -9 >"$here/samples.tar.xz"
