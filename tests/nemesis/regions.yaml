# Regions that fail apart. The first is tests/e2e/jobs/ledger.yaml, kept to two slots. In the other
# pipeline, which no exchange joins, each subtask is a region.
name: regions
parallelism: 2
parameters: {count: 30000, rate: 10000, keys: 1009, pad: 256, per-row: 1 ms, chain: true, output: out}
operators:
  - id: ids
    type: sequence-source
    parallelism: 2
    count: ${count}
    splits: 8
    rate: ${rate}
    fields:
      a: CASE WHEN id % 3 = 0 THEN id % 7 ELSE 7 + id % ${keys} END
      b: id % 63
      pad: REPEAT(CAST(1000 + a % 9000 AS STRING), ${pad})
  - id: by-a
    type: aggregate
    parallelism: 2
    key-by: [a]
    aggregates: {a_count: COUNT(*), a_sum: SUM(id), first_pad: FIRST_VALUE(pad)}
  - id: by-b
    type: aggregate
    parallelism: 2
    key-by: [b]
    aggregates: {b_count: COUNT(*), b_sum: SUM(id)}
  - {id: slow, type: throttle, parallelism: 2, per-row: "${per-row}"}
  - id: entries
    type: select
    parallelism: 2
    fields:
      id: id
      a: a
      a_count: a_count
      a_sum: a_sum
      b: b
      b_count: b_count
      b_sum: b_sum
      intact: CASE WHEN first_pad = pad THEN 1 ELSE 0 END
  - {id: out, type: file-sink, parallelism: 2, path: "${output}", format: csv}

  - id: straight-ids
    type: sequence-source
    count: ${count}
    splits: 8
    rate: ${rate}
    fields:
      pad: REPEAT('1000', ${pad})
  - {id: straight-slow, type: throttle, chain: "${chain}", per-row: "${per-row}"}
  - {id: straight-entries, type: select, fields: {id: id}}
  - {id: straight-out, type: file-sink, path: "${output}-straight", format: csv}
