"""Print PREFIX.bed as a line of IDs and then a line of dosages for each variant."""
import sys
from pathlib import Path

ids = [line.split()[1] for line in Path(sys.argv[1] + ".fam").read_text().splitlines()]
calls = Path(sys.argv[1] + ".bed").read_bytes()
print(*ids)
for start in range(3, len(calls), (len(ids) + 3) // 4):
    codes = (calls[start + i // 4] >> 2 * (i % 4) & 3 for i in range(len(ids)))
    print(*(("2", "nan", "1", "0")[code] for code in codes))
