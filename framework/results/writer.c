/* Spells the records. publish.c puts the file in place. */
#include "framework/results/writer.h"

#include "framework/util/escape.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Longer text is cut, so that no line can pass QP_RESULT_LINE_MAX. */
#define TEXT_MAX 65536

const char *const qp_role_names[QP_ROLE_COUNT] = {"marked", "command", "watch"};
const char *const qp_state_names[QP_STATE_COUNT] = {"finished", "running", "killed", "unfinalized"};

static void put_text(struct qp_writer *writer, const char *text)
{
    fputc('\t', writer->out);
    for (size_t at = 0, length; text && text[at] && at < TEXT_MAX; at += length ? length : 1) {
        const unsigned char byte = (unsigned char)text[at];

        length = qp_utf8_length(text + at);
        if (length == 0 || byte < 0x20 || byte == 0x7f || byte == '\\')
            fprintf(writer->out, "\\x%02x", byte);
        else
            fwrite(text + at, 1, length, writer->out);
    }
}

static void put_number(struct qp_writer *writer, uint64_t number)
{
    fprintf(writer->out, "\t%" PRIu64, number);
}

static void put_signed(struct qp_writer *writer, int32_t number)
{
    fprintf(writer->out, "\t%" PRId32, number);
}

static void put_tallies(struct qp_writer *writer, const struct quipu_tally *tallies)
{
    static const struct quipu_tally missing = {.quality = QUIPU_UNAVAILABLE};

    fputc('\t', writer->out);
    for (size_t i = 0; i < writer->event_count; i++) {
        const struct quipu_tally *tally = tallies ? &tallies[i] : &missing;

        fprintf(writer->out, "%s%" PRIu64 "/%" PRIu64, i ? " " : "", tally->count, tally->enabled);
        if (tally->running != tally->enabled || tally->quality)
            fprintf(writer->out, "/%" PRIu64 "/%" PRIu32, tally->running, tally->quality);
    }
}

static void end_line(struct qp_writer *writer)
{
    if ((fputc('\n', writer->out) == EOF || ferror(writer->out)) && !writer->os_error)
        writer->os_error = errno ? errno : EIO;
    writer->lines++;
}

void qp_write_heading(struct qp_writer *writer, const struct qp_run_record *run)
{
    fputs(QP_RESULT_MAGIC, writer->out);
    put_number(writer, QP_RESULT_VERSION);
    end_line(writer);
    fputs("run", writer->out);
    put_text(writer, run->id);
    put_number(writer, run->started_ns);
    put_number(writer, run->written_ns);
    put_text(writer, run->version);
    put_text(writer, run->host);
    put_text(writer, run->cpu);
    put_text(writer, run->kernel);
    put_text(writer, run->command);
    end_line(writer);
}

void qp_write_trailer(struct qp_writer *writer)
{
    fputs("end", writer->out);
    put_number(writer, writer->lines);
    end_line(writer);
}

void qp_write_process(struct qp_writer *writer, const struct qp_process_record *process)
{
    writer->event_count = 0;
    fputs("process", writer->out);
    put_text(writer, qp_role_names[process->role]);
    put_text(writer, qp_state_names[process->state]);
    put_signed(writer, process->status);
    put_signed(writer, process->pid);
    put_signed(writer, process->rank);
    put_signed(writer, process->job_size);
    put_number(writer, process->started_ns);
    put_number(writer, process->wall_ns);
    put_number(writer, process->parallel_ns);
    put_number(writer, process->overhead_ns);
    put_text(writer, process->program);
    put_number(writer, process->thread_count);
    put_number(writer, process->spawn);
    put_number(writer, process->has_mpi_wrappers);
    end_line(writer);
}

void qp_write_placement(struct qp_writer *writer, const struct qp_placement_record *placement)
{
    fputs("placement", writer->out);
    put_text(writer, placement->cpus);
    put_text(writer, placement->cores);
    put_text(writer, placement->packages);
    put_text(writer, placement->numa_nodes);
    put_text(writer, placement->node_cpus);
    put_text(writer, placement->pin);
    end_line(writer);
}

void qp_write_note(struct qp_writer *writer, const char *text)
{
    fputs("note", writer->out);
    put_text(writer, text);
    end_line(writer);
}

void qp_write_loss(struct qp_writer *writer, const char *why)
{
    qp_write_note(writer, why);
    fputs("lost", writer->out);
    end_line(writer);
}

void qp_write_event(struct qp_writer *writer, const struct qp_event_record *event)
{
    writer->event_count++;
    fputs("event", writer->out);
    put_text(writer, event->name);
    put_text(writer, event->component);
    put_text(writer, event->unit);
    put_text(writer, event->scale);
    put_text(writer, event->kind == QUIPU_GAUGE ? "gauge" : "counter");
    put_text(writer, quipu_scope_name(event->scope));
    put_signed(writer, event->instance);
    put_text(writer, event->reason);
    end_line(writer);
}

int qp_write_encoding(const struct quipu_encoding *encoding, void *arg)
{
    struct qp_writer *const writer = arg;

    fputs("encoding", writer->out);
    put_text(writer, encoding->component);
    put_text(writer, encoding->pmu);
    put_text(writer, encoding->event);
    put_number(writer, encoding->type);
    put_number(writer, encoding->group);
    put_signed(writer, encoding->slot);
    put_signed(writer, encoding->cpu);
    put_signed(writer, encoding->weight);
    put_number(writer, encoding->domain);
    for (size_t i = 0; i < sizeof encoding->config / sizeof *encoding->config; i++)
        fprintf(writer->out, "\t0x%" PRIx64, encoding->config[i]);
    end_line(writer);
    return 0;
}

struct qp_event_record qp_event_record_of(const struct quipu_event_info *info,
                                          char reason[QUIPU_MESSAGE_MAX])
{
    return (struct qp_event_record){
        info->name,
        info->component,
        info->unit,
        info->scale,
        info->kind,
        info->scope,
        info->instance,
        quipu_value_reason(info, info->problem ? QUIPU_UNAVAILABLE : QUIPU_EXACT, reason,
                           QUIPU_MESSAGE_MAX)};
}

void qp_write_events_of(struct qp_writer *writer, const struct quipu_set *set)
{
    const struct quipu_event_info *info;

    for (size_t i = 0; (info = quipu_set_describe(set, i)); i++) {
        char reason[QUIPU_MESSAGE_MAX];
        const struct qp_event_record event = qp_event_record_of(info, reason);

        qp_write_event(writer, &event);
        quipu_set_encodings(set, i, qp_write_encoding, writer);
    }
}

void qp_write_place(struct qp_writer *writer, uint32_t event, struct qp_place place)
{
    fputs("place", writer->out);
    put_number(writer, event);
    put_text(writer, quipu_scope_name(place.scope));
    put_signed(writer, place.instance);
    end_line(writer);
}

void qp_write_metric(struct qp_writer *writer, const struct qp_metric *metric)
{
    fputs("metric", writer->out);
    put_text(writer, metric->group);
    put_text(writer, metric->name);
    put_text(writer, metric->unit);
    put_text(writer, metric->formula);
    put_text(writer, metric->help);
    end_line(writer);
}

void qp_write_totals(struct qp_writer *writer, const struct quipu_tally *tallies)
{
    fputs("totals", writer->out);
    put_tallies(writer, tallies);
    end_line(writer);
}

void qp_write_thread(struct qp_writer *writer, const struct qp_thread_record *thread)
{
    fputs("thread", writer->out);
    put_number(writer, thread->index);
    put_signed(writer, thread->tid);
    put_text(writer, thread->cpus);
    end_line(writer);
}

void qp_write_region(struct qp_writer *writer, const struct qp_region_record *region)
{
    fputs("region", writer->out);
    put_number(writer, region->id);
    put_number(writer, region->parent);
    put_text(writer, region->name);
    put_text(writer, region->kind ? region->kind : QP_REGION_USER);
    put_number(writer, region->calls);
    put_number(writer, region->wall_ns);
    put_number(writer, region->bytes);
    put_number(writer, region->unclosed);
    put_tallies(writer, region->tallies);
    if (region->until_ns || region->self_quality) {
        put_number(writer, region->from_ns);
        put_number(writer, region->until_ns);
    }
    if (region->self_quality)
        put_number(writer, region->self_quality);
    end_line(writer);
}

void qp_write_unmatched(struct qp_writer *writer, const struct qp_unmatched_record *unmatched)
{
    fputs("unmatched", writer->out);
    put_text(writer, unmatched->name);
    put_number(writer, unmatched->count);
    end_line(writer);
}

void qp_write_peer(struct qp_writer *writer, const struct qp_peer_record *peer)
{
    fputs("peer", writer->out);
    put_signed(writer, peer->to);
    put_number(writer, peer->messages);
    put_number(writer, peer->bytes);
    end_line(writer);
}

void qp_write_sample(struct qp_writer *writer, uint64_t time_ns, uint64_t interval_ns,
                     const struct quipu_tally *tallies)
{
    fputs("sample", writer->out);
    put_number(writer, time_ns);
    put_number(writer, interval_ns);
    put_tallies(writer, tallies);
    end_line(writer);
}

static bool is_record(const char *line, const char *name)
{
    return strncmp(line, name, strlen(name)) == 0 && line[strlen(name)] == '\t';
}

void qp_write_descriptions(struct qp_writer *writer, const char *lines)
{
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1)
        if (is_record(lines, "note") || is_record(lines, "event") || is_record(lines, "encoding") ||
            is_record(lines, "metric")) {
            writer->event_count += is_record(lines, "event");
            fwrite(lines, 1, (size_t)(end - lines), writer->out);
            end_line(writer);
        }
}

static bool wants_block(const char *line, qp_block_filter *wanted, void *arg)
{
    const char *fields[8] = {line};

    for (size_t i = 1; i < sizeof fields / sizeof *fields; i++) {
        if (!(fields[i] = strchr(fields[i - 1], '\t')))
            return false;
        fields[i]++;
    }
    return wanted(
        &(struct qp_block_identity){fields[1], (int32_t)strtol(fields[4], NULL, 10),
                                    strtoull(fields[7], NULL, 10),
                                    is_record(fields[2], qp_state_names[QP_STATE_RUNNING])},
        arg);
}

int qp_write_processes_of(struct qp_writer *writer, FILE *in, qp_block_filter *wanted, void *arg)
{
    char *line = NULL;
    size_t capacity = 0;
    ssize_t length;
    bool copying = false, whole = false;

    while (!whole && (length = getline(&line, &capacity, in)) > 0 && line[length - 1] == '\n') {
        whole = is_record(line, "end");
        if (is_record(line, "process"))
            copying = wants_block(line, wanted, arg);
        if (copying && !whole) {
            fwrite(line, 1, (size_t)length - 1, writer->out);
            end_line(writer);
        }
    }
    free(line);
    return whole ? 0 : QUIPU_EFORMAT;
}
