import argparse
import json
import sys
import tempfile
from pathlib import Path

from benchmarks import chaos


def main() -> int:
    parser = argparse.ArgumentParser(description=chaos.__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=200, help="at least this many")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=chaos.SCENARIOS, default=list(chaos.SCENARIOS))
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder in which to leave the failed trials")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, tallies = (options.keep or Path(scratch)).resolve(), {}
        for name, tally in chaos.run(folder, options.kills, options.seed, options.only):
            tallies[name] = tally
            print(f"{name}: {tally.kills} kills, faults: {tally.faults}", file=sys.stderr)
    faults = [fault for tally in tallies.values() for fault in tally.faults]
    scenarios = {name: tally.figures() for name, tally in tallies.items()}
    kills = sum(tally.kills for tally in tallies.values())
    print(json.dumps({"scenarios": scenarios, "kills": kills, "faults": faults}, indent=2))
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
