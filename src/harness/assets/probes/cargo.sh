#!/bin/sh
# Stands before cargo on a gate's PATH, so that `cargo test` names every test and runs every target.
if [ "$1" = test ]; then
  count=$#
  for word; do
    case $word in -q | --quiet | --no-fail-fast) ;; *) set -- "$@" "$word" ;; esac
  done
  shift $((count + 1))
  set -- test --no-fail-fast "$@"
  # It runs only the crates that the change can affect, where that is asked for.
  if [ -n "$HARNESS_GATE_NARROW" ]; then
    fewer=$(eval "$HARNESS_GATE_NARROW" 'cargo "$HARNESS_GATE_CARGO" "$@"' 2>/dev/null) && eval "set -- $fewer"
  fi
elif [ "$1 $2" = "nextest run" ]; then
  case " $* " in
    *fail-fast* | *" --max-fail"* | *" --nff "* | *" --ff "*) ;;
    *) shift 2 && set -- nextest run --no-fail-fast "$@" ;;
  esac
fi
# A test that calls cargo itself must get all that it asks for.
unset HARNESS_GATE_NARROW
exec "$HARNESS_GATE_CARGO" "$@"
