/* quipu diff: compares two runs by region, and can fail a CI job when one got worse. */
#include "framework/cli/cli.h"
#include "framework/report/compare.h"
#include "framework/util/c_locale.h"

#include <stdlib.h>
#include <string.h>

#define NOISE_MS 10
#define NOISE_COUNT 5

enum {
    OPTION_FAIL_ABOVE = QP_OPTION_OWN,
    OPTION_NOISE_MS,
    OPTION_NOISE_COUNT,
    OPTION_RUN_A,
    OPTION_RUN_B
};

/* Returns whether the run is fit to be judged. */
static bool say_notes(struct qp_analysis *analysis, const char *lead)
{
    analysis->run_was_named = true;
    qp_say_notes(analysis, QP_ABOUT_FILES | QP_ABOUT_RUN, lead);
    return !analysis->unfinished && !analysis->merge.incomplete;
}

static void say_if_sizes_differ(const struct qp_comparison *comparison)
{
    const int32_t a = comparison->runs[QP_BEFORE].walk.job_size;
    const int32_t b = comparison->runs[QP_AFTER].walk.job_size;

    if (a != b)
        qp_say("A has %s and B has %d; counts are sums over them",
               qp_counted((uint64_t)a, "rank", "ranks").text, b);
}

/* A gate that cannot see must not pass. */
static int give_verdict(struct qp_comparison *comparison)
{
    const bool a_is_whole = say_notes(&comparison->runs[QP_BEFORE], "A: ");
    const bool b_is_whole = say_notes(&comparison->runs[QP_AFTER], "B: ");
    const char *const uncounted = comparison->uncounted.name;

    say_if_sizes_differ(comparison);
    if (uncounted)
        qp_say("neither run counted %s: %s", uncounted, comparison->uncounted.reason);
    if (!comparison->limit)
        return QP_EXIT_OK;
    for (size_t i = 0; i < comparison->failures.sentences.count; i++)
        qp_say("%s", comparison->failures.sentences.items[i]);
    if (comparison->failed > 0)
        qp_say("%zu of %zu values grew by more than %s", comparison->failed, comparison->judged,
               comparison->limit);
    else if (!a_is_whole || !b_is_whole)
        qp_say("cannot judge a run that is unfinished or incomplete");
    else if (comparison->runs[QP_BEFORE].failed || comparison->runs[QP_AFTER].failed)
        qp_say("cannot judge a run that failed: it may have done only a part of its work");
    else if (uncounted)
        qp_say("cannot judge %s; leave it out of -e", uncounted);
    else if (comparison->not_whole > 0)
        qp_say("cannot judge %s partial or missing in both runs; mend the cause, or choose others "
               "with -e",
               qp_counted(comparison->not_whole, "value that is", "values that are").text);
    else if (comparison->judged == 0)
        qp_say("cannot judge: the runs have no value in common; metrics are not judged");
    else if (comparison->lost > 0)
        qp_say("cannot judge %s that the runs did not count alike; choose others with -e",
               qp_counted(comparison->lost, "value", "values").text);
    else
        return QP_EXIT_OK;
    return QP_EXIT_FAILED;
}

static void parse_limit(struct qp_comparison *comparison, const char *text)
{
    const char *rest = qp_read_decimal(text, &comparison->limit_share);

    if (!rest || (*rest && strcmp(rest + strspn(rest, " "), "%") != 0))
        qp_usage_error("--fail-above takes a percentage such as 5%%, not '%s'", text);
    comparison->limit_share /= 100;
    comparison->limit = text;
}

static enum qp_format parse_request(int argc, char **argv, struct qp_comparison *comparison)
{
    static const struct option options[] = {
        QP_HELP_OPTION,
        QP_FORMAT_OPTION,
        {"events", required_argument, NULL, 'e'},
        {"fail-above", required_argument, NULL, OPTION_FAIL_ABOVE},
        {"noise-ms", required_argument, NULL, OPTION_NOISE_MS},
        {"noise-count", required_argument, NULL, OPTION_NOISE_COUNT},
        {"run-a", required_argument, NULL, OPTION_RUN_A},
        {"run-b", required_argument, NULL, OPTION_RUN_B},
        {0}};
    struct qp_common common = {0};

    for (int option; (option = qp_next_option(argc, argv, "e:", options, &common)) != -1;)
        if (option == 'e')
            qp_add_to_list(&comparison->events, optarg);
        else if (option == OPTION_FAIL_ABOVE)
            parse_limit(comparison, optarg);
        else if (option == OPTION_NOISE_MS)
            comparison->noise_ms = qp_parse_number("--noise-ms", optarg, 0, UINT32_MAX);
        else if (option == OPTION_NOISE_COUNT)
            comparison->noise_count = qp_parse_number("--noise-count", optarg, 0, UINT64_MAX);
        else
            comparison->sources[option == OPTION_RUN_A ? QP_BEFORE : QP_AFTER].run_id = optarg;
    if (argc - optind < 1 || argc - optind > QP_RUNS)
        qp_usage_error("diff takes two folders, or one that has two runs");
    comparison->sources[QP_BEFORE].folder = argv[optind];
    comparison->sources[QP_AFTER].folder = argv[argc - 1];
    comparison->one_folder = argc - optind == 1;
    return common.format;
}

static int open_runs(struct qp_comparison *comparison)
{
    const struct qp_analysis *after = &comparison->runs[QP_AFTER];
    struct qp_source *before = &comparison->sources[QP_BEFORE];
    int status = qp_analysis_open(&comparison->runs[QP_AFTER], &comparison->sources[QP_AFTER]);

    for (size_t run = 0; run < QP_RUNS; run++)
        comparison->with_repeats[run] = !comparison->sources[run].run_id;
    if (status == QP_EXIT_OK && comparison->one_folder && !before->run_id) {
        const struct qp_run_entry *own = after->walk.entry, *earlier = own + 1;

        if (own == &QP_LAST(after->folder.runs)) {
            qp_say("%s has no earlier run to compare with; name a second folder", before->folder);
            return QP_EXIT_FAILED;
        }
        while (comparison->with_repeats[QP_AFTER] && earlier < &QP_LAST(after->folder.runs) &&
               qp_are_repeats(own, earlier))
            earlier++;
        if (qp_are_repeats(own, earlier)) {
            comparison->with_repeats[QP_BEFORE] = comparison->with_repeats[QP_AFTER] = false;
            earlier = own + 1;
        }
        before->run_id = earlier->files->heading.id;
    }
    return status == QP_EXIT_OK ? qp_analysis_open(&comparison->runs[QP_BEFORE], before) : status;
}

static int run_diff(int argc, char **argv)
{
    struct qp_comparison comparison = {.noise_ms = NOISE_MS, .noise_count = NOISE_COUNT};
    const enum qp_format format = parse_request(argc, argv, &comparison);
    int status = open_runs(&comparison);
    const char *unknown;

    for (size_t run = 0; run < QP_RUNS && status == QP_EXIT_OK; run++)
        qp_analysis_merge(&comparison.runs[run], NULL, NULL, NULL);
    if (status == QP_EXIT_OK && (unknown = qp_unknown_name(&comparison))) {
        qp_say("neither run has '%.*s'; 'quipu report --view events' lists what a run has",
               (int)strcspn(unknown, ","), unknown);
        status = QP_EXIT_USAGE;
    }
    if (status == QP_EXIT_OK) {
        qp_print_comparison(&comparison, format);
        status = give_verdict(&comparison);
    }
    for (size_t run = 0; run < QP_RUNS; run++)
        qp_analysis_close(&comparison.runs[run]);
    qp_notes_free(&comparison.failures);
    free(comparison.events);
    return status;
}

const struct qp_verb qp_verb_diff = {
    .name = "diff",
    .summary = "compare two recorded runs by region",
    .help = "Usage: quipu diff A [B] [OPTIONS]\n"
            "Compares the newest run of folder B with that of folder A, region by region.\n"
            "With one folder, it compares the newest run with the one before.\n"
            "The repeats of 'stat -r' count as one run, with their mean and spread.\n\n"
            "  -e, --events LIST   compare only these events and metrics; 'time' is wall time\n"
            "  --fail-above P%     exit with 1 if a time or a count grew by more than P percent,\n"
            "                      or if a run failed or cannot be judged\n"
            "  --noise-ms N        let a time grow by less than N milliseconds (default: 10)\n"
            "  --noise-count N     let a count grow by less than N (default: 5)\n"
            "  --run-a ID, --run-b ID   pick other runs; see 'quipu report --list'\n"
            "  --format FORMAT     text, csv or json\n\n"
            "Example:\n"
            "  quipu diff baseline out -e instructions,page-faults --fail-above 5%\n",
    .run = run_diff,
};
