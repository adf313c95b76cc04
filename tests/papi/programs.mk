# Builds the test programs of Debian's papi-examples in the current folder:
#
#   make -f programs.mk PAPI_INCLUDEDIR=DIR PAPI_LIBRARY=FILE [CC=...] ctests/zero ftests/first
#
# EDITS names a sed script for their sources, and LOOP_FLAGS are for their common loops.
# The library is named in full, because -lpapi could quietly pick up another.

EXAMPLES = /usr/share/doc/papi-examples/examples
FC = gfortran
MATRIX_ROWS = 1000
EDITS = /dev/null
INCLUDES = -I$(PAPI_INCLUDEDIR) -Itestlib -Ivalidation_tests
COMPILE = $(CC) $(INCLUDES) -w -O1 -pthread $(FLAGS)
COMPILE_FORTRAN = $(FC) $(INCLUDES) -w -O1 -Dlinux -ffixed-line-length-132 $(FLAGS)
LIBRARIES = support.a $(PAPI_LIBRARY) -Wl,--allow-shlib-undefined -pthread -lm -ldl

SUPPORT = testlib/clockcore testlib/do_loops testlib/test_utils ctests/prof_utils \
	$(addprefix validation_tests/,branches_testcode busy_work cache_helper cache_testcode \
	display_error flops_testcode instructions_testcode matrix_multiply)

MAKEFLAGS += --no-builtin-rules

unpacked:
	cp -RL $(addprefix $(EXAMPLES)/,ctests ftests testlib validation_tests) .
	find . -name '*.gz' -exec gunzip -f {} +
	sed -Ei 's/^(#define (ROWS|COLUMNS)\s+)1000/\1$(MATRIX_ROWS)/' validation_tests/flops_testcode.c
	sed -Ei -f $(EDITS) */*.[chF]
	touch $@

# An archive, so that each program takes only the support code that it calls.
support.a: unpacked
	for name in $(SUPPORT); do $(CC) $(INCLUDES) -w -O1 -c $$name.c -o $$name.o || exit; done
	$(if $(LOOP_FLAGS),$(CC) $(INCLUDES) -w $(LOOP_FLAGS) -c testlib/do_loops.c -o testlib/do_loops.o)
	$(AR) rcs $@ $(SUPPORT:=.o)

fortran_support.o: unpacked
	$(COMPILE_FORTRAN) -c testlib/ftests_util.F -o $@

ftests/%: support.a fortran_support.o
	$(COMPILE_FORTRAN) $@.F fortran_support.o $(LIBRARIES) -o $@

ctests/%: support.a
	$(COMPILE) $(or $(SOURCE),$@.c) $(LIBRARIES) -o $@

validation_tests/%: support.a
	$(COMPILE) $@.c $(LIBRARIES) -o $@

ctests/omp_hl ctests/zero_omp ftests/openmp: private FLAGS = -fopenmp
ctests/mendes-alt: private FLAGS = -DMULTIPLEX
ctests/sdsc-mpx ctests/sdsc2-mpx ctests/sdsc4-mpx: private FLAGS = -DMPX
ctests/sdsc2-mpx-noreset: private FLAGS = -DMPX -DSTARTSTOP
ctests/sdsc2-mpx ctests/sdsc2-mpx-noreset: private SOURCE = ctests/sdsc2.c
ctests/profile_force_software: private FLAGS = -DSWPROFILE
ctests/profile_force_software: private SOURCE = ctests/profile.c

# These start other programs.
ctests/attach2 ctests/attach3: | ctests/attach_target
ctests/exec_overflow ctests/system_child_overflow: | ctests/child_overflow
ctests/system_overflow: | ctests/burn
