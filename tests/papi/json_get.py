"""json_get.py FILE KEY...: prints what the keys lead to. A key of * takes every member."""

import json
import sys

with open(sys.argv[1], encoding="utf-8") as file:
    found = [json.load(file)]
for key in sys.argv[2:]:
    found = [v for node in found for k, v in node.items() if key in ("*", k)]
print(*found)
