#!/usr/bin/env bash
# Builds the libFuzzer targets in build-fuzz/ and runs them, by default one for each core.
# Usage: tests/fuzz/run.sh [--seconds N] [--jobs N] [TARGET...]
# The corpus, logs and findings stay in build-fuzz/fuzz/TARGET/. Exits with 1 if there is a finding.
set -euo pipefail
cd "$(dirname "$0")/../.."

usage() {
  echo "usage: $0 [--seconds N] [--jobs N] [TARGET...]" >&2
  echo "the targets are: $(cd tests/fuzz/seeds && echo *)" >&2
  exit 2
}

# The words that a target's input is made of, as the manual has them.
# shellcheck disable=SC2016 # The backticks are Markdown's.
words() {
  case $1 in
    expression) grep -oE '\b[A-Z][A-Z_0-9]+\(?' docs/expressions.md ;;
    configuration) grep -oE '^\| `[a-z0-9.-]+`' docs/configuration.md | tr -d '|` ' | sed 's/$/: /' ;;
    *) printf '%s\n' null NaN -Infinity 9223372036854775807 sep= ;;
  esac
}

fuzz() {
  local work=build-fuzz/fuzz/$1 verdict="no finding" status=0 TIMEFORMAT='%0R s (%0U s of CPU)'
  mkdir -p "$work/corpus" "$work/findings"
  words "$1" | sort -u | sed 's/.*/"&"/' >"$work/words"
  {
    time UBSAN_OPTIONS=print_stacktrace=1 "build-fuzz/bin/fuzz-$1" -max_total_time="$seconds" \
      -timeout=60 -max_len=8192 -dict="$work/words" -print_final_stats=1 \
      -artifact_prefix="$work/findings/" "$work/corpus" "tests/fuzz/seeds/$1" >"$work/log" 2>&1
  } 2>"$work/time" || status=1
  ((status == 0)) || verdict="FAILED, see $work/log"
  echo "$1: $(sed -n 's/^stat::number_of_executed_units: *//p' "$work/log") inputs in" \
    "$(<"$work/time"), $verdict"
  return $status
}

seconds=600
jobs=$(nproc)
targets=()
while (($#)); do
  if [[ $1 == --seconds && ${2-} =~ ^[1-9][0-9]*$ ]]; then
    seconds=$2
    shift
  elif [[ $1 == --jobs && ${2-} =~ ^[1-9][0-9]*$ ]]; then
    jobs=$2
    shift
  elif [[ $1 =~ ^[a-z]+$ && -d tests/fuzz/seeds/$1 ]]; then
    targets+=("$1")
  else
    usage
  fi
  shift
done
((${#targets[@]})) || mapfile -t targets < <(ls tests/fuzz/seeds)

if ! command -v clang++-16 >/dev/null; then
  echo "fuzzing needs the Debian packages clang-16 and libclang-rt-16-dev" >&2
  exit 2
fi
[[ -f build-fuzz/build.ninja ]] || cmake --preset fuzz >/dev/null
cmake --build build-fuzz -j "$(nproc)" --target "${targets[@]/#/fuzz-}"

export seconds
export -f fuzz words
# shellcheck disable=SC2016 # The inner shell expands it.
printf '%s\n' "${targets[@]}" | xargs -n 1 -P "$jobs" bash -c 'fuzz "$1"' - || exit 1
