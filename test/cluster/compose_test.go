package cluster

import (
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"go.yaml.in/yaml/v4"

	"tally/internal/testbed"
)

// A service is what the tests read of one in compose.yaml.
type service struct {
	Entrypoint, Command, Volumes, Ports []string
	Environment                         map[string]string
	Healthcheck                         struct{ Test []string }
	DependsOn                           map[string]struct{ Condition string } `yaml:"depends_on"`
}

func composeFile() string { return filepath.Join(testbed.Root(), "compose.yaml") }

func TestComposeAcceptsTheFile(t *testing.T) {
	t.Parallel()
	compose, err := exec.LookPath("docker-compose")
	if err != nil && os.Getenv("TALLY_REQUIRE_COMPOSE") == "" {
		t.Skip("docker-compose is not on PATH, so it has not checked compose.yaml")
	}
	testbed.Check(t, err)
	must(os.ReadFile(composeFile())) // so that go test knows to run this again
	if result := testbed.New(t).Must(compose, "--file", composeFile(), "config", "--quiet"); result.Stderr != "" {
		t.Error(result.Stderr)
	}
}

// A stack runs compose.yaml without Docker. Each container's ports become free
// ones on loopback, and each volume a directory.
type stack struct {
	*testbed.Bed
	services   map[string]service
	addresses  map[string]string // by container and port
	containers []*testbed.Process
	started    map[string]bool
}

var (
	variable = regexp.MustCompile(`\$\{\w+:-([^}]*)\}`)
	hostPort = regexp.MustCompile(`(0\.0\.0\.0|127\.0\.0\.1|nats-\d):(\d+)`)
)

func newStack(t *testing.T) *stack {
	var file struct{ Services map[string]service }
	testbed.Check(t, yaml.Unmarshal(variable.ReplaceAll(must(os.ReadFile(composeFile())), []byte("$1")), &file))
	s := &stack{Bed: testbed.New(t), services: file.Services, addresses: map[string]string{}, started: map[string]bool{}}
	testbed.Check(t, os.CopyFS(s.Path("deploy"), os.DirFS(filepath.Join(testbed.Root(), "deploy"))))
	path := []string{filepath.Dir(natsServer(t)), testbed.BinDir(t), s.Path("deploy"), os.Getenv("PATH")}
	s.Env = []string{"PATH=" + strings.Join(path, string(os.PathListSeparator))}
	return s
}

// local translates a value that is meant for the inside of a container.
func (s *stack) local(name, container, value string) string {
	for _, volume := range s.services[name].Volumes {
		mount := strings.Split(volume, ":")
		if rest, found := strings.CutPrefix(value, mount[1]); found {
			testbed.Check(s.T, os.MkdirAll(s.Path(mount[0]), 0o700))
			return s.Path(mount[0]) + rest
		}
	}
	if strings.HasPrefix(value, "/") { // in no volume
		return s.Path(container + "-disk" + value)
	}
	return hostPort.ReplaceAllStringFunc(value, func(address string) string {
		if !strings.HasPrefix(address, "nats-") {
			address = container + address[strings.IndexByte(address, ':'):]
		}
		if s.addresses[address] == "" {
			s.addresses[address] = freeAddress()
		}
		return s.addresses[address]
	})
}

func (s *stack) start(name, container string) *testbed.Process {
	args := []string{"-c", `exec "$@"`, container}
	for _, arg := range slices.Concat(s.services[name].Entrypoint, s.services[name].Command) {
		args = append(args, s.local(name, container, arg))
	}
	p := s.Command("/bin/sh", args...)
	for key, value := range s.services[name].Environment {
		p.Cmd.Env = append(p.Cmd.Env, key+"="+s.local(name, container, value))
	}
	return p.Start()
}

// up starts services in the order of their depends_on, and waits for their health checks.
func (s *stack) up(scale map[string]int) {
	for len(s.started) < len(s.services) {
		var checks, wave []string
		for name, service := range s.services {
			isAwaited := func(other string) bool { return !s.started[other] }
			if !s.started[name] && !slices.ContainsFunc(slices.Collect(maps.Keys(service.DependsOn)), isAwaited) {
				wave = append(wave, name)
			}
		}
		if len(wave) == 0 {
			s.T.Fatal("some services depend on what never starts")
		}
		for _, name := range wave {
			s.started[name] = true
			for i := range max(scale[name], 1) {
				container := name + strings.Repeat("+", i)
				p, check := s.start(name, container), s.services[name].Healthcheck.Test
				if len(check) == 0 {
					p.Succeed()
					continue
				}
				s.containers, checks = append(s.containers, p), append(checks, s.local(name, container, check[len(check)-1]))
			}
		}
		for _, url := range checks {
			awaitStatus(s.T, url, http.StatusOK)
		}
	}
}

// published returns the URL of a service's port, which must be on loopback.
func (s *stack) published(name string) string {
	return "http://" + s.local(name, name, "0.0.0.0:"+strings.Split(s.services[name].Ports[0], ":")[2])
}

func TestComposeCommandsMakeACluster(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	for name, service := range s.services {
		if slices.ContainsFunc(service.Ports, func(port string) bool { return !strings.HasPrefix(port, "127.0.0.1:") }) {
			t.Errorf("%s has a port off loopback: %v", name, service.Ports)
		}
	}
	s.up(map[string]int{"mapper": 4, "reducer": 3})
	secret := func(name string) string {
		return strings.TrimSpace(string(must(os.ReadFile(s.Path("secrets/" + name)))))
	}
	token, top, lines := secret("token"), s.published("query")+"/v1/jobs/wordcount/top?n=1", s.published("push")+"/v1/jobs/wordcount/lines"

	awaitStatus(t, top, http.StatusUnauthorized)
	if status, _ := call(http.MethodPost, lines, "", "a\n"); status != http.StatusUnauthorized {
		t.Errorf("a push without the token gets %d", status)
	}
	refused(t, s.Run("query", "status", "--nats", s.addresses["nats-1:4222"]), "password")

	s.Write("logs/app.log", "a b a\n")
	testbed.Eventually(t, func() string {
		if status, body := call(http.MethodGet, top, token, ""); !strings.Contains(body, `{"key":["a"],"count":2}`) {
			return fmt.Sprint(status, body)
		}
		return ""
	})
	if status, body := call(http.MethodPost, lines, token, "a\n"); status != http.StatusOK {
		t.Fatalf("a push gets %d: %s", status, body)
	}
	_, body := call(http.MethodGet, top, token, "")
	contains(t, body, `{"key":["a"],"count":3}`)
	if held := must(fs.Glob(os.DirFS(s.Path("reducers")), "reducer-*")); len(held) != 3 {
		t.Errorf("three reducers have the directories %v", held)
	}

	for _, p := range slices.Backward(s.containers[3:]) { // all but the servers, in compose's order
		p.Signal(syscall.SIGTERM).Succeed()
	}
	for _, p := range s.containers {
		if logs := p.Stdout() + p.Stderr(); strings.Contains(logs, token) || strings.Contains(logs, secret("password")) {
			t.Errorf("%s logs a secret", p)
		}
	}
}
