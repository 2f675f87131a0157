# The files of each folder; local.mk says what is made of them.

LIB_FILES = brokerd/lib/acceptor.c brokerd/lib/acceptor.h \
	brokerd/lib/adapter_proto.h brokerd/lib/approver_proto.h \
	brokerd/lib/audit_proto.c brokerd/lib/audit_proto.h \
	brokerd/lib/backoff.c brokerd/lib/backoff.h brokerd/lib/brokerd.h \
	brokerd/lib/channel.c brokerd/lib/channel.h brokerd/lib/command.c \
	brokerd/lib/command.h brokerd/lib/command_proto.h brokerd/lib/config.h \
	brokerd/lib/digest.c brokerd/lib/digest.h brokerd/lib/filter.c \
	brokerd/lib/filter.h brokerd/lib/jsonrpc.c brokerd/lib/jsonrpc.h \
	brokerd/lib/limit.c brokerd/lib/limit.h brokerd/lib/line.c \
	brokerd/lib/line.h brokerd/lib/link_proto.h brokerd/lib/loop.c \
	brokerd/lib/mcp_spec.c brokerd/lib/mcp_spec.h \
	brokerd/lib/policy/condition.c brokerd/lib/policy/condition.h \
	brokerd/lib/policy/count.c brokerd/lib/policy/count.h \
	brokerd/lib/policy/cover.c brokerd/lib/policy/cover.h \
	brokerd/lib/policy/effect.c brokerd/lib/policy/explain.c \
	brokerd/lib/policy/explain.h brokerd/lib/policy/fit.c \
	brokerd/lib/policy/fit.h brokerd/lib/policy/form.c \
	brokerd/lib/policy/form.h brokerd/lib/policy/hash.h \
	brokerd/lib/policy/item.c brokerd/lib/policy/item.h \
	brokerd/lib/policy/judge.c brokerd/lib/policy/judge.h \
	brokerd/lib/policy/loaded.h brokerd/lib/policy/number.c \
	brokerd/lib/policy/number.h brokerd/lib/policy/outlook.c \
	brokerd/lib/policy/path.c brokerd/lib/policy/path.h \
	brokerd/lib/policy/policy.c brokerd/lib/policy/policy.h \
	brokerd/lib/policy/set.c brokerd/lib/policy/set.h \
	brokerd/lib/policy/source.h brokerd/lib/policy/state.c \
	brokerd/lib/policy/state.h brokerd/lib/policy/warn.c \
	brokerd/lib/policy/words.c brokerd/lib/policy/words.h \
	brokerd/lib/programs_proto.h brokerd/lib/secret.c brokerd/lib/secret.h \
	brokerd/lib/server_proto.h brokerd/lib/stream.c brokerd/lib/stream.h \
	brokerd/lib/tls.c brokerd/lib/tls.h

PARENT_FILES = brokerd/parent/approver.c brokerd/parent/approver.h \
	brokerd/parent/audit_file.c brokerd/parent/audit_file.h \
	brokerd/parent/child.c brokerd/parent/child.h brokerd/parent/config.c \
	brokerd/parent/config_file.c brokerd/parent/config_part.c \
	brokerd/parent/config_probe.c brokerd/parent/config_warn.c \
	brokerd/parent/confine.c brokerd/parent/confine.h \
	brokerd/parent/entry.c brokerd/parent/entry.h brokerd/parent/envfile.c \
	brokerd/parent/envfile.h brokerd/parent/expand.c \
	brokerd/parent/expand.h brokerd/parent/frontend.c \
	brokerd/parent/frontend.h brokerd/parent/heading.c \
	brokerd/parent/heading.h brokerd/parent/install.c \
	brokerd/parent/install.h brokerd/parent/keeper.c \
	brokerd/parent/keeper.h brokerd/parent/keeper_command.c \
	brokerd/parent/keeper_command.h brokerd/parent/keeper_report.c \
	brokerd/parent/keeper_report.h brokerd/parent/keeper_server.c \
	brokerd/parent/keeper_server.h brokerd/parent/lex.c \
	brokerd/parent/lex.h brokerd/parent/life.c brokerd/parent/life.h \
	brokerd/parent/main.c brokerd/parent/member.c brokerd/parent/member.h \
	brokerd/parent/parent.c brokerd/parent/parent.h brokerd/parent/parse.y \
	brokerd/parent/programs.c brokerd/parent/programs.h \
	brokerd/parent/protect.c brokerd/parent/protect.h \
	brokerd/parent/recipe.c brokerd/parent/recipe.h \
	brokerd/parent/roster.c brokerd/parent/roster.h brokerd/parent/rule.c \
	brokerd/parent/rule.h brokerd/parent/seal.c brokerd/parent/seal.h \
	brokerd/parent/servers.c brokerd/parent/servers.h \
	brokerd/parent/servers_file.c brokerd/parent/servers_file.h \
	brokerd/parent/service.c brokerd/parent/service.h \
	brokerd/parent/setting.c brokerd/parent/setting.h \
	brokerd/parent/setup.c brokerd/parent/setup.h brokerd/parent/slip.c \
	brokerd/parent/slip.h brokerd/parent/spawn.c brokerd/parent/spawn.h \
	brokerd/parent/tokens.c brokerd/parent/tokens.h brokerd/parent/view.c \
	brokerd/parent/view.h brokerd/parent/zone.c brokerd/parent/zone.h

CTL_FILES = brokerd/ctl/ask.c brokerd/ctl/ask.h brokerd/ctl/chain.c \
	brokerd/ctl/chain.h brokerd/ctl/check.c brokerd/ctl/check.h \
	brokerd/ctl/ctl.c brokerd/ctl/ctl.h brokerd/ctl/finding.c \
	brokerd/ctl/finding.h brokerd/ctl/history.c brokerd/ctl/history.h \
	brokerd/ctl/inventory.c brokerd/ctl/inventory.h brokerd/ctl/link.c \
	brokerd/ctl/link.h brokerd/ctl/login.c brokerd/ctl/login.h \
	brokerd/ctl/options.c brokerd/ctl/options.h brokerd/ctl/past.c \
	brokerd/ctl/past.h brokerd/ctl/pending.c brokerd/ctl/pending.h \
	brokerd/ctl/preview.c brokerd/ctl/preview.h brokerd/ctl/proc.c \
	brokerd/ctl/proc.h brokerd/ctl/reader.c brokerd/ctl/reader.h \
	brokerd/ctl/redirect.c brokerd/ctl/redirect.h brokerd/ctl/rehearse.c \
	brokerd/ctl/rehearse.h brokerd/ctl/rejudge.c brokerd/ctl/rejudge.h \
	brokerd/ctl/replay.c brokerd/ctl/replay.h brokerd/ctl/ruling.c \
	brokerd/ctl/ruling.h brokerd/ctl/run.c brokerd/ctl/run.h \
	brokerd/ctl/scratch.c brokerd/ctl/scratch.h brokerd/ctl/show.c \
	brokerd/ctl/show.h brokerd/ctl/signature.c brokerd/ctl/signature.h \
	brokerd/ctl/source.c brokerd/ctl/source.h brokerd/ctl/stage.c \
	brokerd/ctl/stage.h brokerd/ctl/story.c brokerd/ctl/story.h \
	brokerd/ctl/table.c brokerd/ctl/table.h brokerd/ctl/tape.c \
	brokerd/ctl/tape.h brokerd/ctl/terminal.c brokerd/ctl/terminal.h \
	brokerd/ctl/text.c brokerd/ctl/text.h brokerd/ctl/tool.c \
	brokerd/ctl/tool.h brokerd/ctl/trace.c brokerd/ctl/trace.h \
	brokerd/ctl/verify.c brokerd/ctl/verify.h

ENGINE_FILES = brokerd/engine/admin.c brokerd/engine/admin.h \
	brokerd/engine/answer.c brokerd/engine/answer.h \
	brokerd/engine/approval.c brokerd/engine/approval.h \
	brokerd/engine/audit.c brokerd/engine/audit.h \
	brokerd/engine/audit_chain.c brokerd/engine/audit_chain.h \
	brokerd/engine/audit_queue.c brokerd/engine/audit_queue.h \
	brokerd/engine/audit_rate.c brokerd/engine/audit_rate.h \
	brokerd/engine/audit_seal.c brokerd/engine/audit_seal.h \
	brokerd/engine/call.c brokerd/engine/call.h brokerd/engine/client.c \
	brokerd/engine/client.h brokerd/engine/conn.c brokerd/engine/conn.h \
	brokerd/engine/deadline.c brokerd/engine/deadline.h \
	brokerd/engine/drain.c brokerd/engine/drain.h brokerd/engine/engine.c \
	brokerd/engine/engine.h brokerd/engine/flow.c brokerd/engine/flow.h \
	brokerd/engine/framing.c brokerd/engine/framing.h \
	brokerd/engine/gate.c brokerd/engine/gate.h brokerd/engine/job.c \
	brokerd/engine/job.h brokerd/engine/journal.c brokerd/engine/journal.h \
	brokerd/engine/knock.c brokerd/engine/knock.h brokerd/engine/link.c \
	brokerd/engine/link.h brokerd/engine/listener.c \
	brokerd/engine/listener.h brokerd/engine/listing.c \
	brokerd/engine/listing.h brokerd/engine/main.c brokerd/engine/method.c \
	brokerd/engine/method.h brokerd/engine/metrics.c \
	brokerd/engine/metrics.h brokerd/engine/outcome.c \
	brokerd/engine/outcome.h brokerd/engine/output.c \
	brokerd/engine/output.h brokerd/engine/peer.c brokerd/engine/peer.h \
	brokerd/engine/peer_tools.c brokerd/engine/peer_tools.h \
	brokerd/engine/pool.c brokerd/engine/pool.h brokerd/engine/programs.c \
	brokerd/engine/programs.h brokerd/engine/provider.c \
	brokerd/engine/provider.h brokerd/engine/question.c \
	brokerd/engine/question.h brokerd/engine/queue.c \
	brokerd/engine/queue.h brokerd/engine/quota.c brokerd/engine/quota.h \
	brokerd/engine/record.c brokerd/engine/record.h brokerd/engine/rpc.c \
	brokerd/engine/rpc.h brokerd/engine/run.c brokerd/engine/run.h \
	brokerd/engine/sandbox.c brokerd/engine/sandbox.h \
	brokerd/engine/server.c brokerd/engine/server.h \
	brokerd/engine/server_call.c brokerd/engine/server_call.h \
	brokerd/engine/server_life.c brokerd/engine/server_life.h \
	brokerd/engine/server_method.c brokerd/engine/server_method.h \
	brokerd/engine/server_state.c brokerd/engine/server_state.h \
	brokerd/engine/server_tools.c brokerd/engine/server_tools.h \
	brokerd/engine/server_warn.c brokerd/engine/server_warn.h \
	brokerd/engine/session.c brokerd/engine/session.h \
	brokerd/engine/shelf.c brokerd/engine/shelf.h brokerd/engine/store.c \
	brokerd/engine/store.h brokerd/engine/trail.c brokerd/engine/trail.h \
	brokerd/engine/zone.c brokerd/engine/zone.h

FRONTEND_FILES = brokerd/frontend/conn.c brokerd/frontend/conn.h \
	brokerd/frontend/frontend.c brokerd/frontend/frontend.h \
	brokerd/frontend/head.c brokerd/frontend/head.h \
	brokerd/frontend/http.c brokerd/frontend/http.h \
	brokerd/frontend/link.c brokerd/frontend/link.h \
	brokerd/frontend/listener.c brokerd/frontend/listener.h \
	brokerd/frontend/main.c brokerd/frontend/response.c \
	brokerd/frontend/response.h brokerd/frontend/sandbox.c \
	brokerd/frontend/sandbox.h brokerd/frontend/tls_stream.c \
	brokerd/frontend/tls_stream.h brokerd/frontend/websocket.c \
	brokerd/frontend/websocket.h

FRONTEND_MCP_FILES = brokerd/frontend/mcp_body.c brokerd/frontend/mcp_body.h \
	brokerd/frontend/mcp_http.c brokerd/frontend/mcp_http.h \
	brokerd/frontend/mcp_image.c brokerd/frontend/mcp_image.h \
	brokerd/frontend/mcp_party.c brokerd/frontend/mcp_party.h \
	brokerd/frontend/mcp_question.c brokerd/frontend/mcp_question.h \
	brokerd/frontend/mcp_relay.c brokerd/frontend/mcp_relay.h \
	brokerd/frontend/mcp_reply.c brokerd/frontend/mcp_reply.h \
	brokerd/frontend/mcp_revision.c brokerd/frontend/mcp_revision.h \
	brokerd/frontend/mcp_server.c brokerd/frontend/mcp_server.h \
	brokerd/frontend/mcp_stdio.c brokerd/frontend/mcp_stdio.h \
	brokerd/frontend/mcp_task.c brokerd/frontend/mcp_task.h \
	brokerd/frontend/mcp_tools.c brokerd/frontend/mcp_tools.h

ADAPTER_FILES = brokerd/adapter/backend.c brokerd/adapter/backend.h \
	brokerd/adapter/doc.c brokerd/adapter/doc.h brokerd/adapter/doc_yaml.c \
	brokerd/adapter/doc_yaml.h brokerd/adapter/fields.c \
	brokerd/adapter/fields.h brokerd/adapter/gather.c \
	brokerd/adapter/gather.h brokerd/adapter/http.c brokerd/adapter/http.h \
	brokerd/adapter/listing.c brokerd/adapter/listing.h \
	brokerd/adapter/main.c brokerd/adapter/mcp.c brokerd/adapter/mcp.h \
	brokerd/adapter/mcp_body.c brokerd/adapter/mcp_body.h \
	brokerd/adapter/mcp_call.c brokerd/adapter/mcp_call.h \
	brokerd/adapter/mcp_greet.c brokerd/adapter/mcp_greet.h \
	brokerd/adapter/mcp_header.c brokerd/adapter/mcp_header.h \
	brokerd/adapter/mcp_list.c brokerd/adapter/mcp_list.h \
	brokerd/adapter/mcp_message.c brokerd/adapter/mcp_message.h \
	brokerd/adapter/mcp_pipe.c brokerd/adapter/mcp_pipe.h \
	brokerd/adapter/mcp_remote.c brokerd/adapter/mcp_remote.h \
	brokerd/adapter/mcp_request.c brokerd/adapter/mcp_request.h \
	brokerd/adapter/mcp_resource.c brokerd/adapter/mcp_resource.h \
	brokerd/adapter/mcp_result.c brokerd/adapter/mcp_result.h \
	brokerd/adapter/mcp_session.c brokerd/adapter/mcp_session.h \
	brokerd/adapter/mcp_status.c brokerd/adapter/mcp_status.h \
	brokerd/adapter/mcp_task.c brokerd/adapter/mcp_task.h \
	brokerd/adapter/mcp_tool.c brokerd/adapter/mcp_tool.h \
	brokerd/adapter/oauth.c brokerd/adapter/oauth.h \
	brokerd/adapter/oauth_discover.c brokerd/adapter/oauth_discover.h \
	brokerd/adapter/oauth_entry.c brokerd/adapter/oauth_entry.h \
	brokerd/adapter/oauth_fetch.c brokerd/adapter/oauth_fetch.h \
	brokerd/adapter/oauth_jwt.c brokerd/adapter/oauth_jwt.h \
	brokerd/adapter/oauth_login.c brokerd/adapter/oauth_login.h \
	brokerd/adapter/oauth_register.c brokerd/adapter/oauth_register.h \
	brokerd/adapter/oauth_store.c brokerd/adapter/oauth_store.h \
	brokerd/adapter/oauth_text.c brokerd/adapter/oauth_text.h \
	brokerd/adapter/oauth_token.c brokerd/adapter/oauth_token.h \
	brokerd/adapter/openapi.c brokerd/adapter/openapi.h \
	brokerd/adapter/openapi_list.c brokerd/adapter/openapi_list.h \
	brokerd/adapter/openapi_op.c brokerd/adapter/openapi_op.h \
	brokerd/adapter/openapi_reply.c brokerd/adapter/openapi_reply.h \
	brokerd/adapter/openapi_request.c brokerd/adapter/openapi_request.h \
	brokerd/adapter/openapi_schema.c brokerd/adapter/openapi_schema.h \
	brokerd/adapter/openapi_style.c brokerd/adapter/openapi_style.h \
	brokerd/adapter/origin.c brokerd/adapter/origin.h \
	brokerd/adapter/sandbox.c brokerd/adapter/sandbox.h \
	brokerd/adapter/shell.c brokerd/adapter/shell.h brokerd/adapter/skim.c \
	brokerd/adapter/skim.h brokerd/adapter/sse.c brokerd/adapter/sse.h \
	brokerd/adapter/transfer.c brokerd/adapter/transfer.h \
	brokerd/adapter/url.c brokerd/adapter/url.h brokerd/adapter/words.c \
	brokerd/adapter/words.h

dist_man_MANS += brokerd/adapter/brokerd-oauth.7 \
	brokerd/adapter/brokerd-openapi.7 brokerd/brokerd-mcp.7 \
	brokerd/brokerd-security.7 brokerd/brokerd-servers.7 brokerd/brokerd.8 \
	brokerd/ctl/brokerctl.8 brokerd/engine/brokerd-audit.7 \
	brokerd/engine/brokerd-programs.7 brokerd/engine/brokerd-protocol.7 \
	brokerd/lib/policy/brokerd-policy.7 brokerd/parent/brokerd.conf.5
