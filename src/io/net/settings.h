/* What the environment says, copied when a client starts. */
#ifndef TA_IO_NET_SETTINGS_H
#define TA_IO_NET_SETTINGS_H

#include "io/net/words.h"

/* Text that is not set, and has no default, is NULL. */
typedef struct {
    const char *key, *secret, *token, *region, *endpoint, *addressing;
    const char *delegated; /* the profile's setting for a way to get keys that is not followed here */
} ta_aws_values;

typedef struct {
    ta_arena memory;
    int connections, retries;
    double stall_seconds;
    const char *ca_file, *ca_folder, *proxy, *https_proxy, *proxy_user;
    const char *netrc_file, *netrc_hosts, *earthdata_token, *earthdata_hosts;
    const char *planetary_hosts, *planetary_url, *planetary_key;
    const char *gs_endpoint, *azure_endpoint, *azure_signature;
    struct {
        ta_aws_values given;
        const char *profile, *credentials_file, *config_file, *ca_file;
        bool anonymous, plain_http, requester_pays;
    } aws;
} ta_net_settings;

/* Free its memory even after a failure. */
ta_status ta_read_net_settings(ta_net_settings *zeroed, ta_error *err);

/* Whether "https://host[:port]" is in a list such as "a.example, *.b.example, http://127.0.0.1:8000". */
bool ta_is_listed_origin(const char *list, const char *origin);

#endif
