#ifndef SERVICE_H
#define SERVICE_H

void service_detach(void);
void service_ready(const char *path);
void service_notify(const char *state);
void service_exit(void);

#endif
