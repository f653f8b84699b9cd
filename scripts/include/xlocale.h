/*
 * Servers built against glibc older than 2.26 include this header, which newer versions
 * have folded into locale.h.  It is searched last, so a system's own takes precedence.
 */
#include <locale.h>
