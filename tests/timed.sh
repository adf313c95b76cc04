#!/bin/bash
# timed.sh COMMAND...: runs a test, and adds the time that it took to its log, for summary.sh.
TIMEFORMAT='took %1R s'
time "$@"
