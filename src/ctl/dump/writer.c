/* Fetches the bodies of jobs, and writes their lines. */
#include "writer.h"

#include "../client/yaml.h"
#include "../util/fail.h"
#include "line.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { WRITE_SIZE = 64 * 1024 };

struct writer *writer_new(struct client *client, struct memory *memory)
{
    struct writer *writer = allocated(calloc(1, sizeof *writer));

    writer->client = client;
    writer->output = writer->pages[0].yaml = writer->pages[1].yaml = buffer_new(memory);
    writer->progress = progress_start("jobs dumped");
    writer->filling = &writer->pages[0];
    writer->asked = &writer->pages[1];
    return writer;
}

void writer_free(struct writer *writer)
{
    progress_clear(&writer->progress);
    buffer_free(&writer->output);
    buffer_free(&writer->pages[0].yaml);
    buffer_free(&writer->pages[1].yaml);
    free(writer);
}

void writer_flush(struct writer *writer)
{
    struct text text = buffer_text(&writer->output);

    if (writer->output.failed)
        out_of_memory();
    fwrite(text.data, 1, text.length, stdout);
    flush_output();
    buffer_consume(&writer->output, text.length);
    if (!isatty(STDOUT_FILENO))
        progress_update(&writer->progress, writer->written, writer->expected);
}

void writer_flush_if_full(struct writer *writer)
{
    if (buffer_length(&writer->output) >= WRITE_SIZE)
        writer_flush(writer);
}

struct text writer_keep_yaml(struct writer *writer, struct text yaml)
{
    struct buffer *copy = &writer->filling->yaml;

    buffer_add_text(copy, yaml);
    if (copy->failed)
        out_of_memory();
    return buffer_text(copy);
}

struct job *writer_next_job(struct writer *writer)
{
    if (writer->filling->count == PAGE_SIZE_MAX)
        fail("the server listed more jobs than it was asked for");
    return &writer->filling->jobs[writer->filling->count];
}

void writer_add(struct writer *writer)
{
    struct job *job = writer_next_job(writer);
    struct text *note = &job->details[DETAIL_NOTE].text;

    /* In place, since it lies in the page's own copy of the YAML. */
    if (job_has(job, DETAIL_NOTE))
        *note = yaml_unescape((char *)note->data, *note);
    writer->filling->count++;
}

void writer_swap_pages(struct writer *writer)
{
    struct page *page = writer->asked;

    for (size_t i = 0; i < writer->filling->count; i++)
        client_queue_id(writer->client, "peek", writer->filling->jobs[i].id);
    client_flush(writer->client);
    writer->asked = writer->filling;
    writer->filling = page;
    for (struct job *job = page->jobs; job < page->jobs + page->count; job++) {
        struct reply reply;
        if (!request_found(writer->client, &reply, "FOUND"))
            continue;
        job->body = reply.body;
        line_write(&writer->output, job);
        writer->written++;
        writer_flush_if_full(writer);
    }
    page->count = 0;
    buffer_consume(&page->yaml, buffer_length(&page->yaml));
}

void writer_finish_pages(struct writer *writer)
{
    writer_swap_pages(writer);
    writer_swap_pages(writer);
}
