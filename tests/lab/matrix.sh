#!/bin/bash
# The whole lab, for `make check-all`.

if [ -e "$SRCDIR/config.status" ]; then
    echo "a source tree that is configured in place cannot be cross-built"
    exit 77
fi
# The limits on what a call costs are for an ordinary, optimised build.
[[ $CFLAGS != *-O2* || $CFLAGS == *-fsanitize* ]] || export LAB_X86_PREFIX=$STAGE
status=0
LAB_BUILD=$BUILDDIR/build-lab "$SRCDIR/tests/lab/run" --all || status=$?

# The lab's status is 3 when its packages are not installed.
exit $((status == 3 ? 77 : status))
