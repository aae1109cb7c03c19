package scenarios

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/compose/images"
	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/check"
)

// javaChecks are the public methods of compose/images/jms/*Checks.java, sorted. The Java
// program finds them by reflection, so it cannot notice that one is missing.
var javaChecks = []string{
	"batchedAcknowledgements", "bodies", "browser", "clientAcknowledgeBeyondThePrefetch", "clientIdIsExclusive",
	"consumersAndTemporariesAreRestored", "durableSubscription", "expiryInThePrefetchBuffer", "fullQueue",
	"headersAndProperties", "individualAcknowledge", "keepAlives", "noLocalListener", "openTransactionIsReplayed",
	"ownRefusalOfXaAndBlobs", "policySetsThePrefetch", "prefetchZero", "prefetchedMessagesComeBackUnflagged", "producerWindow",
	"receivesOfAnOpenTransactionTakeEffectOnce", "repeatedSendsAreDropped", "requestAndReply",
	"rollbacksEndInTheDeadLetterQueue", "scheduling", "seededMessages", "staleAcknowledgementRollsBack", "transactedReceives",
	"transactedSends", "triesAreCountedAcrossConsumers",
}

// ActiveMQ's Java client gets from the broker what the JMS API promises. Run on
// ActiveMQ, this shows that the checks ask for the right thing, and that those
// named "own" cover a real difference between the two brokers.
func TestJavaClientChecks(t *testing.T) {
	t.Parallel()
	var names []string
	for _, line := range upWithJava(t, "jms").ask("check tcp://broker:61616") {
		name, result, _ := strings.Cut(line, " ")
		names = append(names, name)
		t.Run(name, func(t *testing.T) {
			if strings.HasPrefix(name, "own") && brokerUnderTest(t) == activemq {
				assert.Assert(t, strings.HasPrefix(result, "java.lang.AssertionError"), "ActiveMQ must differ here, but the result is: %s", result)
			} else {
				assert.Equal(t, result, "pass")
			}
		})
	}
	assert.DeepEqual(t, names, javaChecks)
}

// A Java application on a failover: URL sees no error when the master dies.
func TestJavaFailover(t *testing.T) {
	t.Parallel()
	app := upWithJava(t, "failover")
	pair := app.stack.Nodes("broker-a", "broker-b")
	master := pair.Active()
	app.ask("connect broker-a,broker-b broker-a,broker-b")

	app.killWhileSending(master, 100)

	app.verify(check.NoDuplicates(), check.InOrder())
}

// The application returns to the first master when the second dies in turn.
func TestJavaFailback(t *testing.T) {
	t.Parallel()
	app := upWithJava(t, "failover")
	pair := app.stack.Nodes("broker-a", "broker-b")
	first := pair.Active()
	app.ask("connect broker-a,broker-b broker-a,broker-b")

	app.killWhileSending(first, 50)
	app.restart(first)
	first.AwaitLog(brokerUnderTest(t).standbyLog)
	app.killWhileSending(pair.Other(first), 100)

	app.verify(check.NoDuplicates(), check.InOrder())
}

// What is sent in the east is received in the west, though the west restarts.
func TestJavaNetwork(t *testing.T) {
	t.Parallel()
	app := upWithJava(t, "network")
	app.ask("connect east west")

	app.killWhileSending(app.stack.Node("west"), 100)
	app.restart(app.stack.Node("west"))

	app.verify(linkPromise(t))
}

// The same, when each end is a pair whose master dies.
func TestJavaNetworkOfPairs(t *testing.T) {
	t.Parallel()
	app := upWithJava(t, "network-of-pairs")
	east, west := app.stack.Nodes("east-a", "east-b").Active(), app.stack.Nodes("west-a", "west-b").Active()
	app.ask("connect east-a,east-b west-a,west-b")

	app.killWhileSending(east, 50)
	app.killWhileSending(west, 100)

	app.verify(linkPromise(t))
}

var jmsImage = once(images.JMS)

// javaApp drives the programs in compose/images/jms.
type javaApp struct {
	t       *testing.T
	stack   *harness.Stack
	socket  net.Conn
	answers *bufio.Scanner
	sent    int
	faults  int
}

func upWithJava(t *testing.T, topology string) *javaApp {
	t.Helper()
	stack := up(t, topology, harness.Overlay("../compose/jms/client.yaml"), withImage(t, "JMS_IMAGE", jmsImage))
	stack.Node("jms").AwaitLog("ready")
	socket, err := net.Dial("tcp", stack.Addr("jms", 7000))
	assert.NilError(t, err)
	t.Cleanup(func() { socket.Close() })
	return &javaApp{t: t, stack: stack, socket: socket, answers: bufio.NewScanner(socket)}
}

func (a *javaApp) ask(command string) (lines []string) {
	a.t.Helper()
	assert.NilError(a.t, a.socket.SetDeadline(time.Now().Add(2*time.Minute)))
	_, err := fmt.Fprintln(a.socket, command)
	assert.NilError(a.t, err)
	for a.answers.Scan() {
		line := a.answers.Text()
		if line == "ok" {
			return lines
		}
		assert.Assert(a.t, !strings.HasPrefix(line, "error "), "%s: %s", command, line)
		lines = append(lines, line)
	}
	a.t.Fatalf("%s: no answer from the Java client after %q: %v", command, lines, a.answers.Err())
	return nil
}

// killWhileSending has the application send until total are confirmed, and
// kills the node halfway. The last few wait for the kill, however slow it is.
func (a *javaApp) killWhileSending(node *harness.Node, total int) {
	a.t.Helper()
	a.ask(fmt.Sprint("send ", total-5))
	a.ask(fmt.Sprint("await ", (a.sent+total)/2))
	a.faults++
	a.ask(fmt.Sprintf("record fault id=%d kind=kill node=%s", a.faults, node))
	node.Kill()
	a.ask(fmt.Sprint("record effect id=", a.faults))
	a.ask(fmt.Sprint("send ", total))
	a.ask(fmt.Sprint("await ", total))
	a.sent = total
}

// restart heals the latest kill.
func (a *javaApp) restart(node *harness.Node) {
	a.t.Helper()
	node.Start()
	a.ask(fmt.Sprint("record heal id=", a.faults))
}

// verify judges the history that the application wrote.
func (a *javaApp) verify(promises ...check.Promise) {
	a.t.Helper()
	text, path := strings.Join(a.ask("drain"), "\n")+"\n", filepath.Join(a.stack.Dir(), "java-history.log")
	assert.NilError(a.t, os.WriteFile(path, []byte(text), 0o644))
	result, err := check.Judge(strings.NewReader(text), "orders", promises...)
	assert.NilError(a.t, err, path)
	assert.Equal(a.t, result.Verdict, check.Pass, "%s: %+v", path, result)
	assert.Equal(a.t, strings.Count(text, " confirmed "), a.sent)
}
