/* Prints what calls return, so that two libraries can be compared line by line. It has the calls
 * that PAPI's own test programs never make, and the states that they never try. */
#include <papi.h>

#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SHOW(expression) printf("%s = %lld\n", #expression, (long long)(expression))

static int set = PAPI_NULL, other = PAPI_NULL;
static int number, state, faults, codes[4];
static long long values[4], cycles;

static void before_init(void)
{
    SHOW(PAPI_create_eventset(&set));
    SHOW(PAPI_disable_component_by_name("no such component"));
    SHOW(PAPI_thread_init(pthread_self));
    SHOW(PAPI_library_init(PAPI_VER_CURRENT + 1));
    SHOW(PAPI_library_init(PAPI_VER_CURRENT));
    SHOW(PAPI_is_initialized());
    SHOW(PAPI_disable_component_by_name("perf_event"));
    SHOW(PAPI_num_cmp_hwctrs(999));
    SHOW(PAPI_get_component_index("perf_event"));
    SHOW(PAPI_get_component_index("no such component"));
}

static void unbound_set(void)
{
    SHOW(PAPI_create_eventset(&set));
    SHOW(set);
    SHOW(PAPI_create_eventset(&set));
    SHOW(PAPI_get_eventset_component(set));
    SHOW(PAPI_get_eventset_component(99));
    SHOW(PAPI_num_events(set));
    SHOW(PAPI_num_events(99));
    SHOW(PAPI_state(set, &state));
    SHOW(state);
    SHOW(PAPI_start(set));
    SHOW(PAPI_stop(set, values));
    SHOW(PAPI_read(set, values));
    SHOW(PAPI_reset(set));
    SHOW(PAPI_set_multiplex(set));
    SHOW(PAPI_attach(set, 1));
    SHOW(PAPI_get_multiplex(set));
}

static void stopped_set(void)
{
    SHOW(PAPI_event_name_to_code("perf::PAGE-FAULTS", &faults));
    SHOW(PAPI_add_event(set, faults));
    SHOW(PAPI_add_event(set, faults));
    SHOW(PAPI_add_event(set, 0));
    SHOW(PAPI_add_event(set, PAPI_L3_ICW));
    SHOW(PAPI_add_event(set, PAPI_TOT_CYC));
    SHOW(PAPI_remove_event(set, PAPI_TOT_INS));
    SHOW(PAPI_assign_eventset_component(set, 0));
    SHOW(PAPI_get_eventset_component(set));
    SHOW(PAPI_num_events(set));
    SHOW(PAPI_list_events(set, codes, (number = 0, &number)));
    SHOW(number);
    SHOW(PAPI_list_events(set, codes, (number = 1, &number)));
    SHOW(number == 1 && codes[0] == faults);
    SHOW(PAPI_stop(set, values));
    SHOW(PAPI_read(set, values));
    SHOW(PAPI_destroy_eventset(&set));
    SHOW(PAPI_detach(set));
    SHOW(PAPI_overflow(set, faults, 0, 0, NULL));
    SHOW(PAPI_overflow(set, PAPI_TOT_INS, 0, 0, NULL));
}

static void running_set(void)
{
    SHOW(PAPI_create_eventset(&other));
    SHOW(PAPI_add_event(other, faults));
    SHOW(PAPI_start(set));
    SHOW(PAPI_start(set));
    SHOW(PAPI_start(other));
    SHOW(PAPI_state(set, &state));
    SHOW(state);
    SHOW(PAPI_add_event(set, PAPI_TOT_INS));
    SHOW(PAPI_remove_event(set, faults));
    SHOW(PAPI_cleanup_eventset(set));
    SHOW(PAPI_destroy_eventset(&set));
    SHOW(PAPI_overflow(set, faults, 0, 0, NULL));
    SHOW(PAPI_read(set, NULL));
    SHOW(PAPI_write(99, values));
    SHOW(PAPI_read_ts(set, values, &cycles));
    SHOW(cycles > 0 && cycles <= PAPI_get_real_cyc());
    SHOW(PAPI_stop(set, NULL));
}

static void options(void)
{
    SHOW(PAPI_cleanup_eventset(other));
    SHOW(PAPI_get_eventset_component(other));
    SHOW(PAPI_assign_eventset_component(other, 0));
    SHOW(PAPI_attach(other, (unsigned long)syscall(SYS_gettid)));
    SHOW(PAPI_attach(other, (unsigned long)syscall(SYS_gettid)));
    SHOW(PAPI_state(other, &state));
    SHOW(state);
    SHOW(PAPI_detach(other));
    SHOW(PAPI_multiplex_init());
    SHOW(PAPI_set_multiplex(other));
    SHOW(PAPI_set_multiplex(other));
    SHOW(PAPI_get_multiplex(other));
    SHOW(PAPI_state(other, &state));
    SHOW(state);
    SHOW(PAPI_set_cmp_domain(0, 0));
    SHOW(PAPI_set_cmp_domain(PAPI_DOM_USER, 0));
    SHOW(PAPI_get_opt(PAPI_DEFDOM, NULL));
    SHOW(PAPI_set_cmp_granularity(0, 0));
    SHOW(PAPI_set_cmp_granularity(PAPI_GRN_SYS, 0));
    SHOW(PAPI_get_opt(PAPI_DEFGRN, NULL));
    SHOW(PAPI_set_granularity(PAPI_GRN_THR));
    SHOW(PAPI_get_opt(PAPI_DEFGRN, NULL));
    SHOW(PAPI_get_opt(PAPI_LIB_VERSION, NULL));
}

static void threads_and_clocks(void)
{
    const long long real = PAPI_get_real_nsec(), cpu = PAPI_get_virt_nsec();
    unsigned long ids[2];

    SHOW((int)PAPI_thread_id());
    SHOW(PAPI_thread_init(pthread_self));
    SHOW(PAPI_is_initialized());
    SHOW(PAPI_list_threads(NULL, &number));
    SHOW(number);
    SHOW(PAPI_list_threads(ids, (number = 2, &number)));
    SHOW(number == 1 && ids[0] == pthread_self());
    usleep(20000);
    SHOW(PAPI_get_real_nsec() - real >= 20000000);
    SHOW(PAPI_get_virt_nsec() - cpu < PAPI_get_real_nsec() - real - 10000000);
}

static void devices(void)
{
    void *cpu = NULL;

    SHOW(PAPI_enum_dev_type(PAPI_DEV_TYPE_ENUM__CPU, &cpu));
    for (int attr = PAPI_DEV_ATTR__CPU_UINT_FAMILY; attr <= PAPI_DEV_ATTR__CPU_UINT_STEPPING;
         attr++) {
        SHOW(PAPI_get_dev_attr(cpu, 0, (PAPI_dev_attr_e)attr, &number));
        SHOW(number);
    }
    SHOW(PAPI_get_dev_type_attr(cpu, PAPI_DEV_TYPE_ATTR__INT_VENDOR_ID, &number));
    SHOW(number);
    SHOW(PAPI_get_dev_type_attr(cpu, PAPI_DEV_TYPE_ATTR__INT_COUNT, &number));
    SHOW(number);
    SHOW(PAPI_enum_dev_type(PAPI_DEV_TYPE_ENUM__CPU, &cpu));
}

static void rates_and_regions(void)
{
    float real, cpu, rate;

    SHOW(PAPI_rate_stop());
    SHOW(PAPI_flips_rate(PAPI_TOT_INS, &real, &cpu, values, &rate));
    SHOW(PAPI_flops_rate(PAPI_FP_INS, &real, &cpu, values, &rate));
    SHOW(PAPI_ipc(&real, &cpu, values, &rate));
    SHOW(values[0]);
    SHOW(PAPI_ipc(&real, &cpu, values, &rate));
    SHOW(values[0] > 0 && rate > 0);
    SHOW(PAPI_epc(0, &real, &cpu, values, values + 1, values + 2, &rate));
    SHOW(PAPI_rate_stop());
    SHOW(PAPI_hl_stop());
    SHOW(PAPI_hl_region_begin("region"));
    SHOW(PAPI_hl_read("region"));
    SHOW(PAPI_hl_region_end("region"));
    SHOW(PAPI_hl_stop());
    SHOW(PAPI_hl_stop());
}

/* With an argument, it makes the calls that initialise the library themselves. */
int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1) {
        rates_and_regions();
        return 0;
    }
    before_init();
    unbound_set();
    stopped_set();
    running_set();
    options();
    devices();
    threads_and_clocks();
    return 0;
}
