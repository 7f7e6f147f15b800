package cluster

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"tally/internal/testbed"
)

// password is that of the tests' own servers.
const password = "s3cret-of-the-test"

var natsBuild struct {
	sync.Once
	err error
}

// natsServer builds the server that go.mod pins, beside the four commands. TALLY_NATS_SERVER names another.
func natsServer(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("TALLY_NATS_SERVER"); path != "" {
		return path
	}
	path := testbed.Binary(t, "nats-server")
	natsBuild.Do(func() {
		if output, err := exec.Command("go", "build", "-o", path, "github.com/nats-io/nats-server/v2").CombinedOutput(); err != nil {
			natsBuild.err = fmt.Errorf("building nats-server: %w\n%s", err, output)
		}
	})
	testbed.Check(t, natsBuild.err)
	return path
}

var givenAddresses sync.Map

// freeAddress is below the ports that systems give to connections, so that it is still free when a server restarts.
func freeAddress() string {
	for {
		address := fmt.Sprint("127.0.0.1:", 12000+rand.IntN(20000))
		if _, given := givenAddresses.LoadOrStore(address, true); given {
			continue
		}
		if listener, err := net.Listen("tcp", address); err == nil && listener.Close() == nil {
			return address
		}
	}
}

// A server is a nats-server that can be started again as itself.
type server struct {
	*testbed.Process
	bed                   *testbed.Bed
	name, config, store   string
	address, monitor, hub string // for clients, for HTTP and for other servers
	routes                string
	dial                  dialer // how the test reaches it
}

// A dialer makes TCP connections, for NATS and HTTP clients.
type dialer func(ctx context.Context, address string) (net.Conn, error)

func dialLoopback(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

func (d dialer) Dial(_, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	return d(ctx, address)
}

// newServers prepares servers with the configuration of compose.yaml, and some more lines of it.
func newServers(bed *testbed.Bed, count int, settings string) (servers []*server) {
	file := "cluster.conf"
	if count == 1 {
		file = "server.conf"
	}
	testbed.Check(bed.T, os.CopyFS(bed.Path("nats"), os.DirFS(filepath.Join(testbed.Root(), "deploy", "nats"))))
	config := bed.Append("nats/"+file, settings+"\n")
	for i := range count {
		s := &server{bed: bed, name: fmt.Sprint("nats-", i+1), config: config, store: testbed.StoreDir(bed.T), dial: dialLoopback}
		s.address, s.monitor, s.hub = freeAddress(), freeAddress(), freeAddress()
		servers = append(servers, s)
	}
	return servers
}

func (s *server) start() {
	s.Process = s.bed.Command(natsServer(s.bed.T), "--config", s.config)
	s.Cmd.Env = append(s.Cmd.Env, "NATS_NAME="+s.name, "NATS_PASSWORD="+password, fmt.Sprintf("NATS_STORE=%q", s.store),
		"NATS_LISTEN="+s.address, "NATS_MONITOR="+s.monitor, "NATS_CLUSTER_LISTEN="+s.hub, "NATS_ROUTES="+s.routes)
	if _, isTest := s.bed.T.(*testing.T); isTest { // with a second thread, a server spends much of its time on waking it
		s.Cmd.Env = append(s.Cmd.Env, "GOMAXPROCS=1")
	}
	s.Start().AwaitOutput("Server is ready")
}

// awaitHealthy waits until the server has caught up with the others.
func (s *server) awaitHealthy() {
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(_ context.Context, network, address string) (net.Conn, error) {
		return s.dial.Dial(network, address)
	}}
	testbed.WaitFor(s.bed.T, s.name+" to be healthy", func() bool {
		response, err := (&http.Client{Timeout: client.Timeout, Transport: transport}).Get("http://" + s.monitor + "/healthz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
}

var client = http.Client{Timeout: 20 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

// call returns the status and the body, or 0 and why there is none.
func call(method, url, token, body string) (int, string) {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return 0, err.Error()
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := client.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func awaitStatus(t testing.TB, url string, want int) {
	t.Helper()
	testbed.Eventually(t, func() string {
		if status, body := call(http.MethodGet, url, "", ""); status != want {
			return fmt.Sprintf("%s answers %d, want %d: %s", url, status, want, body)
		}
		return ""
	})
}
