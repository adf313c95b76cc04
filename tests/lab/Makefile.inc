EXTRA_DIST += %D%/run %D%/fetch %D%/guest %D%/guest-init %D%/firmware %D%/lib.sh %D%/targets.sh \
	%D%/packages
