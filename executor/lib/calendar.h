/* The Gregorian calendar. */

#ifndef CALENDAR_H
#define CALENDAR_H

#include <stdint.h>
#include <time.h>

#define CALENDAR_DAY 86400 /* seconds */

int64_t calendar_days(int year, int month, int day);
int calendar_weekday(int64_t days);
void calendar_split(int64_t seconds, struct tm *tm);

#endif
