# Cuts the work of PAPI's test programs to what an emulator does in seconds. Their checks stay.

# The common loops, and the overflow thresholds that suit them.
s/^(#define NUM_FLOPS\s+)20000000/\1500000/
s/^(#define NUM_READS\s+)20000/\11000/
s/^(#define NUM_ITERS\s+)1000000/\110000/
s/^(#define NUM_WORK_SECONDS\s+)2/\10/
s/^(#define NUM_THREADS\s+)4/\12/
s/^(#define THRESHOLD\s+)1000000/\150000/
# Not in overflow_allcounters, the one indented so: on clocks, its handlers would take all the time.
/^\t\t   mythreshold/!s/(cpu_max_mhz \*) (20000|10000 \* 2)\b/\1 1000/

# Sweeps through memory, and matrices.
s/1024 \* 1024 \* (4|16) \)/1024 * 16 * \1 )/
s/(j <=) 16 \* \( 1024 \* 1024 \)/\1 256 * 1024/
s/^(#define N\s+)\(1 << 23\)/\1(1 << 18)/
s/^(#define (ROWS|COLUMNS|MATRIX_SIZE|INDEX5)\s+)[0-9]+/\1100/

# Repetitions.
s/(#define (NUM_RUNS|ITERS)\s+|int num_runs=)100\b/\15/
s/^(#define (ITERATIONS|APPR_TOTAL_ITER)\s+)1000000/\150000/
s/^(#define NITER\s+)1000\b/\1100/
s/^(#define NUM_LOOPS\s+)200\b/\120/
s/^(#define NUM_LOOPS\s+)16384/\11000/
s/(#define FLOPS\s+|"attach_target",")100000000/\15000000/
s/(int iters =) 10000000/\1 500000/
s/for\(i=0;i<1000;i\+\+\)/for(i=0;i<100;i++)/

# ftests/serial_hl leaves this undefined.
s/fdo_flops\(NUM_FLOPS\)/fdo_flops(500000)/
