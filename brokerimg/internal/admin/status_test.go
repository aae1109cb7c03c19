package admin_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/mqchaos/mqchaos/compose/images"
)

// containerAllocator runs a browser with no network, which exits when its standard input closes.
type containerAllocator struct {
	t     *testing.T
	image string
}

func (containerAllocator) Wait() {}

func (a containerAllocator) Allocate(ctx context.Context, options ...chromedp.BrowserOption) (*chromedp.Browser, error) {
	command := exec.Command("docker", "run", "--rm", "--interactive", "--network=none", a.image)
	stdin, err := command.StdinPipe()
	assert.NilError(a.t, err)
	stdout, err := command.StdoutPipe()
	assert.NilError(a.t, err)
	assert.NilError(a.t, command.Start())
	a.t.Cleanup(func() { stdin.Close(); _ = command.Wait() }) // The exit status is not under test.
	return chromedp.NewBrowserTransport(ctx, chromedp.NewPipeConn(stdout, stdin), options...)
}

func TestStatusPageInChromium(t *testing.T) {
	markup := "<img src=x><script>alert(1)</script>" + strings.Repeat("x", 300)
	_, handler := startConsole(t, markup)
	page, err := json.Marshal(fetchBody(t, handler, http.MethodGet, "/admin/", ""))
	assert.NilError(t, err)

	image, err := images.Chromium(t.Context())
	assert.NilError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	ctx, release := chromedp.NewAllocatorContext(ctx, containerAllocator{t, image})
	defer release()
	ctx, closeTab := chromedp.NewContext(ctx)
	defer closeTab()
	evaluate := func(expression string) string {
		result, err := chromedp.Run(ctx, chromedp.Evaluate[string]("String("+expression+")"))
		assert.NilError(t, err)
		return result
	}
	evaluate(fmt.Sprintf("[document.write(%s), document.close()]", page))
	assert.NilError(t, chromedp.Do(ctx, chromedp.EmulateViewport(360, 800)))
	for expression, expected := range map[string]string{
		`document.querySelector("#role").innerText`:                                        "active",
		`[...document.querySelector("#summary").rows[1].cells].map(c => c.innerText)`:      "Messages,3",
		`[...document.querySelector("#destinations").rows[1].cells].map(c => c.innerText)`: "queue://orders,2,0,2,0,0,0",
		`document.querySelector("#destinations").rows[2].cells[0].innerText`:               "queue://" + markup,
		`document.querySelectorAll("script, img").length`:                                  "0",
		`document.documentElement.scrollWidth <= innerWidth`:                               "true",
	} {
		assert.Check(t, is.Equal(evaluate(expression), expected), expression)
	}
}
