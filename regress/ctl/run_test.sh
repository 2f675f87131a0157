#!/usr/bin/env atf-sh
# brokerctl run, and the command line.
# shellcheck shell=sh disable=SC2016 # tools' commands are for their own shell

# completes OUTPUT PROGRAM [option ...]
completes() {
	printf '%s' "$2" >program.lua
	printf '%b' "$1" >expected
	shift 2
	atf_check -o file:expected -e ignore brokerctl run "$@" program.lua
}

# fails STATUS PATTERN PROGRAM [option ...]
fails() {
	status=$1 pattern=$2
	printf '%s' "$3" >program.lua
	shift 3
	atf_check -s "exit:$status" -o ignore -e "match:$pattern" \
	    brokerctl run "$@" program.lua
}

# refused PATTERN word ...
refused() {
	pattern=$1
	shift
	atf_check -s exit:2 -e "match:$pattern" brokerctl "$@"
}

# eventually command ...
eventually() {
	for _ in $(seq 600); do
		"$@" && return
		sleep 0.05
	done
	atf_fail "gave up waiting for: $*"
}

# gone PIDFILE
gone() {
	! grep -qs '^State:.[^Z]' "/proc/$(cat "$1")/status"
}

SLEEPER='sleeper=sleep 100 & echo $! >pid.new; mv pid.new sleeper.pid; wait'
AWAIT='await=until [ -e sleeper.pid ]; do sleep 0.02; done; echo 1'

atf_test_case prints_output_then_value
prints_output_then_value_body() {
	completes 'a\n{"sum":3}\n' 'print("a") return {sum = 1 + 2}'
	completes 'a\n"b"\n' 'io.write("a") return "b"'
	completes 'a' 'io.write("a")'
	completes '' ''
	echo 'io.stderr:write("aside") return false' >program.lua
	atf_check -o 'inline:false\n' -e match:aside brokerctl run - <program.lua
	atf_check -o 'match:^\{.*"stderr":"aside".*\}$' -e not-match:aside \
	    brokerctl -j run program.lua
}

atf_test_case exit_status_tells_whose_fault
exit_status_tells_whose_fault_body() {
	fails 1 'program.lua: .*2: boom' "$(printf '\nerror("boom")')"
	fails 1 'program.lua: .*near' 'return return'
	fails 1 'program.lua: .*(time|ms)' 'while true do end' -l timeout_ms=50
	fails 1 'memory' 'return ("x"):rep(1 << 30)' -o 'limit memory 16M'
	fails 1 'calls: t \(2 times ok\), u \(error\)$' \
	    'tools.t() tools.t() tools.u()' -t t=cat -t u=false
	fails 0 '[0-9]+ bytes of stdout were dropped' \
	    'print(("x"):rep(5000))' -l output_bytes=1024
	fails 2 'speed' '' -l speed=1
	fails 2 'nonsense' '' -o 'limit nonsense 1'
	fails 2 'large|limit' "--$(seq -s ' ' 99999)" \
	    -o 'limit output 1K' -o 'limit message 128K'
	echo 'print(1)' >program.lua
	atf_check -s exit:2 -e 'match:No space' \
	    -x 'brokerctl run program.lua >/dev/full'
	echo 'tools.t()' >program.lua
	atf_check -s exit:2 -e 'match:standard output is closed' \
	    -x 'brokerctl run -t "t=touch ran; echo 1" program.lua >&-'
	atf_check test ! -e ran
}

atf_test_case usage_errors_name_the_cause
usage_errors_name_the_cause_body() {
	: >empty.lua
	atf_check -o match:usage: brokerctl --help
	refused usage:
	refused 'no command is called "walk"' walk
	refused 'run needs a file' run
	refused '"b" is one word too many' run a b
	refused 'status does not take -t' status -t a=b
	refused '-f may be given once' run -f a -f b empty.lua
	refused 'private brokerd' run -s a -o 'pool 1' empty.lua
	refused 'absent.lua: No such file' run absent.lua
	refused 'Is a directory' run .
	refused 'larger than any message' run /dev/zero
	refused 'expected name=command' run -t name empty.lua
	refused '-t a is given twice' run -t a=b -t a=c empty.lua
	refused 'whole number' run -l timeout_ms=5s empty.lua
	refused '-i takes JSON' run -i '{a:1}' empty.lua
	refused 'cannot both' run -i @- -
	refused 'not a number' kill -s absent.sock first
	refused 'absent.sock: No such file.*-s' status -s absent.sock
}

atf_test_case values_cross_byte_for_byte
values_cross_byte_for_byte_body() {
	json='{"z":9007199254740993,"a":[],"n":null,"o":{},"m":-9223372036854775808}'
	completes "$json\n" 'return tools.echo(input)' -i "$json" \
	    -t 'echo=tee args'
	atf_check -o "inline:$json\n" cat args
	completes '3000000\n' 'return #tools.echo{("x"):rep(3000000)}[1]' \
	    -t echo=cat
	completes '7\n' 'return tools.deaf{("x"):rep(3000000)}' -t 'deaf=echo 7'
}

atf_test_case files_as_people_save_them
files_as_people_save_them_body() {
	printf '\357\273\277#!/usr/bin/lua\r\n\r\nreturn input.a..[[\r\nx\r\n]]' >a.lua
	printf '\357\273\277{\r\n "a": "\303\251"\r\n}\r\n\r\n' >a.json
	atf_check -o 'inline:"éx\\n"\n' -e ignore brokerctl run a.lua -i @a.json
	completes '{"a":"é"}\n' 'return tools.t()' -t 't=cat a.json'
	printf '\n\nreturn "\351"' >latin1.lua
	refused 'latin1.lua:3: byte 0xe9 is not UTF-8' run latin1.lua
	echo 'return 1' | iconv -t UTF-16 >wide.lua
	refused 'UTF-16' run wide.lua
	printf '{\n"a": 1,\n}' >bad.json
	refused 'bad.json:3: not JSON' run -i @bad.json a.lua
}

atf_test_case tool_failures_name_the_cause
tool_failures_name_the_cause_body() {
	cat >program.lua <<-'EOF'
	for _, name in ipairs{"status", "signal", "text", "mute", "flood", "absent"} do
		print(select(2, pcall(tools[name])))
	end
	EOF
	atf_check -e 'match:no luck' \
	    -o 'match:status.*exited with status 3: no luck' \
	    -o 'match:signal.*killed by signal 9' \
	    -o 'match:text.*not JSON: .* at byte 3' \
	    -o 'match:mute.*printed nothing' \
	    -o 'match:flood.*more than [0-9]+ bytes' \
	    -o 'match:absent.*status 127: .*not found' \
	    brokerctl run -o 'limit message 1M' \
	    -t 'status=echo 1; echo no luck >&2; exit 3' -t 'signal=kill -9 $$' \
	    -t 'text=echo [1,NaN]' -t mute=: -t flood=yes -t absent=./absent \
	    program.lua
	fails 1 'get_user' 'tools.get_usr()' -t get_user=cat
	fails 1 'no -t lookup=command' 'tools.lookup()'
}

atf_test_case tools_run_at_once
tools_run_at_once_body() {
	completes '8\n' \
	    'return #parallel.map({1,2,3,4,5,6,7,8}, function() return tools.meet() end)' \
	    -l timeout_ms=30000 \
	    -t 'meet=: >here.$$; until set -- here.*; [ $# = 8 ]; do sleep 0.02; done; echo 1'
}

atf_test_case withdrawn_tool_is_killed
withdrawn_tool_is_killed_body() {
	# The program goes on, and "outlive" ends only once the sleeper has.
	completes '1\n' '
	    pcall(parallel, function() tools.sleeper() end,
	        function() tools.await() error("enough") end)
	    return tools.outlive()' -l timeout_ms=30000 -t "$SLEEPER" -t "$AWAIT" \
	    -t 'outlive=while grep -qs "^State:.[^Z]" /proc/$(cat sleeper.pid)/status
	        do sleep 0.02; done; echo 1'
	completes '1\n' 'return tools.t()' -t 't=sleep 100 & echo $! >left.pid; echo 1'
	eventually gone left.pid
}

atf_test_case output_streams_and_signal_ends_tools
output_streams_and_signal_ends_tools_body() {
	echo 'print("early") tools.sleeper()' >program.lua
	brokerctl run -t "$SLEEPER" program.lua >output &
	pid=$!
	eventually grep -q early output
	eventually test -e sleeper.pid
	tr ' ' '\n' <"/proc/$pid/task/$pid/children" | head -n 1 >brokerd.pid
	gone brokerd.pid && atf_fail "found no private brokerd"
	kill "$pid"
	wait "$pid"
	atf_check_equal $? 143
	eventually gone sleeper.pid
	eventually gone brokerd.pid
}

atf_test_case program_cannot_drive_a_terminal
program_cannot_drive_a_terminal_body() {
	completes '\\u001b[2J\\u009b\\u0000\\u000dx\té\r\n"\\u007f\\u0085"\n' \
	    'io.write("\27[2J\u{9b}\0\rx\té\r") tools.t() print() return "\127\u{85}"' \
	    -t t=cat
	completes '\033[1m\0' 'io.write("\27[1m\0")' -r
	printf %s 'io.stderr:write("\27a") tools.t() error("\27c")' >program.lua
	atf_check -s exit:1 -e "not-match:$(printf '\033')" \
	    -e 'match:u001ba' -e 'match:u001bb' -e 'match:u001bc' \
	    brokerctl run -r -t 't=printf "\033b" >&2; echo 1' program.lua
}

atf_init_test_cases() {
	for name in prints_output_then_value exit_status_tells_whose_fault \
	    usage_errors_name_the_cause values_cross_byte_for_byte \
	    files_as_people_save_them tool_failures_name_the_cause \
	    tools_run_at_once withdrawn_tool_is_killed \
	    output_streams_and_signal_ends_tools \
	    program_cannot_drive_a_terminal; do
		atf_add_test_case "$name"
	done
}
