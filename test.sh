#!/usr/bin/env bash
# ./test.sh            installs the test bed's servers into a private cache, and runs every test
# ./test.sh quick      tests core and the simulator, which need no cloud SDK and no server
# ./test.sh ARGS...    runs `cargo test ARGS...` on the whole workspace, such as `--test aws dns::`
set -euo pipefail
cd "$(dirname "$0")"
. .ci/common.sh

# Many tests wait for a server, so more of them run at once than there are cores.
export RUST_TEST_THREADS=${RUST_TEST_THREADS:-$((2 * $(getconf _NPROCESSORS_ONLN)))}

without_sdks=(teardown-core teardown-sim teardown-exec teardown-openshift acme-sdk teardown-example-provider teardown-compat-v0-1-library)

quick() { cargo test --locked --no-fail-fast "${without_sdks[@]/#/--package=}" "$@"; }

# It is outside the workspace, as a user's package would be.
custom_command() { cargo test --locked --manifest-path examples/custom-command/Cargo.toml; }

# Naming packages would change the SDKs' features, and build them again. Leaving some out does not.
with_sdks() { cargo "$1" --locked --workspace "${without_sdks[@]/#/--exclude=}" "${@:2}"; }

# The names of the integration tests of the packages that need the SDKs, one to a line.
suites() {
  cargo metadata --locked --no-deps --format-version 1 | "$TEARDOWN_CACHE/venv/bin/python" .ci/suites.py "${without_sdks[@]}"
}

# The AWS suite keeps the processor busy, and these two mostly wait for servers, so the three run side by side.
providers() {
  local log others status=0
  others=$(suites | grep -vx -e aws -e k8s -e ops | sed 's/^/--test=/') || return
  log=$(mktemp)
  with_sdks test --test=aws >"$log" 2>&1 &
  local aws=$!
  with_sdks test --no-fail-fast --test=k8s --test=ops || status=$?
  test_bed || status=$?
  with_sdks test --no-fail-fast --doc || status=$?
  wait $aws || status=$?
  cat "$log"
  rm "$log"
  # shellcheck disable=SC2086
  with_sdks test --no-fail-fast --lib --bins $others || status=$?
  return $status
}

test_bed() { (cd testbed && "$TEARDOWN_CACHE/venv/bin/python" -m unittest discover -s strict_gcp/tests -t .); }

everything() {
  trap print_timings EXIT
  # Installing mostly waits for the network, so it runs beside the first build.
  testbed/install &
  local installer=$!
  part "Core, the simulator and plugins" quick
  part "A command with a platform of its own" custom_command
  part "Installing the test bed" wait $installer
  part "Building the providers and the command" with_sdks build --all-targets
  part "The providers, the command and the test bed" providers
}

case ${1-} in
  "") everything ;;
  quick) quick "${@:2}" ;;
  *) testbed/install && cargo test --workspace --locked --no-fail-fast "$@" ;;
esac
