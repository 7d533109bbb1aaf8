#!/bin/sh
# Usage: embed.sh DIRECTORY FILE...
# Writes the C source of the table that assets.h declares. A file's path is what follows DIRECTORY.
set -eu

directory=$1
shift
echo '#include "assets.h"'
echo 'const struct asset assets[] = {'
for file; do
    case $file in
    *.html) type='text/html; charset=utf-8' ;;
    *.css) type='text/css; charset=utf-8' ;;
    *.js) type='text/javascript; charset=utf-8' ;;
    *.svg) type='image/svg+xml' ;;
    *) type='text/plain; charset=utf-8' ;;
    esac
    echo "{\"${file#"$directory"}\", \"$type\", (const unsigned char[]){"
    od -An -v -tu1 "$file" | sed 's/[0-9][0-9]*/&,/g'
    echo "}, $(wc -c <"$file")},"
done
echo '{0}};'
