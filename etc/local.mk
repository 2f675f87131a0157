include etc/sources.mk

dist_man_MANS += etc/brokerd-deploy.7
