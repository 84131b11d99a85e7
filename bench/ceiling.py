"""keyed-sum beside a bare loop that does only its arithmetic and its hash-table updates."""

import subprocess
from pathlib import Path

import inputs
from engines import EngineError, Weir
from workloads import WORKLOADS


def bare_loop() -> float:
    given = inputs.keyed_sum(300, Path())
    command = [Weir.program("bench_ceiling"), str(given.rows_in), str(given.params["keys"])]
    rate, checksum = subprocess.run(command, capture_output=True, check=True).stdout.split()
    if int(checksum) != given.checksum:
        raise EngineError(f"WRONG RESULT: the loop's checksum is not {given.checksum}")
    return float(rate)


def main() -> None:
    loop = max(bare_loop() for _ in range(3))
    workload = WORKLOADS["keyed-sum"]
    with Weir(workload.settings("weir")) as cluster:
        weir = workload.measure(cluster, True)["rows/CPU-s"].value
    print(f"rows/CPU-s: the loop {loop:,.0f}, Weir {weir:,.0f}, which is {weir / loop:.0%}")


if __name__ == "__main__":
    main()
