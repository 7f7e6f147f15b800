package cluster

import (
	"fmt"
	"strings"
	"testing"

	"tally/internal/testbed"
)

// A group has keys in every partition, so its answer must not depend on how many there are.
func TestQuestionsHaveTheEmbeddedAnswers(t *testing.T) {
	t.Parallel()
	c, embedded, random := newCluster(t, 1, "", small...), testbed.New(t), testbed.Random(1)
	c.add("reducer")
	events := []byte("at,who,page,ms\n")
	for range 5000 {
		events = fmt.Appendf(events, "%d,u%d,%d,%d\n", 1772323200+random.IntN(3*86400), random.IntN(300), random.IntN(20), random.IntN(1000))
	}
	file, table := c.Write("events.csv", string(events)), c.Write("pages.csv", "id,team\n1,red\n2,red\n3,blue\n99,green\n")
	for _, bed := range []*testbed.Bed{c.Bed, embedded} {
		bed.Must("ingest", "--job=j", "--key=who,page", "--measure=sum:ms,mean:ms,p50:ms,distinct:who", "--time=at", "--timezone=UTC", "--map=local", file)
	}
	for _, question := range []string{
		"top --group=page --top=3 --output=table",
		"top --total --where=who~7",
		"top --where=page>17 --per=page --top=2 --output=table",
		"top --group=length(who) --since=2026-03-02 --show=count/total(count)",
		"dump --group=who --having=count>avg(count)",
		"dump --join=" + table + ":id=page --all --group=team",
		"get --group=page 7 77",
		"series --group=page --where=page<3 --step=1d",
		"trending --group=page --by=sum:ms --since=2026-03-02 --until=2026-03-03",
	} {
		args := append(strings.Fields(question), "--job=j")
		if got, want := c.Must("query", args...).Stdout, embedded.Must("query", args...).Stdout; got != want || got == "" {
			t.Errorf("%s:\n%s\nwant:\n%s", question, got, want)
		}
	}
}
