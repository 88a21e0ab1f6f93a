"""From a CSV of assays to a ranked list of compounds to test in a new one.

    python examples/molecules.py assays.csv new_assay.csv

The first file has the columns assay, smiles and active. The second has smiles and active, which is
blank for the candidates. It needs `taskloom serve` to be running.
"""

import argparse
import csv
import json
from pathlib import Path

from taskloom.sdk import Client

parser = argparse.ArgumentParser()
parser.add_argument("assays")
parser.add_argument("new_assay", type=Path)
parser.add_argument("--spec", type=json.loads, default={}, help="more keys of the spec, as JSON")
arguments = parser.parse_args()

client = Client()
data = {"path": arguments.assays, "task": "assay", "label": "active", "features": ["smiles"]}
job = client.submit({"data": data} | arguments.spec).wait()
print(job.result.verdict)

rows = list(csv.DictReader(arguments.new_assay.read_text("utf-8-sig").splitlines()))
measured = [row for row in rows if row["active"]]
candidates = [row["smiles"] for row in rows if not row["active"]]
support = measured, [row["active"] for row in measured]
chances = client.predict(job.model, *support, candidates).probabilities[:, -1]
for row in client.suggest(job.model, *support, candidates, count=min(10, len(candidates))).rows:
    print(f"{chances[row]:.2f}  {candidates[row]}")
