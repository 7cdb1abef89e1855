/* Any file names, one on each line, are refused with a message or give a product with at least one band. */
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "catalog/scene_files.h"

enum { MAX_FILES = 6 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char folder[] = "scene-XXXXXX", names[MAX_FILES][NAME_MAX + 1] = {""};
    const int directory = mkdtemp(folder) ? open(folder, O_RDONLY) : -1;
    ta_flow *flow;
    if (directory < 0 ||
        ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 1, .memory = 1 << 26), &flow, NULL))
        abort();
    for (size_t i = 0, file = 0, length = 0; i < size && file < MAX_FILES; i++)
        if (data[i] == '\n')
            file++, length = 0;
        else if (data[i] != '/' && length < NAME_MAX)
            names[file][length++] = (char)data[i];
    for (int i = 0; i < MAX_FILES; i++) {
        const int file = openat(directory, names[i], O_WRONLY | O_CREAT, 0600);
        if (file >= 0)
            close(file);
    }
    ta_scene_parts files;
    ta_error err = {0};
    const bool found = ta_find_scene_files(flow, folder, &(ta_scene_options){0}, &files);
    bool has_band = false;
    for (int band = 0; band < TA_MAX_SCENE_BANDS; band++)
        has_band |= files.sources[band] != NULL;
    if (found ? !has_band || (files.date.year && !ta_date_is_valid(files.date))
              : !ta_flow_check(flow, &err) || !err.message[0])
        abort();
    ta_flow_free(flow);
    for (int i = 0; i < MAX_FILES; i++)
        unlinkat(directory, names[i], 0);
    close(directory);
    rmdir(folder);
    return 0;
}
