#!/usr/bin/python3
"""Counts how often search_tools has a right tool among its first three signatures.

Each line of the queries' file is a query, a tab, and the tools that answer it, without their
servers' names. The servers are listed and never called.
"""

import argparse
import re
import statistics
import subprocess
from pathlib import Path

from session import Gateway

SIGNATURE = re.compile(r'^tools[.\["]+[\w-]+\.([\w-]+)', re.M)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("brokerd")
    parser.add_argument("servers", help="a servers file")
    parser.add_argument("queries", type=Path)
    args = parser.parse_args()
    lines = args.queries.read_text(encoding="utf-8-sig").splitlines()
    queries = [line.split("\t") for line in lines if line.strip() and not line.startswith("#")]
    argv, pipe = [args.brokerd, "-M", "-m", args.servers], subprocess.PIPE
    found, sizes = 0, []
    with subprocess.Popen(argv, stdin=pipe, stdout=pipe, encoding="utf-8") as child:
        model = Gateway(child)
        for query, wanted in queries:
            answer = model.use("search_tools", query=query)
            sizes.append(len(answer.encode()))
            first = SIGNATURE.findall(answer)[:3]
            if set(first) & set(wanted.split()):
                found += 1
            else:
                print(f"{query}: {' '.join(first)}")
    print(f"{found} of {len(queries)}, at {statistics.mean(sizes):.0f} bytes on average")


if __name__ == "__main__":
    main()
