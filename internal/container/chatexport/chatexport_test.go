package chatexport

import (
	"bufio"
	"errors"
	"strings"
	"testing"
)

func decode(export string, users SlackUsers, fields ...string) (string, error) {
	var text strings.Builder
	out := bufio.NewWriter(&text)
	err := errors.Join(Decode(out, strings.NewReader(export), users, fields), out.Flush())
	return strings.NewReplacer("\x1f", "|", "\x1e\n", "notice\n").Replace(text.String()), err
}

func TestMessages(t *testing.T) {
	users := SlackUsers{}
	if err := users.Read(strings.NewReader(`[{"id":"U1","name":"ann","real_name":"Ann Lee"},{"id":"U2","name":"bo","deleted":true,"profile":{"real_name":"Bo Ek"}}]`)); err != nil {
		t.Fatal(err)
	}
	for export, want := range map[string]string{
		`{"name":"Club","id":7,"messages":[
		  {"id":1,"type":"message","date":"2026-03-14T11:00:00","date_unixtime":"1773482400","from":"Ann","from_id":"user1","text":["see ",{"type":"bold","text":"this"}]},
		  {"id":2,"type":"service","date":"2026-03-14T11:01:00","actor":"Bo","text":""},
		  {"id":3,"type":"message","date":"2026-03-14T11:02:00","from":null,"from_id":42,"photo":"a.jpg","text":""}]}`: "2026-03-14T10:00:00Z|Ann|see this|\nnotice\n2026-03-14T11:02:00|42||\n",
		`{"id":7,"messages":[{"id":1,"type":"unsupported"},{"type":"message","date":"2026-03-14T11:00:00","from":"Ann","text":"a\x07 c:\\x"}]}`: "notice\n2026-03-14T11:00:00|Ann|a\a c:\\x|\n",
		`{"guild":{"id":"1"},"channel":{"id":"2","type":"GuildTextChat"},"exportedAt":"now","messages":[
		  {"id":"3","type":"Reply","timestamp":"2026-03-14T12:00:00.12+02:00","content":"hi","author":{"name":"ann","nickname":"Annie"}},
		  {"id":"4","type":"GuildMemberJoin","timestamp":"2026-03-14T12:00:01+02:00","content":"Joined the server.","author":{"name":"bo"}}],"messageCount":2}`: "2026-03-14T10:00:00.12Z|ann|hi|\nnotice\n",
		`[{"subtype":"channel_join","user":"U1","ts":"1773482400.1"},{"user":"U1","text":"<@U2> a &lt; b &amp;lt; <https://example.com|here> <!here>","ts":"1773482401.1"},
		  {"user":"U9","user_profile":{"real_name":"Guest"},"ts":"1773482402.1"},{"subtype":"bot_message","username":"deploy","ts":"1773482403.1"}]`: "notice\n" +
			"2026-03-14T10:00:01Z|Ann Lee|@Bo Ek a < b &lt; here @here|\n2026-03-14T10:00:02Z|Guest||\n2026-03-14T10:00:03Z|deploy||\n",
	} {
		text, err := decode(export, users, "text", "author")
		if _, got, _ := strings.Cut(text, "\n"); got != want || err != nil {
			t.Errorf("%.30s: %q, %v; want %q", export, got, err, want)
		}
	}
}

func TestOtherJSONIsNoChat(t *testing.T) {
	for _, export := range []string{`[{"author":"Ann"}]`, `{"author":"Ann"}`, `{"messages":[{"role":"user","content":"hi"}]}`,
		`{"messages":[{"date":"2026-03-14","author":"Ann","text":"hi"}]}`, `[{"ts":"1773482400","author":"Ann","text":"hi"}]`} {
		if _, err := decode(export, nil); !errors.Is(err, ErrNoChat) {
			t.Errorf("%s: %v", export, err)
		}
	}
}

func TestALaterExportStartsAlikeWhateverTheJobDoesNotRead(t *testing.T) {
	const first = `{"type":"message","date":"2026-03-14T11:00:00","from":"Ann","text":`
	earlier, _ := decode(`{"name":"Club","id":7,"messages":[`+first+`"a"}]}`, nil, "author")
	later, _ := decode(`{"name":"New name","id":7,"messages":[`+first+`"edited","reactions":[{}]},`+first+`"b"}]}`, nil, "author")
	other, _ := decode(`{"name":"Club","id":8,"messages":[`+first+`"a"}]}`, nil, "author")
	if len(later) <= len(earlier) || !strings.HasPrefix(later, earlier) || other == earlier {
		t.Errorf("%q\n%q\n%q", earlier, later, other)
	}
}
