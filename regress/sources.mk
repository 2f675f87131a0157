# The tests that run from the source tree, and the files that they read.

SCRIPT_TESTS = regress/bench/client_test.py regress/bench/peers_test.py \
	regress/clients/package_test.py regress/ctl/build_test.sh \
	regress/ctl/check_test.py regress/ctl/control_test.py \
	regress/ctl/delivery_test.py regress/ctl/example_test.py \
	regress/ctl/run_test.sh regress/daemon/config_test.py \
	regress/daemon/forbidden_test.py regress/daemon/framing_test.py \
	regress/daemon/inline_test.py regress/daemon/limit_test.py \
	regress/daemon/rpc_test.py regress/daemon/run_test.py \
	regress/daemon/start_test.py regress/faults/alloc_test.py \
	regress/faults/chaos_test.py regress/faults/exhaust_test.py \
	regress/faults/soak_test.py regress/faults/tangle_test.py \
	regress/fuzz/replay_test.py regress/guest/error_test.py \
	regress/guest/json_test.py regress/guest/language_test.py \
	regress/guest/limit_test.py regress/guest/note_test.py \
	regress/guest/parallel_test.py regress/guest/session_test.py \
	regress/guest/stored_test.py regress/guest/tool_test.py \
	regress/launcher/launcher_test.py regress/layout/circle_test.py \
	regress/library/csv_test.py regress/library/describe_test.py \
	regress/library/examples_test.py regress/library/growth_test.py \
	regress/library/misuse_test.py regress/library/number_test.py \
	regress/library/paginate_test.py regress/library/schema_test.py \
	regress/library/shape_test.py regress/library/table_test.py \
	regress/library/text_test.py regress/library/time_test.py \
	regress/library/zone_test.py regress/network/audit_test.py \
	regress/network/clients_test.py regress/network/http_test.py \
	regress/network/policy_test.py regress/network/signal_test.py \
	regress/network/tls_test.py regress/network/websocket_test.py \
	regress/policy/preview_test.py regress/policy/property_test.py \
	regress/policy/slip_test.py regress/policy/verdict_test.py \
	regress/record/log_test.py regress/record/story_test.py \
	regress/record/tenant_test.py regress/record/verify_test.py \
	regress/released/config_test.py regress/session/approval_test.py \
	regress/session/resume_test.py regress/session/session_test.py \
	regress/trial/trial_test.py regress/walls/contain_test.py \
	regress/walls/layout_test.py regress/walls/liar_test.py \
	regress/walls/live_test.py regress/walls/manual_test.py \
	regress/walls/mole_test.py

MCP_TESTS = regress/adapter/fuzz_test.py regress/adapter/list_test.py \
	regress/adapter/load_test.py regress/adapter/result_test.py \
	regress/adapter/session_test.py regress/adapter/silence_test.py \
	regress/adapter/walls_test.py regress/adapter/wire_test.py \
	regress/fuzz/mcp_test.py regress/fuzz/servers_test.py \
	regress/mcp/bridge_test.py regress/mcp/command_test.py \
	regress/mcp/confine_test.py regress/mcp/face_test.py \
	regress/mcp/fault_test.py regress/mcp/file_test.py \
	regress/mcp/http_test.py regress/mcp/liar_test.py \
	regress/mcp/question_test.py regress/mcp/real_test.py \
	regress/mcp/record_test.py regress/mcp/resume_test.py \
	regress/mcp/server_test.py regress/mcp/session_test.py \
	regress/mcp/tenant_test.py regress/oauth/login_test.py \
	regress/oauth/provider_test.py regress/oauth/token_test.py \
	regress/openapi/call_test.py regress/openapi/description_test.py \
	regress/openapi/jupyter_test.py regress/policy/servers_test.py \
	regress/trial/mcp_session_test.py

TEST_FILES = regress/adapter/habits.py regress/adapter/relay.py \
	regress/bench/baseline.py regress/bench/bench.py \
	regress/bench/daemon.py regress/bench/decode.lua \
	regress/bench/guest.py regress/bench/inprocess.js \
	regress/bench/loader.js regress/bench/measure.py \
	regress/bench/package-lock.json regress/bench/package.json \
	regress/bench/peers.py regress/bench/probe.py regress/bench/report.py \
	regress/bench/sdk.js regress/bench/work.py regress/bench/workerd.capnp \
	regress/clients/agents/conda.txt regress/clients/agents/loop.py \
	regress/clients/loop.js regress/clients/package-lock.json \
	regress/clients/package.json regress/clients/scenes.js \
	regress/clients/scenes.py regress/clients/stage.py \
	regress/clients/types.ts regress/ctl/harness.py regress/fuzz/corpus \
	regress/fuzz/corpus.py regress/fuzz/guest.lua \
	regress/fuzz/replaying.py regress/fuzz/run \
	regress/guest/fake_engine.py regress/guest/tables.py \
	regress/lib/atf.py regress/lib/broker.py regress/lib/expect.py \
	regress/lib/host.py regress/lib/install.py regress/lib/load.py \
	regress/lib/procs.py regress/lib/tcp.py regress/lib/web.py \
	regress/library/guest.py regress/mcp/asked.js regress/mcp/client.js \
	regress/mcp/loopback.js regress/mcp/mcplib.py regress/mcp/mock.py \
	regress/mcp/modern.js regress/mcp/package-lock.json \
	regress/mcp/package.json regress/mcp/runner.py \
	regress/mcp/streamable.py regress/network/package-lock.json \
	regress/network/package.json regress/network/vscode_client.js \
	regress/network/ws_client.js regress/oauth/authority.py \
	regress/oauth/conform.py regress/oauth/login.py \
	regress/oauth/package-lock.json regress/oauth/package.json \
	regress/oauth/provider.js regress/openapi/api.py \
	regress/openapi/survey.py regress/policy/model.py \
	regress/record/ledger.py regress/record/released.jsonl \
	regress/released/brokerd.conf regress/run regress/tools \
	regress/trial/facts.py regress/trial/kit.py regress/trial/measure \
	regress/trial/measure_set.py regress/trial/practice_set.py \
	regress/trial/queries.tsv regress/trial/search.py \
	regress/trial/session.py regress/trial/session_set.py \
	regress/trial/sessions/commits.lua regress/trial/sessions/events.lua \
	regress/trial/sessions/latency.lua \
	regress/trial/sessions/reminders.lua \
	regress/trial/sessions/takings.lua regress/trial/trial.py \
	regress/trial/worlds.py regress/walls/analyze regress/walls/coverage \
	regress/walls/explained regress/walls/manual.py
