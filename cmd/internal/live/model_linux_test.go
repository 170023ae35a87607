package live

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

type object = map[string]any

// move is one reply of the scripted model: words, a call, or both.
type move struct {
	say       string
	tool      string
	namespace string
	args      any // a string is the input of a free-form tool
	// joins holds the reply back until the subagent has given its last.
	joins bool
}

// usage counts tokens. Input includes the cached ones.
type usage struct{ Replies, Input, Cached, Output int64 }

// model plays a script, in the three protocols that the clients speak.
type model struct {
	dir string // for the requests, to read when a test fails

	mu        sync.Mutex
	main, sub []move
	delegated string // the id of the call that started the subagent
	heard     string // the requests of this conversation
	requests  int
	spent     usage
}

func (m *model) play(main, sub []move) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.main, m.sub, m.delegated, m.heard = main, sub, "", ""
}

func (m *model) state() (left int, heard string, spent usage) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.main) + len(m.sub), m.heard, m.spent
}

// next picks the reply to a request. Each has other token counts, so that one counted twice shows.
func (m *model) next(body, id string) (move, usage) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests++
	_ = os.WriteFile(filepath.Join(m.dir, fmt.Sprintf("request-%03d.json", m.requests)), []byte(body), 0o600)
	if !strings.Contains(body, `"parameters`) && !strings.Contains(body, `"input_schema"`) { // with no tools, it asks for a title or the like
		return move{say: "A title"}, usage{}
	}
	m.heard += body
	script := &m.main
	// The parent knows of its call. So does a subagent of Codex, which gets its task as a message of a kind of its own.
	parent := strings.Contains(body, m.delegated) && !strings.Contains(body, `"encrypted_content":"`+subagentPrompt)
	if !parent && strings.Contains(body, subagentPrompt) {
		script = &m.sub
	}
	reply := move{say: "Nothing more."}
	if len(*script) > 0 {
		reply, *script = (*script)[0], (*script)[1:]
	}
	if strings.Contains(encode(reply.args), subagentPrompt) {
		m.delegated = id
	}
	if reply.joins {
		m.awaitSubagent()
	}
	n := m.spent.Replies + 1
	u := usage{Replies: 1, Input: 1000 + 37*n, Cached: 500 + n, Output: 10 + n}
	m.spent = usage{n, m.spent.Input + u.Input, m.spent.Cached + u.Cached, m.spent.Output + u.Output}
	return reply, u
}

// awaitSubagent lets go of the lock until the subagent's script is played, and the client has had time to note its end.
func (m *model) awaitSubagent() {
	for start, done := time.Now(), m.delegated == ""; !done && time.Since(start) < time.Minute; {
		done = len(m.sub) == 0
		m.mu.Unlock()
		time.Sleep(time.Second)
		m.mu.Lock()
	}
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	data, _ := io.ReadAll(r.Body)
	var speak func(io.Writer, string, move, usage)
	switch path := r.URL.Path; {
	case strings.HasSuffix(path, "/messages"):
		speak = speakMessages
	case strings.HasSuffix(path, "/responses") && r.Method == http.MethodPost:
		speak = speakResponses
	case strings.HasSuffix(path, ":streamGenerateContent"):
		speak = speakGemini
	default:
		http.NotFound(w, r)
		return
	}
	id := rand.Text()
	reply, spent := m.next(gjson.GetBytes(data, "@ugly").Raw, id)
	w.Header().Set("Content-Type", "text/event-stream")
	speak(w, id, reply, spent)
}

func encode(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

func event(w io.Writer, kind string, fields object) {
	fields["type"] = kind
	fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, encode(fields))
}

func speakMessages(w io.Writer, id string, reply move, u usage) {
	event(w, "message_start", object{"message": object{
		"id": "msg_" + id, "type": "message", "role": "assistant", "model": "scripted", "content": []object{},
		"usage": object{"input_tokens": u.Input - u.Cached, "cache_read_input_tokens": u.Cached, "output_tokens": 0},
	}})
	index, stop := 0, "end_turn"
	block := func(start, delta object) {
		event(w, "content_block_start", object{"index": index, "content_block": start})
		event(w, "content_block_delta", object{"index": index, "delta": delta})
		event(w, "content_block_stop", object{"index": index})
		index++
	}
	if reply.say != "" {
		block(object{"type": "text", "text": ""}, object{"type": "text_delta", "text": reply.say})
	}
	if reply.tool != "" {
		stop = "tool_use"
		block(object{"type": "tool_use", "id": "toolu_" + id, "name": reply.tool, "input": object{}}, object{"type": "input_json_delta", "partial_json": encode(reply.args)})
	}
	event(w, "message_delta", object{"delta": object{"stop_reason": stop}, "usage": object{"output_tokens": u.Output}})
	event(w, "message_stop", object{})
}

func speakResponses(w io.Writer, id string, reply move, u usage) {
	event(w, "response.created", object{"response": object{"id": "resp_" + id}})
	item := func(fields object) { event(w, "response.output_item.done", object{"item": fields}) }
	if reply.say != "" {
		item(object{"type": "message", "id": "msg_" + id, "role": "assistant", "content": []object{{"type": "output_text", "text": reply.say}}})
	}
	input, freeForm := reply.args.(string)
	switch {
	case freeForm:
		item(object{"type": "custom_tool_call", "call_id": "call_" + id, "name": reply.tool, "input": input})
	case reply.tool != "":
		call := object{"type": "function_call", "call_id": "call_" + id, "name": reply.tool, "arguments": encode(reply.args)}
		if reply.namespace != "" {
			call["namespace"] = reply.namespace
		}
		item(call)
	}
	event(w, "response.completed", object{"response": object{"id": "resp_" + id, "usage": object{
		"input_tokens": u.Input, "input_tokens_details": object{"cached_tokens": u.Cached}, "output_tokens": u.Output, "total_tokens": u.Input + u.Output,
	}}})
}

func speakGemini(w io.Writer, id string, reply move, u usage) {
	var parts []object
	if reply.say != "" {
		parts = append(parts, object{"text": reply.say})
	}
	if reply.tool != "" {
		parts = append(parts, object{"functionCall": object{"id": id, "name": reply.tool, "args": reply.args}})
	}
	fmt.Fprintf(w, "data: %s\n\n", encode(object{
		"candidates":    []object{{"content": object{"role": "model", "parts": parts}, "finishReason": "STOP"}},
		"usageMetadata": object{"promptTokenCount": u.Input, "cachedContentTokenCount": u.Cached, "candidatesTokenCount": u.Output, "totalTokenCount": u.Input + u.Output},
	}))
}
