#!/bin/sh
# Stands before cargo on a gate's PATH, so that `cargo test` names every test and runs every target.
if [ "$1" = test ]; then
  count=$#
  for word; do
    case $word in -q | --quiet | --no-fail-fast) ;; *) set -- "$@" "$word" ;; esac
  done
  shift $((count + 1))
  set -- test --no-fail-fast "$@"
fi
exec "$HARNESS_GATE_CARGO" "$@"
