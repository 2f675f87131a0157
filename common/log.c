/*
 * Logging, for all but the executor.  Confined processes pass their lines to
 * the parent, so that they need no connection to syslog and never wait for it.
 */

#include <sys/socket.h>

#define LIBBSD_OPENBSD_VIS
#include <bsd/vis.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>

#include "log.h"

static enum log_target target = LOG_TO_STDERR;
static const char *process = "brokerd";
static int threshold = LOG_INFO;

void
log_init(enum log_target new_target, const char *name)
{
	target = new_target;
	process = name;
	if (target == LOG_TO_SYSLOG)
		openlog(name, LOG_PID | LOG_NDELAY, LOG_DAEMON);
}

/* Below 0: warnings alone.  Above 0: debugging too. */
void
log_setverbose(int level)
{
	if (level == 0)
		threshold = LOG_INFO;
	else
		threshold = level > 0 ? LOG_DEBUG : LOG_WARNING;
}

enum log_target
log_gettarget(void)
{
	return (target);
}

int
log_getverbose(void)
{
	if (threshold == LOG_INFO)
		return (0);
	return (threshold == LOG_DEBUG ? 1 : -1);
}

/* Whatever bytes the text holds, it comes out as one printable line. */
void
log_line(int priority, const char *text)
{
	char line[4 * LOG_LINE_MAX + 1];
	int len;

	if (priority > threshold)
		return;
	if (target == LOG_TO_PARENT) {
		len = snprintf(line, sizeof(line), "<%d>%s: %.*s", priority,
		    process, LOG_LINE_MAX, text);
		if (len > 0)
			(void)send(STDERR_FILENO, line, len,
			    MSG_DONTWAIT | MSG_NOSIGNAL);
		return;
	}
	if (strvisx(line, text, strnlen(text, LOG_LINE_MAX),
		VIS_CSTYLE | VIS_OCTAL | VIS_NL | VIS_TAB) == -1)
		return;
	if (target == LOG_TO_SYSLOG)
		syslog(priority, "%s", line);
	else
		(void)fprintf(stderr, "%s: %s\n", process, line);
}

static void
log_format(int priority, int error, const char *format, va_list ap)
{
	char text[LOG_LINE_MAX];
	int len, saved = errno;

	if (priority > threshold)
		return;
	len = vsnprintf(text, sizeof(text), format, ap);
	if (error != 0 && len >= 0 && (size_t)len < sizeof(text))
		(void)snprintf(text + len, sizeof(text) - len, ": %s",
		    strerror(error));
	log_line(priority, len < 0 ? format : text);
	errno = saved;
}

#define LOG_ARGUMENTS(priority, error)                   \
	do {                                             \
		va_list ap;                              \
		va_start(ap, format);                    \
		log_format(priority, error, format, ap); \
		va_end(ap);                              \
	} while (0)

void
log_warn(const char *format, ...)
{
	LOG_ARGUMENTS(LOG_WARNING, errno);
}

void
log_warnx(const char *format, ...)
{
	LOG_ARGUMENTS(LOG_WARNING, 0);
}

void
log_info(const char *format, ...)
{
	LOG_ARGUMENTS(LOG_INFO, 0);
}

void
log_debug(const char *format, ...)
{
	LOG_ARGUMENTS(LOG_DEBUG, 0);
}

void
fatal(const char *format, ...)
{
	LOG_ARGUMENTS(LOG_CRIT, errno);
	_exit(1);
}

void
fatalx(const char *format, ...)
{
	LOG_ARGUMENTS(LOG_CRIT, 0);
	_exit(1);
}
