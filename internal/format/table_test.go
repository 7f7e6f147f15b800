package format

import (
	"math/rand/v2"
	"strings"
	"testing"

	"tally/internal/format/parse"
)

func TestHeadersThatDoNotFitTheirRows(t *testing.T) {
	wide := "a1\tann\t5\tMusic\t60\t7\t4.5" + strings.Repeat("\tx", 20) + "\n"
	run(t, []example{
		{name: "narrow", job: "youtube", input: "clip\tby\tdays\tsort\tlong\tseen\tstars\n" + wide + wide, want: "Music; Music"},
		{name: "narrow and promised", job: "format: csv, key: 2", options: parse.Options{Header: true}, input: "a,b,c\nd,e,f,g,h,i,j\nk,l,m,n,o,p,q\n", want: "e; l"},
		{name: "row names", job: "format: csv, key: v", input: "\"k\",\"v\"\n\"1\",\"a\",\"x\"\n", want: "x", note: "one name short"},
		{name: "bare row names", job: "format: tsv, key: cold", input: "cold\twarm\ngeneA\t1\t2\ngeneB\t3\t4\n", want: "1; 3"},
		{name: "spaced row names", job: "format: fields, key: used", input: "  all used\nMem: 8 3\nSwap: 2 0\n", want: "3; 0"},
		{name: "a delimiter ends each row", job: "format: csv, key: k", input: "k,v\na,x,\nb,y,\n", want: "a; b"},
		{name: "no names of rows", job: "format: csv, key: v", input: "k,v\na,x,1\na,y,2\n", want: "x; y"},
		{name: "either end", job: "format: csv, key: v", input: "id,v\n1,x,p\n2,y,q\n", want: "x; y", refusal: "numbers", tooFew: true},
		{name: "a name twice", job: "format: csv, key: n", input: "k,n,n\na,1,2\n", refusal: "columns 2 and 3"},
		{name: "a name in two cases", job: "format: csv, key: no", input: "No,NO\n1,2\n", refusal: "columns 1 and 2"},
		{name: "another name twice", job: "format: csv, key: [k, 3]", input: "k,n,n\na,1,2\n", want: "a|2"},
	})
}

func TestComments(t *testing.T) {
	const k = "format: csv, key: k"
	run(t, []example{
		{name: "above and between", job: k, input: strings.Repeat("# a, b; c\n", 50) + "k,n\n#first\na,1\n# a,2\n#b,3\n", want: "a; #b; skipped 2"},
		{name: "past the sample", job: k, input: strings.Repeat("# a remark\n", 7000) + "k;n\na;1\n", want: "a"},
		{name: "many between", job: k, input: "k,n\n" + strings.Repeat("# so, then\n", 40) + "a,1\n# of cases,2\n", want: "a; # of cases; skipped 40"},
		{name: "other marks", job: k, input: strings.Repeat("// x\n", 40) + "k,n\na,1\n// y\n//host/b,2\n", want: "a; //host/b; skipped 1"},
		{name: "a marked header", job: k, input: "##format=1,2\n#k\tn\na\t1\n", want: "a"},
		{name: "a header that is a comment", job: "format: csv, key: [k, n]", input: "# made today\n# k,n\na,1\n", want: "a|1"},
		{name: "a column named #", job: k, input: "#,k\n1,a\n", want: "a"},
		{name: "padded", job: k, input: "k,v,w\na,b,c\n# later,,\n", want: "a; skipped 1"},
		{name: "spaced columns", job: "format: fields, key: k", input: strings.Repeat("# x\n", 40) + "k v\n# y\na b\n", want: "a; skipped 1"},
		{name: "hashtags", job: "format: csv, key: 1", input: "#a,1\n#b,2\n", want: "#a; #b"},
		{name: "a column of hashtags", job: k, input: "k\n#a\n# b\n", want: "#a; # b"},
		{name: "no header", job: "format: tsv, key: 1", input: strings.Repeat("# x\n", 40) + "a\t1\n", want: "a"},
	})
}

func TestStrayAndEscapedQuotes(t *testing.T) {
	const tsv, csv = "format: tsv, key: [t, k]", "format: csv, key: [t, k]"
	run(t, []example{
		{name: "strays", job: tsv, input: "n\tt\tk\n1\t\"Low\ta\n2\tTall 7\"\tb\n", want: `"Low|a; Tall 7"|b`},
		{name: "strays far apart", job: tsv, input: "n\tt\tk\n1\t\"Low\ta\n" + strings.Repeat("2\tx\tb\n", 20_000) + "3\t7\"\tc\n", want: `…x|b; 7"|c`},
		{name: "strays among short rows", job: tsv, input: "n\tt\tk\n1\t\"Low\ta\n2\n3\n4\t7\"\tb\n", want: `"Low|a; |; |; 7"|b`},
		{name: "strays in a row", job: tsv, input: "t\tk\n\"Low\t7\"\na\tb\n", want: `"Low|7"; a|b`},
		{name: "strays between commas", job: csv, input: "n,t,k\n1,\"Low,a\n2,x,b\n3,y,b\n4,7\",c\n", want: `"Low|a; x|b; y|b; 7"|c`},
		{name: "a quoted tab", job: tsv, input: "t\tk\n\"a\tb\"\tc\nd\te\n", want: "a\tb|c; d|e"},
		{name: "indented lines", job: tsv, input: "k\tt\na\t\"if x:\n\ty\n\tz\"\n", want: "if x:\n\ty\n\tz|a"},
		{name: "an address", job: csv, input: "n,t,k\n1,\"1 Elm,B\nTown,CA\",a\n", want: "1 Elm,B\nTown,CA|a"},
		{name: "escapes", job: csv, input: "t,k\n" + `"a \"b, c\" d",x` + "\n" + `"2\", wide",y` + "\n" + `"7\"","\\"` + "\n", want: `a "b, c" d|x; 2", wide|y; 7"|\`},
		{name: "late escapes", job: csv, input: "t,k\n" + strings.Repeat("a,b\n", 20_000) + `"a \"b, c\" d",x` + "\n", want: `…a "b, c" d|x`},
		{name: "escaped delimiters", job: csv, input: "t,k\n" + `a\, b,x` + "\nc,y\n", want: "a, b|x; c|y"},
		{name: "paths", job: csv, input: "t,k\n" + `"C:\a\","x"` + "\n" + `D:\,y` + "\n", want: `C:\a\|x; D:\|y`, note: "none"},
	})
}

func TestStraysAndEscapesDoNotDependOnCuts(t *testing.T) {
	plan, random := compile(t, "format: csv, key: [1, 2, 3]"), rand.New(rand.NewPCG(2, 2))
	for i := range 3000 {
		d := threeColumns
		d.Delimiter, d.Width, d.Escapes = ",\t"[i%2], 2+i/2%2, i%5 == 0
		text := randomText(random, 40, `"`, `,"`, `",`, ",", "\n", "\n", "a", `\`, "a,b\n", "a,b,c\n", "# ")
		parseAnyCut(t, plan, d, []byte(strings.ReplaceAll(text, ",", string(d.Delimiter))))
	}
}

func TestRowsOfTotals(t *testing.T) {
	const k = "format: csv, key: k"
	run(t, []example{
		{name: "at the foot", job: k, input: "k,n,mean\na,1,5\nb,2,7\nTOTAL:,3,6\n\nSource: us\n", want: "a; b; Source: us; skipped 1", note: "TOTAL:,3,6"},
		{name: "at the top", job: k, input: "k,n\nTotal,30\na,10\nb,20\n", want: "a; b; skipped 1"},
		{name: "subtotals", job: k, input: "k,n\na,1\nb,2\nEast Total,3\nc,4\nWest Total,4\nGrand Total,7\n", want: "a; b; c; skipped 3"},
		{name: "rounded, in German", job: k, input: "k;n\na;1.000,33 €\nb;2,33 €\nSumme;1.002,67 €\n", want: "a; b; skipped 1"},
		{name: "numbered", job: k, input: "i,g,k,n\n1,x,a,5\n2,x,b,7\n3,Total,All,12\n", want: "a; b; skipped 1"},
		{name: "a category", job: k, input: "y,k,n\n2024,a,1\n2024,Total,1\n2025,a,2\n2025,Total,2\n", want: "a; Total; a; Total", note: "--where"},
		{name: "a title", job: k, input: "k,n\na,5\nTotal Eclipse,5\n", want: "a; Total Eclipse", note: "none"},
		{name: "a company", job: k, input: "k,n\na,1\nb,2\nTotal,4\n", want: "a; b; Total", note: "not the sum"},
		{name: "third in rank", job: k, input: "rank,k,n\n1,a,9\n2,b,8\n3,Total,7\n", want: "a; b; Total", note: "none"},
		{name: "with other text", job: k, input: "k,n,trade\na,3,x\nTotal,3,oil\n", want: "a; Total"},
	})
}

func TestTextIsNoTable(t *testing.T) {
	run(t, []example{
		{name: "syslog", job: "key: 4", input: strings.Repeat("May  2 10:00:01 gate cron: a=1;b=2\n", 3), want: "gate; gate; gate"},
		{name: "milliseconds", job: "key: 3", input: strings.Repeat("2026-05-02 10:00:01,250 INFO up again\n", 2), want: "INFO; INFO"},
		{name: "prose", job: "key: 2", input: "It was a cold day, she said\nWe went home at once, he said\n", want: "was; went"},
		{name: "spaced cells", job: "key: 2", input: "Ann Lee, Oslo\nBo, Lima\n", want: " Oslo;  Lima"},
	})
}

func TestOtherQuoting(t *testing.T) {
	const job = "format: csv, key: [a, b]"
	run(t, []example{
		{name: "apostrophes", job: job, input: "'a','b'\n'x, y','it''s'\n'z\nw','5\" nail'\n", want: "x, y|it's; z\nw|5\" nail", note: "quoted with '"},
		{name: "apostrophes where needed", job: job, input: "a,b\n1,2\n'x,y',3\n4,5\n6,7\n", want: "1|2; x,y|3; 4|5; 6|7"},
		{name: "escaped apostrophes", job: job, input: "a,b\n'it\\'s',1\n'x',2\n", want: "it's|1; x|2"},
		{name: "a title in apostrophes", job: job, input: "a,b\n'Heroes',1\n'Tis,2\nx,3\nrockin',4\n", want: "'Heroes'|1; 'Tis|2; x|3; rockin'|4"},
		{name: "MySQL", job: "format: tsv, key: [a, b]", input: "a\tb\nx\\\ny\t1\nz\tv\\\nw\nq\tC:\\\\\n", want: "x\ny|1; z|v\nw; q|C:\\"},
		{name: "paths", job: "format: tsv, key: [a, b]", input: "a\tb\nx\tC:\\\ny\tD:\\\n", want: "x|C:\\; y|D:\\"},
		{name: "colours in directives", job: `key: ["2"]`, note: "read as w3c",
			input: "\x1b[31m#Software: IIS\x1b[0m\n#\x1b[1mFields\x1b[0m: a b\n1 2\n\x1b[1m#Fields: a b c\x1b[0m\n3 4 5\n", want: "2 @undated; 4 @undated"},
	})
}

// The harness gives no foot, as a pipe does not.
func TestTotalsPastTheSample(t *testing.T) {
	const job = "format: csv, key: [a]"
	rows := strings.Repeat("some shop,10\n", 6000)
	run(t, []example{
		{name: "at the top", job: job, input: "a,b\nTotal,60000\n" + rows, want: "…some shop; skipped 1"},
		{name: "a sum", job: job, input: "a,b\n" + rows + "Total,60000\n", want: "…some shop; skipped 1"},
		{name: "a company", job: job, input: "a,b\n" + rows + "Total,900\n", want: "…some shop; Total"},
		{name: "among negative numbers", job: job, input: "a,b\nrefund,-59000\n" + rows + "\"Summe\",1000\n", want: "…give the plain file, or delete the row"},
	})
}
