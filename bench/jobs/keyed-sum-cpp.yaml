# keyed-sum, with the sum written in C++ a row at a time (cpp/operators.cpp).
name: keyed-sum-cpp
parallelism: 2
parameters: {rows: 10000000, keys: 1000000, library: build/lib/libbench_operators.so}
libraries: ["${library}"]
operators:
  - id: ids
    type: sequence-source
    splits: 2
    count: ${rows}
  - id: amounts
    type: select
    fields:
      k: id * 2654435761 % ${keys}
      amount: id % 100
  - id: totals
    type: running-sum
    key-by: [k]
    schema: {k: BIGINT, amount: BIGINT, total: BIGINT}
  - {id: out, type: discard-sink, checksum: k + total}
