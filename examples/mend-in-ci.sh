#!/usr/bin/env bash
# Prints a patch that makes a failing check pass, and nothing if it passes already.
# The workspace stays as it is. Exits with 75 where a later try may succeed.
set -euo pipefail
check=${1:?usage: mend-in-ci.sh CHECK > fix.patch}
id=ci-$(date +%s)-$$

# Nobody is there to approve a call, so risky ones are refused.
status=0
rx "Make this pass, without changing the tests: $check" --id "$id" \
    --check "$check" --check-first --protect tests \
    --isolate --approvals deny --max-time 20m >&2 || status=$?

case $status in
0) rx diff "$id" ;;
4) exit 75 ;; # the model could not be reached
*) exit "$status" ;;
esac
