#ifndef LOG_H
#define LOG_H

#include "buf.h"

#define LOG_LINE_MAX 1024

enum log_target {
	LOG_TO_STDERR,
	LOG_TO_SYSLOG,
	LOG_TO_PARENT /* stderr is a datagram socket that the parent reads */
};

void log_init(enum log_target new_target, const char *name);
void log_setverbose(int level);
enum log_target log_gettarget(void);
int log_getverbose(void);
void log_line(int priority, const char *text);
void log_warn(const char *format, ...) PRINTFLIKE(1, 2);
void log_warnx(const char *format, ...) PRINTFLIKE(1, 2);
void log_info(const char *format, ...) PRINTFLIKE(1, 2);
void log_debug(const char *format, ...) PRINTFLIKE(1, 2);
_Noreturn void fatal(const char *format, ...) PRINTFLIKE(1, 2);
_Noreturn void fatalx(const char *format, ...) PRINTFLIKE(1, 2);

#endif
