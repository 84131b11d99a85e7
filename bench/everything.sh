#!/usr/bin/env bash
# Measures every figure of the manual, and redraws its chart. It takes about an hour.
set -euo pipefail
cd "$(dirname "$0")/.."

./dev build
tests/e2e/install_servers.sh minio kafka
status=0
python3 bench/run.py --json build/figures.json || status=1
python3 bench/chart.py build/figures.json docs/images/against-flink.svg || status=1
for script in ceiling shapes growth overheads remote_state kafka_copy; do
  echo "== $script"
  python3 "bench/$script.py" || status=1
done
exit $status
