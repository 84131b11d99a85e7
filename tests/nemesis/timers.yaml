# Each id becomes three rows, which meet again in a window of their own. A lost timer loses the id,
# one that fires twice repeats it, and a watermark that runs ahead spoils its count.
name: timers
parallelism: 2
parameters: {count: 30000, rate: 10000, pad: 256, per-row: 1 ms, output: out}
operators:
  - id: ids
    type: sequence-source
    count: ${count}
    splits: 8
    rate: ${rate}
    fields:
      at: TO_TIMESTAMP_LTZ(id, 3)
      pad: REPEAT('1000', ${pad})
    event-time: {field: at, max-out-of-orderness: 0 s, max-drift: 500 ms}
  - {id: thirds, type: explode, as: third, series: "3"}
  - id: reunited
    type: window
    key-by: [id]
    tumble: 20 ms
    aggregates: {rows: COUNT(*), thirds: SUM(third), first_pad: FIRST_VALUE(pad)}
  - {id: slow, type: throttle, per-row: "${per-row}"}
  - {id: entries, type: select, fields: {id: id, rows: rows, thirds: thirds}}
  - {id: out, type: file-sink, path: "${output}", format: csv}
