# An operator copies these into place; "make install" leaves /etc alone.

EXTRA_DIST += etc/bootstrap etc/brokerd.apparmor etc/brokerd.conf \
	etc/brokerd.logrotate etc/brokerd.rc etc/docker/Dockerfile \
	etc/docker/Dockerfile.dockerignore etc/docker/brokerd.conf \
	etc/docker/seccomp.json etc/examples/iso3166/run \
	etc/examples/iso3166/top5.lua etc/examples/mcp/job.js \
	etc/examples/mcp/join.lua etc/examples/mcp/package.json \
	etc/examples/mcp/servers.json etc/examples/node/orchestrator.js \
	etc/examples/node/package-lock.json etc/examples/node/package.json \
	etc/examples/policy/banking.conf etc/examples/policy/slack.conf \
	etc/examples/policy/travel.conf etc/examples/policy/workspace.conf \
	etc/examples/python/orchestrator.py etc/kubernetes.yaml \
	etc/systemd/brokerd.service etc/systemd/brokerd.sysusers
