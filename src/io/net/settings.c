#include "io/net/settings.h"

#include <fnmatch.h>
#include <sys/resource.h>

/* The first of some variables, with spaces between their names, that is set and not blank. */
static const char *variable(ta_net_settings *settings, const char *names, const char *otherwise)
{
    while (*names) {
        char name[48];
        const size_t length = strcspn(names, " ");
        ta_format(name, sizeof name, "%.*s", (int)length, names);
        names += length + (names[length] != '\0');
        const char *value = getenv(name);
        size_t size = value ? strlen(value) : 0;
        while (size && strchr(" \t\r\n", value[size - 1]))
            size--;
        if (size)
            return ta_string(&settings->memory, "%.*s", (int)size, value);
    }
    return otherwise;
}

static bool is_no(const char *value)
{
    return ta_same_word(value, "no") || ta_same_word(value, "false") || ta_same_word(value, "off") ||
           ta_same_word(value, "0");
}

static ta_status read_number(ta_net_settings *settings, const char *name, double least, double most,
                             double *value, ta_error *err)
{
    const char *text = variable(settings, name, NULL);
    TA_KEPT(!settings->memory.failed, err);
    if (text && !(ta_parse_double(text, value) && *value >= least && *value <= most))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "%s is '%s', but must be a number from %g to %g", name, text,
                       least, most);
    return TA_OK;
}

static ta_status read_numbers(ta_net_settings *settings, ta_error *err)
{
    double connections = 64, retries = 7;
    settings->stall_seconds = 20;
    TA_TRY(read_number(settings, "TILEALG_HTTP_CONNECTIONS", 1, 1024, &connections, err));
    TA_TRY(read_number(settings, "TILEALG_HTTP_RETRIES", 0, 100, &retries, err));
    TA_TRY(read_number(settings, "TILEALG_HTTP_TIMEOUT", 0.01, 3600, &settings->stall_seconds, err));
    struct rlimit files;
    const rlim_t share = getrlimit(RLIMIT_NOFILE, &files) == 0 ? TA_MAX_OF(files.rlim_cur / 4, 1) : 1;
    settings->connections = (int)TA_MIN_OF((rlim_t)connections, share);
    settings->retries = (int)retries;
    return TA_OK;
}

static void read_aws(ta_net_settings *s)
{
    const char *virtual_hosting = variable(s, "AWS_VIRTUAL_HOSTING", NULL), *home = variable(s, "HOME", "");
    s->aws.given = (ta_aws_values){
        .key = variable(s, "AWS_ACCESS_KEY_ID", NULL),
        .secret = variable(s, "AWS_SECRET_ACCESS_KEY", NULL),
        .token = variable(s, "AWS_SESSION_TOKEN", NULL),
        .region = variable(s, "AWS_REGION AWS_DEFAULT_REGION", NULL),
        .endpoint = variable(s, "AWS_S3_ENDPOINT AWS_ENDPOINT_URL_S3 AWS_ENDPOINT_URL", NULL),
    };
    if (virtual_hosting)
        s->aws.given.addressing = is_no(virtual_hosting) ? "path" : "virtual";
    s->aws.profile = variable(s, "AWS_PROFILE AWS_DEFAULT_PROFILE", NULL);
    s->aws.credentials_file = variable(s, "CPL_AWS_CREDENTIALS_FILE AWS_SHARED_CREDENTIALS_FILE",
                                       ta_string(&s->memory, "%s/.aws/credentials", home));
    s->aws.config_file = variable(s, "AWS_CONFIG_FILE", ta_string(&s->memory, "%s/.aws/config", home));
    s->aws.ca_file = variable(s, "AWS_CA_BUNDLE", NULL);
    s->aws.anonymous = !is_no(variable(s, "AWS_NO_SIGN_REQUEST", "no"));
    s->aws.plain_http = is_no(variable(s, "AWS_HTTPS", "yes"));
    s->aws.requester_pays = ta_same_word(variable(s, "AWS_REQUEST_PAYER", NULL), "requester");
}

ta_status ta_read_net_settings(ta_net_settings *zeroed, ta_error *err)
{
    ta_net_settings *s = zeroed;
    s->ca_file = variable(s, "GDAL_CURL_CA_BUNDLE CURL_CA_BUNDLE SSL_CERT_FILE", NULL);
    s->ca_folder = variable(s, "SSL_CERT_DIR", NULL);
    s->proxy = variable(s, "GDAL_HTTP_PROXY", NULL);
    s->https_proxy = variable(s, "GDAL_HTTPS_PROXY", s->proxy);
    s->proxy_user = variable(s, "GDAL_HTTP_PROXYUSERPWD", NULL);
    s->netrc_file = variable(s, "GDAL_HTTP_NETRC_FILE NETRC", NULL);
    s->netrc_hosts = variable(s, "TILEALG_NETRC_HOSTS", "urs.earthdata.nasa.gov");
    s->earthdata_token = variable(s, "EARTHDATA_TOKEN", NULL);
    s->earthdata_hosts =
        variable(s, "TILEALG_EARTHDATA_HOSTS", "*.earthdata.nasa.gov,*.earthdatacloud.nasa.gov");
    s->planetary_hosts = variable(s, "TILEALG_PLANETARY_HOSTS", "*.blob.core.windows.net");
    s->planetary_url =
        variable(s, "PC_SDK_SAS_URL", "https://planetarycomputer.microsoft.com/api/sas/v1/token");
    s->planetary_key = variable(s, "PC_SDK_SUBSCRIPTION_KEY", NULL);
    s->gs_endpoint = variable(s, "TILEALG_GS_ENDPOINT", "https://storage.googleapis.com");
    const char *account = variable(s, "AZURE_STORAGE_ACCOUNT", NULL);
    s->azure_endpoint =
        variable(s, "TILEALG_AZURE_ENDPOINT",
                 account ? ta_string(&s->memory, "https://%s.blob.core.windows.net", account) : NULL);
    s->azure_signature = variable(s, "AZURE_STORAGE_SAS_TOKEN", NULL);
    read_aws(s);
    return read_numbers(s, err);
}

bool ta_is_listed_origin(const char *list, const char *origin)
{
    for (size_t length; *(list += strspn(list, ", ")); list += length) {
        length = strcspn(list, ", ");
        char pattern[300];
        ta_format(pattern, sizeof pattern, "%s%.*s", memmem(list, length, "://", 3) ? "" : "https://",
                  (int)(length - (list[length - 1] == '/')), list);
        if (ta_same_word(pattern, origin) || fnmatch(pattern, origin, 0) == 0)
            return true;
    }
    return false;
}
