#include "catalog/mentions.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"

static bool is_in_word(char letter)
{
    return (ta_lower(letter) >= 'a' && ta_lower(letter) <= 'z') || (letter >= '0' && letter <= '9') ||
           letter == '_';
}

const char *ta_find_word(const char *text, const char *name)
{
    const char *found = NULL;
    for (const char *at = text; at && *name && *at; at++) {
        size_t length = 0;
        while (name[length] && ta_lower(at[length]) == ta_lower(name[length]))
            length++;
        if (name[length] || is_in_word(at[length]) || (at > text && is_in_word(at[-1])))
            continue;
        if (strncmp(at, name, length) == 0)
            return at;
        found = found ? found : at;
    }
    return found;
}

void ta_mentions_add(ta_mentions *m, const char *text)
{
    for (size_t i = 0; i < m->count; i++)
        if (m->texts[i] == text)
            return;
    ta_error err;
    if (text && ta_flow_accept(
                    m->flow, ta_reserve(&m->texts, &m->capacity, m->count + 1, sizeof *m->texts, &err), &err))
        m->texts[m->count++] = text;
}

bool ta_is_mentioned(const ta_mentions *m, const char *name)
{
    for (size_t i = 0; i < m->count; i++)
        if (ta_find_word(m->texts[i], name))
            return true;
    return false;
}

static bool is_set(const ta_series_options *options, const char *name)
{
    for (int k = 0; k < options->definition_count; k++)
        if (strcmp(options->definitions[k].name, name) == 0)
            return true;
    return false;
}

static void follow_definitions(ta_mentions *m, const char *text, const ta_listed_scene *scene,
                               const ta_series_options *options)
{
    for (int k = 0; k < scene->definition_count; k++)
        if (ta_find_word(text, scene->definitions[k].name) && !is_set(options, scene->definitions[k].name))
            ta_mentions_add(m, scene->definitions[k].formula);
}

static void follow_indices(ta_mentions *m, const char *text, const ta_listed_scene *scene,
                           const ta_series_options *options)
{
    while (*text) {
        char word[16];
        size_t length = 0;
        while (is_in_word(text[length]))
            length++;
        const ta_index *index = NULL;
        if (length > 0 && length < sizeof word) {
            memcpy(word, text, length);
            word[length] = '\0';
            index = ta_index_find(word);
        }
        if (index && !is_set(options, word) && !ta_listed_scene_has(scene, word))
            ta_mentions_add(m, index->formula);
        text += length ? length : 1;
    }
}

void ta_mentions_follow(ta_mentions *m, const ta_listed_scene *scene, const ta_listed_scene *shared,
                        const ta_series_options *options)
{
    for (size_t i = 0; i < m->count; i++) {
        follow_definitions(m, m->texts[i], scene, options);
        follow_definitions(m, m->texts[i], shared, options);
        follow_indices(m, m->texts[i], scene, options);
    }
}
