#!/usr/bin/env bash
# compare.sh TEARDOWN [ROUNDS]: times TEARDOWN beside kubectl on a control plane of its own, and prints one line a run.
# Each tool deletes 1,000 labelled Secrets once (kubectl needs over 3 minutes), then a namespace of 2,000 objects
# ROUNDS times (default 5), taking turns to go first.
set -euo pipefail
[ $# -ge 1 ] && [ $# -le 2 ] && [ -x "$1" ] || { echo "usage: $0 PATH-TO-TEARDOWN [ROUNDS]" >&2; exit 2; }
teardown=$1 rounds=${2:-5}
here=$(cd "$(dirname "$0")" && pwd)
PATH=${TEARDOWN_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/teardown}/k8s/bin:$PATH
dir=$(mktemp -d)
trap '"$here/k8s-down.sh" "$dir"; rm -rf "$dir"' EXIT
"$here/k8s-up.sh" "$dir" >/dev/null
export KUBECONFIG=$dir/kubeconfig KUBECACHEDIR=$dir/cache
unset HTTP_PROXY HTTPS_PROXY ALL_PROXY http_proxy https_proxy all_proxy

fill() { # fill NAMESPACE KIND...: 1,000 labelled objects of each kind
  local namespace=$1 kind n
  shift
  kubectl create namespace "$namespace" >/dev/null
  for kind; do
    for n in $(seq 1000); do
      echo "{\"apiVersion\": \"v1\", \"kind\": \"$kind\", \"data\": {\"k\": \"dg==\"},
        \"metadata\": {\"name\": \"o$n\", \"labels\": {\"app\": \"bench\"}}}"
    done | kubectl create --namespace "$namespace" --validate=false -f - >/dev/null
  done
  [ "$(count)" -eq $((1000 * $#)) ] || { echo "$namespace was not filled" >&2; exit 1; }
}

count() { kubectl get secrets,configmaps --all-namespaces --selector app=bench -o name | wc -l; }

timed() { # timed CASE TOOL COMMAND...
  local started=$EPOCHREALTIME ended
  "${@:3}" >"$dir/output" 2>&1 || { tail "$dir/output" >&2; exit 1; }
  ended=$EPOCHREALTIME
  [ "$(count)" -eq 0 ] || { echo "$2 left objects behind" >&2; exit 1; }
  awk -v name="$1" -v tool="$2" -v from="$started" -v to="$ended" \
    '{ printf "%-10s %-9s %7.2f s   load %s\n", name, tool, to - from, $1 }' /proc/loadavg
}

fill labelled-teardown Secret
timed secrets teardown "$teardown" destroy --yes --selector app=bench --in-namespace labelled-teardown
fill labelled-kubectl Secret
timed secrets kubectl kubectl delete secret --selector app=bench --namespace labelled-kubectl

tools=(teardown kubectl)
for round in $(seq "$rounds"); do
  for tool in "${tools[@]}"; do
    namespace=whole-$tool-$round
    fill "$namespace" Secret ConfigMap
    case $tool in
      teardown) timed namespace teardown "$teardown" destroy --yes --namespace "$namespace" ;;
      kubectl) timed namespace kubectl kubectl delete namespace "$namespace" ;;
    esac
    [ -z "$(kubectl get namespace "$namespace" --ignore-not-found)" ] || { echo "$namespace remains" >&2; exit 1; }
  done
  tools=("${tools[1]}" "${tools[0]}")
done
