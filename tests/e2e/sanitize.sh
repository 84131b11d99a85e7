#!/usr/bin/env bash
# sanitize.sh asan|tsan [PYTEST ARGUMENT...]: the end-to-end tests on instrumented programs.
# Exits with 1 if a test fails or a sanitizer reports. Reports stay in build-NAME/reports/.
set -euo pipefail
cd "$(dirname "$0")/../.."
if [[ ${1:-} != [at]san ]]; then
  echo "usage: ./dev sanitize asan|tsan [PYTEST ARGUMENT...]" >&2
  exit 2
fi
readonly build=$PWD/build-$1
readonly reports=$build/reports

cmake --preset "$1" >/dev/null
cmake --build "$build" --parallel "$(nproc)" \
  --target weir weir-jobmanager weir-taskmanager specimens bench_operators
rm -rf "$reports"
mkdir "$reports"

export WEIR_BIN=$build/bin
export ASAN_OPTIONS=log_path=$reports/asan:quarantine_size_mb=32
export LSAN_OPTIONS=suppressions=$PWD/tests/e2e/lsan.supp:print_suppressions=0
export UBSAN_OPTIONS=log_path=$reports/ubsan:print_stacktrace=1
export TSAN_OPTIONS=log_path=$reports/tsan:exitcode=0:suppressions=$PWD/tests/e2e/tsan.supp
if [[ $1 == tsan ]]; then
  c++ -shared -fPIC -o "$build/c11_threads.so" tests/e2e/c11_threads.cpp
  export LD_PRELOAD=$build/c11_threads.so
fi
status=0
# These bound memory, take minutes, or need more of the build than the programs.
readonly unfit='test_limits or process_size or soak or test_package or installed_copy or the_contract
  or own_first_try or completion_that_fails or parts_go_up or (fetched_ahead and not operator0)'
pytest-3 --numprocesses 3 --dist loadfile -k "not (${unfit//$'\n'/})" "${@:2}" || status=1
if grep --recursive --no-filename -E '^SUMMARY|runtime error' "$reports" | sort | uniq --count; then
  echo "See $reports" >&2
  status=1
fi
exit $status
