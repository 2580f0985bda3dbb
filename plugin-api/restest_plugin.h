/* A restest plugin as a native library, protocol 1. All text is UTF-8. */
#include <stddef.h>
#include <stdint.h>

/* Hands text to the host, which copies it. Valid only during the call. */
typedef void (*restest_text)(void *host, const char *text, size_t length);

/* Calls never overlap, but may come from different threads.
   Return 0 after passing the JSON result to `reply`, or 1 after passing it an error message.
   Any other value says that the plugin is broken; the host then calls `initialize` again. */
int32_t restest_plugin_v1(const char *method, const char *params, void *host, restest_text reply, restest_text log);
