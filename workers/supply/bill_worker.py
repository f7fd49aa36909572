"""Takes paths on stdin, and prints their `Bill`, which unlike CycloneDX keeps apart what each file says."""

import json
import sys
import warnings
from pathlib import Path

from workers.contract.records import to_json
from workers.supply.bill import read_bill

if __name__ == "__main__":
    # Python's warnings about the syntax of a setup.py would be taken for ours.
    warnings.simplefilter("ignore")
    print(to_json(read_bill(Path.cwd(), json.load(sys.stdin))))
