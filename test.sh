#!/usr/bin/env bash
# Installs the test bed's servers into a private cache, then runs every test. Arguments go to `cargo test`.
set -euo pipefail
cd "$(dirname "$0")"
export TEARDOWN_CACHE=${TEARDOWN_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/teardown}
# Outside the checkout, so that every clone shares one build of the cloud SDKs.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$TEARDOWN_CACHE/target}
export AWS_EC2_METADATA_DISABLED=true

testbed/install
cargo test --workspace --locked --no-fail-fast "$@"
if [ $# -eq 0 ]; then
  (cd testbed && "$TEARDOWN_CACHE/venv/bin/python" -m unittest discover -s strict_gcp/tests -t .)
fi
