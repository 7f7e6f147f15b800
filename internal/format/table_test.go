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
		{name: "rows that start as comments do", job: k, input: "k,v,w\n# of cats,1,\n# of dogs,2,\"big, small\"\n", want: "# of cats; # of dogs"},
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
		{name: "strays on adjacent lines", job: csv, input: "n,t,k\n1,\"Low,a\n2,Tall\",b\n", want: `"Low|a; Tall"|b`},
		{name: "strays among spaces", job: csv, input: "n, t, k\n1, \"Low, a\n2, Tall 7\", b\n", want: ` "Low| a;  Tall 7"| b`},
		{name: "strays in one column", job: "format: tsv, key: t", input: "t\n\"Low\nMid\nTall 7\"\n\"two\nlines\"\n", want: "\"Low; Mid; Tall 7\"; two\nlines"},
		{name: "strays in two columns", job: csv, input: "n,t,k\n1,\"Low,a\n2,x,Tall\"\n3,y,b\n", want: `"Low|a; x|Tall"; y|b`},
		{name: "strays among words", job: csv, input: "k,t\nrock,\"Low\npop,Tall 7\"\n", want: `"Low|rock; Tall 7"|pop`},
		{name: "strays around an odd row", job: csv, input: "n,t,k\n1,\"Low,a\n2,x,b\n3,y\n4,z,b\n5,Tall\",c\n", want: `"Low|a; x|b; y|; z|b; Tall"|c`},
		{name: "a writer that quotes", job: csv, input: "n,t,k\n0,\"a,b\",c\n1,\"Low,a\n2,Tall\",b\n", want: "a,b|c; Low,a\n2,Tall|b"},
		{name: "a writer that quotes line breaks", job: csv, input: "n,t,k\n0,\"a\nb\",c\n1,\"a,b\nc,d,e\nf,g,h\ni,j\",b\n", want: "a\nb|c; a,b\nc,d,e\nf,g,h\ni,j|b"},
		{name: "pairs of numbers", job: csv, input: "n,t,k\n1,\"2,3\n4,5\",6\n", want: "2,3\n4,5|6"},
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
		d.IsEven = i%3 > 0
		text := randomText(random, 40, `"`, `,"`, `",`, ",", "\n", "\n", "a", "1", `\`, "\\\n", "'", ", ", "a,b\n", "a,b,c\n", "# ")
		parseAnyCut(t, plan, d, []byte(strings.ReplaceAll(text, ",", string(d.Delimiter))))
	}
}

func TestRowsOfTotals(t *testing.T) {
	const k = "format: csv, key: k"
	run(t, []example{
		{name: "at the foot", job: k, input: "k,n,mean\na,1,5\nb,2,7\nTOTAL:,3,6\n\nSource: us\n", want: "a; b; skipped 2", note: "TOTAL:,3,6"},
		{name: "at the top", job: k, input: "k,n\nTotal,30\na,10\nb,20\n", want: "a; b; skipped 1"},
		{name: "subtotals", job: k, input: "k,n\na,1\nb,2\nEast Total,3\nc,4\nWest Total,4\nGrand Total,7\n", want: "a; b; c; skipped 3"},
		{name: "rounded, in German", job: k, input: "k;n\na;1.000,33 €\nb;2,33 €\nSumme;1.002,67 €\n", want: "a; b; skipped 1"},
		{name: "numbered", job: k, input: "i,g,k,n\n1,x,a,5\n2,x,b,7\n3,Total,All,12\n", want: "a; b; skipped 1"},
		{name: "a category", job: k, input: "y,k,n\n2024,a,1\n2024,Total,1\n2025,a,2\n2025,Total,2\n", want: "a; Total; a; Total", note: "--where"},
		{name: "a title", job: k, input: "k,n\na,5\nTotal Eclipse,5\n", want: "a; Total Eclipse", note: "none"},
		{name: "a company", job: k, input: "k,n\na,1\nb,2\nTotal,4\n", want: "a; b; Total", note: "not the sum"},
		{name: "third in rank", job: k, input: "rank,k,n\n1,a,9\n2,b,8\n3,Total,7\n", want: "a; b; Total", note: "none"},
		{name: "with a remark", job: k, input: "k,n,note\na,3,x\nb,4,y\nTotal,7,2 items\n", want: "a; b; skipped 1"},
		{name: "in French", job: k, input: "k;n\na;1\nb;2\nTotal Nord;3\nc;4\nd;5\nTotal Sud;9\nTotal général;12\n", want: "a; b; c; d; skipped 3"},
		{name: "in other words", job: k, input: "k;n\na;1\nb;2\nNord Ergebnis;3\nc;4\nYHTEENSÄ;4\nОбщий итог;7\n**I alt**;7\n", want: "a; b; c; skipped 4"},
		{name: "two levels", job: k, input: "k,c,n\nE,a,1\nE,a,2\nE,a Total,3\nE,b,4\nE,b Total,4\nE Total,,7\nW,c,5\nW,c Total,5\nW Total,,5\nGrand Total,,12\n",
			want: "E; E; E; W; skipped 6"},
		{name: "a pivot table", job: k, input: "k,c,n\nE,a,1\nE,b,2\nE,Total,3\nW,a,4\nW,b,5\nW,Total,9\nTotal,,12\n", want: "E; E; W; W; skipped 3"},
		{name: "a category would count twice", job: k + ", measure: ['sum:n']", input: "k,sex,n\nE,f,1\nE,m,2\nE,Total,3\nW,f,4\nW,m,5\nW,Total,9\n",
			refusal: "--where '`sex`!=\"Total\"'"},
		{name: "more than a dialect holds", job: k, input: "k,n\n" + strings.Repeat("a,1\nb,2\nc Total,3\n", 300) + "d,5\nd Total,5\n", want: "…b; d; skipped 301"},
		{name: "a title among small numbers", job: k, input: "k,n\na,1\nb,2\nTotal Recall,3\nc,4\n", want: "a; b; Total Recall; c"},
		{name: "a company that once adds up", job: k, input: "k,n\na,1\nb,2\nTotal,3\nc,4\nTotal,9\nd,1\nTotal,2\n", want: "a; b; Total; c; Total; d; Total"},
		{name: "a category under a condition", job: k + ", where: ['n>0']", input: "k,sex,n\nE,f,1\nE,m,2\nE,Total,3\nW,f,4\nW,m,5\nW,Total,9\n", want: "…W|9", note: "--where"},
		{name: "a company with two rows", job: k, input: "k,n\na,1\nb,2\nTotal,3\nTotal,8\nc,4\n", want: "a; b; Total; Total; c"},
		{name: "the label last", job: k, input: "n,k\n100,a\n250,b\n350,Total\n", want: "a; b; skipped 1"},
		{name: "a rank before the label", job: k, input: "n,k\n1,a\n2,b\n3,Total\n", want: "a; b; Total"},
		{name: "decimal commas between tabs", job: k, input: "k\tn\na\t1,5\nb\t2,25\nTotal\t3,75\n", want: "a; b; skipped 1"},
		{name: "a mean", job: k, input: "k,n\na,1\nb,2\nc,2\nAverage,1.67\nTotal,5\n", want: "a; b; c; skipped 2"},
		{name: "other statistics", job: k, input: "k,n\na,100\nb,250\nc,50\nCount,3\nMax,250\nMin,50\nMedian,100\nSUM,400\n", want: "a; b; c; skipped 5"},
		{name: "a man named Max", job: k, input: "k,n\na,100\nb,250\nMax,250\n", want: "a; b; Max"},
		{name: "Max in the total", job: k, input: "k,n\na,100\nb,250\nMax,250\nTotal,600\n", want: "a; b; Max; skipped 1"},
		{name: "a mean under each subtotal", job: k, input: "k,n\na,150\nb,250\nTotal,400\nAverage,200\nMax,250\nc,100\nd,140\nTotal,240\nAverage,120\nMax,140\n", want: "a; b; c; d; skipped 6"},
		{name: "a mean above each table's total", job: k, input: "k,n\na,150\nb,250\nAverage,200\nTotal,400\nk,n\nc,100\nd,500\nAverage,300\nTotal,600\n", want: "a; b; c; d; skipped 4"},
		{name: "a record that is the mean by chance", job: k, input: "k,n\na,150\nb,250\nMedia,200\nc,50\nTotal,650\n", want: "a; b; Media; c; skipped 1"},
		{name: "a rating", job: k, input: "k,n\nGood,7\nPoor,3\nAverage,5\n", want: "Good; Poor; Average", note: "none"},
		{name: "a rating among others", job: k, input: "k,n\nGood,700\nPoor,300\nAverage,500\nBad,1\n", want: "Good; Poor; Average; Bad", note: "none"},
		{name: "a subtotal in the middle", job: k, input: "k,n\n" + strings.Repeat("a,1\n", 500) + "a Total,500\n" + strings.Repeat("b,1\n", 2000), want: "…b; skipped 1"},
		{name: "of only one group", job: k, input: "k,n\na,100\nb,200\nb,300\nb Total,500\nc,1\n", want: "a; b; b; c; skipped 1"},
		{name: "of the second of two files", job: k, input: "k,n\na,100\nk,n\nb,200\nc,300\nTotal,500\n", want: "a; b; c; skipped 1"},
		{name: "wc", job: "format: fields, key: 2, measure: sum:1", input: "  3 a.go\n 12 b.go\n 15 total\n  1 c\n  1 d\n  2 total\n", want: "a.go|3; b.go|12; c|1; d|1; skipped 2"},
		{name: "du", job: "format: tsv, key: 2", input: "4\ta\n8\tb\n12\ttotal\n", want: "a; b; skipped 1"},
		{name: "lines as they are to awk", job: "format: fields, key: 2", input: "3 a\n4 b\n7 total\n", want: "a; b; total"},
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
		{name: "a company", job: job, input: "a,b\nx,1\nTotal,7\n" + rows + "Total,15\n", want: "…some shop; Total"},
		{name: "a word", job: job, input: "a,b\n" + rows + "total,15\n", want: "…some shop; total"},
		{name: "a mean", job: job, input: "a,b\n" + rows + "Average,10\n", want: "…count the table as a file"},
		{name: "too small to tell", job: job, input: "a,b\n" + rows + "Total,15\n", want: "…count the table as a file"},
		{name: "a first subtotal", job: job, input: "a,b\n" + rows + "\"East Total\",60000\n", want: "…some shop; skipped 1"},
		{name: "a later subtotal", job: job, input: "a,b\n" + rows + "West Total,20\n", want: "…count the table as a file"},
		{name: "subtotals from the start", job: job, input: "a,b\nx,1\nx Total,1\n" + rows + "y Total,60000\nz,2\nz Total,2\n", want: "…some shop; z; skipped 3"},
		{name: "a brand", job: job, input: "a,b\nx,1\nPaste Total,4\n" + rows + "Paste Total,2\n", want: "…some shop; Paste Total"},
		{name: "among negative numbers", job: job, input: "a,b\nrefund,-59000\n" + rows + "\"Summe\",1000\n", want: "…count the table as a file"},
	})
}

func TestRowsOfAnotherWidth(t *testing.T) {
	const job = "format: csv, key: [t, k]"
	first := "n,t,k\n" + strings.Repeat("1,a,b\n", 12_000)
	run(t, []example{
		{name: "a late escaped break", job: job, input: first + "2,x\\\ny,c\n3,w,d\\\ne\n", want: "…a|b; x\ny|c; w|d\ne"},
		{name: "paths in each column", job: job, input: "n,t,k\nC:\\,D:\\,E:\\\nC:\\,D:\\,e\n", want: `D:\|E:\; D:\|e`},
		{name: "late paths", job: job, input: first + "2,x,C:\\\n3,y,D:\\\n", want: `…a|b; x|C:\; y|D:\`},
		{name: "a late escaped delimiter", job: job, input: first + `2,x\,y,c` + "\n", want: "…a|b; x,y|c"},
		{name: "late apostrophes", job: job, input: first + "2,'x,y''s',c\n", want: "…a|b; x,y's|c"},
		{name: "punctuation", job: job, input: "n,t,k\n1,Lee, Bo,a\n2,Li, Al,b\n", want: "Lee, Bo|a; Li, Al|b"},
		{name: "a bare comma", job: job, input: first + "2,1,200,c\n", want: "…4 columns under a header of 3: put quotes around a field that has a ',' in it, or count such rows as they are with --min-columns 1"},
		{name: "as advised", job: job + ", min-columns: 1", input: first + "2,1,200,c\n", want: "…a|b; 1|200"},
		{name: "only the first column", job: "format: csv, key: n", input: first + "2,1,200,c\n", want: "…1; 2"},
		{name: "a surplus after a number", job: "format: csv, key: k", input: "t,k,n,note\na,b,1,x\nc,d,2,x\na,b,1,x\ne,f,3,y,z\ng,h,i,4,x\n",
			want: "b; d; b; f; rejected at 45: 5 columns under a header of 4: put quotes around a field that has a ',' in it, or count such rows as they are with --min-columns 1"},
		{name: "a second table", job: "format: csv, key: page, measure: sum:views", input: "page,views\n/a,1\n\nday,views\n1/1/26,1\n", refusal: "line 4 is a second header"},
		{name: "an empty surplus", job: job, input: first + "2,x,c,,\"\"\n", want: "…a|b; x|c"},
		{name: "decimal commas", job: "format: csv, key: k, measure: ['sum:n']", input: "k,n\na,1,5\n", want: "…--min-columns 1"},
		{name: "a second header", job: job, input: "t,k\na,b\nk,t\nb,a\n", want: "a|b; a|b", note: "line 3 is a second header"},
		{name: "a second header in capitals", job: "format: csv, key: [город, имя]", input: "город,имя\na,b\nИМЯ,ГОРОД\nb,a\n", want: "a|b; a|b", note: "line 3 is a second header"},
		{name: "a late second header", job: job, input: first + "k,n,t\nb,1,a\n", want: "…a|b; a|b"},
		{name: "a late header with a new first name", job: job, input: first + "z,k,n,t\n0,c,1,d\nn,t,k\n1,e,f\n", want: "…a|b; d|c; e|f"},
		{name: "a second delimiter", job: job, input: "t,k\na,b\na,b\na,b\nt;k\na;b\n", refusal: "line 5 is a second header, which has no column"},
		{name: "a shorter table with another delimiter", job: job, input: "t,k\na,b\nt;k\na;b\na;b\na;b\n", refusal: "lines 1 and 3 are one header with two delimiters"},
		{name: "a late header that lacks a column", job: job, input: first + "n,k\n1,c\n", want: `…a|b; rejected at 72010: it is under a second header, which has no column "t": give each table as a file of its own`},
		{name: "a header within a cell", job: job, input: "n,t,k\n1,\"as in\nk,n,t\nabove\",b\n2,c,d\n", want: "as in\nk,n,t\nabove|b; c|d"},
		{name: "names as values beside numbers", job: job, input: "n,t,k\n1,k,t\n,k,t\nk,t,n\na,b,2\n", want: "k|t; k|t; b|a"},
		{name: "a name in a record of two lines", job: "format: csv, key: k, measure: sum:n", input: "t,k,n\nn,\"a\nb\",1\n", want: "a\nb|1"},
		{name: "a name beside a year", job: "format: csv, key: k, measure: sum:n", input: "k,n\n\"n\",\"1932\"\n", want: "n|1932"},
		{name: "names that are values", job: job, input: "t,k\nk,t\nt,x\ny,k\n", want: "k|t; t|x; y|k"},
		{name: "names that are values further down", job: job, input: "t,k\n" + strings.Repeat("a,b\n", 50) + "t,x\ny,k\nk,t\nc,d\n", want: "…t|x; y|k; k|t; c|d"},
		{name: "a late thousand", job: "format: csv, key: k, measure: sum:n", input: "n,k\n" + strings.Repeat("870,a\n", 12_000) + "1.234,b\n", want: "…set --decimal . or --decimal ,"},
		{name: "an early round thousand", job: "format: csv, key: k, measure: sum:n", input: "n,k\n5,a\n1.000,b\n", want: "…or --decimal ,", refusal: "--decimal", tooFew: true},
		{name: "three decimals throughout", job: "format: csv, key: k, measure: sum:n", input: "n,k\n0,a\n1.500,b\n", want: "a|0; b|1.5"},
		{name: "decimals by another column", job: "format: csv, key: k, measure: sum:n", input: "n,k,m\n5,a,0.5\n1.500,b,1\n", want: "a|5; b|1.5"},
		{name: "a late header in quotes", job: job, input: first + "\"N\",\"t\",\"k\"\n2,c,d\n", want: "…a|b; c|d"},
		{name: "a late row that starts with a name", job: job, input: first + "k,t,3\n", want: "…a|b; t|3"},
		{name: "commas in a last message", job: "format: csv, key: k", input: "t,k,m\nx,a,no such user\nx,a,so be it\nx,b,bad ids p,q\nx,a,so be it\nx,y,c,so be it\n",
			want: "a; a; b; a; rejected at 65: 4 columns under a header of 3: put quotes around a field that has a ',' in it, or count such rows as they are with --min-columns 1"},
		{name: "a late round thousand", job: "format: csv, key: k, measure: sum:n", input: first + "1.125,a,b\n1.000,a,b\n", want: "…set --decimal . or --decimal ,"},
		{name: "late decimals", job: "format: csv, key: k, measure: sum:n", input: first + "1.125,a,b\n0.250,a,b\n", want: "…b|1.125; b|0.25"},
		{name: "the header in quotes", job: job, input: "t,k\na,b\n\"t\",\"K\"\nc,d\n", want: "a|b; c|d"},
	})
}

func TestWhatStandsAroundATable(t *testing.T) {
	const k = "key: k"
	run(t, []example{
		{name: "psql", job: k, input: "k|n\n-+--\na|1\n(1 row)\n", want: "a; skipped 1"},
		{name: "sqlcmd", job: k, input: "k,n\r\n--,-\r\na,1\r\n\r\n(1 rows affected)\r\n\x1a", want: "a; skipped 2"},
		{name: "Oracle", job: k, input: "k   n\n--- -\na   1\n\nk    n\n---- -\nb    2\n\n2 rows selected.\n", want: "a; b; skipped 2"},
		{name: "psql's timing", job: k, input: "k|n\na|1\n(1 row)\nTime: 0.5 ms\n", want: "a; skipped 2"},
		{name: "sqlite", job: k, input: "k   n\n--  -\na   1\n", want: "a"},
		{name: "tail", job: k, input: "==> a.csv <==\nk,n\na,1\n\n==> b.csv <==\nk,n\nb,2\n", want: "a; b; skipped 1"},
		{name: "sqlcmd's columns", job: k, input: "k   n\n--- -\na   1\n\n(1 rows affected)\n", want: "a; skipped 1"},
		{name: "footnotes with a heading", job: k, input: "k,n\na,1\n\nNotes,\nSource: us,\n", want: "a; skipped 2", note: "notes under"},
		{name: "names above a note", job: k, input: "k,n\na,1\n\nb,\nc,\n\nSource: us,\n", want: "a; b; c; skipped 1"},
		{name: "footnotes", job: k, input: "k,n,m\na,1,2\n,,\n\"Note: one, two\",,\nLast changed today,,\n", want: "a; skipped 2", note: "notes under"},
		{name: "a last name alone", job: k, input: "k,n\na,1\n\nAnn Lee,\n", want: "a; Ann Lee"},
		{name: "units of one letter", job: k, input: "k,u,i\n,V,A\na,1,2\n", want: "a", note: "part of the header"},
		{name: "units beside a name", job: k, input: "k,u,m\nID,V,g\na,1,2\n", want: "a", note: "part of the header"},
		{name: "a size is no unit", job: k, input: "k,size\nshirt,L\nshoe,42\njeans,32\n", want: "shirt; shoe; jeans"},
		{name: "units", job: k, input: "k,m,v\n-,kg,[m/s]\na,1,2\n", want: "a", note: "part of the header"},
		{name: "a currency", job: k, input: "k,n\nname,(in USD)\na,1\n", want: "a"},
		{name: "a second level of names", job: k, input: "k,n,n,n\nx,least,most,usual\na,1,2,3\n", want: "a"},
		{name: "a first record without numbers", job: k, input: "k,m,n\nb,unknown,refused\na,1,2\n", want: "b; a"},
		{name: "a survey's questions", job: k, input: "k,n\nWho?,Age?\n" + `"{""ImportId"":""Q1""}","{""ImportId"":""Q2""}"` + "\na,1\n", want: "a"},
	})
}

func TestColumnsUnderTheirNames(t *testing.T) {
	const pods = "NAME   RESTARTS     NODE IP   AGE\nweb    0            10.1      5d\ndb     3 (2d ago)   10.2      6d\n"
	run(t, []example{
		{name: "spaces in cells", job: "format: fields, key: [age, restarts]", input: pods, want: "5d|0; 6d|3 (2d ago)", note: "two or more spaces"},
		{name: "spaces in a name", job: "format: fields, key: node ip", input: pods, want: "10.1; 10.2"},
		{name: "a header again, in other widths", job: "format: fields, key: age", input: "NAME  AGE\nweb   5d\nNAME       AGE\nlong-name  6d\nAGE NAME\n7d  db\n", want: "5d; 6d; 7d"},
		{name: "an empty cell", job: "format: fields, key: ports", input: "ID   PORTS   NAME\n1    80      web\n2            db\n", refusal: "under their names"},
		{name: "a command with arguments", job: "format: fields, key: user", input: "  PID USER  COMMAND\n    1 root  init splash\n   22 www   nginx -g\n", want: "root; www"},
	})
}
