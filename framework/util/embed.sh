#!/bin/sh
# embed.sh FOLDER FILE...: prints a C initialiser, {"FILE", "its text"}, for each file.
set -e
cd "$1"
shift
for file; do
    echo "{\"$file\","
    sed 's/[\\"?]/\\&/g; s/.*/"&\\n"/' "$file"
    echo '},'
done
