#include "output/file_findings.h"

#include "query/filter.h"
#include "verb.h"
#include "views/clip_words.h"

#include <inttypes.h>
#include <string.h>

enum {
    FILES_SHOWN = 4
};

static struct error *filter_keeps(struct analysis *analysis, const char *filter,
                                  uint64_t experiment, bool *keeps) {
    *keeps = true;
    if (!filter || !*filter)
        return NULL;
    AUTO_FREE char *clause = format_string("EXPID == %" PRIu64, experiment);
    AUTO_FREE char *in_file = filter_compose(filter, FILTER_AND, clause);
    AUTO_TABLE struct table table = {0};
    TRY(query_run(analysis, &(struct query){in_file, .metrics = "events", .bare = true}, &table));
    *keeps = table.metrics[0].total.count;
    return NULL;
}

static struct error *judge_each(struct file_findings *found, struct analysis *analysis,
                                struct diagnose_request request) {
    const struct experiment *experiment = analysis_experiment(analysis);
    for (uint64_t expid = 1; expid <= experiment_file_count(experiment); expid++) {
        bool keeps;
        TRY(filter_keeps(analysis, request.filter, expid, &keeps));
        if (!keeps)
            continue;
        ARRAY_PUSH(&found->files,
                   (struct judged){expid, printable_copy(experiment_path(experiment, expid))});
        request.experiment = expid;
        TRY(diagnose(analysis, &request, &found->files.items[found->files.count - 1].diagnosis));
    }
    return NULL;
}

static bool is_in_a_file(const struct file_findings *found, const struct finding *finding) {
    ARRAY_EACH(file, &found->files)
        ARRAY_EACH(own, &file->diagnosis.findings)
            if (own->kind == finding->kind && strcmp(own->object ?: "", finding->object ?: "") == 0)
                return true;
    return false;
}

static void find_only_together(struct file_findings *found) {
    const struct diagnosis *all = &found->together.diagnosis;
    found->only_together = (struct judged){
        .title = format_string("Only in the %s", found->together.title),
        .diagnosis = {all->filter, all->command, .basis = all->basis, .has_enough_samples = true}};
    ARRAY_EACH(finding, &all->findings)
        if (found->files.count && !is_in_a_file(found, finding))
            ARRAY_PUSH(&found->only_together.diagnosis.findings, *finding);
}

static void choose_shown(struct file_findings *found, uint64_t typical) {
    bool are_few = found->files.count <= FILES_SHOWN || found->why_not_together;
    ARRAY_EACH(file, &found->files)
        if (typical ? file->experiment == typical : are_few)
            ARRAY_PUSH(&found->shown, file);
    found->has_index = found->shown.count < found->files.count;
    if (!found->shown.count && !found->why_not_together)
        ARRAY_PUSH(&found->shown, &found->together);
    else if (found->only_together.diagnosis.findings.count)
        ARRAY_PUSH(&found->shown, &found->only_together);
}

struct error *file_findings_init(struct file_findings *found, struct analysis *analysis,
                                 const struct judging *judging) {
    const struct experiment *experiment = analysis_experiment(analysis);
    size_t count = experiment_file_count(experiment);
    found->filter = judging->request.filter ?: "";
    found->range = clip_sentence(analysis);
    found->together.title = count == 1 ? printable_copy(experiment_path(experiment, 1))
                                       : format_string("%zu files together", count);
    if (count > 1 && !judging->together)
        TRY(judge_each(found, analysis, judging->request));
    CLEANUP(error_cleanup)
    struct error *error = diagnose(analysis, &judging->request, &found->together.diagnosis);
    if (error && !found->files.count)
        return TAKE(error);
    if (error) { // such as for costs in different units, whose remedy has just been applied
        found->why_not_together =
            format_string("The files were judged one by one, but not together: %.*s.",
                          (int)strcspn(error->message, ";"), error->message);
        diagnosis_deinit(&found->together.diagnosis);
        found->together.diagnosis = (struct diagnosis){copy_string(found->filter), .basis = ""};
    }
    find_only_together(found);
    choose_shown(found, judging->typical);
    return NULL;
}

static void judged_deinit(struct judged *judged) {
    free(judged->title);
    diagnosis_deinit(&judged->diagnosis);
}

void file_findings_deinit(struct file_findings *found) {
    ARRAY_EACH(file, &found->files)
        judged_deinit(file);
    ARRAY_FREE(&found->files);
    judged_deinit(&found->together);
    free(found->only_together.title);
    ARRAY_FREE(&found->only_together.diagnosis.findings);
    ARRAY_FREE(&found->shown);
    free(found->why_not_together);
    free(found->range);
}

static bool has_kind(const struct diagnosis *diagnosis, const char *kind) {
    ARRAY_EACH(finding, &diagnosis->findings)
        if (strcasecmp(kind, "any") == 0 || strcasecmp(kind, finding->kind->name) == 0)
            return true;
    return false;
}

bool file_findings_have(const struct file_findings *found, const char *kind_or_any) {
    ARRAY_EACH(file, &found->files)
        if (has_kind(&file->diagnosis, kind_or_any))
            return true;
    return has_kind(&found->together.diagnosis, kind_or_any);
}

static bool leaves_doubt(const struct diagnosis *diagnosis) {
    return diagnosis->unjudged.count || !diagnosis->has_enough_samples;
}

bool file_findings_leave_doubt(const struct file_findings *found) {
    ARRAY_EACH(file, &found->files)
        if (leaves_doubt(&file->diagnosis))
            return true;
    return !found->files.count && leaves_doubt(&found->together.diagnosis);
}

void file_findings_index(const struct file_findings *found, struct finding *holder) {
    static const char *const columns[] = {"file", "share", "finding", NULL};
    finding_begin_exhibit(holder, "files", "Each file by itself", columns);
    ARRAY_EACH(file, &found->files) {
        const struct diagnosis *diagnosis = &file->diagnosis;
        ARRAY_EACH(finding, &diagnosis->findings)
            FINDING_ADD_ROW(
                holder, text_value(copy_string(file->title)), SHARE_VALUE(finding->share),
                text_value(format_string("%s%s%s", finding->kind->heading,
                                         finding->object ? ": " : "", finding->object ?: "")));
        AUTO_TEXT struct text verdict = {0};
        ARRAY_EACH(unjudged, &diagnosis->unjudged)
            text_format(&verdict, "%s%s", verdict.length ? ", " : "not judged: ", unjudged->what);
        if (!diagnosis->has_enough_samples)
            text_format(&verdict, "%stoo few samples", verdict.length ? "; " : "");
        if (!verdict.length && !diagnosis->findings.count)
            text_add(&verdict, "no findings");
        if (verdict.length)
            FINDING_ADD_ROW(holder, text_value(copy_string(file->title)), NO_VALUE,
                            text_value(text_take(&verdict)));
    }
}

static void add_note(json_t *json, const char *note) {
    if (note)
        json_array_append_new(json_object_get(json, "notes"), json_name(note));
}

// The top level is of the files together, as it was before they were told apart. Where they cannot
// be, it has each one's findings, lest an empty list read as all clear.
static void print_json(FILE *out, const struct file_findings *found, size_t limit) {
    const struct diagnosis *all = &found->together.diagnosis;
    json_t *json = diagnosis_to_json(all, min_u64(all->findings.count, limit));
    json_auto_t *experiments = json_array();
    ARRAY_EACH(file, &found->files) {
        json_t *own = json_pack("{so so}", "experiment", json_count(file->experiment), "file",
                                json_name(file->title));
        json_object_update_new(
            own,
            diagnosis_to_json(&file->diagnosis, min_u64(file->diagnosis.findings.count, limit)));
        if (found->why_not_together)
            json_array_extend(json_object_get(json, "findings"), json_object_get(own, "findings"));
        json_array_append_new(experiments, own);
    }
    if (found->files.count)
        json_object_set(json, "experiments", experiments);
    add_note(json, found->range);
    add_note(json, found->why_not_together);
    json_print(out, json);
}

static void print_csv(FILE *out, const struct file_findings *found, size_t limit) {
    bool names_files = found->files.count;
    AUTO_GRID struct grid grid = {0};
    findings_begin_csv(&grid, names_files);
    ARRAY_EACH(file, &found->files) {
        findings_add_csv(&grid, &file->diagnosis, limit, file->title);
        ARRAY_EACH(note, &file->diagnosis.notes)
            say("%s: %s", file->title, *note);
    }
    findings_add_csv(&grid,
                     names_files ? &found->only_together.diagnosis : &found->together.diagnosis,
                     limit, names_files ? "" : NULL);
    grid_print(out, &grid, FORMAT_CSV);
    if (!names_files)
        print_notes(out, &found->together.diagnosis.notes, FORMAT_CSV);
    if (found->range)
        say("%s", found->range);
    if (found->why_not_together)
        say("%s", found->why_not_together);
}

static void print_text(FILE *out, const struct file_findings *found, struct findings_style style) {
    if (*found->filter)
        print_filter(out, found->filter);
    if (found->range)
        fprintf(out, "%s\n\n", found->range);
    ARRAY_EACH(judged, &found->shown) {
        if (found->files.count)
            fprintf(out, "%s== %s ==\n\n", judged == found->shown.items ? "" : "\n",
                    (*judged)->title);
        findings_print(out, &(*judged)->diagnosis, style);
    }
    if (found->has_index) {
        CLEANUP(finding_deinit) struct finding holder = {0};
        file_findings_index(found, &holder);
        exhibit_print(out, holder.exhibits.items, 0, SIZE_MAX);
    }
    if (found->why_not_together)
        fprintf(out, "\nNote: %s\n", found->why_not_together);
}

void file_findings_print(FILE *out, const struct file_findings *found,
                         struct findings_style style) {
    if (style.format == FORMAT_JSON)
        print_json(out, found, style.limit ?: SIZE_MAX);
    else if (style.format == FORMAT_CSV)
        print_csv(out, found, style.limit ?: SIZE_MAX);
    else
        print_text(out, found, style);
}

struct error *findings_show(FILE *out, struct analysis *analysis, const struct query *query,
                            enum output_format format) {
    AUTO_FILE_FINDINGS struct file_findings found = {0};
    TRY(file_findings_init(&found, analysis, &(struct judging){{query->filter}}));
    file_findings_print(out, &found, (struct findings_style){format, query->limit});
    return NULL;
}
