# shellcheck shell=bash
# What test.sh and the scripts of CI share: where things are kept, and how a part of a run is named and timed.

export TEARDOWN_CACHE=${TEARDOWN_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/teardown}
# Outside the checkout, so that every clone shares one build of the cloud SDKs.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$TEARDOWN_CACHE/target}
export AWS_EC2_METADATA_DISABLED=true

timings=()

# part NAME COMMAND...: runs the command, says how long it took, and returns its status.
part() {
  local name=$1 began=$SECONDS status=0 result=ok
  shift
  echo "==> $name"
  "$@" || status=$?
  [ $status -eq 0 ] || result=FAILED
  timings+=("$(printf '%7s  %-6s  %s' "$(minutes $((SECONDS - began)))" $result "$name")")
  echo "<== ${timings[-1]}"
  return $status
}

minutes() { printf '%d:%02d' $(($1 / 60)) $(($1 % 60)); }

print_timings() {
  echo
  printf '%s\n' "${timings[@]}"
  printf '%7s  in all\n' "$(minutes $SECONDS)"
}
