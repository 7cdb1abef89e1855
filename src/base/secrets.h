/* Keeping URLs' passwords and signatures out of text. */
#ifndef TA_BASE_SECRETS_H
#define TA_BASE_SECRETS_H

#include <stddef.h>

/* Of the "user:password@" with which the text after a URL's "://" starts, or 0. */
size_t ta_url_user_length(const char *authority);

/*
 * Takes the user part, query and fragment out of each URL in a message. Each ends at white space, so this is
 * for text that quotes what a user gave, whatever it was. A known URL goes through ta_url_shown().
 */
void ta_hide_secrets(char *text);

#endif
