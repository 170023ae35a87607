package viewer

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/internal/agenttest"
)

// firefoxPrefs has Marionette pick a port, and leaves the browser no way to reach a name.
const firefoxPrefs = `user_pref("marionette.port", 0);
user_pref("network.dns.disabled", true);
user_pref("network.trr.mode", 5);
user_pref("network.proxy.type", 0);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("dom.push.connection.enabled", false);
user_pref("datareporting.policy.dataSubmissionEnabled", false);
user_pref("app.normandy.enabled", false);
user_pref("browser.newtabpage.enabled", false);
user_pref("dom.ipc.processPrelaunch.enabled", false);
`

// firefox speaks Marionette, in which a message is its length, a colon and JSON.
type firefox struct {
	conn   net.Conn
	reader *bufio.Reader
}

type object = map[string]any

func startFirefox(t *testing.T) *firefox {
	profile := t.TempDir()
	agenttest.Write(t, profile, "user.js", firefoxPrefs)
	cmd := exec.Command(agenttest.Need(t, "firefox-esr"), "--headless", "--marionette", "--no-remote", "--profile", profile)
	cmd.Env = append(os.Environ(), "HOME="+profile, "MOZ_CRASHREPORTER_DISABLE=1")
	require.NoError(t, cmd.Start())
	f := &firefox{}
	t.Cleanup(func() {
		if f.conn == nil || f.do("Marionette:Quit", object{}) != nil {
			_ = cmd.Process.Kill()
		}
		_ = cmd.Wait()
	})
	var port []byte
	require.Eventually(t, func() bool {
		port, _ = os.ReadFile(filepath.Join(profile, "MarionetteActivePort"))
		return len(port) > 0
	}, patience, 20*time.Millisecond)
	f.conn = must(net.Dial("tcp", "127.0.0.1:"+strings.TrimSpace(string(port))))
	f.reader = bufio.NewReader(f.conn)
	must(f.read()) // its greeting
	require.NoError(t, f.do("WebDriver:NewSession", object{}))
	require.NoError(t, f.do("WebDriver:SetWindowRect", object{"width": 1280, "height": 900}))
	return f
}

func (f *firefox) open(t *testing.T, url string) *tab {
	require.NoError(t, f.do("WebDriver:Navigate", object{"url": url}))
	p := &tab{t: t, driver: f}
	p.do()
	return p
}

func (f *firefox) read() (gjson.Result, error) {
	_ = f.conn.SetDeadline(time.Now().Add(patience))
	length, err := f.reader.ReadString(':')
	if err != nil {
		return gjson.Result{}, err
	}
	message := make([]byte, must(strconv.Atoi(strings.TrimSuffix(length, ":"))))
	_, err = io.ReadFull(f.reader, message)
	return gjson.ParseBytes(message), err
}

func (f *firefox) ask(command string, params object) (gjson.Result, error) {
	message := must(json.Marshal([]any{0, 1, command, params}))
	_ = f.conn.SetDeadline(time.Now().Add(patience))
	if _, err := fmt.Fprintf(f.conn, "%d:%s", len(message), message); err != nil {
		return gjson.Result{}, err
	}
	reply, err := f.read()
	if trouble := reply.Get("2.message"); trouble.Exists() {
		err = fmt.Errorf("%s: %s", command, trouble)
	}
	return reply.Get("3.value"), err
}

func (f *firefox) do(command string, params object) error {
	_, err := f.ask(command, params)
	return err
}

func (f *firefox) evaluate(expression string) (string, error) {
	result, err := f.ask("WebDriver:ExecuteScript", object{"script": "return JSON.stringify((" + expression + "))"})
	return result.String(), err
}

func (f *firefox) click(selector string) error {
	// Marionette itself would scroll it under the slider.
	if _, err := f.evaluate(fmt.Sprintf(`document.querySelector(%q).scrollIntoView({block: "nearest"}), true`, selector)); err != nil {
		return err
	}
	element, err := f.ask("WebDriver:FindElement", object{"using": "css selector", "value": selector})
	if err != nil {
		return err
	}
	return f.do("WebDriver:ElementClick", object{"id": element.Get("element-*").String()})
}

func (f *firefox) press(keys string) error {
	var actions []object
	for _, key := range strings.NewReplacer(kb.Backspace, "\ue003", kb.Enter, "\ue007", kb.Escape, "\ue00c", kb.ArrowDown, "\ue015").Replace(keys) {
		actions = append(actions, object{"type": "keyDown", "value": string(key)}, object{"type": "keyUp", "value": string(key)})
	}
	return f.do("WebDriver:PerformActions", object{"actions": []object{{"type": "key", "id": "keyboard", "actions": actions}}})
}

func (f *firefox) reload() error { return f.do("WebDriver:Refresh", object{}) }

func TestFirefox(t *testing.T) {
	f := startFirefox(t)
	l := fortnight(t, inMemory(t))
	t.Run("file", func(t *testing.T) {
		f.open(t, saved(t, exportBounds, l, Options{})).each(t, searching, returning, uncut)
	})
	t.Run("server", func(t *testing.T) {
		url, _ := served(t, l, Options{})
		p := f.open(t, url)
		p.each(t, reporting, stepping)
		p.shows("#state", "Live")
	})
}
