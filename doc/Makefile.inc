EXTRA_DIST += %D%/examples/component/uptime.c %D%/examples/sets.c
dist_doc_DATA += %D%/architecture.md %D%/performance.md %D%/quick-start.md %D%/watch.md %D%/writing-a-component.md
