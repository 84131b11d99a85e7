# Times each row from before the first shuffle to after the second (cpp/operators.cpp).
name: two-shuffles
parallelism: 2
parameters: {rate: 1000, library: build/lib/libbench_operators.so}
libraries: ["${library}"]
operators:
  - {id: ids, type: sequence-source, splits: 2, rate: "${rate}"}
  - {id: stamped, type: stamp, schema: {id: BIGINT, micros: BIGINT}}
  - {id: keys, type: select, fields: {a: id % 1009, b: id % 63, micros: micros}}
  - {id: by-a, type: aggregate, key-by: [a], aggregates: {n: COUNT(*)}}
  - {id: by-b, type: aggregate, key-by: [b], aggregates: {total: SUM(n)}}
  - {id: timed, type: stopwatch, schema: {micros: BIGINT}}
  - {id: out, type: discard-sink}
