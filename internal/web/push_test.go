package web

import (
	"bytes"
	"compress/gzip"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"tally/internal/input/push"
	"tally/internal/testbed"
)

func gzipped(t *testing.T, text string) string {
	t.Helper()
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := io.WriteString(packer, text)
	testbed.Check(t, err)
	testbed.Check(t, packer.Close())
	return packed.String()
}

func TestPushAnswersWithItsReceipt(t *testing.T) {
	const receipt = `{"job":"sales","complete":true,"records":{"read":5,"counted":4,"skipped":0,"rejected":1},"notes":[]}`
	s := newSite(t, testConfig(), sales)
	s.push("sales", salesLines, "Idempotency-Key: one", "Content-Type: application/x-www-form-urlencoded").expect(http.StatusOK, receipt)
	s.push("sales", gzipped(t, salesLines), `Idempotency-Key: "one"`, "Content-Encoding: gzip").expect(http.StatusOK, receipt)
	s.get("/v1/jobs/sales/top").expect(http.StatusOK, `"read":5`)
	ofUnknownLength := io.MultiReader(strings.NewReader(salesLines))
	s.do(http.MethodPost, s.pushes+"/v1/jobs/sales/lines", ofUnknownLength).expect(http.StatusOK, receipt)
	s.get("/v1/jobs/sales/top").expect(http.StatusOK, `"read":10`)
}

func TestRefusedPushesCountNothing(t *testing.T) {
	s, tooLarge := newSite(t, testConfig(), sales), strings.Repeat("x", push.MaxBody+1)
	s.push("sales", salesLines, "Idempotency-Key: one").expect(http.StatusOK)
	s.push("sales", salesLines+salesLines, "Idempotency-Key: one").expect(http.StatusUnprocessableEntity, "another body")
	s.push("sales", salesLines, "Idempotency-Key: "+strings.Repeat("k", 201)).expect(http.StatusBadRequest, "200 bytes")
	s.push("sales", tooLarge, "Expect: 100-continue").expect(http.StatusRequestEntityTooLarge, "16 MiB")
	s.push("sales", gzipped(t, tooLarge), "Content-Encoding: gzip").expect(http.StatusRequestEntityTooLarge, "16 MiB")
	s.push("sales", gzipped(t, salesLines)[:40], "Content-Encoding: gzip").expect(http.StatusBadRequest, "nothing of it is counted")
	s.push("sales", salesLines, "Content-Encoding: br").expect(http.StatusUnsupportedMediaType, "gzip")
	s.push("sales", salesLines, "Content-Type: multipart/form-data; boundary=x").expect(http.StatusUnsupportedMediaType, "--data-binary")
	s.push("sales", "%PDF-1.7").expect(http.StatusBadRequest, "a PDF")
	s.do(http.MethodPost, s.pushes+"/v1/jobs/sales/lines?format=tsv", strings.NewReader(salesLines)).expect(http.StatusBadRequest, "no parameters")
	s.push("sails", salesLines).expect(http.StatusNotFound, "stored: sales", "start `ingest serve` with --job")
	s.get("/v1/jobs/sales/top").expect(http.StatusOK, `"read":5`)
}

func TestBodyThatIsCutShortGetsNo200(t *testing.T) {
	s := newSite(t, testConfig(), sales)
	connection, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(netip.MustParseAddrPort(strings.TrimPrefix(s.pushes, "http://"))))
	testbed.Check(t, err)
	defer connection.Close()
	request := wire(http.MethodPost, "/v1/jobs/sales/lines", salesLines)
	_, err = connection.Write(request[:len(request)-1])
	testbed.Check(t, err)
	testbed.Check(t, connection.CloseWrite())
	if answer, _ := io.ReadAll(connection); !bytes.HasPrefix(answer, []byte("HTTP/1.1 400")) {
		t.Errorf("the answer is %s", answer)
	}
	s.get("/v1/jobs/sales/top").expect(http.StatusOK, `"read":0`)
}

func TestOverloadIsA429ThatPasses(t *testing.T) {
	s := newSite(t, testConfig())
	body, sender := io.Pipe()
	filling, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.pushes+"/v1/jobs/wordcount/lines", body)
	testbed.Check(t, err)
	// It states a length that takes all the room, and is asked for its body once it has that.
	filling.ContentLength = push.MaxBody
	filling.Header.Set("Expect", "100-continue")
	go func() {
		if answer, err := (&http.Transport{ExpectContinueTimeout: testbed.Deadline}).RoundTrip(filling); err == nil {
			_ = answer.Body.Close()
		}
	}()
	_, err = io.WriteString(sender, "never finished")
	testbed.Check(t, err)

	if s.push("wordcount", strings.Repeat("refused ", 1<<17)).expect(http.StatusTooManyRequests, "again").header.Get("Retry-After") == "" {
		t.Error("the 429 has no Retry-After")
	}
	testbed.Check(t, sender.CloseWithError(io.ErrUnexpectedEOF))
	testbed.WaitFor(t, "room", func() bool { return s.push("wordcount", "taken").status == http.StatusOK })
	s.get("/v1/jobs/wordcount/top").expect(http.StatusOK, `"rows":[{"key":["taken"],"count":1}]`)
}
