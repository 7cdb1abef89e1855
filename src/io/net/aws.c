/* S3: keys from the environment or a profile, and a bucket's endpoint and region. libcurl signs. */
#include <stdio.h>

#include "io/net/engine.h"

enum { LARGEST_PROFILE_FILE = 1 << 20 };

typedef struct bucket_region {
    struct bucket_region *next;
    const char *bucket, *region;
} bucket_region;

struct ta_aws {
    ta_arena memory; /* it only grows, since attempts point into it */
    bool is_loaded;
    ta_aws_values values;
    bucket_region *regions;
};

void ta_aws_free(struct ta_aws *aws)
{
    if (aws)
        ta_arena_free(&aws->memory);
    free(aws);
}

static const char *trimmed(ta_arena *arena, const char *start, const char *end)
{
    while (start < end && strchr(" \t\r", *start))
        start++;
    while (start < end && strchr(" \t\r", end[-1]))
        end--;
    return ta_string(arena, "%.*s", (int)(end - start), start);
}

static void set_value(ta_aws_values *values, const char *name, const char *value)
{
    const struct {
        const char *name, **field, *value;
    } fields[] = {
        {"aws_access_key_id", &values->key, value},       {"aws_secret_access_key", &values->secret, value},
        {"aws_session_token", &values->token, value},     {"region", &values->region, value},
        {"endpoint_url", &values->endpoint, value},       {"addressing_style", &values->addressing, value},
        {"role_arn", &values->delegated, name},           {"sso_account_id", &values->delegated, name},
        {"credential_process", &values->delegated, name},
    };
    for (size_t i = 0; i < TA_COUNT_OF(fields); i++)
        if (*value && !*fields[i].field && ta_same_word(name, fields[i].name))
            *fields[i].field = fields[i].value;
}

bool ta_aws_read_section(ta_arena *arena, const char *text, const char *section, ta_aws_values *values)
{
    bool is_found = false, is_inside = false;
    text += ta_starts_with(text, "\xEF\xBB\xBF") ? 3 : 0;
    for (const char *end; *(text += strspn(text, " \t\r\n")); text = end) {
        end = text + strcspn(text, "\n");
        const char *mark = memchr(text, *text == '[' ? ']' : '=', (size_t)(end - text));
        if (mark && *text == '[')
            is_found |= is_inside = strcmp(trimmed(arena, text + 1, mark), section) == 0;
        else if (mark && is_inside)
            set_value(values, trimmed(arena, text, mark), trimmed(arena, mark + 1, end));
    }
    return is_found;
}

/* A file that cannot be opened is as good as empty. */
static ta_status read_profile(ta_arena *arena, const char *path, const char *profile, ta_aws_values *values,
                              bool *is_found, ta_error *err)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return TA_OK;
    char *text = ta_alloc(LARGEST_PROFILE_FILE + 1, 1, err);
    const size_t size = text ? fread(text, 1, LARGEST_PROFILE_FILE + 1, file) : 0;
    fclose(file);
    if (text && size <= LARGEST_PROFILE_FILE) {
        text[size] = '\0';
        *is_found |= ta_aws_read_section(arena, text, ta_string(arena, "profile %s", profile), values);
        *is_found |= ta_aws_read_section(arena, text, profile, values);
    }
    const bool had_memory = text && !arena->failed;
    free(text);
    TA_KEPT(had_memory, err);
    return size <= LARGEST_PROFILE_FILE ? TA_OK : TA_FAIL(err, TA_ERR_LIMIT, "%s is larger than 1 MiB", path);
}

static ta_status load(struct ta_aws *aws, const ta_net_settings *settings, ta_error *err)
{
    const ta_aws_values *given = &settings->aws.given;
    const char *profile = settings->aws.profile ? settings->aws.profile : "default";
    ta_aws_values values = {
        .region = given->region, .endpoint = given->endpoint, .addressing = given->addressing};
    bool is_found = false;
    TA_TRY(read_profile(&aws->memory, settings->aws.credentials_file, profile, &values, &is_found, err));
    TA_TRY(read_profile(&aws->memory, settings->aws.config_file, profile, &values, &is_found, err));
    if (settings->aws.anonymous) {
        values.key = values.secret = values.token = NULL;
    } else if (given->key || given->secret) {
        values.key = given->key;
        values.secret = given->secret;
        values.token = given->token;
    } else if (!is_found && strcmp(profile, "default") != 0) {
        return TA_FAIL(err, TA_ERR_ARGUMENT, "the AWS profile '%s' is in neither %s nor %s", profile,
                       settings->aws.credentials_file, settings->aws.config_file);
    }
    if (!values.key != !values.secret)
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is given");
    if (!values.key && settings->aws.requester_pays)
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "AWS_REQUEST_PAYER needs signed requests, and there are no AWS keys");
    if (values.region && !ta_is_made_of(values.region, TA_ALPHANUMERIC "-_"))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "'%s' is not an AWS region", values.region);
    aws->values = values;
    aws->is_loaded = true;
    return TA_OK;
}

/* Another program may have put fresh keys in the profile. */
bool ta_aws_reload(ta_request *request)
{
    struct ta_aws *aws = request->engine->aws;
    if (aws->values.key == request->attempt.user && load(aws, &request->engine->settings, NULL) != TA_OK)
        return false;
    return aws->values.key && strcmp(aws->values.key, request->attempt.user) != 0;
}

static const char *region_of(const struct ta_aws *aws, const char *bucket)
{
    for (const bucket_region *known = aws->regions; known; known = known->next)
        if (strcmp(known->bucket, bucket) == 0)
            return known->region;
    return aws->values.region ? aws->values.region : "us-east-1";
}

bool ta_aws_learn_region(ta_request *request, const char *region)
{
    struct ta_aws *aws = request->engine->aws;
    const ta_attempt *attempt = &request->attempt;
    if (!ta_is_made_of(region, TA_ALPHANUMERIC "-") || strlen(region) > 32 ||
        strcmp(region, attempt->region) == 0)
        return false;
    if (strcmp(region, region_of(aws, attempt->bucket)) == 0)
        return true;
    const bucket_region learnt = {aws->regions, ta_string(&aws->memory, "%s", attempt->bucket),
                                  ta_string(&aws->memory, "%s", region)};
    bucket_region *kept = TA_ARENA_NEW(&aws->memory, bucket_region, 1, NULL);
    if (kept)
        *(aws->regions = kept) = learnt;
    return kept != NULL;
}

/* Without a final slash. */
static const char *bucket_url(ta_attempt *attempt, const ta_aws_values *values, bool plain_http)
{
    ta_arena *arena = &attempt->memory;
    const char *scheme = plain_http ? "http://" : "https://", *host = values->endpoint;
    if (host && strstr(host, "://")) {
        const char *rest = strstr(host, "://") + 3;
        scheme = ta_string(arena, "%.*s", (int)(rest - host), host);
        host = rest;
    }
    if (host)
        host = ta_string(arena, "%.*s", (int)strlen(host) - (*host && host[strlen(host) - 1] == '/'), host);
    const bool is_amazon = !host || strcmp(host, "s3.amazonaws.com") == 0;
    if (is_amazon)
        host = ta_string(arena, "s3.%s.amazonaws.com%s", attempt->region,
                         ta_starts_with(attempt->region, "cn-") ? ".cn" : "");
    /* A dot in the name would not match the certificate's wildcard. */
    const bool in_host =
        ta_is_made_of(attempt->bucket, "abcdefghijklmnopqrstuvwxyz0123456789-") &&
        (is_amazon ? !ta_same_word(values->addressing, "path") : ta_same_word(values->addressing, "virtual"));
    return in_host ? ta_string(arena, "%s%s.%s", scheme, attempt->bucket, host)
                   : ta_string(arena, "%s%s/%s", scheme, host, attempt->bucket);
}

static const char *advice_for(ta_arena *arena, const ta_aws_values *values)
{
    if (values->key)
        return "the key may not exist, or the AWS keys may not allow this. A public bucket takes "
               "AWS_NO_SIGN_REQUEST=YES, and one where the requester pays AWS_REQUEST_PAYER=requester";
    if (values->delegated)
        return ta_string(
            arena,
            "the request was not signed, since the profile's %s is not followed: set the variables "
            "that `aws configure export-credentials --format env` prints",
            values->delegated);
    return "the request was not signed. The key may not exist, or the bucket may need AWS_PROFILE, or "
           "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
}

ta_status ta_aws_route(ta_request *request, const char *bucket, const char *key, ta_error *err)
{
    ta_engine *engine = request->engine;
    ta_attempt *attempt = &request->attempt;
    ta_arena *arena = &attempt->memory;
    if (!engine->aws && !(engine->aws = ta_alloc_zeroed(1, sizeof *engine->aws, err)))
        return TA_ERR_MEMORY;
    if (!engine->aws->is_loaded)
        TA_TRY(load(engine->aws, &engine->settings, err));
    const ta_aws_values *values = &engine->aws->values;
    attempt->bucket = bucket;
    attempt->region = region_of(engine->aws, bucket);
    attempt->url = ta_string(arena, "%s/%s%s%s", bucket_url(attempt, values, engine->settings.aws.plain_http),
                             key, request->query ? "?" : "", request->query ? request->query : "");
    attempt->advice = advice_for(arena, values);
    if (!values->key)
        return TA_OK;
    attempt->user = values->key;
    attempt->password = values->secret;
    attempt->signing = ta_string(arena, "aws:amz:%s:s3", attempt->region);
    if (values->token)
        TA_TRY(ta_add_header(attempt, ta_string(arena, "x-amz-security-token: %s", values->token), err));
    if (engine->settings.aws.requester_pays)
        TA_TRY(ta_add_header(attempt, "x-amz-request-payer: requester", err));
    return ta_add_header(attempt, "x-amz-content-sha256: UNSIGNED-PAYLOAD", err);
}
