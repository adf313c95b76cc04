"""csv_get.py FILE COLUMN [COLUMN=VALUE]...: prints COLUMN of the rows that match."""

import csv
import sys

path, column, *conditions = sys.argv[1:]
wanted = [condition.split("=", 1) for condition in conditions]
with open(path, newline="", encoding="utf-8") as file:
    rows = [row for row in csv.DictReader(file, strict=True) if all(row[k] == v for k, v in wanted)]
if not rows:
    sys.exit(f"no row of {path} has {conditions}")
for row in rows:
    sys.stdout.buffer.write(row[column].encode() + b"\n")
