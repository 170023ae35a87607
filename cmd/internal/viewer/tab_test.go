package viewer

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/ledger"
)

// patience only bounds a test that has already failed.
const patience = time.Minute

var (
	browser      context.Context // one for all the tests
	closeBrowser = func() {}
)

// driver is what the tests need of any browser.
type driver interface {
	evaluate(expression string) (json string, err error)
	click(selector string) error
	press(keys string) error
	reload() error
}

type chromium struct{ ctx context.Context }

func (c chromium) do(actions ...chromedp.Action[chromedp.Void]) error {
	ctx, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	return chromedp.Do(ctx, actions...)
}

func (c chromium) evaluate(expression string) (string, error) {
	return chromedp.Run(c.ctx, chromedp.Evaluate[string]("JSON.stringify(("+expression+"))"))
}

func (c chromium) click(selector string) error { return c.do(chromedp.Click(chromedp.CSS(selector))) }
func (c chromium) press(keys string) error     { return c.do(chromedp.KeyEvent(keys)) }
func (c chromium) reload() error               { return c.do(chromedp.Reload()) }

// tab is a page in a real browser. In Chromium, when its test ends, it must have logged no error, and asked nothing of any other address.
type tab struct {
	t      *testing.T
	driver driver
	// expected is part of the one kind of error that a test has provoked.
	expected string

	mu               sync.Mutex
	errors, requests []string
}

func open(t *testing.T, url string) *tab {
	if path := agenttest.Need(t, "chromium"); browser == nil {
		options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.StartTimeout(patience),
			chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
			// The browser's own menus are web pages too, which it would draw for each tab.
			chromedp.Flag("disable-features", "Translate,BlinkGenPropertyTrees,WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI,InitialWebUI"))
		allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
		browser, _ = chromedp.NewContext(allocator)
		closeBrowser = func() { _ = chromedp.Cancel(browser); stop() }
		require.NoError(t, chromedp.Do(browser))
	}
	ctx, cancel := chromedp.NewContext(browser)
	p := &tab{t: t, driver: chromium{ctx}}
	require.NoError(t, chromedp.Do(ctx, chromedp.EmulateViewport(1440, 900)))
	messages, requests := chromedp.Console(ctx), chromedp.Events(ctx, network.RequestWillBeSent)
	var listeners sync.WaitGroup
	listeners.Go(func() {
		for message, err := range messages {
			if err == nil {
				p.note(&p.errors, message.Text)
			}
		}
	})
	listeners.Go(func() {
		for request, err := range requests {
			if err == nil {
				p.note(&p.requests, request.Request.URL)
			}
		}
	})
	t.Cleanup(func() {
		cancel()
		listeners.Wait()
		assert.Empty(t, slices.DeleteFunc(p.errors, func(e string) bool { return p.expected != "" && strings.Contains(e, p.expected) }), "the console")
		assert.Contains(t, p.requests, url, "requests are seen")
		assert.Empty(t, slices.DeleteFunc(p.requests, func(r string) bool { return strings.HasPrefix(r, url) || strings.HasPrefix(r, "data:") }), "outside requests")
	})
	p.do(chromedp.Navigate(url))
	return p
}

// bothWays runs a test on the exported page and on the served one.
func bothWays(t *testing.T, l *ledger.Ledger, opts Options, test func(*testing.T, *tab)) {
	t.Run("file", func(t *testing.T) { test(t, open(t, saved(t, exportBounds, l, opts))) })
	t.Run("server", func(t *testing.T) {
		url, _ := served(t, l, opts)
		test(t, open(t, url))
	})
}

func (p *tab) note(list *[]string, text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	*list = append(*list, text)
}

// each runs some tests, each from the overview.
func (p *tab) each(t *testing.T, tests ...func(*testing.T, *tab)) {
	defer func() { p.t = t }()
	for _, test := range tests {
		name := runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name()
		t.Run(name[strings.LastIndex(name, ".")+1:], func(t *testing.T) {
			p.t = t
			p.visit("#/overview")
			test(t, p)
		})
	}
}

// do carries out any actions, which only Chromium takes, and waits until the page has drawn what its address names.
func (p *tab) do(actions ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	if len(actions) > 0 {
		require.NoError(p.t, p.driver.(chromium).do(actions...))
	}
	p.until(`main.dataset.shown === location.hash && !main.ariaBusy`)
}

// resize changes the window's width, and waits until the page is drawn again. That comes a frame later, and could swallow a click.
func (p *tab) resize(width, height int64) {
	p.t.Helper()
	value[bool](p, `window.beforeResize = main.firstChild, true`)
	p.do(chromedp.EmulateViewport(width, height))
	p.until(`!beforeResize.isConnected`)
	p.do()
}

func value[T any](p *tab, expression string) (result T) {
	p.t.Helper()
	text, err := p.driver.evaluate(expression)
	require.NoError(p.t, err, expression)
	require.NoError(p.t, json.Unmarshal([]byte(text), &result), expression)
	return result
}

func (p *tab) until(condition string) {
	p.t.Helper()
	for start := time.Now(); !value[bool](p, "Boolean("+condition+")"); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > patience {
			require.FailNow(p.t, "it never held that "+condition, "%s shows:\n%s", p.hash(), value[string](p, "document.body.innerText"))
		}
	}
}

func (p *tab) hash() string { return value[string](p, "location.hash") }

func (p *tab) visit(hash string) {
	p.t.Helper()
	value[string](p, fmt.Sprintf("location.hash = %q", hash))
	p.do()
}

// click clicks with the mouse, and waits for the address to change.
func (p *tab) click(selector string) {
	p.t.Helper()
	p.leaving(func() { require.NoError(p.t, p.driver.click(selector)) })
}

func (p *tab) press(keys string) {
	p.t.Helper()
	require.NoError(p.t, p.driver.press(keys))
	p.do()
}

func (p *tab) back() {
	p.t.Helper()
	p.leaving(func() { value[bool](p, "history.back(), true") })
}

func (p *tab) reload() {
	p.t.Helper()
	require.NoError(p.t, p.driver.reload())
	p.do()
}

func (p *tab) leaving(action func()) {
	p.t.Helper()
	before := p.hash()
	action()
	p.until(fmt.Sprintf("location.hash !== %q", before))
	p.do()
}

// texts returns the text of each match, with single spaces.
func (p *tab) texts(selector string) []string {
	p.t.Helper()
	return value[[]string](p, fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.innerText.replace(/\s+/g, " ").trim())`, selector))
}

func (p *tab) text(selector string) string { return strings.Join(p.texts(selector), " | ") }

func (p *tab) shows(selector, text string) {
	p.t.Helper()
	p.until(fmt.Sprintf(`[...document.querySelectorAll(%q)].some(e => e.innerText.includes(%q))`, selector, text))
	p.do()
}

func cardOf(id string) string { return `.card[data-key="node ` + id + `"]` }
