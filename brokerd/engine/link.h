#ifndef LINK_H
#define LINK_H

/* "lost" is called once, when this frontend has gone or broken the rules. */
void link_attach(int fd, void (*lost)(void));
void link_enable(void);
void link_reload(void);
int link_settled(void);

#endif
