#!/bin/sh
# Starts NATS with room for what it holds and for 90% of the free disk, as `memrepo serve` does. Left to itself, NATS
# allows 75% of the free disk in all, and so refuses every write if it restarts on a disk that is half full.
set -eu
held=$(du -sk "$NATS_STORE" | cut -f1)
free=$(df -Pk "$NATS_STORE" | awk 'NR == 2 {print $4}')
export NATS_MAX_FILE_STORE=$(((held + free * 9 / 10) * 1024))
exec nats-server "$@"
