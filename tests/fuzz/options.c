/* Takes the input as a command line, with a word on each line, and has the verb read it. The linker
 * ends the verb where it would begin to act. */
#include "framework/cli/cli.h"
#include "tests/fuzz/fuzz.h"

#include <errno.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORDS_MAX 200
#define ACCEPTED 100

extern const struct qp_verb qp_verb_avail, qp_verb_diff, qp_verb_pcie, qp_verb_plan, qp_verb_report,
    qp_verb_stat, qp_verb_verify, qp_verb_watch;

static sigjmp_buf verb_end;
static bool in_verb;
static int verb_status;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((noreturn)) void __real_exit(int status);
__attribute__((noreturn)) void __wrap_exit(int status);
void __wrap_qp_measurement_open(void);
void __wrap_qp_open_context(void);
void __wrap_qp_analysis_open(void);
void __wrap_qp_find_results(void);
void __wrap_qp_open_output(void);
int __lsan_is_turned_off(void);

void __wrap_exit(int status)
{
    if (!in_verb)
        __real_exit(status);
    verb_status = status;
    siglongjmp(verb_end, 1);
}

void __wrap_qp_measurement_open(void)
{
    __wrap_exit(ACCEPTED);
}

void __wrap_qp_open_context(void)
{
    __wrap_exit(ACCEPTED);
}

void __wrap_qp_analysis_open(void)
{
    __wrap_exit(ACCEPTED);
}

void __wrap_qp_find_results(void)
{
    __wrap_exit(ACCEPTED);
}

void __wrap_qp_open_output(void)
{
    __wrap_exit(ACCEPTED);
}

/* A verb that is cut short frees nothing. */
__attribute__((visibility("default"))) int __lsan_is_turned_off(void)
{
    return 1;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* A refusal is one line that cannot steer a terminal, and names where help is. */
static int run(int (*verb)(int argc, char **argv), int argc, char **argv)
{
    FILE *const real_stdout = stdout, *const real_stderr = stderr;
    char *printed, *said;
    size_t printed_size, said_size;

    stdout = open_memstream(&printed, &printed_size);
    stderr = open_memstream(&said, &said_size);
    optind = 0;
    in_verb = true;
    if (!sigsetjmp(verb_end, 1))
        verb_status = verb(argc, argv);
    in_verb = false;
    fclose(stdout);
    fclose(stderr);
    stdout = real_stdout;
    stderr = real_stderr;
    if (verb_status == QP_EXIT_USAGE) {
        FUZZ_CHECK(printed_size == 0 && strncmp(said, "quipu: ", strlen("quipu: ")) == 0);
        FUZZ_CHECK(strcspn(said, "\n\r\033\a\b") == said_size - 1);
        FUZZ_CHECK(strstr(said, "--help"));
    } else {
        FUZZ_CHECK(said_size == 0 && (printed_size == 0) == (verb_status == ACCEPTED));
    }
    free(printed);
    free(said);
    return verb_status;
}

static uint64_t number;

static int take_number(int argc, char **argv)
{
    (void)argc;
    number = qp_parse_number("-n", *argv, 1, UINT64_MAX - 1);
    return ACCEPTED;
}

/* strtoull is the judge, though it also takes signs and spaces. */
static void check_number(char *word)
{
    const bool is_hexadecimal = strncasecmp(word, "0x", 2) == 0;
    const char *digits = word + (is_hexadecimal ? 2 : 0);
    const uint64_t wanted = strtoull(digits, NULL, is_hexadecimal ? 16 : 10);
    const bool is_sound =
        wanted > 0 && wanted < UINT64_MAX &&
        !digits[strspn(digits, is_hexadecimal ? "0123456789abcdefABCDEF" : "0123456789")];

    FUZZ_CHECK((run(take_number, 1, &word) == ACCEPTED) == is_sound);
    FUZZ_CHECK(!is_sound || number == wanted);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct qp_verb *const verbs[] = {&qp_verb_avail,  &qp_verb_diff,   &qp_verb_pcie,
                                                  &qp_verb_plan,   &qp_verb_report, &qp_verb_stat,
                                                  &qp_verb_verify, &qp_verb_watch};
    char *const text = fuzz_text(data, size), *rest = text, *words[WORDS_MAX + 1] = {NULL};
    int count = 0;

    do
        words[count++] = strsep(&rest, "\n");
    while (count < WORDS_MAX && rest);
    check_number(words[count - 1]);
    for (size_t i = 0; i < sizeof verbs / sizeof *verbs; i++) {
        qp_current_verb = verbs[i];
        if (strcmp(*words, verbs[i]->name) == 0)
            run(verbs[i]->run, count, words);
    }
    if (strcmp(*words, qp_verb_pcie.alias) == 0)
        run(qp_verb_pcie.run_as_alias, count, words);
    free(text);
    return 0;
}
