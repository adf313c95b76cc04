EXTRA_DIST += %D%/examples/component/uptime.c %D%/examples/sets.c
