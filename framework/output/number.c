#include "framework/output/number.h"

#include "framework/metrics/metric.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define NS_A_SECOND UINT64_C(1000000000)

struct qp_word qp_word(const char *format, ...)
{
    struct qp_word word;
    va_list args;

    va_start(args, format);
    vsnprintf(word.text, sizeof word.text, format, args);
    va_end(args);
    return word;
}

struct qp_word qp_exact_count(uint64_t count)
{
    return count == QUIPU_NO_COUNT ? (struct qp_word){""} : qp_word("%" PRIu64, count);
}

struct qp_word qp_exact_index(int64_t index)
{
    return qp_exact_count(index < 0 ? QUIPU_NO_COUNT : (uint64_t)index);
}

struct qp_word qp_exact_seconds(uint64_t ns)
{
    return qp_word("%" PRIu64 ".%09" PRIu64, ns / NS_A_SECOND, ns % NS_A_SECOND);
}

struct qp_word qp_exact_value(struct quipu_value value, double scale)
{
    if (value.quality & QUIPU_UNAVAILABLE)
        return (struct qp_word){""};
    return scale == 1 && !(value.quality & QUIPU_SIGNED)
               ? qp_exact_count(value.count)
               : qp_word("%.15g", (double)qp_number_of(value) * scale);
}

struct qp_word qp_exact_metric(double value)
{
    return qp_word("%.9g", value);
}

struct qp_word qp_exact_quality(uint32_t quality)
{
    struct qp_word word;

    quipu_quality_text(quality, word.text, sizeof word.text);
    return word;
}

struct qp_word qp_exact_coverage(uint32_t coverage)
{
    if (coverage == QUIPU_FULL_COVERAGE)
        return (struct qp_word){"1"};
    return qp_word("%g", (double)coverage / QUIPU_FULL_COVERAGE);
}

struct qp_word qp_human_count(uint64_t count)
{
    const struct qp_word digits = qp_exact_count(count);
    struct qp_word word = {"n/a"};
    size_t at = 0;

    for (size_t i = 0, length = strlen(digits.text); i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            word.text[at++] = ',';
        word.text[at++] = digits.text[i];
        word.text[at] = '\0';
    }
    return word;
}

struct qp_word qp_human_number(double number)
{
    const double size = fabs(number);

    if (size >= 1e15 || (size < 0.01 && size > 0))
        return qp_word("%.3g", number);
    if (size >= 99.95 || size == 0)
        return qp_word("%s%s", number < 0 ? "-" : "", qp_human_count((uint64_t)round(size)).text);
    return qp_word("%.*f", size >= 9.995 ? 1 : size >= 0.9995 ? 2 : 3, number);
}

static struct qp_word in_units(double amount, const char *const *units)
{
    const bool whole = amount < 999.5;

    for (; fabs(amount) >= 999.5 && units[1]; units++)
        amount /= 1000;
    return whole && amount >= 0 ? qp_word("%.0f %s", amount, *units)
                                : qp_word("%s %s", qp_human_number(amount).text, *units);
}

struct qp_word qp_human_time(double ns)
{
    return in_units(ns, (const char *const[]){"ns", "us", "ms", "s", NULL});
}

struct qp_word qp_human_milliseconds(double ns)
{
    const uint64_t us = (uint64_t)round(ns / 1000);

    return qp_word("%s.%03" PRIu64, qp_human_count(us / 1000).text, us % 1000);
}

struct qp_word qp_human_age(uint64_t ns)
{
    const uint64_t minutes = ns / NS_A_SECOND / 60;

    if (minutes >= 60)
        return qp_word("%" PRIu64 " h %" PRIu64 " min", minutes / 60, minutes % 60);
    return minutes >= 2 ? qp_word("%" PRIu64 " min", minutes) : qp_human_time((double)ns);
}

struct qp_word qp_human_bytes(double bytes)
{
    return in_units(bytes, (const char *const[]){"B", "kB", "MB", "GB", "TB", "PB", NULL});
}

struct qp_word qp_human_capacity(uint64_t bytes)
{
    const char *prefix = "KMGT";
    double size = (double)bytes / 1024;

    for (; size >= 1024 && prefix[1]; prefix++)
        size /= 1024;
    return qp_word("%.4g %ciB", size, *prefix);
}

struct qp_word qp_human_share(double share)
{
    return qp_word("%.1f%%", 100 * share);
}

struct qp_word qp_human_amount(double amount, const char *unit)
{
    if (strcmp(unit, "ns") == 0)
        return qp_human_time(amount);
    if (strcmp(unit, "bytes") == 0)
        return qp_human_bytes(amount);
    return qp_word("%s%s%.24s", qp_human_number(amount).text, *unit ? " " : "", unit);
}

struct qp_word qp_human_quality(uint32_t quality)
{
    return quality & ~(uint32_t)QUIPU_SIGNED ? qp_exact_quality(quality) : (struct qp_word){""};
}

struct qp_word qp_human_date(uint64_t ns)
{
    const time_t seconds = (time_t)(ns / NS_A_SECOND);
    struct qp_word word = {""};
    struct tm utc;

    if (gmtime_r(&seconds, &utc))
        strftime(word.text, sizeof word.text, "%Y-%m-%d %H:%M:%S UTC", &utc);
    return word;
}

static struct qp_word marked(struct qp_word word, uint32_t quality)
{
    if (quality & QUIPU_UNAVAILABLE)
        return (struct qp_word){"n/a"};
    return quality & QP_ROUGH_FLAGS ? qp_word("~%s", word.text) : word;
}

struct qp_word qp_human_value(struct quipu_value value, double scale, const char *unit)
{
    return marked(scale == 1 && !*unit && !(value.quality & QUIPU_SIGNED)
                      ? qp_human_count(value.count)
                      : qp_human_amount((double)qp_number_of(value) * scale, unit),
                  value.quality);
}

struct qp_word qp_human_derived(double amount, const char *unit, uint32_t quality)
{
    return marked(qp_human_amount(quality & QUIPU_UNAVAILABLE ? 0 : amount, unit), quality);
}

struct qp_word qp_metric_lack(const char *reason)
{
    const char *colon = strstr(reason, ": ");

    return colon ? qp_word("it needs %.*s", (int)(colon - reason), reason) : qp_word("%s", reason);
}
