#!/bin/sh
# Records shapes.c anew into shapes.mobj.xz, with its source and code. Needs mobj on PATH.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
cd "$(mktemp -d)"
cp "$here/shapes.c" .
{
    echo 'volatile struct huge {'
    seq -f '    long field_%g;' 3000
    echo '} huge;'
    echo 'APART static void long_function(void) {'
    seq -f '    huge.field_%g = 1;' 1200
    echo '    REPEAT(30000000) huge.field_2900 = huge.field_2900 * 3 + 1; // the one hot line of a long function'
    echo '}'
} >long_parts.h
cc -O1 -g -pthread -D_GNU_SOURCE shapes.c -o shapes
mobj record --source clock --sync --archive -o shapes.mobj -- ./shapes
xz -9 <shapes.mobj >"$here/shapes.mobj.xz"
