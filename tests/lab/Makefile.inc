# `./bootstrap lab` runs the lab, and `make check-all` its wider matrix.
SLOW_TESTS += %D%/matrix.sh

EXTRA_DIST += %D%/run %D%/fetch %D%/guest %D%/guest-init %D%/firmware %D%/packages %D%/lib.sh \
	%D%/targets.sh %D%/linux.sh %D%/measured.sh %D%/programs %D%/arm64.test.sh \
	%D%/bare-metal.test.sh %D%/riscv64.test.sh
