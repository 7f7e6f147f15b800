package cluster

import (
	"bufio"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"math/big"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"

	"tally/internal/testbed"
)

// plainServer starts a server with only these settings, and returns its address.
func plainServer(bed *testbed.Bed, settings string) string {
	s := newServers(bed, 1, "")[0]
	s.config = bed.Write("plain.conf", "listen: $NATS_LISTEN\n"+settings)
	s.start()
	return s.address
}

func TestUnfitServersAreRefused(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ name, settings, flag, want string }{
		{"no JetStream", "", "", "nats-server -js"},
		{"tiny messages", "max_payload: 16KB", "", "max_payload"},
		{"no room", "jetstream { store_dir: $NATS_STORE, max_file_store: 100MB }", "", "--log-size"},
		{"too few servers", "jetstream { store_dir: $NATS_STORE }", "--replicas=3", "--replicas"},
		{"no permission", `jetstream { store_dir: $NATS_STORE }
			authorization { users: [{user: u, password: s3cret, permissions: {publish: "other.>"}}] }`, "", "needs tally.>"},
	} {
		t.Run(test.name, func(t *testing.T) {
			bed := testbed.New(t)
			refused(t, bed.Run("mapper", strings.Fields("--nats u:s3cret@"+plainServer(bed, test.settings)+" "+test.flag)...), test.want)
		})
	}
}

func TestAnOldServerIsRefused(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Check(t, err)
	defer listener.Close()
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		fmt.Fprint(conn, `INFO {"version":"2.11.9","proto":1,"headers":true,"jetstream":true,"max_payload":1048576}`+"\r\n")
		for lines := bufio.NewScanner(conn); lines.Scan(); {
			if lines.Text() == "PING" {
				fmt.Fprint(conn, "PONG\r\n")
			}
		}
	}()
	refused(t, testbed.New(t).Run("reducer", "--nats", listener.Addr().String()), "2.11.9", "2.12 or later")
}

func TestPasswordsStayOutOfMessages(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, "", small...)
	address := c.servers[0].address
	for url, want := range map[string]string{
		"nats://tally:s3cret-wrong@" + address:                    "user and password",
		"s3cret-token@" + address:                                 "user and password",
		"nats://tally:s3cret%zz@" + address:                       "percent-encode",
		"nats://s3cret:1/x@" + address:                            "percent-encode",
		"nats://s3cret:1,x@" + address:                            "percent-encode",
		"nats://a:b@" + address + ",nats://s3cret:1,x@" + address: "percent-encode",
	} {
		refused(t, c.Run("query", "status", "--log-level", "debug", "--nats", url), want)
	}
	reducer := c.add("reducer", "--log-level", "debug")
	c.awaitShares(4, reducer)
	c.servers[0].Kill()
	refused(t, c.Run("query", "status"), address, "is it running?")
	reducer.AwaitOutput("waiting for the broker to come back")
	if help := c.Must("query", "--help"); strings.Contains(reducer.Stderr()+help.Stdout, "s3cret") {
		t.Errorf("the password shows in:\n%s\n%s", reducer.Stderr(), help.Stdout)
	}
}

// countWith counts a little through a server that needs some flags.
func countWith(bed *testbed.Bed, flags ...string) {
	bed.T.Helper()
	bed.Start("reducer", append(flags, small...)...).AwaitOutput("answering")
	bed.Start("mapper", flags...)
	result := bed.Must("ingest", append(flags, "--job", "wordcount", "--top", "1", bed.Write("in", "a b a\n"))...)
	contains(bed.T, result.Stdout, "a\t2\n")
}

// certify writes NAME.pem and NAME.key: a certificate for loopback that is its own authority.
func certify(bed *testbed.Bed, name string) {
	public, private, err := ed25519.GenerateKey(nil)
	testbed.Check(bed.T, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}}}
	template.Subject.CommonName = name
	certificate, err := x509.CreateCertificate(nil, template, template, public, private)
	testbed.Check(bed.T, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	testbed.Check(bed.T, err)
	bed.Write(name+".pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	bed.Write(name+".key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
}

func TestMutualTLS(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	certify(bed, "server")
	certify(bed, "client")
	address := plainServer(bed, `jetstream { store_dir: $NATS_STORE }
		tls { cert_file: server.pem, key_file: server.key, ca_file: client.pem, verify: true }`)
	bed.Env = []string{"TALLY_NATS=tls://" + address}
	refused(t, bed.Run("mapper", "--tlsca=client.pem", "--tlscert=client.pem", "--tlskey=client.key"), "--tlsca")
	refused(t, bed.Run("mapper", "--tlsca=server.pem"), address)
	refused(t, bed.Run("mapper", "--tlsca=server.pem", "--tlscert=client.pem"), "--tlskey")
	countWith(bed, "--tlsca=server.pem", "--tlscert=client.pem", "--tlskey=client.key")
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// The user has only the permissions that docs/cluster.md lists.
func TestCredentialsFile(t *testing.T) {
	t.Parallel()
	operator, system, account, user := must(nkeys.CreateOperator()), must(nkeys.CreateAccount()), must(nkeys.CreateAccount()), must(nkeys.CreateUser())
	accountClaims := jwt.NewAccountClaims(must(account.PublicKey()))
	accountClaims.Limits.DiskStorage, accountClaims.Limits.MemoryStorage, accountClaims.Limits.Streams, accountClaims.Limits.Consumer = -1, -1, -1, -1
	userClaims := jwt.NewUserClaims(must(user.PublicKey()))
	userClaims.Pub.Allow.Add("tally.>", "$JS.>", "$O.TALLY_SNAPSHOTS.>", "_INBOX.>")
	userClaims.Sub.Allow.Add("tally.>", "_INBOX.>")

	bed := testbed.New(t)
	bed.Env = []string{"TALLY_NATS=" + plainServer(bed, fmt.Sprintf(`jetstream { store_dir: $NATS_STORE }
		operator: %q, system_account: %q, resolver: MEMORY, resolver_preload: { %[2]q: %q, %q: %q }`,
		must(jwt.NewOperatorClaims(must(operator.PublicKey())).Encode(operator)),
		must(system.PublicKey()), must(jwt.NewAccountClaims(must(system.PublicKey())).Encode(operator)),
		accountClaims.Subject, must(accountClaims.Encode(operator))))}
	bed.Write("user.creds", string(must(jwt.FormatUserConfig(must(userClaims.Encode(account)), must(user.Seed())))))

	refused(t, bed.Run("mapper"), "--creds")
	refused(t, bed.Run("mapper", "--creds", "absent.creds"), "absent.creds")
	refused(t, bed.Run("mapper", "--creds", bed.Write("bad.creds", "s3cret")), "cannot connect")
	countWith(bed, "--creds", "user.creds")
}
