"""A job of the operators in tests/library/specimens.cpp, and the rows that it must commit."""

from harness import Job, built, committed, same_bag

SPECIMENS = built("lib/libspecimens.so")
ROWS, KEYS = 4000, 7
TALLY = f"""
parallelism: 2
parameters: {{output: out, library: {SPECIMENS}, rate: 1000000}}
libraries: ["${{library}}"]
operators:
  - id: numbers
    type: numbers
    options: {{count: {ROWS}}}
    rate: ${{rate}}
    fields: {{k: id % {KEYS}, at: "TO_TIMESTAMP_LTZ(id, 3)"}}
    event-time: {{field: at}}
  - {{id: tally, type: tally, key-by: [k], schema: {{id: BIGINT, n: BIGINT}}}}
  - {{id: sums, type: aggregate, key-by: [id], aggregates: {{total: SUM(n)}}}}
  - {{id: totals, type: select, fields: {{id: id, n: total}}}}
  - {{id: out, type: lines, input: [totals, tally.echoes], options: {{directory: "${{output}}"}}}}
"""
TALLIED = [(str(i), str(n // KEYS + 1)) for n in range(ROWS) for i in (n, -n - 1000)]


def tally(cluster, directory, **params):
    directory.mkdir(exist_ok=True)
    (directory / "job.yaml").write_text(TALLY)
    return Job(cluster, directory / "job.yaml", {"output": directory / "out", **params})


def require_tallied(job):
    job.await_state("FINISHED")
    same_bag("the tally", map(tuple, committed(job.output)), TALLIED)
