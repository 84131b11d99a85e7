# Weir reads Flink's keys. docs/configuration.md lists them all, and `weir config check FILE`
# shows how a file is read. This file is `key: value` lines, not YAML: do not nest or quote.

# --- Addresses -----------------------------------------------------------------------------------
# Everything listens on loopback. To span machines, name the hosts and bind to 0.0.0.0, and add
# the lines that `weir certificates DIR` prints; see docs/security.md.

jobmanager.rpc.address: 127.0.0.1
jobmanager.rpc.port: 6123
# jobmanager.bind-host: 0.0.0.0

rest.port: 8081
# rest.bind-address: 0.0.0.0

# taskmanager.host: this-machine.example.com
# taskmanager.bind-host: 0.0.0.0

# --- Resources -----------------------------------------------------------------------------------
# A job needs as many slots as its greatest parallelism. One slot per core is a good start.

taskmanager.numberOfTaskSlots: 2
parallelism.default: 1

# The budget from which the limits on in-flight data and caches are derived.
# taskmanager.memory.process.size: 1728m

# --- Checkpoints ---------------------------------------------------------------------------------
# A job's `config` can override any key from here on.

# Without an interval, a failed job does not restart, and sinks commit only when the input ends.
# execution.checkpointing.interval: 10 s

# Directories that every daemon can reach. Without the first, checkpoints stay in the JobManager.
# execution.checkpointing.dir: file:///var/lib/weir/checkpoints
# execution.checkpointing.savepoint-dir: file:///var/lib/weir/savepoints

# Keep the last checkpoint of a failed or cancelled job, for `weir run -s`.
# execution.checkpointing.externalized-checkpoint-retention: RETAIN_ON_CANCELLATION

# Keep checkpoints quick under backpressure.
# execution.checkpointing.unaligned.enabled: true

# --- Restarts ------------------------------------------------------------------------------------

# restart-strategy.type: fixed-delay
# restart-strategy.fixed-delay.attempts: 10
# restart-strategy.fixed-delay.delay: 1 s
