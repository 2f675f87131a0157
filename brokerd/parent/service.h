#ifndef SERVICE_H
#define SERVICE_H

void service_detach(void);
void service_ready(const char *);
void service_notify(const char *);
void service_exit(void);

#endif
