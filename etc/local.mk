include etc/sources.mk

dist_man_MANS += etc/brokerd-deploy.7 etc/clients/brokerd-clients.7
