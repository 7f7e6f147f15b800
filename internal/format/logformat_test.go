package format

import (
	"strconv"
	"strings"
	"testing"
)

func logFormat(directive, key string) string {
	return "timezone: UTC, log-format: " + strconv.Quote(directive) + ", key: [" + key + "]"
}

func TestLogFormatAsPasted(t *testing.T) {
	const line = `192.0.2.1 - bo b [01/Mar/2026:10:00:00 +0100] "GET /a?b=\"1 HTTP/1.1" 200 - "curl \"8\"" 0.250` + "\n"
	var examples []example
	for name, directive := range map[string]string{
		"bare": `$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent "$http_user_agent" ${request_time}`,
		"nginx": "log_format main escape=default '$remote_addr - $remote_user [$time_local] ' # it's who\r\n" +
			"\t\"\\\"$request\\\" $status \"\n '$body_bytes_sent \"$http_user_agent\" $request_time';\n",
		"strings":     `'$remote_addr - $remote_user [$time_local] "$request" ' '$status $body_bytes_sent "$http_user_agent" $request_time';`,
		"bare Apache": `%h %l %u %t "%r" %>s %b "%{User-Agent}i" %T`,
		"escaped":     `%a %l %u %t \"%r\" %s %B \"%!200,304{user-agent}i\" %{s}T`,
		"Apache":      "LogFormat \"%h %l %u %t \\\"%r\\\" \\\n%>s %b \\\"%{User-Agent}i\\\" %T\" timed",
		"string":      `"%h %l %u %t \"%r\" %>s %b \"%{User-Agent}i\" %T" timed`,
		"CustomLog":   `CustomLog "${DIR}/a.log" "%h %l %u %t \"%r\" %>s %b \"%{User-Agent}i\" %T" env=!quiet`,
	} {
		examples = append(examples, example{
			name: name, job: logFormat(directive, "client, user, method, url, path, protocol, status, bytes, agent, request_time"), input: line + line[:40] + "\n",
			want: `192.0.2.1|bo b|GET|/a?b="1|/a|HTTP/1.1|200|0|curl "8"|0.250 @2026-03-01 09:00:00; rejected at 95: it does not match --log-format at time_local`,
		})
	}
	run(t, examples)
}

func TestLogFormatValues(t *testing.T) {
	run(t, []example{
		{name: "lists", job: logFormat(`$http_x_forwarded_for $upstream_addr $upstream_status $status`, "client, upstream_addr, upstream_status"),
			input: "192.0.2.1, 10.0.0.1 a:80, b:80 : c:80 502, 502 : 200 200\n- - - 404\n", want: "192.0.2.1|a:80, b:80 : c:80|502, 502 : 200; -|-|-"},
		{name: "spaces without quotes", job: logFormat(`$time_local $request $status $http_user_agent $request_time`, "path, agent, request_time"),
			input: "01/Mar/2026:10:00:00 +0000 GET /a HTTP/1.1 200 Some 5.0 (X) 0.1\n", want: "/a|Some 5.0 (X)|0.1 @2026-03-01 10:00:00"},
		{name: "a URL in pieces", job: logFormat(`$msec $scheme://$host$uri$is_args$args $status`, "vhost, url, path, args"),
			input: "1772359200.123 https://a.example/b?c=1 200\n1772359200.123 http://a.example/ 200\n",
			want:  "a.example|/b?c=1|/b|c=1 @2026-03-01 10:00:00; a.example|/|/| @2026-03-01 10:00:00"},
		{name: "Apache's own stamp", job: logFormat(`%v:%p %{%d.%m.%Y %T}t.%{msec_frac}t %{%z}t %U%q %D 100%%`, "vhost, server_port, url, request_time_us"),
			input: "a.example:443 01.03.2026 10:00:00.123 +0200 /b?c 7 100%\n", want: "a.example|443|/b?c|7 @2026-03-01 08:00:00"},
		{name: "tabs", job: logFormat(`$time_iso8601\t$http_user_agent\t$sent_http_etag`, "agent, sent_http_etag"),
			input: "2026-03-01T10:00:00+00:00\ta b\t\n", want: "a b| @2026-03-01 10:00:00"},
		{name: "JSON", job: logFormat(`log_format j escape=json '{"a":"$http_user_agent","s":$status}';`, "agent, status"),
			input: `{"a":"x\",\"s\":1","s":200}` + "\n", want: `x","s":1|200`},
		{name: "spaces at the end", job: logFormat(`$status $request_time`, "request_time"), input: "200 0.1 \n", want: "0.1"},
		{name: "more than the format has", job: logFormat(`"$request" $status $request_time`, "status"),
			input: "\"-\" 400 0.1 0.2\n", want: "rejected at 0: it does not match --log-format at request_time"},
		{name: "columns swapped", job: logFormat(`$remote_addr $host $status`, "host"), input: "a.example 192.0.2.1 200\n",
			refusal: `its remote_addr would be "a.example"`, tooFew: true, want: "192.0.2.1"},
	})
}

func TestLogFormatRefusals(t *testing.T) {
	for directive, want := range map[string]string{
		`combined`:                 "--format access",
		`%>s %Y`:                   "no directive %Y",
		`log_format a '$status`:    "quotes closed",
		`$status$request_time`:     "nothing tells where one ends",
		`$host`:                    `no field "status"`,
		"$status\n  $request_time": "line break",
	} {
		if err := Check(compile(t, logFormat(directive, "status"))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", directive, err, want)
		}
	}
}
